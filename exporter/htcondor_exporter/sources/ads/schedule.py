"""Decides which queries are due in each round, and shares one query among the needs that it answers."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from htcondor_exporter.formats.table import Query, Table
from htcondor_exporter.sources.base import Delivery, Need, SourceError
from htcondor_exporter.sources.bindings.client import Budget
from htcondor_exporter.sources.needs import AdNeed, Answer, Pace
from htcondor_exporter.sources.needs import QueriesOf as QueriesOf

Ask = Callable[[Query, Budget], Table]

_LONGEST_QUEUE_INTERVAL = 120
# A slow answer may mean a stall and not work, so only the length of a queue earns a longer rest.
_LONGEST_REST_OF_A_SHORT_QUEUE = 60
_LONGEST_REST = 600
_SLOW_REST_FACTOR = 5
_LEAST_REPEAT = 10


@dataclass(frozen=True)
class Timing:
    interval: float
    slow_interval: float
    timeout: float
    rest_factor: float
    """A query is not sent again for this many times as long as it took, up to `longest_rest`."""
    interval_a_job: float = 0
    """Each query scans a schedd's whole queue, so a long one is read less often."""

    @property
    def repeat_after(self) -> float:
        """How long a round may drag on before the queries that began it are sent again."""
        return max(self.interval, _LEAST_REPEAT)

    def queue_interval(self, jobs: float) -> float:
        return min(jobs * self.interval_a_job, _LONGEST_QUEUE_INTERVAL)

    def longest_rest(self, jobs: float, pace: Pace) -> float:
        longest = max(_LONGEST_REST_OF_A_SHORT_QUEUE, jobs * self.interval_a_job)
        return min(longest * (1 if pace is Pace.REGULAR else _SLOW_REST_FACTOR), _LONGEST_REST)


@dataclass
class _Group:
    """Needs that are asked for together, and fail together."""

    needs: Sequence[AdNeed]
    asked_at: float = -math.inf
    due_at: float = -math.inf
    rest_until: float = -math.inf
    took: float = 0
    error: SourceError | None = None

    @property
    def pace(self) -> Pace:
        return self.needs[0].pace

    @property
    def is_urgent(self) -> bool:
        return self.needs[0].urgent


class QuerySchedule:
    def __init__(
        self,
        needs: Sequence[AdNeed],
        queries_of: QueriesOf,
        timing: Timing,
        *,
        rest_after_failure: bool,
        regular_queries_rest: bool = True,
    ) -> None:
        """Without `regular_queries_rest`, the caller spaces its rounds by `regular_queries_took`."""
        regular = [need for need in needs if need.pace is Pace.REGULAR]
        by_urgency = ([need for need in regular if need.urgent is urgent] for urgent in (True, False))
        self._regular = [_Group(group) for group in by_urgency if group]
        self._others = [_Group([need]) for need in needs if need.pace is not Pace.REGULAR]
        self._queries_of = queries_of
        self._timing = timing
        self._rest_after_failure = rest_after_failure
        self._regular_queries_rest = regular_queries_rest

    @property
    def regular_queries_took(self) -> float:
        return sum(group.took for group in self._regular if not group.error)

    def run(self, name: str, ask: Ask, jobs: float = 0) -> Iterator[Delivery]:
        """`jobs` is the length of the queue, where a schedd is asked. Raises a regular query's error."""

        def ask_if_due(groups: Sequence[_Group]) -> Iterator[Delivery]:
            for group in groups:
                if time.monotonic() >= max(group.due_at, group.rest_until):
                    yield self._answer(group, name, ask, jobs)
                if group.error and group.pace is Pace.REGULAR:
                    raise group.error.with_traceback(None)

        yield from ask_if_due(self._regular)
        for other in self._others:
            # A regular query goes first if it would fall due again before this slow one has ended.
            ends_at = time.monotonic() + (other.took or self.regular_queries_took)
            began_before = ends_at - self._repeat_after()
            yield from ask_if_due([group for group in self._regular if group.asked_at < began_before])
            yield from ask_if_due([other])

    def start_over(self) -> None:
        """The source has failed and every answer has left the page, so all are due once it is back."""
        for group in (*self._regular, *self._others):
            group.due_at = -math.inf
            if not group.error:
                group.rest_until = -math.inf

    def _repeat_after(self) -> float:
        return self._timing.repeat_after + self.regular_queries_took

    def _answer(self, group: _Group, name: str, ask: Ask, jobs: float) -> Delivery:
        budget, failed_before = Budget(self._timing.timeout), group.error is not None
        group.asked_at = time.monotonic()
        wanted = {need: self._queries_of(need, name) for need in group.needs}
        shared = _shared([query for queries in wanted.values() for query in queries])
        try:
            tables = {shape: ask(query, budget) for shape, query in shared.items()}
            group.error = None
        except SourceError as error:
            # A new one, since the frames of a traceback would keep this round's tables alive.
            tables, group.error = {}, SourceError(str(error), error.fix, reason=error.reason)
        group.took = budget.spent
        next_in = self._plan_next(group, jobs, failed_before=failed_before)
        if group.error:
            return Delivery(dict.fromkeys(group.needs, group.error))
        now = time.time()
        answers: dict[Need[Any], Answer] = {
            need: Answer(name, now, [tables[_shape(query)].for_another_reader() for query in queries])
            for need, queries in wanted.items()
        }
        return Delivery(answers, next_in=next_in, asked_at=group.asked_at)

    def _plan_next(self, group: _Group, jobs: float, *, failed_before: bool) -> float:
        """Returns the seconds until the group is asked again."""
        timing, now = self._timing, time.monotonic()
        if group.is_urgent:
            return timing.interval
        interval = timing.slow_interval if group.pace is Pace.SLOW else timing.queue_interval(jobs)
        # The round that is nearest to that time takes it.
        group.due_at = group.asked_at + interval - timing.interval / 2
        if group.error:
            # One failure may be a restart or a short freeze, which a rest would report for minutes after.
            rests = failed_before and (self._rest_after_failure or group.pace is Pace.APART)
        else:
            rests = self._regular_queries_rest or group.pace is not Pace.REGULAR
        rest = min(group.took * timing.rest_factor, timing.longest_rest(jobs, group.pace)) if rests else 0
        group.rest_until = now + rest
        return max(interval, math.ceil(rest / timing.interval) * timing.interval)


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
