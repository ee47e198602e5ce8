"""Metric declarations. The page and the reference are both made from them."""

import operator
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

PREFIX = "htcondor_"
OTHER = "__other__"
"""The label value of all that lies beyond a cap."""
UNKNOWN = "__unknown__"
"""The label value in place of one that is missing or unusable, so that totals stay true."""
_LONGEST_LABEL = 255

Labels = tuple[str, ...]


class Distribution(NamedTuple):
    """A histogram's value."""

    counts: tuple[float, ...]
    """Not cumulative: one for each bound, and one for all beyond."""
    total: float | None
    """The sum of the observations, where the source knows it."""


Value = float | Distribution


class Sample(NamedTuple):
    metric: "Metric"
    labels: Labels
    value: Value


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    """The whole name, as a query spells it."""
    help: str
    labels: Labels = ()
    merge: Callable[[float, float], float] | None = None
    """How samples with the same labels, and those beyond a cap, become one.

    With `None` the first stands, and those beyond a cap are left out.
    """

    kind: ClassVar[str]

    def __post_init__(self) -> None:
        is_ours = self.name.startswith((PREFIX, "process_"))
        if not is_ours or self.name.endswith("_total") != (self.kind == "counter"):
            raise ValueError(f"{self.name} is no name for a {self.kind}")

    def __call__(self, value: Value, *labels: str) -> Sample:
        return Sample(self, self.checked(labels), value)

    def checked(self, labels: Labels) -> Labels:
        if len(labels) != len(self.labels):
            raise ValueError(f"{self.name} takes the labels {self.labels}")
        return tuple([label[:_LONGEST_LABEL] for label in labels])


@dataclass(frozen=True, eq=False)
class Gauge(Metric):
    """Samples with the same labels add up, unless `merge` says otherwise."""

    merge: Callable[[float, float], float] | None = operator.add

    kind = "gauge"


@dataclass(frozen=True, eq=False)
class Counter(Metric):
    """Copied from a daemon as a sample, or counted here in the collector's tally.

    A copied counter is never folded, since a sum over changing members would step back.
    """

    kind = "counter"


@dataclass(frozen=True, eq=False)
class Histogram(Metric):
    bounds: Sequence[float] = ()

    kind = "histogram"

    def empty(self) -> Distribution:
        return Distribution((0,) * (len(self.bounds) + 1), 0)

    def with_observation(self, before: Distribution, value: float) -> Distribution:
        counts = list(before.counts)
        counts[bisect_left(self.bounds, value)] += 1
        return Distribution(tuple(counts), (before.total or 0) + value)
