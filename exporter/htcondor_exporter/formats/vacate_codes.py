"""What HTCondor's `VacateReasonCode` says about a run: its outcome, and the cause of it.

The codes are those of `HoldReasonCode`, and from 1000 on, those that return a job to the queue.
"""

from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from htcondor_exporter.formats.codes import hold_reason


class RunOutcome(StrEnum):
    SUCCESS = "success"
    CHECKPOINTED = "checkpointed"
    FAILED = "failed"
    OVER_LIMIT = "over_limit"
    REMOVED = "removed"
    HELD = "held"
    TRANSFER_FAILED = "transfer_failed"
    EVICTED = "evicted"
    LOST = "lost"
    UNKNOWN = "unknown"


USERS_WASTE = (RunOutcome.FAILED, RunOutcome.OVER_LIMIT, RunOutcome.REMOVED, RunOutcome.HELD)
SITES_WASTE = (RunOutcome.EVICTED, RunOutcome.LOST)
WASTE = (*USERS_WASTE, RunOutcome.TRANSFER_FAILED, *SITES_WASTE)
"""A failed transfer may be either's to mend. An unknown outcome is not called waste."""


class Interruption(NamedTuple):
    outcome: RunOutcome
    cause: str
    """The code's name, as in `startd_draining`. Of `over_limit`, the limit: `memory`, `disk`, `time`, ..."""


_CODES = {
    RunOutcome.CHECKPOINTED: (1025,),
    RunOutcome.OVER_LIMIT: (34, 46, 47),
    RunOutcome.REMOVED: (1023,),
    # By a person, by a policy, or for a mistake in the job, such as a program that does not exist.
    RunOutcome.HELD: (1, 3, 4, 5, 6, 7, 8, 9, 10, 14, 20, 21, 22, 25, 26, 27, 35, 36, 43, 44, 45),
    RunOutcome.TRANSFER_FAILED: (11, 12, 13, 18, 32, 33),
    RunOutcome.EVICTED: (1000, 1001, 1004, 1009, 1010, 1011, *range(1013, 1020), 1022, 1029, 1030, 1037),
    # The machine, the starter or the shadow failed, or could not start the job.
    RunOutcome.LOST: (
        *(17, 19, 23, 24, 48, 49),
        *(1002, 1003, 1006, 1007, 1008, 1012, 1020, 1021, 1024),
        *(1026, 1027, 1028, *range(1031, 1037)),
    ),
}
# Codes 0 and 1005 stay unknown: HTCondor 23.9 gives them to holds, removals and evictions alike.
_OUTCOMES = {code: outcome for outcome, codes in _CODES.items() for code in codes}
_TIME_LIMITS = (46, 47)
# The starter (34) and the startd's POLICY templates (21) name the limit with the same subcodes.
_NAME_A_LIMIT = (21, 34)
LIMITS_BY_SUBCODE = {101: "cpus", 102: "memory", 103: "time", 104: "disk"}


@lru_cache(maxsize=256)
def interruption(code: float, subcode: float | None = None) -> Interruption:
    """A code that is not known has the outcome `unknown`."""
    if code in _NAME_A_LIMIT and (limit := LIMITS_BY_SUBCODE.get(int(subcode or 0))):
        return Interruption(RunOutcome.OVER_LIMIT, limit)
    outcome = _OUTCOMES.get(int(code), RunOutcome.UNKNOWN)
    if outcome is RunOutcome.OVER_LIMIT:
        return Interruption(outcome, "time" if code in _TIME_LIMITS else "unspecified")
    return Interruption(outcome, hold_reason(code))
