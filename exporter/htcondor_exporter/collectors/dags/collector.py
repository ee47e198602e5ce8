"""DAGs: killed DAGMans, nodes by state, and DAGs that fail or stand still."""

from collections import Counter as Counts
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Any

import msgspec

from htcondor_exporter.collectors.dags.deaths import DagmanAd, DagmanDeaths, LoggedDeath
from htcondor_exporter.collectors.dags.findings import FAILS, KILLED, STANDS_STILL
from htcondor_exporter.collectors.dags.outcomes import DagOutcomes
from htcondor_exporter.formats.catalog.dagman import DAGMAN_LOG
from htcondor_exporter.formats.codes import HELD, IDLE, JOB_STATUSES, RUNNING, SCHEDULER_UNIVERSE
from htcondor_exporter.formats.daemon_log import LogMessage
from htcondor_exporter.formats.duration import Duration
from htcondor_exporter.formats.history import HistoryRecord
from htcondor_exporter.formats.table import Query, Row
from htcondor_exporter.model.collector import Collector, Context, Options, Subscription
from htcondor_exporter.model.metrics import UNKNOWN, Counter, Gauge, Sample
from htcondor_exporter.model.readings import amount
from htcondor_exporter.sources.base import SourceKey
from htcondor_exporter.sources.files.needs import Batch, FileKind, HistoryRecords, LogMessages
from htcondor_exporter.sources.needs import Answer, QueueAds

DEATHS = Counter(
    "htcondor_dagman_deaths_total",
    "DAGMan processes that died by a signal, by its number: SchedLog's `scheduler universe job ... died`, "
    "once the job's ad in the queue or in history confirms it. Signals 6, 9, 11 and 15 start at 0.",
    ("schedd", "signal"),
)
DAGS = Gauge(
    "htcondor_dags",
    "DAGMan jobs in the queue, sub-DAGs included: idle, running or held.",
    ("schedd", "status"),
)
NODES = Gauge(
    "htcondor_dag_nodes",
    "Nodes of the DAGs in the queue (DAG_Nodes*, which DAGMan refreshes every 300 s): "
    "unready, ready, prerun, queued, postrun, done, failed or futile.",
    ("schedd", "state"),
)
FAILING = Gauge(
    "htcondor_dags_failing",
    "Running DAGs that have a failed node or an error (DAG_NodesFailed, DAG_Status).",
    ("schedd",),
)
STALLED = Gauge(
    "htcondor_dags_stalled",
    "Running DAGs that have stood still for longer than --collector.dags.stalled-after: with no job running "
    "and some held (held_jobs) or all idle (idle_jobs), or with a DAGMan that no longer reports (silent).",
    ("schedd", "reason"),
)

_USUAL_SIGNALS = ("6", "9", "11", "15")
_STATUSES = {status: JOB_STATUSES[status] for status in (IDLE, RUNNING, HELD)}
_PROGRAMS = ("condor_dagman", "condor_dagman.exe")
_NODE_STATES = {
    state.lower(): f"DAG_Nodes{state}"
    for state in ("Unready", "Ready", "Prerun", "Queued", "Postrun", "Done", "Failed", "Futile")
}
_MOST_NODES = 10**9
_ERROR_STATUSES = (1, 2, 3, 5)
_STALL_REASONS = ("held_jobs", "idle_jobs", "silent")
# Three of DAGMan's updates, which come every 300 s.
_LEAST_SILENCE = 900

_OF_A_WITNESS = (
    "ClusterId",
    "ProcId",
    "QDate",
    "JobStatus",
    "NumJobStarts",
    "ExitBySignal",
    "ExitSignal",
    "JobBatchName",
    "Owner",
    "DAGNodeName",
)
_ACTIVITY = ("DAG_JobsRunning", "DAG_NodesPrerun", "DAG_NodesPostrun")
_PROGRESS = ("NumJobStarts", "DAG_NodesDone", "DAG_NodesFailed", "DAG_JobsCompleted")
_DAGMANS = Query(
    "Job",
    (
        *_OF_A_WITNESS,
        *_NODE_STATES.values(),
        "DAG_Status",
        "DAG_JobsRunning",
        "DAG_JobsIdle",
        "DAG_JobsHeld",
        "DAG_JobsCompleted",
        "DAG_AdUpdateTime",
        "JobCurrentStartDate",
        "ServerTime",
    ),
    f'JobUniverse == {SCHEDULER_UNIVERSE} && regexp("condor_dagman([.]exe)?$", Cmd)',
    grouped=False,
)


