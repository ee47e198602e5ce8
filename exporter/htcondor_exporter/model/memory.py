"""A bound on what collectors remember. It goes by count, since a stepped clock makes everything look old."""

from typing import Any


def trim(entries: dict[str, Any], most: int) -> None:
    """Drops the earliest."""
    while len(entries) > most:
        del entries[next(iter(entries))]
