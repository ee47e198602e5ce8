"""ClassAds to tables. It loads `classad2`, so the daemon leaves it to its workers."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import islice, repeat
from operator import mul
from typing import Any

import classad2
import msgspec

from htcondor_exporter.formats.table import Cell, Query, Special, Sum, Table

_LONGEST_TEXT = 4096
_MOST_PROJECTED_ATTRIBUTES = 32
_BATCH = 500
_EXPRESSION_IN_JSON = "/Expr("
_NUMBERS = {int, float}
_PLAIN = {int, float, type(None)}
_SUMMED = object()
"""Stands in a row for a value that goes into a sum."""
_LITERALS = {"true", "false", "undefined", "error"}


def references(expression: str) -> list[str]:
    """The attributes that an expression reads. Raises `ValueError` if it does not parse."""
    try:
        names = classad2.ClassAd().externalRefs(classad2.ExprTree(expression))
    except classad2.ClassAdException as error:
        raise ValueError(f"not a ClassAd expression: {expression}") from error
    return [name.rpartition(".")[2] if name.lower().startswith("my.") else name for name in names if name]


def matching(ads: Iterable[Any], constraint: str) -> Iterable[Any]:
    """The ads that a daemon would return for a constraint."""
    holds = _reader(f"({constraint}) ? true : false")
    return (ad for ad in ads if holds(ad) is Special.TRUE)


def tabulate(ads: Iterable[Any], query: Query, *, weight: str | None = None) -> Table:
    """Count ads by their values. `weight` names the attribute that says how many ads each stands for."""
    readers = [_ColumnReader(attribute) for attribute in query.attributes]
    bounds = {query.attributes.index(attribute): most for attribute, most in query.summed}
    # For each row: the sum of each summed column, and last the count of its ads.
    totals: defaultdict[tuple[Any, ...], list[Any]] = defaultdict(lambda: [0] * (len(bounds) + 1))
    remaining = iter(ads)
    while some := list(islice(remaining, _BATCH)):
        batch = _Batch(some)
        columns: list[list[Any]] = [reader.cells(batch) for reader in readers]
        weights: list[Any] = _ColumnReader(weight).cells(batch) if weight else [1] * len(some)
        amounts = []
        for at, most in bounds.items():
            values = columns[at]
            amounts.append([v if type(v) in _NUMBERS and 0 < v <= most else 0 for v in values])
            columns[at] = [_SUMMED if amount else v for amount, v in zip(amounts[-1], values, strict=True)]
        rows = zip(*columns, strict=True) if columns else repeat((), len(some))
        of_each_ad = list(map(totals.__getitem__, rows))
        for at, addends in enumerate([*(map(mul, each, weights) for each in amounts), weights]):
            for row_totals, addend in zip(of_each_ad, addends, strict=True):
                row_totals[at] += addend
    counts = {_with_sums(row, bounds, sums) if bounds else row: sums[-1] for row, sums in totals.items()}
    return Table({attribute: column for column, attribute in enumerate(query.attributes)}, counts)


def _with_sums(row: Sequence[Any], columns: Iterable[int], totals: Sequence[Any]) -> tuple[Cell, ...]:
    cells = list(row)
    for column, total in zip(columns, totals, strict=False):
        if cells[column] is _SUMMED:
            cells[column] = Sum(total, totals[-1])
    return tuple(cells)


class _Batch:
    """Some ads, with their JSON if they are small: it is several times cheaper to read than they are."""

    def __init__(self, ads: Sequence[Any]) -> None:
        self.ads = ads
        self.decoded: list[dict[str, Any]] = []
        if max(map(len, ads)) <= _MOST_PROJECTED_ATTRIBUTES:
            with suppress(UnicodeDecodeError, msgspec.DecodeError, RecursionError):
                self.decoded = msgspec.json.decode(f"[{','.join([ad.printJson() for ad in ads])}]")
        self.spellings: defaultdict[str, list[str]] = defaultdict(list)
        for name in set[str]().union(*self.decoded):
            self.spellings[name.lower()].append(name)


class _ColumnReader:
    """Reads an attribute or an expression in each ad of a batch. Only literals are taken from the JSON."""

    def __init__(self, attribute: str) -> None:
        self._read = _reader(attribute)
        self._name = attribute.lower() if _is_name(attribute) else None
        self._inputs = [] if self._name else [name.lower() for name in references(attribute)]

    def cells(self, batch: _Batch) -> list[Cell]:
        if batch.decoded and self._name and len(batch.spellings[self._name]) <= 1:
            return self._of_attribute(batch, *batch.spellings[self._name] or [self._name])
        if batch.decoded and self._inputs and all(map(_is_name, self._inputs)):
            return self._of_expression(batch)
        return list(map(self._read, batch.ads))

    def _of_attribute(self, batch: _Batch, spelling: str) -> list[Cell]:
        values = [ad.get(spelling) for ad in batch.decoded]
        kinds = set(map(type, values))
        if kinds <= _PLAIN or (kinds <= {str, *_PLAIN} and all(map(_is_cell, set(values)))):
            return values
        return [v if _is_cell(v) else self._read(ad) for v, ad in zip(values, batch.ads, strict=True)]

    def _of_expression(self, batch: _Batch) -> list[Cell]:
        """It is evaluated once for all the ads that have none of its inputs, as most slots have no GPUs."""
        inputs = {spelling for name in self._inputs for spelling in batch.spellings[name]}
        without = self._read(classad2.ClassAd())
        pairs = zip(batch.decoded, batch.ads, strict=True)
        return [without if inputs.isdisjoint(names) else self._read(ad) for names, ad in pairs]


def _is_cell(value: object) -> bool:
    """Whether a value of an ad's JSON can stand as it is."""
    if type(value) is str:
        return len(value) <= _LONGEST_TEXT and not value.startswith(_EXPRESSION_IN_JSON)
    return type(value) in _PLAIN


def _is_name(attribute: str) -> bool:
    return attribute.isidentifier() and attribute.lower() not in _LITERALS


def _reader(attribute: str) -> Callable[[Any], Cell]:
    expression = None if _is_name(attribute) else _parsed(attribute)

    def read(ad: Any) -> Cell:
        try:
            value = ad.get(attribute) if expression is None else expression
            if value is None or type(value) is int:
                return value
            return _cell(value.eval(ad) if isinstance(value, classad2.ExprTree) else value)
        except Exception:
            # Text that is not UTF-8, a date beyond Python's, ...: the bindings have no one error for these.
            return Special.UNUSABLE

    return read


def _parsed(expression: str) -> Any:
    # HTCondor's own functions, such as stringListSize, are `error` in what is parsed before this import.
    # `classad2` makes it too, but only when it first hands out an ad.
    import htcondor2  # noqa: F401

    return classad2.ExprTree(expression)


def _cell(value: object) -> Cell:
    # By exact type: the bindings' `undefined` and `error` are ints too, worth 2 and 1.
    if type(value) is str:
        return value[:_LONGEST_TEXT]
    if type(value) is int or (type(value) is float and math.isfinite(value)):
        return value
    if type(value) is bool:
        return Special.TRUE if value else Special.FALSE
    return None if value is classad2.Value.Undefined else Special.UNUSABLE
