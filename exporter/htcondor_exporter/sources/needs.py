"""Needs that are answered with ClassAds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from htcondor_exporter.formats.table import Query, Table
from htcondor_exporter.sources.base import Need

KNOBS = "ConfigurationKnobs"
"""An ad type for `PoolAds` that no daemon sends: one row, of the answering collector's numeric knobs."""
OWN_AD_MARK = "MonitorSelfUserCpuTime"
"""Central managers hold each other's ads. A collector adds this attribute to its own as it answers."""


@dataclass(frozen=True)
class Answer:
    name: str
    """The `Name` of the daemon that answered; for the pool's ads, the central manager's address."""
    time: float
    tables: Sequence[Table]
    """One for each of the need's queries, in their order."""
    address: str = ""
    """For a collector's own ad, the entry of `COLLECTOR_HOST` that was asked."""
    foreign_schedds: frozenset[str] = frozenset()
    """With the pool's ads, the listed schedds that are not ours to watch: they flock in, or are excluded."""

    @property
    def table(self) -> Table:
        (only,) = self.tables
        return only


class Pace(Enum):
    REGULAR = auto()
    """Every round, or fewer for a long queue. These stand and fall together, and may share a query."""
    SLOW = auto()
    """Every few minutes; each fails alone."""
    APART = auto()
    """As often, but beside the others, so that it cannot delay them; each fails alone."""


@dataclass(frozen=True, eq=False)
class AdNeed(Need[Answer]):
    queries: Sequence[Query] | Callable[[str], Sequence[Query]]
    """A function is given the daemon's name before each round, and may read the collector's memory."""
    pace: Pace = Pace.REGULAR
    urgent: bool = False
    """A cheap query that is sent in every round. It never rests, and never waits for the costly ones."""


QueriesOf = Callable[[AdNeed, str], Sequence[Query]]
"""Gives a need's queries for the daemon of that name."""


@dataclass(frozen=True, eq=False)
class QueueAds(AdNeed):
    """Jobs, asked of every schedd."""


@dataclass(frozen=True, eq=False)
class PoolAds(AdNeed):
    """The collector's copies of ads, asked of one central manager."""


@dataclass(frozen=True, eq=False)
class DaemonAd(Need[Answer]):
    """A daemon's own live ad, with its verbose statistics: one row, from each daemon of that kind."""

    daemon: str
    """`schedd`, `collector`, `negotiator` or `startd`."""
    attributes: tuple[str, ...]
