"""The reasons for which a job is idle, and the records that carry them. Nothing here loads the bindings."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import NamedTuple


class Reason(StrEnum):
    NO_MACHINE_CPUS = auto()
    NO_MACHINE_MEMORY = auto()
    NO_MACHINE_DISK = auto()
    NO_MACHINE_GPUS = auto()
    NO_MACHINE_MATCHES = auto()
    MACHINES_REFUSE = auto()
    NOT_NEGOTIATED = auto()
    SCHEDD_LIMIT = auto()
    CONCURRENCY_LIMIT = auto()
    SHARE_LIMIT = auto()
    MACHINES_BUSY = auto()
    CAN_START = auto()
    NO_MATCH_NEEDED = auto()
    ELSEWHERE = auto()
    UNKNOWN = auto()


MEANINGS = {
    Reason.NO_MACHINE_CPUS: "no machine has that many CPUs",
    Reason.NO_MACHINE_MEMORY: "no machine has that much memory",
    Reason.NO_MACHINE_DISK: "no machine has that much disk",
    Reason.NO_MACHINE_GPUS: "no machine has such GPUs",
    Reason.NO_MACHINE_MATCHES: "no machine meets all the requirements",
    Reason.MACHINES_REFUSE: "the machines' START policy refuses",
    Reason.NOT_NEGOTIATED: "no negotiator is looking for a match",
    Reason.SCHEDD_LIMIT: "a limit of the schedd is reached",
    Reason.CONCURRENCY_LIMIT: "a concurrency limit is reached",
    Reason.SHARE_LIMIT: "a quota, a ceiling or the fair share is used up",
    Reason.MACHINES_BUSY: "the machines that fit are busy",
    Reason.CAN_START: "a free slot fits",
    Reason.NO_MATCH_NEEDED: "no slot is needed now",
    Reason.ELSEWHERE: "another pool may provide the slot",
    Reason.UNKNOWN: "the reason cannot be told",
}
TOO_LARGE = {
    "gpus": Reason.NO_MACHINE_GPUS,
    "cpus": Reason.NO_MACHINE_CPUS,
    "memory": Reason.NO_MACHINE_MEMORY,
    "disk": Reason.NO_MACHINE_DISK,
}
"""By resource. Of several that are lacking, the first gives the reason."""
UNRUNNABLE = frozenset((*TOO_LARGE.values(), Reason.NO_MACHINE_MATCHES))
"""Such a job does not start until it or the pool is changed."""


class JobKind(NamedTuple):
    """Idle jobs of one user that agree in everything that a match reads."""

    attributes: Mapping[str, str]
    jobs: int
    example: str
    """The id of one of them."""
    idle_since: float | None = None
    """Known only for saved ads: in a query, it would make a kind of each job."""
    is_counted: bool = True
    """Else it was fetched only because it may stand in the way of the others."""


@dataclass(frozen=True)
class Explanation:
    """Why one job waits, which stands for its user's other jobs with the same reason."""

    job: str
    user: str
    reason: Reason
    jobs: int
    """How many of the user's jobs have this reason."""
    sentences: Sequence[str]
    edits: Mapping[str, str] = field(default_factory=dict)
    """The attributes to set with `condor_qedit`, with their expressions, so that a machine fits."""
    idle_since: float | None = None


@dataclass(frozen=True)
class IdleJobs:
    """The idle jobs of one schedd."""

    schedd: str
    time: float
    counts: Counter[tuple[str, Reason]]
    """By user and reason. The user is empty where the job's `User` is missing or unusable."""
    explanations: Sequence[Explanation] = ()
