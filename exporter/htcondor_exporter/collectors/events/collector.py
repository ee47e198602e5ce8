"""Counts job events, holds and terminations, from the event log or history."""

from collections.abc import Iterable
from typing import Any

from htcondor_exporter.collectors.events.troubles import JobTroubles
from htcondor_exporter.formats.codes import COMPLETED, USUAL_HOLDS, hold_reason
from htcondor_exporter.formats.events import JobEvent
from htcondor_exporter.formats.history import HistoryRecord
from htcondor_exporter.model.collector import Collector, Context, Subscription
from htcondor_exporter.model.metrics import UNKNOWN, Counter
from htcondor_exporter.sources.files.needs import Batch, FileKind, FileSpec, HistoryRecords, JobEvents

EVENTS = Counter(
    "htcondor_job_events_total",
    "Records of the global event log, or of the user logs that were named, such as `submit`, `execute`, "
    "`evicted`, `terminated`, `aborted` and `held`. Absent where there is neither.",
    ("schedd", "event"),
)
TERMINATIONS = Counter(
    "htcondor_job_terminations_total",
    "Jobs that ran to their end: from the global event log, else from the history file, else from user logs. "
    "The outcome is `success`, `exit_nonzero` or `signal`. A removed job is none.",
    ("schedd", "outcome"),
)
HOLDS = Counter(
    "htcondor_job_holds_total",
    "Hold events, by the name of their HoldReasonCode. Users' own holds are user_request.",
    ("schedd", "reason"),
)

_USUAL_EVENTS = (
    "submit",
    "execute",
    "evicted",
    "terminated",
    "aborted",
    "held",
    "released",
    "shadow_exception",
    "remote_error",
    "disconnected",
    "reconnected",
    "reconnect_failed",
)
_OUTCOMES = ("success", "exit_nonzero", "signal")


class Events(Collector):
    """Job events, terminations and holds, from the event log, user logs or the history file."""

    name = "events"
    metrics = (EVENTS, TERMINATIONS, HOLDS)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._troubles = JobTroubles(self.findings, replaying=context.replaying)

    def subscriptions(self) -> Iterable[Subscription[Any]]:
        yield Subscription(
            JobEvents(), self._on_events, handle_end=lambda key: self._troubles.end_log(key.target)
        )
        yield Subscription(JobEvents(unless=FileKind.HISTORY), self._on_events_without_history)
        yield Subscription(HistoryRecords(FileKind.HISTORY, unless=FileKind.EVENT_LOG), self._on_history)

    def _on_events(self, batch: Batch[JobEvent]) -> None:
        schedd = _schedd(batch.file)
        for name in _USUAL_EVENTS:
            self.tally.pin(EVENTS, schedd, name)
        for reason in USUAL_HOLDS:
            self.tally.pin(HOLDS, schedd, reason)
        for event in batch.entries:
            self.tally.add(EVENTS, schedd, event.event)
            if event.event == "held":
                self.tally.add(HOLDS, schedd, hold_reason(event.hold_code))
            self._troubles.follow(event, batch.file)
        if batch.file.kind is FileKind.EVENT_LOG:
            self._count_terminations(batch)

    def _on_events_without_history(self, batch: Batch[JobEvent]) -> None:
        # History has every job of the schedd, and user logs only some.
        if batch.file.kind is FileKind.USER_LOG:
            self._count_terminations(batch)

    def _on_history(self, batch: Batch[HistoryRecord]) -> None:
        schedd = self._pin_outcomes(batch.file)
        for record in batch.entries:
            if record.type or record.number("JobStatus") != COMPLETED:
                continue
            if record.flag("ExitBySignal"):
                self.tally.add(TERMINATIONS, schedd, "signal")
                self._troubles.note_signal(record)
            else:
                self._count_exit(schedd, record.number("ExitCode"))

    def _count_terminations(self, batch: Batch[JobEvent]) -> None:
        schedd = self._pin_outcomes(batch.file)
        for event in batch.entries:
            if event.signal is not None:
                self.tally.add(TERMINATIONS, schedd, "signal")
            elif event.event == "terminated":
                self._count_exit(schedd, event.exit_code)

    def _count_exit(self, schedd: str, code: float | None) -> None:
        self.tally.add(
            TERMINATIONS, schedd, UNKNOWN if code is None else "exit_nonzero" if code else "success"
        )

    def _pin_outcomes(self, file: FileSpec) -> str:
        for outcome in _OUTCOMES:
            self.tally.pin(TERMINATIONS, _schedd(file), outcome)
        return _schedd(file)


def _schedd(file: FileSpec) -> str:
    return file.schedd or UNKNOWN
