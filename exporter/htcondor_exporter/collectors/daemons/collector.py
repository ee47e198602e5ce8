"""Reports which daemons are in the pool, whether they answer, and their own statistics."""

from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import partial
from typing import Annotated, Any
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta

from htcondor_exporter.collectors.daemons import (
    daemon_statistics,
    listing,
    own_logs,
    presence,
    schedd_statistics,
)
from htcondor_exporter.collectors.daemons.membership import (
    Daemon,
    Entry,
)
from htcondor_exporter.formats.duration import Duration
from htcondor_exporter.model.collector import Collector, Context, Options, Subscription
from htcondor_exporter.model.metrics import Gauge, Sample
from htcondor_exporter.sources.base import SourceKey
from htcondor_exporter.sources.files.needs import LogMessages
from htcondor_exporter.sources.needs import Answer, DaemonAd, Pace, PoolAds

RESPONDING = Gauge(
    "htcondor_daemon_responding",
    "1 if the daemon answered a direct query. Asked of schedds, negotiators and the local startd.",
    ("daemon", "name"),
    merge=None,
)
CENTRAL_MANAGER_INFO = Gauge(
    "htcondor_central_manager_info",
    "The Machine of the collector at this entry of COLLECTOR_HOST; the entry's host until it has answered.",
    ("address", "machine"),
    merge=None,
)


class DaemonOptions(Options, frozen=True):
    forget_after: Annotated[
        Duration, Meta(description="How long a daemon that has vanished stays on the page.")
    ] = Duration(24 * 3600)
    ephemeral: Annotated[
        tuple[str, ...],
        Meta(description="Let a daemon go at once if its name or machine matches this shell pattern."),
    ] = ()
    keep_shut_down: Annotated[
        bool, Meta(description="Report a daemon as missing even if it was shut down cleanly.")
    ] = False


class _Memory(presence.PresenceMemory):
    central_managers: dict[str, str] = msgspec.field(default_factory=dict)
    """The machine at each address."""
    logs: dict[str, own_logs.LogMemory] = msgspec.field(default_factory=dict)


class Daemons(Collector):
    """Which daemons are present, which answer, and their own statistics."""

    name = "daemons"
    metrics = (
        *(*presence.METRICS, *own_logs.METRICS, RESPONDING, CENTRAL_MANAGER_INFO),
        *(*daemon_statistics.METRICS, *schedd_statistics.METRICS),
    )
    options_type = DaemonOptions

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._options = context.settings(DaemonOptions)
        self._memory = context.remember(_Memory)
        self._presence = presence.Presence(
            self._memory,
            self.findings,
            self._is_ephemeral,
            retention=self._options.forget_after,
            keep_shut_down=self._options.keep_shut_down,
            replaying=context.replaying,
        )
        self._answered_from: dict[Daemon, str] = {}
        self._replaying = context.replaying

    @property
    def hosts(self) -> Mapping[str, presence.Host] | None:
        """By their names, while a collector answers. Any thread may read it."""
        return self._presence.hosts

    def subscriptions(self) -> Iterable[Subscription[Any]]:
        yield Subscription(
            PoolAds(listing.QUERIES), self._on_listings, self._on_no_listings, handle_end=self._on_pool_off
        )
        yield Subscription(PoolAds((presence.KNOBS_QUERY,), Pace.SLOW), self._presence.on_knobs)
        # The time at which a saved line is read means nothing.
        if not self._replaying:
            yield Subscription(LogMessages(logs=own_logs.LOGS), own_logs.OwnLogs(self._memory.logs).on_batch)
        for kind in ("schedd", "negotiator", "startd"):
            need = DaemonAd(kind, ("Machine", *_statistics_of(kind)))
            yield Subscription(need, partial(self._on_own_ad, kind), partial(self._on_silence, kind))
        need = DaemonAd("collector", ("Machine", *_statistics_of("collector")))
        yield Subscription(need, self._on_collector_ad, lambda key: [self._central_manager(key.target)])

    def _on_listings(self, answer: Answer) -> Iterator[Sample]:
        return self._presence.on_listing(answer)

    def _on_no_listings(self, _: SourceKey) -> Iterable[Sample]:
        self._presence.on_no_listing()
        return ()

    def _on_pool_off(self, _: SourceKey) -> None:
        self._presence.hosts = None

    def _is_ephemeral(self, daemon: Daemon, entry: Entry) -> bool:
        names = (daemon.name, entry.machine)
        return any(fnmatchcase(name, pattern) for pattern in self._options.ephemeral for name in names)

    def _on_own_ad(self, kind: str, answer: Answer) -> Iterator[Sample]:
        daemon = Daemon(kind, answer.name)
        for row in answer.table:
            if machine := row.text("Machine"):
                self._answered_from[daemon] = machine
            yield from daemon_statistics.samples(row, *daemon)
            if kind == "schedd":
                yield from schedd_statistics.samples(row, answer.name)
        yield from self._response(daemon, answered=True)

    def _on_silence(self, kind: str, key: SourceKey) -> Iterator[Sample]:
        return self._response(Daemon(kind, key.target), answered=False)

    def _response(self, daemon: Daemon, *, answered: bool) -> Iterator[Sample]:
        listed = self._presence.membership.entries.get(daemon)
        machine = listed.machine if listed else self._answered_from.get(daemon)
        # A saved ad does not show that its daemon answered: a collector keeps the ad of one that hangs.
        if not self._replaying:
            yield RESPONDING(answered, *daemon)
        yield presence.INFO(1, *daemon, machine or daemon.name.rpartition("@")[2])

    def _on_collector_ad(self, answer: Answer) -> Iterator[Sample]:
        for row in answer.table:
            if answer.address and (machine := row.text("Machine")):
                self._memory.central_managers[answer.address] = machine
            yield from daemon_statistics.samples(row, "collector", answer.name)
        if answer.address:
            yield self._central_manager(answer.address)

    def _central_manager(self, address: str) -> Sample:
        return CENTRAL_MANAGER_INFO(1, address, self._memory.central_managers.get(address) or _host(address))


def _statistics_of(kind: str) -> tuple[str, ...]:
    return (*daemon_statistics.attributes(kind), *(schedd_statistics.ATTRIBUTES if kind == "schedd" else ()))


def _host(address: str) -> str:
    try:
        return urlsplit(f"//{address.strip('<>')}").hostname or address
    except ValueError:
        return address
