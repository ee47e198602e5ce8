"""What a daemon's own log adds to the collector's view: that it stopped in order, or why its updates fail."""

from collections.abc import Iterator

import msgspec

from htcondor_exporter.formats.daemon_log import LogMessage
from htcondor_exporter.formats.update_failures import UpdateFailures
from htcondor_exporter.model.metrics import Gauge, Sample
from htcondor_exporter.sources.files.needs import Batch

LOGS = frozenset({"MasterLog", "NegotiatorLog", "SchedLog", "StartLog"})
_LAST_WORDS = 60
"""Seconds after its exit in which a daemon's children may still write to its log."""

STOPPED = Gauge(
    "htcondor_daemon_stopped_timestamp_seconds",
    "When a daemon on this machine logged that it exits with status 0. Absent once it has started again.",
    ("daemon",),
    merge=max,
)
UPDATE_FAILED = Gauge(
    "htcondor_daemon_update_failure_timestamp_seconds",
    "When a daemon on this machine last logged that it could not update a collector, since its start. The "
    "cause is no_token, token_refused, authentication, denied or unreachable.",
    ("daemon", "cause"),
    merge=max,
)
METRICS = (STOPPED, UPDATE_FAILED)


class LogMemory(msgspec.Struct):
    """Of one daemon. The times are when the lines were read, which no wrong time zone can shift."""

    stopped: int = 0
    update_failed: int = 0
    cause: str = ""


class OwnLogs:
    def __init__(self, memory: dict[str, LogMemory]) -> None:
        self._memory = memory
        self._failures: dict[str, UpdateFailures] = {}

    def on_batch(self, batch: Batch[LogMessage]) -> Iterator[Sample]:
        daemon = batch.file.daemon
        # A second daemon of a kind could not be told from the first.
        if not daemon or batch.file.local_name:
            return
        failures = self._failures.setdefault(daemon, UpdateFailures())
        known = self._memory.setdefault(daemon, LogMemory())
        # It runs, although no start was read: that line was lost in a gap.
        if batch.lines and batch.time - known.stopped > _LAST_WORDS:
            known.stopped = 0
        for message in batch.entries:
            if message.event == "daemon_start":
                known = self._memory[daemon] = LogMemory()
            elif message.event == "daemon_exit" and message.field("status") == "0":
                known.stopped = int(batch.time)
            elif message.event in UpdateFailures.EVENTS and (cause := failures.read(message)):
                known.update_failed, known.cause = int(batch.time), cause
        if known.stopped:
            yield STOPPED(known.stopped, daemon)
        if known.update_failed:
            yield UPDATE_FAILED(known.update_failed, daemon, known.cause)
