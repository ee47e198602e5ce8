"""What a worker can be asked. `handlers.py` answers each."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from htcondor_exporter.formats.table import Query, Table
from htcondor_exporter.sources.layout import Layout, LocalDaemon

ReplyT = TypeVar("ReplyT")


@dataclass(frozen=True)
class Request(Generic[ReplyT]):
    pass


@dataclass(frozen=True)
class ReadConfiguration(Request[Layout | None]):
    """`None` where this machine has no HTCondor configuration."""


@dataclass(frozen=True)
class ConfirmSettings(Request[LocalDaemon]):
    """Ask the daemon at `address`, which is `local` itself or its master, for the settings of `local`."""

    address: str
    local: LocalDaemon


@dataclass(frozen=True)
class QueryCollector(Request[Table]):
    address: str
    query: Query


@dataclass(frozen=True)
class QueryQueue(Request[Table]):
    address: str
    query: Query


@dataclass(frozen=True)
class QueryDaemon(Request[Table]):
    """The daemon's own ad alone, in at most one row."""

    address: str
    daemon: str
    attributes: tuple[str, ...]
    give_up_after: int | None = None
    """Seconds of silence after which the bindings fail by themselves, which leaves the worker alive."""


@dataclass(frozen=True)
class ReadKnob(Request[str]):
    """Its value for the tools of this machine; empty if it has none."""

    name: str


@dataclass(frozen=True)
class SubmitJob(Request[None]):
    address: str
    description: dict[str, str]


@dataclass(frozen=True)
class RemoveJobs(Request[None]):
    """It waits a moment for them to leave the queue."""

    address: str
    constraint: str
