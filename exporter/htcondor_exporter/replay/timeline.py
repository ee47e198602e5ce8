"""The records of many files, merged in the order of time."""

import heapq
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from htcondor_exporter.sources.base import Need, SourceKey


class TimedDelivery(NamedTuple):
    """What a source would have delivered at some time."""

    time: float
    key: SourceKey
    records: Mapping[Need[Any], object]
    is_last: bool = False
    """The file has been read to its end."""


class Stream(ABC):
    time: float | None
    """Of the next record; `None` after the last."""

    @abstractmethod
    def take(self, before: float) -> Iterable[TimedDelivery]:
        """The next record, and any number of those that follow it before that time."""


class Round(Stream):
    """Steps that are worked out when they are due."""

    def __init__(self, time: float, steps: Iterable[TimedDelivery]) -> None:
        self.time = time
        self._steps = steps

    def take(self, before: float) -> Iterable[TimedDelivery]:
        self.time = None
        return self._steps


def merged(streams: Sequence[Stream], interval: float | None) -> Iterator[TimedDelivery]:
    """Within a second, the earlier in `streams` comes first. No step spans a multiple of `interval`."""
    due = [(math.floor(stream.time), rank) for rank, stream in enumerate(streams) if stream.time is not None]
    heapq.heapify(due)
    while due:
        _, rank = heapq.heappop(due)
        stream = streams[rank]
        before = due[0][0] + (rank < due[0][1]) if due else math.inf
        if interval and stream.time is not None:
            before = min(before, math.nextafter(math.ceil(stream.time / interval) * interval, math.inf))
        yield from stream.take(before)
        if stream.time is not None:
            heapq.heappush(due, (math.floor(stream.time), rank))
