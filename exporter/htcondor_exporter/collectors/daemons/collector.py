"""Reports which daemons are in the pool, whether they answer, and their own statistics."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import partial
from typing import Annotated, Any
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta

from htcondor_exporter.collectors.daemons import daemon_statistics, schedd_statistics
from htcondor_exporter.collectors.daemons.membership import (
    DEFAULT_AD_LIFETIME,
    CollectorView,
    Daemon,
    Entry,
    Membership,
    Standing,
)
from htcondor_exporter.formats.duration import Duration
from htcondor_exporter.formats.table import Query, Row, Table
from htcondor_exporter.model.collector import Collector, Context, Options, Subscription
from htcondor_exporter.model.findings import FindingKind, Severity
from htcondor_exporter.model.metrics import Gauge, Sample
from htcondor_exporter.model.readings import amount
from htcondor_exporter.sources.base import SourceKey
from htcondor_exporter.sources.needs import KNOBS, OWN_AD_MARK, Answer, DaemonAd, Pace, PoolAds

_DAEMON = ("daemon", "name")

PRESENT = Gauge(
    "htcondor_daemon_present",
    "1 if the collector has the daemon's ad, 0 for a while after that ad has expired. Absent after a clean "
    "shutdown, and until the daemon has had the time to report to a restarted collector.",
    _DAEMON,
    merge=min,
)
LAST_HEARD = Gauge(
    "htcondor_daemon_last_heard_timestamp_seconds",
    "When the collector last had an update from the daemon, from LastHeardFrom.",
    _DAEMON,
    merge=min,
)
MISSED_UPDATES = Gauge(
    "htcondor_daemon_missed_updates",
    "Whole update intervals since LastHeardFrom, while the collector still has the ad. Absent below 2.",
    _DAEMON,
    merge=max,
)
SHUT_DOWN = Gauge(
    "htcondor_daemon_shutdown_timestamp_seconds",
    "When the daemon was found to have withdrawn its ad, as at a clean shutdown. Absent once it is back.",
    (*_DAEMON, "machine"),
    merge=max,
)
RESPONDING = Gauge(
    "htcondor_daemon_responding",
    "1 if the daemon answered a direct query. Asked of schedds, negotiators and the local startd.",
    _DAEMON,
    merge=None,
)
INFO = Gauge(
    "htcondor_daemon_info",
    "The Machine of each daemon that is present, missing, awaited by a new collector or asked directly.",
    (*_DAEMON, "machine"),
    merge=max,
)
CENTRAL_MANAGER_INFO = Gauge(
    "htcondor_central_manager_info",
    "The Machine of the collector at this entry of COLLECTOR_HOST; the entry's host until it has answered.",
    ("address", "machine"),
    merge=None,
)

VANISHED = FindingKind(
    "daemon_missing",
    Severity.WARNING,
    "A daemon's ad has left the collector, and no clean shutdown was seen.",
    "Check that the machine is up and can reach the collector, then read its MasterLog.",
    lasting=True,
)

_AD_TYPES = {
    "master": "DaemonMaster",
    "negotiator": "Negotiator",
    "schedd": "Scheduler",
    "startd": "Machine",
    "collector": "Collector",  # Last, so that a restart in the middle of a round shows in its uptime.
}
_OF_EVERY_AD = (
    "Name",
    "Machine",
    "LastHeardFrom",
    "ClassAdLifetime",
    "DaemonStartTime",
    "UpdateSequenceNumber",
)
_OF_ITS_KIND = {"startd": ("Offline",), "collector": (OWN_AD_MARK, "StatsLastUpdateTime", "StatsLifetime")}
_LISTINGS = tuple(
    Query(
        ad_type,
        (*_OF_EVERY_AD, *_OF_ITS_KIND.get(kind, ())),
        'SlotType =!= "Dynamic"' if kind == "startd" else "true",
    )
    for kind, ad_type in _AD_TYPES.items()
)
_LIFETIME_KNOB = "CLASSAD_LIFETIME"
_INTERVAL_KNOBS = {
    "master": "MASTER_UPDATE_INTERVAL",
    "negotiator": "NEGOTIATOR_UPDATE_INTERVAL",
    "schedd": "SCHEDD_INTERVAL",
    "startd": "UPDATE_INTERVAL",
}
_KNOBS = Query(KNOBS, (_LIFETIME_KNOB, *_INTERVAL_KNOBS.values()))
_DEFAULT_INTERVAL = 300
_OWN_AD_DELAY = 5
"""A collector has no ad of its own in its first moments, and again if that ad expires."""
_MOST_FINDINGS = 20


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


class _Memory(msgspec.Struct):
    roster: bytes = b""
    knobs: dict[str, float] = {}
    central_managers: dict[str, str] = {}
    """The machine at each address."""


class Daemons(Collector):
    """Which daemons are present, which answer, and their own statistics."""

    name = "daemons"
    metrics = (
        *(PRESENT, LAST_HEARD, MISSED_UPDATES, SHUT_DOWN, RESPONDING, INFO, CENTRAL_MANAGER_INFO),
        *(*daemon_statistics.METRICS, *schedd_statistics.METRICS),
    )
    options_type = DaemonOptions

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.hosts: Mapping[str, set[str]] | None = None
        """The kinds of daemon on each machine, while a collector answers. Any thread may read it."""
        self._options = context.settings(DaemonOptions)
        self._memory = context.remember(_Memory)
        self._membership = Membership(self._memory.roster, self._options.forget_after, self._is_ephemeral)
        self._answered_from: dict[Daemon, str] = {}
        self._replaying = context.replaying
        self._no_own_ad_since: float | None = 0 if context.replaying else None

    def subscriptions(self) -> Iterable[Subscription[Any]]:
        yield Subscription(PoolAds(_LISTINGS), self._on_listings, self._on_no_listings)
        yield Subscription(PoolAds((_KNOBS,), Pace.SLOW), self._on_knobs)
        for kind in ("schedd", "negotiator", "startd"):
            need = DaemonAd(kind, ("Machine", *_statistics_of(kind)))
            yield Subscription(need, partial(self._on_own_ad, kind), partial(self._on_silence, kind))
        need = DaemonAd("collector", ("Machine", *_statistics_of("collector")))
        yield Subscription(need, self._on_collector_ad, lambda key: [self._central_manager(key.target)])

    def _on_knobs(self, answer: Answer) -> None:
        for row in answer.table:
            values = {knob: amount(row, knob, optional=True) for knob in _KNOBS.attributes}
            self._memory.knobs = {knob: value for knob, value in values.items() if value}
            # Unlike most, this default is in the collector's code, so it cannot be asked for.
            if self._memory.knobs and not row.has(_LIFETIME_KNOB):
                self._memory.knobs[_LIFETIME_KNOB] = DEFAULT_AD_LIFETIME

    def _on_listings(self, answer: Answer) -> Iterator[Sample]:
        tables = dict(zip(_AD_TYPES, answer.tables, strict=True))
        witness = self._witness(tables["collector"], answer.time)
        sightings = sorted(_sightings(tables), key=lambda sighting: sighting[1].heard)
        # Of a startd's slots, the one that was heard last speaks for it.
        latest = {daemon: (entry, row) for daemon, entry, row in sightings}
        self._membership.update({daemon: entry for daemon, (entry, _) in latest.items()}, witness)
        self._memory.roster = self._membership.pack()

        for daemon, (entry, row) in latest.items():
            if daemon.kind in _INTERVAL_KNOBS and not self._is_ephemeral(daemon, entry):
                missed = (witness.now - entry.heard) // self._update_interval(daemon.kind, entry, row)
                if missed >= 2:
                    yield MISSED_UPDATES(missed, *daemon)
        yield from self._standings(answer.time)

    def _on_no_listings(self, _: SourceKey) -> Iterable[Sample]:
        self.hosts = self._no_own_ad_since = None
        return ()

    def _witness(self, collectors: Table, time: float) -> CollectorView:
        lifetime = self._memory.knobs.get(_LIFETIME_KNOB)
        for row in collectors:
            if row.has(OWN_AD_MARK) and (now := amount(row, "StatsLastUpdateTime")):
                self._no_own_ad_since = None
                return CollectorView(now, now - (amount(row, "StatsLifetime") or 0), lifetime)
        if self._no_own_ad_since is None:
            self._no_own_ad_since = time
        may_be_new = time - self._no_own_ad_since < _OWN_AD_DELAY
        return CollectorView(time, math.inf if may_be_new else 0, lifetime)

    def _update_interval(self, kind: str, entry: Entry, row: Row) -> float:
        """No ad tells it. Where it is longer than the collector supposes, the mean gap shows it."""
        configured = self._memory.knobs.get(_INTERVAL_KNOBS[kind], _DEFAULT_INTERVAL)
        started = amount(row, "DaemonStartTime", optional=True)
        updates = amount(row, "UpdateSequenceNumber", optional=True)
        return max(configured, (entry.heard - started) / updates) if started and updates else configured

    def _standings(self, time: float) -> Iterator[Sample]:
        hosts: defaultdict[str, set[str]] = defaultdict(set)
        missing = []
        for daemon, entry in self._membership.entries.items():
            if entry.standing is Standing.SHUT_DOWN:
                yield SHUT_DOWN(entry.left, *daemon, entry.machine)
                if not self._options.keep_shut_down:
                    continue
            hosts[entry.machine].add(daemon.kind)
            yield INFO(1, *daemon, entry.machine)
            if entry.standing is not Standing.AWAITED:
                yield PRESENT(entry.standing is Standing.PRESENT, *daemon)
                yield LAST_HEARD(entry.heard, *daemon)
            if entry.standing is Standing.MISSING:
                missing.append(daemon)
        self.hosts = dict(hosts)
        for daemon in missing[:_MOST_FINDINGS]:
            self.findings.note(VANISHED, time, daemon=daemon.kind, name=daemon.name)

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
        listed = self._membership.entries.get(daemon)
        machine = listed.machine if listed else self._answered_from.get(daemon)
        # A saved ad does not show that its daemon answered: a collector keeps the ad of one that hangs.
        if not self._replaying:
            yield RESPONDING(answered, *daemon)
        yield INFO(1, *daemon, machine or daemon.name.rpartition("@")[2])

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


def _sightings(tables: Mapping[str, Table]) -> Iterator[tuple[Daemon, Entry, Row]]:
    for kind, table in tables.items():
        for row in table:
            # A machine that hibernates has stopped its startd, and left an ad behind to be woken by.
            if kind == "startd" and row.flag("Offline"):
                continue
            name, heard = row.text("Name"), amount(row, "LastHeardFrom")
            if name and heard:
                daemon = Daemon(kind, name.split("@", 1)[-1] if kind == "startd" else name)
                machine = row.text("Machine") or name.rpartition("@")[2]
                lifetime = amount(row, "ClassAdLifetime", optional=True)
                yield daemon, Entry(machine, int(heard), int(lifetime) if lifetime else None), row


def _host(address: str) -> str:
    try:
        return urlsplit(f"//{address.strip('<>')}").hostname or address
    except ValueError:
        return address
