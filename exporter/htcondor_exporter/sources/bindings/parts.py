"""Fetches a large pool's slots in several replies, since the bindings hold a whole reply in memory."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

_ADS_IN_A_PART = 30_000
_MOST_PARTS = 4
"""Each costs the collector one more scan of its slots."""
# All slots of a startd share this number, and it does not change between two replies.
_STARTD_NUMBER = "(isInteger(DaemonStartTime) && DaemonStartTime > 0 ? DaemonStartTime : 0)"


class PartedFetcher:
    """Chooses the number of parts by the size of the last answer to the same constraint."""

    def __init__(self) -> None:
        self._sizes: dict[str, int] = {}

    def ads(self, fetch: Callable[[str], Sequence[Any]], constraint: str) -> Iterator[Any]:
        size = self._sizes.get(constraint, math.inf)
        parts = max(1, math.ceil(min(size / _ADS_IN_A_PART, _MOST_PARTS)))
        fetched = 0
        for part in range(parts):
            ads = fetch(
                f"{_STARTD_NUMBER} % {parts} == {part} && ({constraint})" if parts > 1 else constraint
            )
            fetched += len(ads)
            yield from ads
            del ads
        self._sizes[constraint] = fetched
