"""Every log message that the exporter knows. A line counts as the first entry that matches it."""

from htcondor_exporter.formats.message import Message, Wording

CATALOG = (
    Message(
        "worker_forked",
        "The schedd forked a worker to answer a query.",
        Wording(r"Number of Active Workers \d", "Number of Active Workers 0"),
        logs=("SchedLog",),
    ),
)


def messages_of(log: str) -> list[Message]:
    return [message for message in CATALOG if not message.logs or log in message.logs]
