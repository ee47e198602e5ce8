"""What every source is: something that can be polled, and answers needs with records."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any, Generic, NamedTuple, TypeVar

RecordT = TypeVar("RecordT")


@dataclass(frozen=True, eq=False)
class Need(Generic[RecordT]):
    """Something that a collector wants to be handed, as a `RecordT`. Compared by identity."""


@dataclass(frozen=True)
class FixStep:
    text: str
    lines: tuple[str, ...] = ()
    """Commands, flags or configuration, to be copied as they stand."""


Fix = tuple[FixStep, ...]


class Reason(StrEnum):
    """Why an answer is missing: the `reason` label."""

    ERROR = auto()
    NO_ANSWER = auto()
    TOO_OLD = auto()
    STUCK = auto()
    NO_WORKER = auto()
    FAULT = auto()
    BEHIND_CCB = auto()

    @property
    def is_ours(self) -> bool:
        """The exporter did not get to ask, so this says nothing about the daemon."""
        return self not in (Reason.ERROR, Reason.NO_ANSWER)


class SourceError(Exception):
    """A failure outside the exporter. Its text is one line for an admin, and holds no secret."""

    def __init__(self, text: str, fix: Fix = (), *, reason: Reason = Reason.ERROR) -> None:
        super().__init__(text)
        self.fix = fix
        self.reason = reason


class SourceKey(NamedTuple):
    """The labels of `htcondor_source_up`."""

    source: str
    target: str = ""

    def __str__(self) -> str:
        return f"{self.source} {self.target}".rstrip()


class Saved(NamedTuple):
    """A source's last checkpoint, and how long ago that source last ran."""

    checkpoint: bytes
    age: float


@dataclass(frozen=True)
class Delivery:
    """Records that reach their collectors in one step with the checkpoint that follows them."""

    records: Mapping[Need[Any], object] = field(default_factory=dict)
    """A `SourceError` in place of a record fails that need alone."""
    checkpoint: bytes | None = None
    """JSON from which the source can resume; `None` leaves the last one in place."""
    is_news: bool = True
    """False for one that only says that nothing has happened, which can wait for the next page."""
    next_in: float = 0
    """Seconds until these needs are answered again, where that is longer than the source's interval.

    Their values leave the page after twice that time and one time-out, unless a newer answer has come.
    """
    asked_at: float | None = None
    """When the records were asked for, on the monotonic clock. By default, right after the last delivery."""


class Source(ABC):
    """Polled from one thread, so that its rounds never overlap."""

    key: SourceKey
    needs: Sequence[Need[Any]]
    """The needs that this source answers."""
    interval: float
    """Seconds from the start of one round to the next; read after each round."""
    may_hang = True
    """It has no deadlines of its own, so it is stuck after one time-out without a delivery, not two."""
    longest_step: float = 0
    """Seconds that it may work between two deliveries, beyond those time-outs."""

    @abstractmethod
    def poll(self) -> Iterator[Delivery]:
        """Do one round. Raising `SourceError` fails every need that the round has not answered."""

    def start_over(self) -> None:  # noqa: B027
        """It was stuck and its answers have left the page, so the coming round should give them all."""

    def withdraw(self) -> None:  # noqa: B027
        """Take back what it has put in the pool. Called at a stop, from another thread than `poll`."""

    def close(self) -> None:  # noqa: B027
        """Let go of what is held between rounds."""
