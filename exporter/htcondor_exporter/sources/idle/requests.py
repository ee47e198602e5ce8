"""What a worker is asked about idle jobs. `handlers.py` answers each.

Jobs and slots go from one request to the next as pickles, which the daemon holds and never opens.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from htcondor_exporter.formats.matchmaking.circumstances import Circumstances
from htcondor_exporter.formats.matchmaking.reasons import UNRUNNABLE, IdleJobs, Reason
from htcondor_exporter.formats.table import Query, Table
from htcondor_exporter.sources.bindings.requests import Request


class Effort(NamedTuple):
    seconds: float
    """The kinds of job that are not reached in this time are `unknown`."""
    explained: Collection[Reason] = UNRUNNABLE
    most_explanations: int = 20


class Fetched(NamedTuple):
    pickled: bytes
    ads: int
    asked: frozenset[str]
    """The attributes that were asked for."""
    reads: frozenset[str]
    """The attributes that these ads' expressions read from the other side of a match."""


@dataclass(frozen=True)
class FetchIdleJobs(Request[Fetched]):
    address: str
    attributes: frozenset[str]
    constraint: str = "true"
    beside: str = ""
    """A constraint for other jobs, which are matched too, but not counted."""


@dataclass(frozen=True)
class FetchSlots(Request[Fetched]):
    address: str
    attributes: frozenset[str]


@dataclass(frozen=True)
class ReadDaemonKnobs(Request[dict[str, str]]):
    address: str
    names: tuple[str, ...]


@dataclass(frozen=True)
class QueryHistory(Request[Table]):
    """The latest job that matches, in at most one row."""

    address: str
    query: Query


@dataclass(frozen=True)
class AnalyseIdleJobs(Request[tuple[IdleJobs, bytes]]):
    """The reply has the memory for the next round."""

    jobs: bytes
    slots: bytes
    circumstances: Circumstances
    memory: bytes
    effort: Effort
