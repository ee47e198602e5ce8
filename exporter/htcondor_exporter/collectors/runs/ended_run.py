"""An ended run, from a record of epoch history or history: what it was given, what it used, how it ended."""

import msgspec

from htcondor_exporter.formats.attributes import Attributes, Projection
from htcondor_exporter.formats.codes import COMPLETED, HELD, RUNNING
from htcondor_exporter.formats.runs import machine_of, repeats_a_run
from htcondor_exporter.formats.vacate_codes import Interruption, RunOutcome, interruption
from htcondor_exporter.model.metrics import UNKNOWN
from htcondor_exporter.model.readings import KIB, MOST_CPUS, MOST_GPUS, MOST_MIB, NO_GROUP

RUN_ATTRIBUTES = Projection(
    *("User", "AcctGroup", "AccountingGroup", "Cmd", "JobUniverse", "MinHosts", "HTCondorExporterCanary"),
    *("RemoteHost", "LastRemoteHost", "QDate", "JobMaterializeDate", "JobStartDate", "JobLastStartDate"),
    *("JobCurrentStartDate", "JobCurrentStartExecutingDate", "JobLastCheckpointTime", "CompletionDate"),
    *("RemoteWallClockTime", "LastRemoteWallClockTime", "JobStatus", "LastJobStatus"),
    *("VacateReason", "VacateReasonCode", "VacateReasonSubCode", "LastVacateTime", "RemoveReason"),
    *("HoldReasonCode", "HoldReasonSubCode", "LastHoldReasonCode", "ExitCode", "ExitBySignal"),
    *("JobSuccessExitCode", "MemoryProvisioned", "RemoteUserCpu", "RemoteSysCpu"),
    *("MemoryUsage", "ResidentSetSize", "ResidentSetSize_RAW", "TransferInputStats", "TransferOutputStats"),
    *("JobCurrentStartTransferInputDate", "JobCurrentStartTransferOutputDate", "RoutedToJobId"),
    any_case=(
        "CpusProvisioned",
        "GPUsProvisioned",
        "GPUsAverageUsage",
        "RequestCpus",
        "RequestGPUs",
        "RequestMemory",
    ),
)

_LONGEST_RUN = 5 * 365 * 24 * 3600
_LONGEST_NAME = 255
_PARALLEL_UNIVERSE = 11
# The shadow ends a run for the job's own policy by deactivating the claim; 23.9 gives no code for that.
_VAGUE_CODES = (0, 1009)

_SUCCESS = Interruption(RunOutcome.SUCCESS, "")
_FAILED = Interruption(RunOutcome.FAILED, "")
_REMOVED = Interruption(RunOutcome.REMOVED, "job_removed")
_NOT_RECORDED = Interruption(RunOutcome.UNKNOWN, "unspecified")
_SHADOW_DIED = Interruption(RunOutcome.LOST, "shadow_died")
_RESUMED_FROM_A_CHECKPOINT = (RunOutcome.EVICTED, RunOutcome.LOST)


class EndedRun(msgspec.Struct):
    user: str
    group: str
    machine: str
    outcome: RunOutcome
    cause: str
    """Of an interruption; empty if the program ended by itself."""
    seconds: float
    cores: float
    gpus: float
    saved_seconds: float = 0
    """The part of an evicted or lost run that a checkpoint kept."""
    wait: float | None = None
    """Only a job's first run has one."""
    cpu_seconds: float | None = None
    gpu_seconds: float | None = None
    peak_mib: float | None = None
    """What it used; `None` where that was not measured."""
    executed_seconds: float = 0
    """Of the program itself, without the transfers."""
    given_mib: float | None = None
    program: str = ""
    requested_cores: float | None = None
    requested_mib: float | None = None


