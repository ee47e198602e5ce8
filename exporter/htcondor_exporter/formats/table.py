"""A query over ClassAds, and its answer: how many ads have each tuple of values."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, TypeVar

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class Query:
    """What to ask, as data, so that a daemon and a saved file can both answer it."""

    ad_type: str
    """The ads' `MyType`: `Job`, `Machine`, `Scheduler`, `Negotiator`, ... or `Any`."""
    attributes: tuple[str, ...]
    """Attribute names, or ClassAd expressions to evaluate in each ad."""
    constraint: str = "true"
    grouped: bool = True
    """Let the schedd count the jobs (GroupBy). Ask for rows only under a narrow constraint."""
    summed: tuple[tuple[str, float], ...] = ()
    """Attributes whose values are added up instead of telling rows apart, each with its largest true value.

    Only a number above 0 and within that bound is added, so a reader still sees any other value.
    """
    limit: int | None = None
    """At most so many ungrouped jobs; a saved file gives all."""


class Special(Enum):
    """Cells that are neither number nor text. Python's own `True` would be counted together with 1."""

    TRUE = auto()
    FALSE = auto()
    UNUSABLE = auto()


class Sum(NamedTuple):
    """The cell of a summed attribute. It holds its own count, so that tables can be added to each other."""

    value: float
    ads: int


Cell = int | float | str | Special | Sum | None
"""`None` is an attribute that is missing or `undefined`."""


# Not frozen, which would triple the cost of making one.
@dataclass(slots=True)
class Row:
    """The values that `count` ads share.

    A reader gives `None`, and notes the attribute as bad, for a value of the wrong type, and for a
    missing one unless it was given a default or told that the attribute is `optional`.
    """

    count: int
    _cells: Sequence[Cell]
    _table: "Table"

    def cell(self, attribute: str) -> Cell:
        return self._cells[self._table.columns[attribute]]

    def has(self, attribute: str) -> bool:
        return self.cell(attribute) is not None

    def number(self, attribute: str, default: float | None = None, *, optional: bool = False) -> float | None:
        cell = self._cells[self._table.columns[attribute]]
        return cell if isinstance(cell, (int, float)) else self._otherwise(attribute, default, optional)

    def text(self, attribute: str, default: str | None = None, *, optional: bool = False) -> str | None:
        cell = self._cells[self._table.columns[attribute]]
        return cell if isinstance(cell, str) else self._otherwise(attribute, default, optional)

    def flag(self, attribute: str) -> bool:
        """Whether the attribute is `true`; a missing one is not."""
        return self.cell(attribute) is Special.TRUE

    def reject(self, attribute: str) -> None:
        """Note a value that has the right type and still cannot be true."""
        self._table.bad_values[attribute] += self.count

    def _otherwise(self, attribute: str, default: _T | None, optional: bool) -> _T | None:
        if not self.has(attribute) and (optional or default is not None):
            return default
        self.reject(attribute)
        return None


@dataclass(frozen=True, slots=True)
class Table:
    columns: Mapping[str, int]
    counts: Mapping[tuple[Cell, ...], int]
    bad_values: Counter[str] = field(default_factory=Counter)
    """For each attribute, the ads in which a reader found it missing or unusable."""

    def __iter__(self) -> Iterator[Row]:
        return (Row(count, cells, self) for cells, count in self.counts.items())

    def __bool__(self) -> bool:
        return bool(self.counts)

    def for_another_reader(self) -> "Table":
        return Table(self.columns, self.counts)
