"""What the collector's side shows of each daemon: present, late, shut down, missing or yet to report."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import islice

import msgspec

from htcondor_exporter.collectors.daemons.listing import Listing, Sighting
from htcondor_exporter.collectors.daemons.membership import (
    DEFAULT_AD_LIFETIME,
    CollectorView,
    Daemon,
    Entry,
    Membership,
    Standing,
)
from htcondor_exporter.formats.table import Query, Table
from htcondor_exporter.model.findings import KEPT_OF_EACH_KIND, FindingKind, Findings, Severity
from htcondor_exporter.model.metrics import Gauge, Sample
from htcondor_exporter.model.readings import amount
from htcondor_exporter.sources.needs import KNOBS, OWN_AD_MARK, Answer

_DAEMON = ("daemon", "name")
_LEAST_DELAY = 20

PRESENT = Gauge(
    "htcondor_daemon_present",
    "1 if the collector has the daemon's ad, 0 for a while after that ad has expired. Absent after a clean "
    "shutdown, until the daemon has had the time to report to a restarted collector, and for glideins.",
    _DAEMON,
    merge=min,
)
LAST_HEARD = Gauge(
    "htcondor_daemon_last_heard_timestamp_seconds",
    "When the collector last had an update from the daemon, from LastHeardFrom.",
    _DAEMON,
    merge=min,
)
OVERDUE = Gauge(
    "htcondor_daemon_update_overdue_seconds",
    f"How late the daemon's next update is, while the collector has its ad. Absent below {_LEAST_DELAY}.",
    _DAEMON,
    merge=max,
)
MISSED_UPDATES = Gauge(
    "htcondor_daemon_missed_updates",
    "Whole update intervals since LastHeardFrom, while the collector still has the ad. Absent below 2.",
    _DAEMON,
    merge=max,
)
UNREPORTED = Gauge(
    "htcondor_daemon_unreported",
    "1 for a daemon that was in the pool when the collector restarted, and has not reported to it since.",
    _DAEMON,
    merge=max,
)
SHUT_DOWN = Gauge(
    "htcondor_daemon_shutdown_timestamp_seconds",
    "When the daemon was found to have withdrawn its ad, as at a clean shutdown. Absent once it is back.",
    (*_DAEMON, "machine"),
    merge=max,
)
HIBERNATING = Gauge(
    "htcondor_daemon_hibernating", "1 for a startd that has left an offline ad behind.", _DAEMON, merge=max
)
RETIRED = Gauge(
    "htcondor_machine_retired_timestamp_seconds",
    "When an admin retired the machine. Absent once one of its daemons has reported again.",
    ("machine",),
    merge=max,
)
INFO = Gauge(
    "htcondor_daemon_info",
    "The Machine of each daemon that is present, missing, awaited by a new collector or asked directly.",
    (*_DAEMON, "machine"),
    merge=max,
)
KNOWN_CPUS = Gauge(
    "htcondor_pool_known_cpus",
    "TotalCpus of the startds that the exporter remembers, by their standing: present, awaited, missing, "
    "shut_down or hibernating. A glidein counts only while it is present.",
    ("standing",),
)
LISTED_AT = Gauge(
    "htcondor_pool_listing_timestamp_seconds", "When the collector listed the daemons, by its own clock."
)
COLLECTOR_STARTED = Gauge(
    "htcondor_pool_collector_start_timestamp_seconds", "When the collector that listed the daemons started."
)
INCOMPLETE = Gauge(
    "htcondor_pool_incomplete",
    "1 while the collector has restarted, and daemons that it had may still be about to report. The pool's "
    "totals are too low meanwhile.",
)
METRICS = (
    *(PRESENT, LAST_HEARD, OVERDUE, MISSED_UPDATES, UNREPORTED, SHUT_DOWN, HIBERNATING, RETIRED, INFO),
    *(KNOWN_CPUS, LISTED_AT, COLLECTOR_STARTED, INCOMPLETE),
)

VANISHED = FindingKind(
    "daemon_missing",
    Severity.WARNING,
    "A daemon's ad has left the collector, and no clean shutdown was seen.",
    "Check that {machine} is up and can reach the collector, then read its MasterLog. If it is gone for "
    "good, retire it with the second command.",
    lasting=True,
    headline="The {daemon} on {machine} has left the pool without a clean shutdown",
    commands=(
        "ping -c 3 {machine}",
        """printf 'MyType = "DaemonMaster"\\nName = "%s"\\nRetired = true\\n' {machine} """
        "| condor_advertise UPDATE_MASTER_AD",
    ),
    cause="machine {machine}",
    alert="HTCondorDaemonMissing",
)

_LIFETIME_KNOB = "CLASSAD_LIFETIME"
_INTERVAL_KNOBS = {
    "master": "MASTER_UPDATE_INTERVAL",
    "negotiator": "NEGOTIATOR_UPDATE_INTERVAL",
    "schedd": "SCHEDD_INTERVAL",
    "startd": "UPDATE_INTERVAL",
}
KNOBS_QUERY = Query(KNOBS, (_LIFETIME_KNOB, *_INTERVAL_KNOBS.values()))
_DEFAULT_INTERVAL = 300
_OWN_AD_DELAY = 5
"""A collector has no ad of its own in its first moments, and again if that ad expires."""


class Host(msgspec.Struct):
    daemons: set[str] = set()
    """Their kinds."""
    shut_down: bool = True
    behind_ccb: bool = False


class PresenceMemory(msgspec.Struct):
    roster: bytes = b""
    knobs: dict[str, float] = {}
    retired: dict[str, int] = {}
    """When each machine was."""


class Presence:
    def __init__(
        self,
        memory: PresenceMemory,
        findings: Findings,
        is_ephemeral: Callable[[Daemon, Entry], bool],
        *,
        retention: float,
        keep_shut_down: bool,
        replaying: bool,
    ) -> None:
        self.membership = Membership(memory.roster, retention, is_ephemeral)
        self.hosts: Mapping[str, Host] | None = None
        """By their names, while a collector answers."""
        self._memory = memory
        self._findings = findings
        self._is_ephemeral = is_ephemeral
        self._retention = retention
        self._keep_shut_down = keep_shut_down
        self._guests: set[str] = set()
        self._no_own_ad_since: float | None = 0 if replaying else None

    def on_knobs(self, answer: Answer) -> None:
        for row in answer.table:
            values = {knob: amount(row, knob, optional=True) for knob in KNOBS_QUERY.attributes}
            self._memory.knobs = {knob: value for knob, value in values.items() if value}
            # Unlike most, this default is in the collector's code, so it cannot be asked for.
            if self._memory.knobs and not row.has(_LIFETIME_KNOB):
                self._memory.knobs[_LIFETIME_KNOB] = DEFAULT_AD_LIFETIME

    def on_listing(self, answer: Answer) -> Iterator[Sample]:
        listing = Listing(answer)
        view = self._collector_view(listing.collector_ads, answer.time)
        members = self._update_membership(listing, view, answer.foreign_schedds)
        self._publish_hosts()
        self._note_missing(answer.time)

        yield from self._delays(members, view.now)
        yield from self._standings(listing.hibernating)
        yield from self._known_cpus(listing)
        yield from (RETIRED(when, machine) for machine, when in self._memory.retired.items())
        yield LISTED_AT(view.now)
        if view.started:
            yield COLLECTOR_STARTED(min(view.started, view.now))
        yield INCOMPLETE(self._is_incomplete(view))

    def on_no_listing(self) -> None:
        self.hosts = self._no_own_ad_since = None

    def _collector_view(self, collectors: Table, time: float) -> CollectorView:
        lifetime = self._memory.knobs.get(_LIFETIME_KNOB)
        for row in collectors:
            if row.has(OWN_AD_MARK) and (now := amount(row, "StatsLastUpdateTime")):
                self._no_own_ad_since = None
                # A larger difference is one between the two clocks.
                lag = time - now if 0 < time - now <= _DEFAULT_INTERVAL else 0
                return CollectorView(now, now - (amount(row, "StatsLifetime") or 0), lifetime, lag)
        if self._no_own_ad_since is None:
            self._no_own_ad_since = time
        may_be_new = time - self._no_own_ad_since < _OWN_AD_DELAY
        return CollectorView(time, math.inf if may_be_new else 0, lifetime)

    def _update_membership(
        self, listing: Listing, view: CollectorView, foreign_schedds: frozenset[str]
    ) -> dict[Daemon, Sighting]:
        """Returns the listed daemons that are the site's own."""
        # A glidein's daemon that has no sign of it in its own ad may outlast the one that has.
        self._guests &= {daemon.name for daemon in listing.daemons}
        self._guests |= listing.guest_cpus.keys()
        retired = self._memory.retired | listing.retired
        for entry, _ in listing.daemons.values():
            if entry.heard > retired.get(entry.machine, math.inf):
                del retired[entry.machine]
        self._memory.retired = {
            machine: when for machine, when in retired.items() if view.now - when <= self._retention
        }

        def is_no_member(daemon: Daemon, entry: Entry) -> bool:
            return (
                entry.machine in retired
                or (daemon.kind == "schedd" and daemon.name in foreign_schedds)
                or (daemon.kind in ("master", "startd") and daemon.name in self._guests)
            )

        members = {
            daemon: seen for daemon, seen in listing.daemons.items() if not is_no_member(daemon, seen.entry)
        }
        self.membership.forget(is_no_member)
        self.membership.update({daemon: seen.entry for daemon, seen in members.items()}, view)
        self._memory.roster = self.membership.pack()
        return members

    def _publish_hosts(self) -> None:
        hosts: defaultdict[str, Host] = defaultdict(Host)
        for daemon, entry in self.membership.entries.items():
            host = hosts[entry.machine]
            host.daemons.add(daemon.kind)
            host.shut_down &= entry.standing is Standing.SHUT_DOWN
            host.behind_ccb |= entry.behind_ccb
        self.hosts = dict(hosts)

    def _note_missing(self, time: float) -> None:
        entries = self.membership.entries.items()
        missing = ((daemon, entry) for daemon, entry in entries if entry.standing is Standing.MISSING)
        for daemon, entry in islice(missing, KEPT_OF_EACH_KIND):
            self._findings.note(VANISHED, time, daemon=daemon.kind, name=daemon.name, machine=entry.machine)
        self._findings.end_unseen(time, VANISHED)

    def _delays(self, members: Mapping[Daemon, Sighting], now: float) -> Iterator[Sample]:
        for daemon, (entry, mean_gap) in members.items():
            if daemon.kind not in _INTERVAL_KNOBS or self._is_ephemeral(daemon, entry):
                continue
            # No ad tells its interval. Where it is longer than the collector supposes, the mean gap shows it.
            interval, age = max(self._interval(daemon.kind), mean_gap), now - entry.heard
            if age - interval >= _LEAST_DELAY:
                yield OVERDUE(int(age - interval), *daemon)
            if age // interval >= 2:
                yield MISSED_UPDATES(age // interval, *daemon)

    def _standings(self, hibernating: set[Daemon]) -> Iterator[Sample]:
        for daemon, entry in self.membership.entries.items():
            if entry.standing is Standing.SHUT_DOWN:
                yield SHUT_DOWN(entry.left, *daemon, entry.machine)
                if daemon in hibernating:
                    yield HIBERNATING(1, *daemon)
                if not self._keep_shut_down:
                    continue
            yield INFO(1, *daemon, entry.machine)
            if entry.standing is not Standing.AWAITED:
                yield PRESENT(entry.standing is Standing.PRESENT, *daemon)
                yield LAST_HEARD(entry.heard, *daemon)
            if entry.unreported and daemon.kind != "collector":
                yield UNREPORTED(1, *daemon)

    def _known_cpus(self, listing: Listing) -> Iterator[Sample]:
        cpus = Counter(present=sum(listing.guest_cpus.values()))
        for daemon, entry in self.membership.entries.items():
            if entry.cpus:
                is_asleep = daemon in listing.hibernating and entry.standing is not Standing.PRESENT
                cpus["hibernating" if is_asleep else entry.standing.name.lower()] += entry.cpus
        return (KNOWN_CPUS(count, standing) for standing, count in cpus.items())

    def _is_incomplete(self, view: CollectorView) -> bool:
        """A daemon's first update after the restart goes to the old connection, so it may take two."""
        return any(
            entry.standing is Standing.AWAITED
            and daemon.kind in _INTERVAL_KNOBS
            and view.now - view.started < 2 * self._interval(daemon.kind) + _LEAST_DELAY
            for daemon, entry in self.membership.entries.items()
        )

    def _interval(self, kind: str) -> float:
        return self._memory.knobs.get(_INTERVAL_KNOBS[kind], _DEFAULT_INTERVAL)