def epoch_run(ad: Attributes, ended: float) -> EndedRun | None:
    """The record is written as the run ends, before the job's totals include it."""
    started = ad.amount("JobCurrentStartDate")
    if not started or ended - started > _LONGEST_RUN or repeats_a_run(ad.amount):
        return None
    run = _run(ad, "RemoteHost", _epoch_ending(ad), max(ended - started, 0))
    _add_use(run, ad, started, "ResidentSetSize")
    if "JobLastStartDate" not in ad:
        run.wait = _wait(ad)
    return run


def unrecorded_run(ad: Attributes, started: float) -> EndedRun | None:
    """A shadow that dies writes no record. The schedd notes the run's length for the job's next one."""
    was_first = started == ad.amount("JobStartDate")
    seconds = ad.amount("RemoteWallClockTime" if was_first else "LastRemoteWallClockTime", _LONGEST_RUN)
    if seconds is None:
        return None
    run = _run(ad, "LastRemoteHost", _SHADOW_DIED, seconds)
    run.wait = _wait(ad) if was_first else None
    return run


def history_runs(ad: Attributes) -> list[EndedRun]:
    """A job's last run, and then its earlier runs as one, since nothing says how those ended."""
    started, total = ad.amount("JobCurrentStartDate"), ad.amount("RemoteWallClockTime", _LONGEST_RUN)
    # The job router copies to a job the times of its routed copy, which counts where it ran.
    if not started or total is None or ("RoutedToJobId" in ad and "LastRemoteHost" not in ad):
        return []
    seconds = ad.amount("LastRemoteWallClockTime", total)
    if seconds is None and "JobLastStartDate" not in ad:
        seconds = total
    runs = []
    if seconds is not None:
        # The schedd counts until it sees the shadow exit, which may be a while after the run has ended.
        completed = ad.amount("JobStatus") == COMPLETED
        ended = ad.amount("CompletionDate" if completed else "LastVacateTime") or 0
        is_its_end = ended >= started if completed else ended > started
        length = min(ended - started, seconds) if is_its_end else seconds
        runs.append(_run(ad, "LastRemoteHost", _history_ending(ad), length))
        # The schedd rounds the size up, and keeps the true one beside it.
        _add_use(
            runs[0], ad, started, "ResidentSetSize_RAW" if "ResidentSetSize_RAW" in ad else "ResidentSetSize"
        )
    if seconds is None or seconds < total:
        runs.append(_run(ad, "", _NOT_RECORDED, total - (seconds or 0)))
    runs[0].wait = _wait(ad)
    return runs


def output_started(ad: Attributes, run: EndedRun) -> float:
    """0 if the run did not get that far: the date is then that of an earlier run."""
    date, started = ad.amount("JobCurrentStartTransferOutputDate") or 0, ad.amount("JobCurrentStartDate") or 0
    # A job can start again in the very second of its last output.
    is_earlier = date < started or (date == started and bool(run.cause) and "JobLastStartDate" in ad)
    return 0 if is_earlier else date


def _run(ad: Attributes, slot_attribute: str, ending: Interruption, seconds: float) -> EndedRun:
    cores = ad.amount("CpusProvisioned", MOST_CPUS) or ad.amount("RequestCpus", MOST_CPUS) or 1
    gpus = ad.amount("GPUsProvisioned", MOST_GPUS)
    if gpus is None:
        gpus = ad.amount("RequestGPUs", MOST_GPUS) or 0
    nodes = (ad.amount("MinHosts", MOST_CPUS) or 1) if _is_parallel(ad) else 1
    return EndedRun(
        ad.text("User")[:_LONGEST_NAME] or UNKNOWN,
        _group(ad)[:_LONGEST_NAME] if "AccountingGroup" in ad else NO_GROUP,
        machine_of(ad.text(slot_attribute)) or UNKNOWN,
        *ending,
        seconds,
        cores * nodes,
        gpus * nodes,
    )


def _group(ad: Attributes) -> str:
    return ad.text("AcctGroup") or ad.text("AccountingGroup").rpartition(".")[0] or NO_GROUP


