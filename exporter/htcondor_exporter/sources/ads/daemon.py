"""One daemon, asked directly: its own ad and then, if it is a schedd, its queue."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from functools import partial

from htcondor_exporter.formats.table import Query, Table
from htcondor_exporter.sources.ads.schedule import QueriesOf, QuerySchedule, Timing
from htcondor_exporter.sources.background import in_background
from htcondor_exporter.sources.base import Delivery, FixStep, Reason, Source, SourceError, SourceKey
from htcondor_exporter.sources.bindings.client import Budget, Client, with_retries
from htcondor_exporter.sources.bindings.requests import QueryDaemon, QueryQueue
from htcondor_exporter.sources.needs import Answer, DaemonAd, QueueAds

_QUEUE_LENGTH = "TotalJobAds"
_BEHIND_CCB = "it is behind CCB, and has not answered by connecting back to this machine"
_LET_IT_IN = (
    FixStep(
        "Set IN_LOWPORT and IN_HIGHPORT for the tools of this machine, and let that daemon reach those "
        "ports. Or run an exporter on its host, and name it in --htcondor.exclude-schedd here."
    ),
)


@dataclass(frozen=True)
class Target:
    daemon: str
    name: str
    """Its `Name`; for a collector, its entry in `COLLECTOR_HOST`."""
    locate: Callable[[], str]
    """Gives its address, which a restart may change."""
    local_name: str | None = None
    """`None` unless it runs on this machine."""
    address_file: str | None = None


class DaemonSource(Source):
    """The cheap queries come first, so a frozen schedd is never sent a costly one.

    The costly ones run in a thread beside them, and however long they take, the cheap ones are repeated.
    """

    may_hang = False

    def __init__(
        self,
        key: SourceKey,
        target: Target,
        needs: Sequence[DaemonAd | QueueAds],
        client: Client,
        queries_of: QueriesOf,
        timing: Timing,
    ) -> None:
        self.key = key
        self.needs = needs
        self.interval = timing.interval
        self._target = target
        self._client = client
        self._timing = timing
        self._ad_needs = [need for need in needs if isinstance(need, DaemonAd)]
        queue_needs = [need for need in needs if isinstance(need, QueueAds)]
        attributes = [attribute for need in self._ad_needs for attribute in need.attributes]
        attributes += [_QUEUE_LENGTH] if queue_needs else []
        self._attributes = tuple(dict.fromkeys(["Name", *attributes]))
        urgent = [need for need in queue_needs if need.urgent]
        costly = [need for need in queue_needs if not need.urgent]
        self._urgent = QuerySchedule(urgent, queries_of, timing, rest_after_failure=False)
        self._costly = QuerySchedule(costly, queries_of, timing, rest_after_failure=True)
        self._has_costly_queries = bool(costly)
        self._costly_query: Future[Delivery | None] | None = None
        """The one that is under way. It can outlast a round that fails."""
        self._must_start_over = False
        self._repeat_cheap_at = 0.0
        self._jobs = 0.0
        self._has_answered = False

    def poll(self) -> Iterator[Delivery]:
        try:
            yield from self._ask_cheap_queries()
            if self._has_costly_queries:
                yield from self._ask_costly_queries()
        except SourceError:
            self.start_over()
            raise

    def start_over(self) -> None:
        self._must_start_over = True

    def _ask_cheap_queries(self) -> Iterator[Delivery]:
        asked_at = time.monotonic()
        self._repeat_cheap_at = asked_at + self._timing.repeat_after
        try:
            own_ad = self._ask_for_own_ad()
            delivery = replace(self._delivery_of(own_ad), asked_at=asked_at)
        except SourceError as error:
            # What it answered earlier in a long round must leave too.
            yield Delivery(dict.fromkeys(self.needs, error))
            raise
        yield delivery
        self._jobs = _queue_length(own_ad)
        yield from self._urgent.run(self._target.name, partial(self._ask_queue, urgent=True))

    def _ask_costly_queries(self) -> Iterator[Delivery]:
        if self._costly_query:
            # Its answer is of unknown age by now, and is dropped.
            yield from self._repeat_cheap_queries_until(self._costly_query)
        if self._must_start_over:
            self._must_start_over = False
            self._costly.start_over()
        deliveries = self._costly.run(self._target.name, self._ask_queue, self._jobs)
        while True:
            self._costly_query = query = in_background(lambda: next(deliveries, None), f"{self.key} queue")
            yield from self._repeat_cheap_queries_until(query)
            self._costly_query = None
            if not (delivery := query.result()):
                return
            yield delivery

    def _repeat_cheap_queries_until(self, query: Future[Delivery | None]) -> Iterator[Delivery]:
        while not wait([query], self._repeat_cheap_at - time.monotonic()).done:
            yield from self._ask_cheap_queries()

    def _ask_for_own_ad(self) -> Table:
        target, budget = self._target, Budget(self._timing.timeout)

        def attempt() -> Table:
            request = QueryDaemon(target.locate(), target.daemon, self._attributes)
            forks = "" if target.daemon == "collector" else None
            is_one_of_many = target.daemon == "schedd" and target.local_name is None
            return self._client.call(request, budget, daemon=target.daemon, forks=forks, probe=is_one_of_many)

        try:
            own_ad = with_retries(attempt, budget)
        except SourceError as error:
            # Its silence says something about it only once it has shown that it can reach us.
            if target.local_name is None and not self._has_answered and "CCBID=" in target.locate():
                raise SourceError(_BEHIND_CCB, _LET_IT_IN, reason=Reason.BEHIND_CCB) from error
            raise
        self._has_answered = True
        return own_ad

    def _delivery_of(self, table: Table) -> Delivery:
        target, row = self._target, next(iter(table), None)
        name, address = target.name, ""
        if target.daemon == "collector":
            # A short CLASSAD_LIFETIME expires a healthy collector's own ad.
            name, address = (row and row.text("Name")) or target.name, target.name
        elif row is None:
            return Delivery(
                dict.fromkeys(self._ad_needs, SourceError("it answers, but has no ad of its own"))
            )
        elif target.daemon != "startd" and (own_name := row.text("Name") or name) != name:
            # A renamed daemon keeps its address, and all of it would be counted under both names.
            raise SourceError(f"the {target.daemon} at its address is now called {own_name}")
        now = time.time()
        return Delivery(
            {need: Answer(name, now, [table.for_another_reader()], address) for need in self._ad_needs}
        )

    def _ask_queue(self, query: Query, budget: Budget, *, urgent: bool = False) -> Table:
        def attempt() -> Table:
            request = QueryQueue(self._target.locate(), query)
            return self._client.call(
                request, budget, daemon="schedd", forks=self._target.local_name, urgent=urgent
            )

        return with_retries(attempt, budget)


def _queue_length(own_ad: Table) -> float:
    rows = own_ad if _QUEUE_LENGTH in own_ad.columns else ()
    return sum(row.number(_QUEUE_LENGTH, 0) or 0 for row in rows)
