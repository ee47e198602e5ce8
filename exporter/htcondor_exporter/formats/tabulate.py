"""ClassAds to tables. It loads `classad2`, so the daemon leaves it to its workers."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import classad2

from htcondor_exporter.formats.table import Cell, Query, Special, Table

_LONGEST_TEXT = 4096
_MOST_PROJECTED_ATTRIBUTES = 32
_TRIAL_ADS = 10_000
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
    readers = [_reader(attribute) for attribute in query.attributes]
    counts: Counter[tuple[Cell, ...]] = Counter()
    for ad, count in ((ad, ad[weight]) for ad in ads) if weight else _distinct(ads):
        counts[tuple([read(ad) for read in readers])] += count
    return Table({attribute: column for column, attribute in enumerate(query.attributes)}, counts)


def _distinct(ads: Iterable[Any]) -> Iterator[tuple[Any, int]]:
    """Ads, each with how many are like it. Printing a projected ad is much cheaper than reading it."""
    examples: dict[str, Any] = {}
    counts: dict[str, int] = {}
    remaining = iter(ads)
    for seen, ad in enumerate(remaining, 1):
        if len(ad) > _MOST_PROJECTED_ATTRIBUTES:
            yield ad, 1
        elif (text := repr(ad)) in counts:
            counts[text] += 1
        else:
            examples[text], counts[text] = ad, 1
            if seen == _TRIAL_ADS and len(counts) > seen * 0.95:
                break  # Something, such as CpusUsage, differs in every ad.
    yield from zip(examples.values(), counts.values(), strict=True)
    yield from ((ad, 1) for ad in remaining)


def _reader(attribute: str) -> Callable[[Any], Cell]:
    is_name = attribute.isidentifier() and attribute.lower() not in _LITERALS
    expression = None if is_name else _parsed(attribute)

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
