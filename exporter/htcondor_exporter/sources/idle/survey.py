"""The queries that say why one schedd's jobs are idle. The daemon and `why` both ask through these."""

import json
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from htcondor_exporter.formats.matchmaking import circumstances
from htcondor_exporter.formats.matchmaking.circumstances import Circumstances, Growth, PoolFacts
from htcondor_exporter.formats.matchmaking.reasons import IdleJobs, Reason
from htcondor_exporter.formats.matchmaking.slots import SLOT_ATTRIBUTES
from htcondor_exporter.formats.table import Query, Table
from htcondor_exporter.sources.ads.daemon import Target
from htcondor_exporter.sources.ads.schedule import Timing
from htcondor_exporter.sources.base import SourceError
from htcondor_exporter.sources.bindings.client import Budget, Client, with_retries
from htcondor_exporter.sources.bindings.requests import (
    QueryCollector,
    QueryDaemon,
    QueryQueue,
    ReplyT,
    Request,
)
from htcondor_exporter.sources.idle.requests import (
    AnalyseIdleJobs,
    Effort,
    Fetched,
    FetchIdleJobs,
    FetchSlots,
    ReadDaemonKnobs,
)

_KNOBS_LIFETIME = 600
_GROWTH_REMEMBERED = 7 * 24 * 3600
_TIME_TO_REFILL = 660
"""A collector that has restarted has heard from every machine after two of their usual UPDATE_INTERVALs."""
_STARTED_TOGETHER = 60
_ROUNDS_BETWEEN_LOOKS = 10
# Every slot's size limits read these. To ask for them from the start saves the schedd a second query.
_USUALLY_READ = frozenset(
    ("requestedcatalogs", "requestedcatalogids", "catalogs", "catalogid", "catalogsize")
)


class PoolView:
    """The slots and the negotiator's state, fetched once a schedd has idle jobs, and shared by all."""

    def __init__(self, client: Client, managers: Callable[[], Sequence[str]], timing: Timing) -> None:
        """`managers` gives the central managers, the one to try first in front."""
        self._client = client
        self._managers = managers
        self._timeout = timing.timeout
        # Under an interval, or a schedd's next round could be given the slots of its last one.
        self._lifetime = timing.interval / 2
        self._lock = threading.Lock()
        self._latest: tuple[Fetched, PoolFacts] | SourceError | None = None
        self._expires = self._growth_expires = -math.inf
        self.grew_at = 0.0
        """When a glidein or a cloud machine was last seen, on the wall clock."""
        self._wanted: dict[str, frozenset[str]] = {}

    def get(self, schedd: str, attributes: frozenset[str]) -> tuple[Fetched, PoolFacts]:
        """The slots have at least these attributes."""
        with self._lock:
            self._wanted[schedd] = attributes
            lacks = isinstance(self._latest, tuple) and not attributes <= self._latest[0].asked
            if self._latest is None or lacks or time.monotonic() >= self._expires:
                self._latest = self._from_any_manager(SLOT_ATTRIBUTES.union(*self._wanted.values()))
                self._expires = time.monotonic() + self._lifetime
            if isinstance(self._latest, SourceError):
                raise SourceError(str(self._latest), self._latest.fix, reason=self._latest.reason)
            return self._latest

    def _from_any_manager(self, attributes: frozenset[str]) -> tuple[Fetched, PoolFacts] | SourceError:
        failure = SourceError("no central manager is known")
        for address in self._managers():
            try:
                return self._fetch(address, attributes)
            except SourceError as error:
                failure = error
        return failure

    def _fetch(self, address: str, attributes: frozenset[str]) -> tuple[Fetched, PoolFacts]:
        budget = Budget(self._timeout)

        def call(request: Request[ReplyT]) -> ReplyT:
            return with_retries(
                lambda: self._client.call(request, budget, daemon="collector", forks=""), budget
            )

        def ask(query: Query) -> Table:
            return call(QueryCollector(address, query))

        own_ad = call(QueryDaemon(address, "collector", ("DaemonStartTime",)))
        started = max((row.number("DaemonStartTime", 0) or 0 for row in own_ad), default=0)
        facts = circumstances.pool_facts(ask, time.time())
        facts = replace(facts, grows=self._grows(ask), is_refilling=self._is_refilling(ask, started))
        return call(FetchSlots(address, attributes)), facts

    def _grows(self, ask: Callable[[Query], Table]) -> bool:
        """Such a pool may have none of its glideins for days."""
        now = time.monotonic()
        if now >= self._growth_expires:
            self.grew_at = time.time() if any(map(ask, circumstances.EPHEMERAL)) else self.grew_at
            self._growth_expires = now + self._lifetime * _ROUNDS_BETWEEN_LOOKS
        return time.time() - self.grew_at < _GROWTH_REMEMBERED

    @staticmethod
    def _is_refilling(ask: Callable[[Query], Table], started: float) -> bool:
        older = f"DaemonStartTime < {started - _STARTED_TOGETHER:.0f} && DynamicSlot =!= true"
        return time.time() - started < _TIME_TO_REFILL and bool(ask(Query("Any", ("MyType",), older)))


