"""A finished run, from a record of history or epoch history: where it ran and how it ended."""

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple

from htcondor_exporter.formats.codes import COMPLETED, UNIVERSES_WITHOUT_SHADOW
from htcondor_exporter.formats.history import HistoryRecord

CANARY_ATTRIBUTE = "HTCondorExporterCanary"
"""True in the exporter's own jobs."""

_DESTINATIONS = ("OutputDestination", "TransferOutputRemaps", "Out")
_HOLDS_BY_POLICY = (3, 5, 26, 27, 46, 47)


class Outcome(StrEnum):
    SUCCESS = "success"
    SUCCESS_UNCHECKED = "success_unchecked"
    EMPTY_OUTPUT = "empty_output"
    EXIT_NONZERO = "exit_nonzero"
    SIGNAL = "signal"
    INTERRUPTED = "interrupted"


class Run(NamedTuple):
    machine: str
    outcome: Outcome
    stdout_arrived: bool
    """Stdout was the only file sent back, and was not empty."""
    workload: int
    """The same for jobs that should fare alike."""
    ended: float | None


def run_of(record: HistoryRecord) -> Run | None:
    """`None` for a canary, for a run's second record, and for what never ran on an execute point."""
    if record.type not in ("", "EPOCH") or record.number("JobUniverse") in UNIVERSES_WITHOUT_SHADOW:
        return None
    slot = record.text("RemoteHost" if record.type else "LastRemoteHost")
    if not slot or record.flag(CANARY_ATTRIBUTE) or (record.type and repeats_a_run(record.number)):
        return None
    outcome = _outcome(record)
    return Run(
        machine=machine_of(slot),
        outcome=outcome,
        stdout_arrived=outcome is Outcome.SUCCESS and _sent_stdout_alone(record),
        workload=_workload(record),
        ended=record.time,
    )


def repeats_a_run(number: Callable[[str], float | None]) -> bool:
    """Of an `EPOCH` record. The shadow writes one as a job exits, and another if a policy then holds it."""
    return (
        number("HoldReasonCode") in _HOLDS_BY_POLICY
        and number("VacateReasonCode") is None
        and (number("LastVacateTime") or 0) <= (number("JobCurrentStartDate") or 0)
    )


def machine_of(slot: str) -> str:
    """A glidein's slot is `slot1@glidein_123@host`, and the glideins of a host count as that one machine."""
    return slot.rpartition("@")[2][:255]


def _outcome(record: HistoryRecord) -> Outcome:
    if _was_interrupted(record):
        return Outcome.INTERRUPTED
    if record.flag("ExitBySignal"):
        return Outcome.SIGNAL
    code = record.number("ExitCode")
    if code is None:
        return Outcome.INTERRUPTED
    if code:
        return Outcome.EXIT_NONZERO
    sent = _bytes_sent(record)
    return Outcome.SUCCESS_UNCHECKED if sent is None else Outcome.SUCCESS if sent else Outcome.EMPTY_OUTPUT


def _was_interrupted(record: HistoryRecord) -> bool:
    """The exit attributes of such a run are those of HTCondor's own signal, or of an earlier run."""
    if not record.type:
        return record.number("JobStatus") != COMPLETED
    return record.number("VacateReasonCode") is not None


def _bytes_sent(record: HistoryRecord) -> float | None:
    """Without file transfer `BytesSent` is 0 whatever was printed, and it adds up over a job's runs."""
    if not record.number("TransferOutputStats.CedarFilesCountLastRun"):
        return None
    total = record.number("BytesSent")
    if _sends_to_a_url(record):
        # 23.9 leaves out of it what went through a plug-in.
        return total or None
    if not total or (record.number("NumShadowStarts") or 1) == 1:
        return total
    return record.number("TransferOutputStats.CedarSizeBytesLastRun")


def _sent_stdout_alone(record: HistoryRecord) -> bool:
    return (
        record.number("TransferOutputStats.CedarFilesCountLastRun") == 1
        and record.text("Out") not in (None, "/dev/null")
        and not record.flag("StreamOut")
        and not _sends_to_a_url(record)
    )


def _sends_to_a_url(record: HistoryRecord) -> bool:
    return any("://" in (record.text(name) or "") for name in _DESTINATIONS)


def _workload(record: HistoryRecord) -> int:
    """One user's program, within one cluster of several jobs, or else within one DAG if there is one."""
    is_one_of_several = (record.number("TotalSubmitProcs") or 1) > 1
    batch = record.number("ClusterId" if is_one_of_several else "DAGManJobId")
    return hash((record.text("Owner"), record.text("Cmd"), batch))
