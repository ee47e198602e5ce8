"""Counts job events, holds and terminations, from the event log or history."""

from collections.abc import Iterable
from typing import Any

from htcondor_exporter.formats.codes import ASKED_FOR_HOLDS, COMPLETED, USUAL_HOLDS, hold_reason
from htcondor_exporter.formats.events import JobEvent
from htcondor_exporter.formats.history import HistoryRecord
from htcondor_exporter.model.collector import Collector, Subscription
from htcondor_exporter.model.findings import FindingKind, Severity
from htcondor_exporter.model.metrics import UNKNOWN, Counter
from htcondor_exporter.sources.files.needs import Batch, FileKind, FileSpec, HistoryRecords, JobEvents

EVENTS = Counter(
    "htcondor_job_events_total",
    "Records of the global event log, or of the user logs that were named. Absent where there is neither.",
    ("schedd", "event"),
)
TERMINATIONS = Counter(
    "htcondor_job_terminations_total",
    "Jobs that ran to their end: from the global event log, else from the history file, else from user logs. "
    "A removed job is none.",
    ("schedd", "outcome"),
)
HOLDS = Counter(
    "htcondor_job_holds_total",
    "Hold events, by the name of their HoldReasonCode. Users' own holds are user_request.",
    ("schedd", "reason"),
)

HELD = FindingKind(
    "jobs_held",
    Severity.NOTICE,
    "Jobs were held, and not at their owner's request",
    "condor_q -hold gives the reason of each job that is still held. For a file or a program, "
    "the subcode is an errno. Release the jobs with condor_release once the cause is gone.",
)
KILLED = FindingKind(
    "jobs_killed",
    Severity.NOTICE,
    "Jobs ended by a signal",
    "Signal 9 is often the kernel's answer to a lack of memory: see dmesg on the machine that "
    "condor_history -af LastRemoteHost names. Signals 6 and 11 are the program's own crashes.",
)
LOST = FindingKind(
    "jobs_lost",
    Severity.WARNING,
    "Running jobs were lost, and had to start again",
    "Their shadows could not reach the starter before the lease ran out. "
    "ShadowLog names the machine: see whether it restarted, or the network between them failed.",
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

    def subscriptions(self) -> Iterable[Subscription[Any]]:
        yield Subscription(JobEvents(), self._on_events)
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
                self._count_hold(schedd, event)
            elif event.event == "reconnect_failed":
                self.findings.note(LOST, event.time, event.position)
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
                self._count_signal(schedd, record.number("ExitSignal"), record)
            else:
                self._count_exit(schedd, record.number("ExitCode"))

    def _count_hold(self, schedd: str, event: JobEvent) -> None:
        reason = hold_reason(event.hold_code)
        self.tally.add(HOLDS, schedd, reason)
        if reason not in ASKED_FOR_HOLDS:
            self.findings.note(
                HELD, event.time, event.position, reason=reason, subcode=event.hold_subcode or None
            )

    def _count_terminations(self, batch: Batch[JobEvent]) -> None:
        schedd = self._pin_outcomes(batch.file)
        for event in batch.entries:
            if event.signal is not None:
                self._count_signal(schedd, event.signal, event)
            elif event.event == "terminated":
                self._count_exit(schedd, event.exit_code)

    def _count_signal(self, schedd: str, signal: float | None, record: JobEvent | HistoryRecord) -> None:
        self.tally.add(TERMINATIONS, schedd, "signal")
        self.findings.note(KILLED, record.time, record.position, signal=signal)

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
