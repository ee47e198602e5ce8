"""The pool's ads, from whichever central manager answers, and where its schedds and negotiators are."""

from collections.abc import Callable, Iterator, Sequence

from htcondor_exporter.formats.table import Query, Table
from htcondor_exporter.sources.ads.schedule import QueriesOf, QuerySchedule, Timing
from htcondor_exporter.sources.base import Delivery, Source, SourceError, SourceKey
from htcondor_exporter.sources.bindings.client import Budget, Client, with_retries
from htcondor_exporter.sources.bindings.process import NoAnswerError
from htcondor_exporter.sources.bindings.requests import QueryCollector
from htcondor_exporter.sources.needs import PoolAds

_LISTINGS = {
    "schedd": Query("Scheduler", ("Name", "MyAddress")),
    "negotiator": Query("Negotiator", ("Name", "MyAddress")),
}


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
    ) -> None:
        self.key = key
        self.needs = needs
        self.interval = timing.interval
        self.listed: dict[tuple[str, str], str] | None = None
        """The address of each daemon and name in the last answer."""
        self._by_preference = list(addresses)
        self._is_down = is_down
        self._client = client
        self._timeout = timing.timeout
        self._schedule = QuerySchedule(needs, queries_of, timing, rest_after_failure=False)

    def poll(self) -> Iterator[Delivery]:
        self._by_preference.sort(key=self._is_down)
        budget = Budget(self._timeout)
        try:
            self.listed = with_retries(lambda: self._list_daemons(budget), budget)
            yield from self._schedule.run(self._by_preference[0], self._ask)
        except SourceError:
            self._schedule.start_over()
            raise

    def _list_daemons(self, budget: Budget) -> dict[tuple[str, str], str]:
        asked = self._by_preference[0]
        try:
            return {
                (daemon, name): address
                for daemon, query in _LISTINGS.items()
                for row in self._ask_once(query, budget)
                if (name := row.text("Name")) and (address := row.text("MyAddress"))
            }
        except SourceError:
            self._put_last(asked)
            raise

    def _ask(self, query: Query, budget: Budget) -> Table:
        return with_retries(lambda: self._ask_once(query, budget), budget)

    def _ask_once(self, query: Query, budget: Budget) -> Table:
        address = self._by_preference[0]
        try:
            return self._client.call(QueryCollector(address, query), budget, daemon="collector", forks="")
        except SourceError as error:
            # A collector that froze in the middle of a round must not cost the next one too.
            if isinstance(error, NoAnswerError):
                self._put_last(address)
            if error.fix:  # It names the address already.
                raise
            raise SourceError(f"the collector at {address}: {error}") from error

    def _put_last(self, address: str) -> None:
        self._by_preference.remove(address)
        self._by_preference.append(address)