def _is_parallel(ad: Attributes) -> bool:
    return ad.amount("JobUniverse") == _PARALLEL_UNIVERSE


def _wait(ad: Attributes) -> float | None:
    queued, started = ad.amount("JobMaterializeDate") or ad.amount("QDate"), ad.amount("JobStartDate")
    return max(started - queued, 0) if queued and started else None


def _epoch_ending(ad: Attributes) -> Interruption:
    """The exit attributes of an interrupted run are those of HTCondor's own signal, or of an earlier run."""
    if hold_code := ad.amount("HoldReasonCode"):
        return interruption(hold_code, ad.amount("HoldReasonSubCode"))
    code = _vacate_code(ad)
    if code is None:
        return _exit(ad)
    if code in _VAGUE_CODES and "RemoveReason" in ad:
        return _REMOVED
    return interruption(code, ad.amount("VacateReasonSubCode"))


def _history_ending(ad: Attributes) -> Interruption:
    if ad.amount("JobStatus") == COMPLETED:
        return _exit(ad)
    code, status_before = _vacate_code(ad), ad.amount("LastJobStatus")
    if code is not None and code not in _VAGUE_CODES:
        return interruption(code, ad.amount("VacateReasonSubCode"))
    if status_before == RUNNING:
        return _REMOVED
    # Any other hold may have come while the job was idle, after a run that ended in some other way.
    hold = interruption(ad.amount("LastHoldReasonCode") or 0)
    return hold if status_before == HELD and hold.outcome is RunOutcome.OVER_LIMIT else _NOT_RECORDED


def _vacate_code(ad: Attributes) -> float | None:
    """The schedd deletes it at each start, so it is never that of an earlier run."""
    return (ad.amount("VacateReasonCode") or 0) if "VacateReasonCode" in ad else None


def _exit(ad: Attributes) -> Interruption:
    if ad.flag("ExitBySignal"):
        return _FAILED
    if "ExitCode" not in ad:
        return _NOT_RECORDED
    return _SUCCESS if ad.amount("ExitCode") == (ad.amount("JobSuccessExitCode") or 0) else _FAILED


def _add_use(run: EndedRun, ad: Attributes, started: float, size_attribute: str) -> None:
    if run.outcome in _RESUMED_FROM_A_CHECKPOINT and (checkpoint := ad.amount("JobLastCheckpointTime")):
        run.saved_seconds = min(max(checkpoint - started, 0), run.seconds)
    peak_mib = ad.amount("MemoryUsage", MOST_MIB) if ad.get("MemoryUsage", "")[:1].isdigit() else None
    peak_mib = peak_mib or (ad.amount(size_attribute, MOST_MIB * KIB) or 0) / KIB
    # Without a size, no report came from the starter. A lost run's last report may be minutes old.
    executing = ad.amount("JobCurrentStartExecutingDate") or 0
    if not peak_mib or executing < started or run.outcome is RunOutcome.LOST or _is_parallel(ad):
        return
    if (user_seconds := ad.amount("RemoteUserCpu", MOST_CPUS * (run.seconds + 1))) is not None:
        run.cpu_seconds = user_seconds + (ad.amount("RemoteSysCpu", MOST_CPUS * (run.seconds + 1)) or 0)
    if run.gpus and (busy_gpus := ad.amount("GPUsAverageUsage", MOST_GPUS)) is not None:
        run.gpu_seconds = min(busy_gpus, run.gpus) * run.seconds
    exited = output_started(ad, run)
    run.executed_seconds = (exited if exited >= executing else started + run.seconds) - executing
    run.peak_mib, run.given_mib = peak_mib, ad.amount("MemoryProvisioned", MOST_MIB)
    run.program = ad.text("Cmd").rpartition("/")[2][:_LONGEST_NAME]
    run.requested_cores, run.requested_mib = ad.amount("RequestCpus"), ad.amount("RequestMemory")