class QueueSurvey:
    """Keeps, from one round to the next, what need not be asked or worked out again."""

    def __init__(
        self, schedd: Target, pool: PoolView, client: Client, timeout: float, growth: Growth
    ) -> None:
        self.queue_length = 0.0
        self._schedd = schedd.name
        self._locate = schedd.locate
        self._growth = growth
        self._pool = pool
        self._client = client
        self._timeout = timeout
        self._local_name = schedd.local_name
        self._read_by_slots = _USUALLY_READ
        self._memory = b""
        self._knobs: dict[str, str] | None = None
        self._knobs_expire = -math.inf

    def run(self, effort: Effort, constraint: str = "true", beside: str = "") -> IdleJobs:
        # The cheap query comes first, so that a frozen schedd is never sent a costly one.
        attributes = (*circumstances.SCHEDD_ATTRIBUTES, "TotalJobAds")
        is_remote = self._local_name is None
        own_ads = self.ask(lambda at: QueryDaemon(at, "schedd", attributes), forks=False, probe=is_remote)
        own_ad = next(iter(own_ads), None)
        if own_ad and (name := own_ad.text("Name")) and name != self._schedd:
            raise SourceError(f"the schedd at its address is now called {name}")
        self.queue_length = (own_ad and own_ad.number("TotalJobAds", 0)) or 0

        jobs = self._idle_jobs(constraint, beside)
        if not jobs.ads:
            self._memory = b""
            return IdleJobs(self._schedd, time.time(), Counter())
        slots, facts = self._pool.get(self._schedd, jobs.reads)
        self._read_by_slots = slots.reads
        # Each side may name attributes of the other that were not asked for, and those may name more.
        while not slots.reads <= jobs.asked:
            self._read_by_slots = slots.reads | jobs.asked
            jobs = self._idle_jobs(constraint, beside)
            slots, facts = self._pool.get(self._schedd, jobs.reads)

        now = time.time()
        rejections = self.ask(lambda at: QueryQueue(at, circumstances.rejections_query(facts, now)))
        around = Circumstances(
            self._schedd, now, facts.told(self._growth), own_ad, self._read_knobs(), rejections
        )
        request = AnalyseIdleJobs(jobs.pickled, slots.pickled, around, self._memory, effort)
        idle, self._memory = self._client.call(request, Budget(effort.seconds + self._timeout))
        users = [user for user, reason in idle.counts if user and reason is Reason.CAN_START]
        if users and around.most_offered and constraint != "true" and not beside:
            # Their other jobs may use up what the schedd offers. A JSON string is also a ClassAd string.
            of_users = " || ".join(f"User == {json.dumps(user, ensure_ascii=False)}" for user in users)
            return self.run(effort, constraint, of_users)
        return idle

    def ask(
        self, request_to: Callable[[str], Request[ReplyT]], *, forks: bool = True, probe: bool = False
    ) -> ReplyT:
        """Sends the schedd the request that is made for its present address."""
        budget, local_name = Budget(self._timeout), self._local_name if forks else None
        return with_retries(
            lambda: self._client.call(
                request_to(self._locate()), budget, daemon="schedd", forks=local_name, probe=probe
            ),
            budget,
        )

    def _idle_jobs(self, constraint: str, beside: str) -> Fetched:
        attributes = circumstances.JOB_ATTRIBUTES | self._read_by_slots
        return self.ask(lambda at: FetchIdleJobs(at, attributes, constraint, beside))

    def _read_knobs(self) -> dict[str, str] | None:
        if time.monotonic() >= self._knobs_expire:
            try:
                self._knobs = self.ask(
                    lambda at: ReadDaemonKnobs(at, circumstances.SCHEDD_KNOBS), forks=False
                )
                self._knobs_expire = time.monotonic() + _KNOBS_LIFETIME
            except SourceError:
                pass  # The last answer stands. With none, no job is called unrunnable.
        return self._knobs