class DagOptions(Options, frozen=True):
    stalled_after: Annotated[
        Duration, msgspec.Meta(description="How long a DAG may stand still before it counts as stalled.")
    ] = Duration(3600)


class _Standstill(msgspec.Struct, array_like=True):
    since: float
    progress: list[float | None]


class _Memory(msgspec.Struct):
    inquest: DagmanDeaths = msgspec.field(default_factory=DagmanDeaths)
    standstills: dict[str, dict[str, _Standstill]] = {}
    """By schedd and job."""


class Dags(Collector):
    """Killed DAGMans, DAG nodes by state, and DAGs that are failing or stalled."""

    name = "dags"
    metrics = (DEATHS, DAGS, NODES, FAILING, STALLED)
    options_type = DagOptions

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._stalled_after = context.settings(DagOptions).stalled_after
        self._memory = context.remember(_Memory)
        self._deaths = self._memory.inquest
        self._replaying = context.replaying
        self._outcomes = DagOutcomes(self.findings)

    def subscriptions(self) -> Iterable[Subscription[Any]]:
        yield Subscription(LogMessages(frozenset({"SchedLog"})), self._on_log)
        yield Subscription(QueueAds([_DAGMANS]), self._on_queue, handle_end=self._on_departure)
        yield Subscription(HistoryRecords(FileKind.HISTORY), self._on_history)
        yield Subscription(
            LogMessages(frozenset({DAGMAN_LOG})),
            self._on_dagman_log,
            handle_end=lambda key: self._outcomes.end_log(key.target),
        )

    def _on_dagman_log(self, batch: Batch[LogMessage]) -> None:
        for message in batch.entries:
            self._outcomes.follow(message, batch.file.path)

    def _on_log(self, batch: Batch[LogMessage]) -> None:
        schedd = batch.file.schedd or UNKNOWN
        for signal in _USUAL_SIGNALS:
            self.tally.pin(DEATHS, schedd, signal)
        for message in batch.entries:
            if message.event == "scheduler_job_died" and (job := message.job):
                fields = message.fields
                claim = LoggedDeath(
                    schedd, fields.get("signal", ""), message.time, message.position, batch.time
                )
                self._deaths.hear(job, fields["pid"], claim)
                self._count_deaths(job)

    def _on_history(self, batch: Batch[HistoryRecord]) -> None:
        for record in batch.entries:
            is_scheduler_job = not record.type and record.number("JobUniverse") == SCHEDULER_UNIVERSE
            if is_scheduler_job and (record.text("Cmd") or "").endswith(_PROGRAMS):
                self._examine(batch.file.schedd or UNKNOWN, record.number, record.text, record.flag)

    def _on_queue(self, answer: Answer) -> Iterator[Sample]:
        schedd = answer.name
        for row in answer.table:
            self._examine(schedd, *_optional_readers(row), row.flag)
        # A saved queue may be a part of the whole, and so settles nothing.
        if not self._replaying:
            self._deaths.dismiss_unconfirmed(schedd, answer.time)

        yield from (DAGS(0, schedd, status) for status in _STATUSES.values())
        yield from (NODES(0, schedd, state) for state in _NODE_STATES)
        running = []
        for row in answer.table:
            status = row.number("JobStatus")
            if status in _STATUSES:
                yield DAGS(row.count, schedd, _STATUSES[int(status)])
                for state, attribute in _NODE_STATES.items():
                    yield NODES(amount(row, attribute, _MOST_NODES, default=0) or 0, schedd, state)
            if status == RUNNING:
                running.append(row)
        yield self._failing(answer, running)
        yield from self._stalled(answer, running)
        self.findings.end_unseen(answer.time, FAILS, STANDS_STILL, schedd=schedd)

    def _on_departure(self, key: SourceKey) -> None:
        self._memory.standstills.pop(key.target, None)
        self.findings.end(self.tally.now, FAILS, STANDS_STILL, schedd=key.target)

    def _examine(
        self,
        schedd: str,
        number: Callable[[str], float | None],
        text: Callable[[str], str | None],
        flag: Callable[[str], bool],
    ) -> None:
        """`ExitSignal` stays in the ad when DAGMan is restarted, and even when it then ends well."""
        signal, starts = number("ExitSignal"), number("NumJobStarts")
        if signal and starts:
            last_run_died = flag("ExitBySignal") and number("JobStatus") != RUNNING
            names = _names(number, text)
            witness = DagmanAd(number("QDate"), f"{signal:.0f}", int(starts) - (not last_run_died), names)
            self._deaths.examine(schedd, names["job"], witness)
            self._count_deaths(names["job"])

    def _count_deaths(self, job: str) -> None:
        for claim, witness in self._deaths.confirm(job):
            self.tally.add(DEATHS, claim.schedd, claim.signal)
            self.findings.note(
                KILLED, claim.time, claim.place, schedd=claim.schedd, **witness.names, signal=claim.signal
            )

    def _failing(self, answer: Answer, running: Iterable[Row]) -> Sample:
        count = 0
        for row in running:
            number, text = _optional_readers(row)
            if number("DAG_NodesFailed") or number("DAG_Status") in _ERROR_STATUSES:
                count += 1
                self.findings.note(FAILS, answer.time, schedd=answer.name, **_names(number, text))
        return FAILING(count, answer.name)

    def _stalled(self, answer: Answer, running: Iterable[Row]) -> Iterator[Sample]:
        before = self._memory.standstills.pop(answer.name, {})
        standstills: dict[str, _Standstill] = {}
        stalled: Counts[str] = Counts()
        for row in running:
            number, text = _optional_readers(row)
            names, now = _names(number, text), number("ServerTime") or answer.time
            # A restarted DAGMan keeps the attributes of its last run for a moment.
            reported = max(number("DAG_AdUpdateTime") or now, number("JobCurrentStartDate") or 0)
            reason = None
            if now - reported > max(self._stalled_after, _LEAST_SILENCE):
                reason = "silent"
            elif not any(map(number, _ACTIVITY)) and (number("DAG_JobsHeld") or number("DAG_JobsIdle")):
                standstill = _Standstill(reported, [number(attribute) for attribute in _PROGRESS])
                if (known := before.get(names["job"])) and known.progress == standstill.progress:
                    standstill = known
                standstills[names["job"]] = standstill
                # The standstill is known to have lasted only until DAGMan's last report.
                if reported - standstill.since > self._stalled_after:
                    reason = "held_jobs" if number("DAG_JobsHeld") else "idle_jobs"
            if reason:
                stalled[reason] += 1
                self.findings.note(STANDS_STILL, answer.time, schedd=answer.name, **names, reason=reason)
        if standstills:
            self._memory.standstills[answer.name] = standstills
        return (STALLED(stalled[reason], answer.name, reason) for reason in _STALL_REASONS)


def _optional_readers(row: Row) -> tuple[Callable[[str], float | None], Callable[[str], str | None]]:
    """DAGMan adds its attributes only once it runs."""
    return lambda name: row.number(name, optional=True), lambda name: row.text(name, optional=True)


def _names(number: Callable[[str], float | None], text: Callable[[str], str | None]) -> dict[str, str]:
    """A sub-DAG has the batch name of its parent, and is one of that DAG's nodes."""
    texts = {"dag": "JobBatchName", "node": "DAGNodeName", "user": "Owner"}
    return {
        "job": f"{number('ClusterId') or 0:.0f}.{number('ProcId') or 0:.0f}",
        **{field: (text(attribute) or "")[:200] for field, attribute in texts.items()},
    }
