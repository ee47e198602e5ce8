"""A report as data, which every format prints, and how its numbers are written for a person."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from htcondor_exporter.formats.text import printable

ROWS_SHOWN = 10

Cell = str | float | None
"""`None` is a value that was not measured, or does not apply."""


class Unit(Enum):
    TEXT = auto()
    KEYWORD = auto()
    """Such as an outcome: a person reads it with spaces."""
    COUNT = auto()
    HOURS = auto()
    SHARE = auto()
    SECONDS = auto()
    BYTES = auto()


class Column(NamedTuple):
    key: str
    """Its name in CSV and JSON."""
    heading: str
    unit: Unit = Unit.TEXT

    def show(self, cell: Cell) -> str:
        if cell is None:
            return "-"
        if isinstance(cell, str):
            return printable(cell.replace("_", " ") if self.unit is Unit.KEYWORD else cell)
        return _WRITERS[self.unit](cell)

    @property
    def is_text(self) -> bool:
        return self.unit not in _WRITERS


@dataclass(frozen=True)
class Table:
    key: str
    title: str
    note: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    """The worst first. A person is shown the first `ROWS_SHOWN`."""
    if_empty: str

    def record(self, row: Sequence[Cell]) -> dict[str, Cell]:
        return {column.key: cell for column, cell in zip(self.columns, row, strict=True)}

    def records(self) -> list[dict[str, Cell]]:
        return [self.record(row) for row in self.rows]


class Period(NamedTuple):
    label: str
    core_hours: dict[str, float]
    """By outcome."""

    @property
    def total(self) -> float:
        return sum(self.core_hours.values())


@dataclass(frozen=True)
class Report:
    title: str
    first: str | None
    last: str | None
    """The times of the oldest and newest record in the files, in ISO 8601."""
    coverage: Sequence[str]
    """Sentences on what the files cover, and what they lack."""
    figures: dict[Column, float | None]
    summary: Sequence[str]
    tables: Sequence[Table]
    periods: Sequence[Period]


def hours(value: float) -> str:
    if value >= 100 or not value:
        return f"{value:,.0f}"
    return f"{value:.1f}" if value >= 1 else f"{value:.2f}" if value >= 0.01 else "<0.01"


def duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.1f}".removesuffix(".0") + f" {unit}"
    return f"{seconds:.0f} s"


def _share(value: float) -> str:
    return "<1%" if 0 < value < 0.01 else ">99%" if 0.99 < value < 1 else f"{value:.0%}"


def _size(size: float) -> str:
    for unit, length in (("TiB", 2**40), ("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if size >= length:
            return f"{size / length:,.1f}".removesuffix(".0") + f" {unit}"
    return f"{size:.0f} B"


_WRITERS = {
    Unit.COUNT: "{:,.0f}".format,
    Unit.HOURS: hours,
    Unit.SHARE: _share,
    Unit.SECONDS: duration,
    Unit.BYTES: _size,
}
