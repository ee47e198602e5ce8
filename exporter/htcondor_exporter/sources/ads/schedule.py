"""Decides which queries are due in each round, and shares one query among the needs that it answers."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from htcondor_exporter.formats.table import Query, Table
from htcondor_exporter.sources.base import Delivery, SourceError
from htcondor_exporter.sources.bindings.client import Budget
from htcondor_exporter.sources.needs import AdNeed, Answer, Pace
from htcondor_exporter.sources.needs import QueriesOf as QueriesOf

Ask = Callable[[Query, Budget], Table]

_LONGEST_QUEUE_INTERVAL = 120


@dataclass(frozen=True)
class Timing:
    interval: float
    slow_interval: float
    timeout: float
    rest_factor: float
    """A daemon is left alone for this many times as long as its last answer took."""
    interval_a_job: float = 0
    """Each query scans a schedd's whole queue, so a long one is read less often."""

    def queue_interval(self, jobs: float) -> float:
        return min(jobs * self.interval_a_job, _LONGEST_QUEUE_INTERVAL)


@dataclass
class _Item:
    needs: Sequence[AdNeed]
    asked_at: float = -math.inf
    rest_until: float = 0
    error: SourceError | None = None

    @property
    def pace(self) -> Pace:
        return self.needs[0].pace


class QuerySchedule:
    def __init__(
        self, needs: Sequence[AdNeed], queries_of: QueriesOf, timing: Timing, *, rest_after_failure: bool
    ) -> None:
        regular = [need for need in needs if need.pace is Pace.REGULAR]
        self._items = [_Item(regular)] if regular else []
        self._items += [_Item([need]) for need in needs if need.pace is not Pace.REGULAR]
        self._queries_of = queries_of
        self._timing = timing
        self._rest_after_failure = rest_after_failure

    def run(self, name: str, ask: Ask, jobs: float = 0) -> Iterator[Delivery]:
        """`jobs` is the length of the queue, where a schedd is asked."""
        for item in self._items:
            if (now := time.monotonic()) >= item.rest_until:
                if now >= self._due_at(item, jobs):
                    item.asked_at = now
                    yield from self._answer(item, item.needs, name, ask)
                elif urgent := [need for need in item.needs if need.urgent]:
                    yield from self._answer(item, urgent, name, ask)
            if item.error and item.pace is Pace.REGULAR:
                raise item.error

    def start_over(self) -> None:
        """The source has failed and every answer has left the page, so all are due once it is back."""
        for item in self._items:
            item.asked_at = -math.inf
            if not item.error:
                item.rest_until = 0

    def _due_at(self, item: _Item, jobs: float) -> float:
        timing = self._timing
        interval = timing.slow_interval if item.pace is Pace.SLOW else timing.queue_interval(jobs)
        # The round that is nearest to that time takes it.
        return item.asked_at + interval - timing.interval / 2

    def _answer(self, item: _Item, needs: Sequence[AdNeed], name: str, ask: Ask) -> Iterator[Delivery]:
        budget = Budget(self._timing.timeout)
        wanted = {need: self._queries_of(need, name) for need in needs}
        shared = _shared([query for queries in wanted.values() for query in queries])
        failed_before = item.error is not None
        try:
            tables = {shape: ask(query, budget) for shape, query in shared.items()}
            item.error = None
        except SourceError as error:
            tables, item.error = {}, error
        # One failure may be a restart or a short freeze, which a rest would report for minutes after.
        if not item.error or (failed_before and (self._rest_after_failure or item.pace is Pace.APART)):
            item.rest_until = time.monotonic() + budget.spent * self._timing.rest_factor
        if item.error:
            yield Delivery(dict.fromkeys(item.needs, item.error))
            return
        now = time.time()
        yield Delivery(
            {
                need: Answer(name, now, [tables[_shape(query)].for_another_reader() for query in queries])
                for need, queries in wanted.items()
            }
        )


def _shape(query: Query) -> Query:
    return replace(query, attributes=())


def _shared(queries: Sequence[Query]) -> dict[Query, Query]:
    """One query for each shape, with the attributes of all that have it."""
    shared: dict[Query, Query] = {}
    for query in queries:
        known = shared.get(_shape(query), query)
        shared[_shape(query)] = replace(
            query, attributes=tuple(dict.fromkeys(known.attributes + query.attributes))
        )
    return shared
