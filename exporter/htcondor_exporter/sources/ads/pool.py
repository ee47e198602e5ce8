"""The pool's ads, from whichever central manager answers, and where its schedds and negotiators are."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from htcondor_exporter.formats.guests import HomePool, ListedSchedd
from htcondor_exporter.formats.table import Query, Table
from htcondor_exporter.sources.ads.schedule import QueriesOf, QuerySchedule, Timing
from htcondor_exporter.sources.base import Delivery, Source, SourceError, SourceKey
from htcondor_exporter.sources.bindings.client import Budget, Client, with_retries
from htcondor_exporter.sources.bindings.process import NoAnswerError
from htcondor_exporter.sources.bindings.requests import QueryCollector
from htcondor_exporter.sources.needs import OWN_AD_MARK, Answer, PoolAds

_OLDEST_ANSWER = 110
"""Two minutes, less a margin for an answer that takes longer than the last."""
_LISTINGS = {
    "schedd": Query("Scheduler", ("Name", "MyAddress", "Machine", "CollectorHost")),
    "negotiator": Query("Negotiator", ("Name", "MyAddress")),
}
_COLLECTORS = Query("Collector", ("Name", "MyAddress", "Machine", OWN_AD_MARK))
CHILD_COLLECTOR = "child_collector"


class PoolSource(Source):
    """Stays with one central manager until it fails: one that has just come back knows few ads."""

    may_hang = False

    def __init__(
        self,
        key: SourceKey,
        addresses: Sequence[str],
        is_down: Callable[[str], bool],
        needs: Sequence[PoolAds],
        client: Client,
        queries_of: QueriesOf,
        timing: Timing,
        is_excluded: Callable[[str], bool] = lambda schedd: False,
    ) -> None:
        self.key = key
        self.needs = needs
        self.interval = timing.interval
        self.listed: dict[tuple[str, str], str] | None = None
        """The address of each daemon and name in the last answer, but for the foreign schedds."""
        self._foreign: frozenset[str] = frozenset()
        self._home = HomePool(addresses)
        self._is_excluded = is_excluded
        self.by_preference = tuple(addresses)
        """The central managers, with the one that is asked in front."""
        self._is_down = is_down
        self._client = client
        self._timing = timing
        self._schedule = QuerySchedule(
            needs, queries_of, timing, rest_after_failure=False, regular_queries_rest=False
        )

    def poll(self) -> Iterator[Delivery]:
        self.by_preference = tuple(sorted(self.by_preference, key=self._is_down))
        budget = Budget(self._timing.timeout)
        try:
            self.listed = with_retries(lambda: self._list_daemons(budget), budget)
            yield Delivery(is_news=False)  # The listings and the first query may each take a time-out.
            yield from map(self._naming_foreign_schedds, self._schedule.run(self.by_preference[0], self._ask))
        except SourceError:
            self.start_over()
            raise
        # A busy collector is asked less often, but the next answer must come before this one is too old.
        took = self._schedule.regular_queries_took
        rest = min(took * self._timing.rest_factor, _OLDEST_ANSWER - took - budget.spent)
        self.interval = max(self._timing.interval, round(rest))

    def start_over(self) -> None:
        self.interval = self._timing.interval
        self._schedule.start_over()

    def _list_daemons(self, budget: Budget) -> dict[tuple[str, str], str]:
        asked = self.by_preference[0]
        try:
            tables = {daemon: self._ask_once(query, budget) for daemon, query in _LISTINGS.items()}
            self._foreign = self._foreign_among(tables["schedd"], budget)
            children = self._child_collectors(budget)
        except SourceError as error:
            if not error.reason.is_ours:
                self._put_last(asked)
            raise
        return children | {
            (daemon, name): address
            for daemon, table in tables.items()
            for row in table
            if (name := row.text("Name")) and (address := row.text("MyAddress"))
            if not (daemon == "schedd" and name in self._foreign)
        }

    def _foreign_among(self, table: Table, budget: Budget) -> frozenset[str]:
        schedds = [
            ListedSchedd(name, row.text("Machine", "") or "", row.text("CollectorHost", "") or "")
            for row in table
            if (name := row.text("Name"))
        ]
        if strangers := self._home.strangers(schedds):
            found = self._with_master({each.machine for each in strangers}, budget)
            self._home.learn_aliases(strangers, found)
        excluded = [each for each in schedds if self._is_excluded(each.name)]
        return frozenset(each.name for each in (*self._home.strangers(strangers), *excluded))

    def _child_collectors(self, budget: Budget) -> dict[tuple[str, str], str]:
        """The other collectors on this pool's machines, such as those of a tree that forward to this one."""
        others = [
            (name, row.text("Machine") or "", address)
            for row in self._ask_once(_COLLECTORS, budget)
            if not row.has(OWN_AD_MARK) and (name := row.text("Name")) and (address := row.text("MyAddress"))
        ]
        ours = self._with_master({machine for _, machine, _ in others}, budget) if others else set()
        return {(CHILD_COLLECTOR, name): address for name, machine, address in others if machine in ours}

    def _with_master(self, machines: set[str], budget: Budget) -> set[str]:
        names = ", ".join(sorted(json.dumps(machine, ensure_ascii=False) for machine in machines))
        masters = Query("DaemonMaster", ("Machine",), f"member(Machine, {{{names}}})")
        return {row.text("Machine") or "" for row in self._ask_once(masters, budget)}

    def _naming_foreign_schedds(self, delivery: Delivery) -> Delivery:
        records = {
            need: replace(record, foreign_schedds=self._foreign) if isinstance(record, Answer) else record
            for need, record in delivery.records.items()
        }
        return replace(delivery, records=records)

    def _ask(self, query: Query, budget: Budget) -> Table:
        return with_retries(lambda: self._ask_once(query, budget), budget)

    def _ask_once(self, query: Query, budget: Budget) -> Table:
        address = self.by_preference[0]
        try:
            return self._client.call(QueryCollector(address, query), budget, daemon="collector", forks="")
        except SourceError as error:
            # A collector that froze in the middle of a round must not cost the next one too.
            if isinstance(error, NoAnswerError):
                self._put_last(address)
            if error.fix:  # It names the address already.
                raise
            raise SourceError(f"the collector at {address}: {error}", reason=error.reason) from error

    def _put_last(self, address: str) -> None:
        self.by_preference = (*(each for each in self.by_preference if each != address), address)
