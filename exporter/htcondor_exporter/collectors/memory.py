"""Bounds on what collectors remember. They go by count, since a stepped clock makes everything look old."""

from typing import Any, TypeVar

MOST_REMEMBERED_SCHEDDS = 2000
"""Schedds in pods or glideins may never come back under one name."""

_ValueT = TypeVar("_ValueT")


def keep_as_latest(entries: dict[str, _ValueT], key: str, value: _ValueT, most: int) -> None:
    entries.pop(key, None)
    entries[key] = value
    trim(entries, most)


def trim(entries: dict[str, Any], most: int) -> None:
    """Drops the earliest."""
    while len(entries) > most:
        del entries[next(iter(entries))]
