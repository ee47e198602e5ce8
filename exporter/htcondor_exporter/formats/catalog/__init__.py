"""Every log message that the exporter knows. A line counts as the first entry that matches it."""

from htcondor_exporter.formats.catalog import daemons, hooks, jobs, network
from htcondor_exporter.formats.message import Message

CATALOG = (*jobs.MESSAGES, *hooks.MESSAGES, *network.MESSAGES, *daemons.MESSAGES)


def messages_of(log: str) -> list[Message]:
    return [message for message in CATALOG if not message.logs or log in message.logs]
