"""Which interrupted runs count against their machine, from epoch history or else from ShadowLog.

A run that could not start, or whose starter vanished, may count. One that was preempted or drained shows
that the machine starts jobs. One that was removed, or held by a person or a policy, shows nothing.
"""

from collections import OrderedDict
from collections.abc import Hashable
from functools import lru_cache
from typing import NamedTuple

from htcondor_exporter.collectors.machines.peers import VERDICT_LIFETIME, Comparison
from htcondor_exporter.formats.daemon_log import LogMessage
from htcondor_exporter.formats.history import HistoryRecord
from htcondor_exporter.formats.runs import Outcome, Run, machine_of
from htcondor_exporter.formats.vacate_codes import RunOutcome, interruption
from htcondor_exporter.model.memory import trim

# A hook that fails has an alert of its own, and a refused activation is mostly a harmless race.
_WHATEVER_THE_JOB = {
    *("scratch_dir_error", "starter_error", "startd_exception", "reconnect_failed"),
    *("shadow_exception", "job_not_started", "failed_to_activate_claim"),
}
_MAYBE_THE_JOB = {
    *("failed_to_create_process", "iwd_error", "transfer_input_error", "transfer_output_error"),
    *(f"unable_to_open_{file}{how}" for file in ("input", "output") for how in ("", "_stream")),
    *("failed_to_access_user_account", "cannot_switch_primary_group"),
    *("invalid_docker_image", "container_error", "singularity_test_failed", "vm_error"),
}
_ORDERLY = (RunOutcome.EVICTED, RunOutcome.CHECKPOINTED, RunOutcome.OVER_LIMIT)
_ANY_JOB = "any job"
_LOGGED = {"run_started", "run_evicted", "run_held", "reconnect", "exception"}
_MOST_STARTS = 20_000
_MOST_MACHINES = 5000


class Attempt(NamedTuple):
    """A run that its machine did carry out, or that it may have cut short."""

    machine: str
    began: float | None
    ended: float | None
    workloads: tuple[Hashable, ...]
    """The sets of runs that it can be compared with."""
    cause: str = ""
    """Empty if the machine did its part."""


class _Streak(NamedTuple):
    first: float
    latest: float
    cause: str


class Interruptions:
    """Compares machines by their attempts. Runs that were lost together, as in a crash, count as one."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._streaks: dict[str, _Streak] = {}

    def add(self, attempt: Attempt, time: float) -> None:
        streak = self._streaks.get(attempt.machine)
        if streak and time - streak.latest > VERDICT_LIFETIME:
            streak = None
        # Nor does a run from before the trouble show that the machine can start jobs now.
        if streak and (attempt.began or time) <= streak.first:
            return
        for workload in attempt.workloads:
            self._comparison.add_to(workload, attempt.machine, time, bad=bool(attempt.cause))
        self._streaks.pop(attempt.machine, None)
        if attempt.cause:
            self._streaks[attempt.machine] = _Streak(streak.first if streak else time, time, attempt.cause)
            trim(self._streaks, _MOST_MACHINES)
        else:
            self._comparison.clear(attempt.machine)

    def latest_cause(self, machine: str) -> str:
        streak = self._streaks.get(machine)
        return streak.cause if streak else ""


def attempt_of(run: Run, record: HistoryRecord) -> Attempt | None:
    began = record.number("JobCurrentStartDate")
    # Without epoch history the interruptions come from ShadowLog, which knows a job's cluster and no more.
    workload = run.workload if record.type else record.number("ClusterId")
    if run.outcome is not Outcome.INTERRUPTED:
        return Attempt(run.machine, began, run.ended, (_ANY_JOB, workload))
    code = record.number("VacateReasonCode") if record.type else None
    if code is None:
        return None
    outcome, cause = interruption(code, record.number("VacateReasonSubCode"))
    if outcome in _ORDERLY:
        return Attempt(run.machine, began, run.ended, (_ANY_JOB,))
    return _interrupted(run.machine, began, run.ended, workload, cause)


class ShadowLogAttempts:
    """Only the line that starts a run names its machine, so the latest starts are remembered."""

    def __init__(self) -> None:
        # A plain dict finds its earliest entry only behind all those that were trimmed before.
        self._starts: OrderedDict[str, tuple[str, float | None]] = OrderedDict()

    def read(self, message: LogMessage) -> Attempt | None:
        if message.event not in _LOGGED or not (job := message.job):
            return None
        if message.event == "reconnect" and message.fields.get("detail") != "failed":
            return None
        start = self._starts.pop(job, None)
        if message.event == "run_started":
            self._starts[job] = _one_copy(machine_of(message.field("slot"))), message.time
            trim(self._starts, _MOST_STARTS)
            return None
        if not start:
            return None
        # A lost run is logged as evicted too, after the line that has ended it here.
        if message.event == "run_evicted":
            return Attempt(*start, message.time, (_ANY_JOB,))
        return _interrupted(*start, message.time, int(job.partition(".")[0]), _logged_cause(message))


def _logged_cause(message: LogMessage) -> str:
    if message.event == "run_held":
        return interruption(int(message.field("code")), int(message.field("subcode"))).cause
    return "reconnect_failed" if message.event == "reconnect" else "shadow_exception"


def _interrupted(
    machine: str, began: float | None, ended: float | None, workload: Hashable, cause: str
) -> Attempt | None:
    if cause in _WHATEVER_THE_JOB:
        return Attempt(machine, began, ended, (_ANY_JOB,), cause)
    return Attempt(machine, began, ended, (workload,), cause) if cause in _MAYBE_THE_JOB else None


@lru_cache(maxsize=8192)
def _one_copy(machine: str) -> str:
    """Many starts name one machine."""
    return machine
