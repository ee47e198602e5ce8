"""In saved ads, idle jobs that no negotiator asked for. Live, the alert rules weigh this over time."""

from dataclasses import dataclass

from htcondor_exporter.model.findings import FindingKind, Findings, Severity
from htcondor_exporter.model.readings import amount
from htcondor_exporter.sources.needs import Answer, DaemonAd

NOT_NEGOTIATED = FindingKind(
    "jobs_not_negotiated",
    Severity.WARNING,
    "Idle jobs need a match, but no negotiator has asked the schedd for them.",
    "Unless the pool is full or a quota is reached, check that the negotiator runs, that condor_status "
    "-submitters lists their owner, and MAX_JOBS_RUNNING.",
    lasting=True,
    commands=(
        "condor_status -negotiator",
        "condor_status -submitters",
        "condor_config_val -name {schedd} -schedd MAX_JOBS_RUNNING",
    ),
    alert="HTCondorJobsNotNegotiated",
)

# A submission starts a cycle within NEGOTIATOR_CYCLE_DELAY. Later ones may be minutes apart.
_WAIT_FOR_THE_FIRST, _WAIT_FOR_ANOTHER = 30, 300


@dataclass
class _Requests:
    count: float
    since: float
    until: float


class Unrequested:
    """A schedd's ad and its queue may be saved in either order."""

    need = DaemonAd("schedd", ("ResourceRequestsSent", "DaemonStartTime"))

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._requests: dict[str, _Requests] = {}
        self._waiting: dict[str, tuple[float, float]] = {}

    def on_schedd_ad(self, answer: Answer) -> None:
        for row in answer.table:
            if (count := amount(row, "ResourceRequestsSent", optional=True)) is None:
                continue
            known = self._requests.get(answer.name)
            since = known.since if known and known.count == count else answer.time
            if not count:
                since = amount(row, "DaemonStartTime", optional=True) or since
            self._requests[answer.name] = _Requests(count, since, answer.time)
            self._judge(answer.name)

    def on_queue(self, schedd: str, since: float | None, now: float) -> None:
        """`since` is when the oldest job that needs a match became idle."""
        self._waiting[schedd] = (since or now, now)
        self._judge(schedd)

    def _judge(self, schedd: str) -> None:
        if (requests := self._requests.get(schedd)) and (waiting := self._waiting.get(schedd)):
            since, until = max(requests.since, waiting[0]), min(requests.until, waiting[1])
            if until - since >= (_WAIT_FOR_ANOTHER if requests.count else _WAIT_FOR_THE_FIRST):
                for time in (since, until):
                    self._findings.note(NOT_NEGOTIATED, time, schedd=schedd)
            self._findings.end_unseen(until, NOT_NEGOTIATED, schedd=schedd)
