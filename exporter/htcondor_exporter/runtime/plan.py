"""Which sources should run, given what is known by now of this machine and the pool."""

import logging
import platform
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from htcondor_exporter.runtime.hub import Hub
from htcondor_exporter.runtime.options import RuntimeOptions
from htcondor_exporter.sources.ads.daemon import DaemonSource, Target
from htcondor_exporter.sources.ads.pool import CHILD_COLLECTOR, PoolSource
from htcondor_exporter.sources.base import Need, Saved, Source, SourceKey
from htcondor_exporter.sources.bindings.client import Client
from htcondor_exporter.sources.canary.needs import Canaries
from htcondor_exporter.sources.canary.source import CanarySource
from htcondor_exporter.sources.configuration import ConfigurationSource
from htcondor_exporter.sources.disks import DirectoryRoom, DiskSource, configured_directories
from htcondor_exporter.sources.files.names import specs_in
from htcondor_exporter.sources.files.needs import FileKind, FileSpec
from htcondor_exporter.sources.files.plan import configured_files
from htcondor_exporter.sources.files.source import file_sources
from htcondor_exporter.sources.idle.source import IdleReasons, IdleSource
from htcondor_exporter.sources.idle.survey import PoolView
from htcondor_exporter.sources.layout import Layout, LocalDaemon
from htcondor_exporter.sources.needs import DaemonAd, Pace, PoolAds, QueueAds
from htcondor_exporter.sources.proc.procfs import Procfs
from htcondor_exporter.sources.proc.source import ProcessSource
from htcondor_exporter.sources.processes import Processes

_log = logging.getLogger(__name__)

POOL = SourceKey("pool")

_LOG_INTERVAL = 1
_HOST_INTERVAL = 15
_DAEMON_INTERVAL = 30
_POOL_INTERVAL = 60
# Each takes a thread. A lower cap on the label only folds their series, so that the totals stay true.
_MOST_REMOTE_DAEMONS = 1000

_NeedT = TypeVar("_NeedT", bound=Need[Any])


class Planned(NamedTuple):
    source: Source
    """New, and so far without I/O: it is dropped if one of the same key and recipe runs already."""
    recipe: Hashable = None


class Planner:
    def __init__(self, options: RuntimeOptions, hub: Hub, client: Client, *, may_write: bool = False) -> None:
        self._may_write = may_write
        self._options = options
        self._hub = hub
        self._client = client
        self._configuration = ConfigurationSource(
            client,
            self._saved(ConfigurationSource.key),
            required=not (options.pool or options.log_dir or options.user_logs),
            interval=options.interval or _HOST_INTERVAL,
        )
        self._in_log_dir = specs_in(options.log_dir) if options.log_dir else None
        self._addresses: dict[tuple[str, str], str] = {}
        self._pool: PoolSource | None = None
        self._pool_recipe: Hashable = None
        self._pool_view = PoolView(client, self._managers_by_health, options.timing(_POOL_INTERVAL))

    @property
    def layout(self) -> Layout:
        layout = self._configuration.layout or Layout("")
        if layout.daemons or not (self._options.log_dir and self._options.procfs):
            return layout
        # A container with no HTCondor of its own, given the host's logs and /proc.
        master = LocalDaemon("master", address_file=str(self._options.log_dir / ".master_address"))
        return Layout(layout.machine, daemons=(master,))

    @property
    def central_managers(self) -> Sequence[str]:
        """Empty without pool scope."""
        return self._options.pool or (
            self.layout.collector_hosts if any(self.layout.of_kind("collector")) else ()
        )

    @property
    def has_host_scope(self) -> bool:
        return bool(self.layout.daemons or self._options.log_dir)

    @property
    def scopes(self) -> list[str]:
        """Those that are on."""
        is_on = {"host": self.has_host_scope, "pool": self.central_managers}
        return [scope for scope in is_on if is_on[scope]]

    @property
    def machine(self) -> str:
        return self.layout.machine or platform.node()

    def continue_from(self, before: "Planner") -> None:
        """After a reload, go on at once with the logs, the central manager and the schedds that were known.

        The logs may rotate while the configuration is read again, and a central manager may be down.
        """
        self._configuration.layout = before._configuration.layout
        if before._pool and before._pool_recipe == tuple(self.central_managers):
            together, _ = _by_pace(self._needs(PoolAds))
            self._pool = self._pool_source(POOL, before._pool.by_preference, together)
            self._pool.listed, self._addresses = before._pool.listed, before._addresses
            self._pool_recipe = before._pool_recipe

    def basis(self) -> object:
        """All that the plan follows from: it need be made again only when this changes."""
        layout = self._configuration.layout
        return self._has_read_configuration(), layout, self._listed(), self._unlisted_but_answering()

    def plan(self) -> Iterator[Planned]:
        yield Planned(self._configuration)
        yield from self._files()
        yield from self._processes()
        yield from self._disks()
        yield from self._pool_ads()
        yield from self._canary()
        for target in self._targets():
            yield from self._daemon(target)
            yield from self._idle_reasons(target)
        yield from self._collector_probes()

    def needs_without_targets(self) -> Sequence[Need[Any]]:
        """Those that wait for the pool to say, for the first time, which schedds it has."""
        if not self._pool or self._pool.listed is not None:
            return ()
        return [*self._needs(QueueAds), *self._needs(IdleReasons)]

    def _files(self) -> Iterator[Planned]:
        specs = list(configured_files(self.layout) if self._in_log_dir is None else self._in_log_dir)
        schedd = next((local.name for local in self.layout.of_kind("schedd") if not local.local_name), "")
        # Only the configuration tells whose jobs they are, and whether an event log has them already.
        user_logs = self._options.user_logs if self._has_read_configuration() else ()
        specs += [FileSpec(FileKind.USER_LOG, str(path), "UserLog", schedd=schedd) for path in user_logs]
        interval = min(self._options.interval or _LOG_INTERVAL, _LOG_INTERVAL)
        needs, timezone = self._hub.needs, self._options.timezone
        for source in file_sources(specs, needs, saved=self._saved, interval=interval, timezone=timezone):
            yield Planned(source, (source.spec, tuple(source.needs)))

    def _processes(self) -> Iterator[Planned]:
        layout = self.layout
        if not layout.daemons:
            return
        kinds = {local.daemon for local in layout.daemons}
        is_known = bool(layout.daemons[0].settings)
        needs = [need for need in self._needs(Processes) if not (need.of and is_known) or need.of & kinds]
        procfs = Procfs(self._options.procfs or Path("/proc"))
        interval = self._options.interval or _HOST_INTERVAL
        source = ProcessSource(procfs, lambda: self.layout, needs, self._client.windows.copy, interval)
        yield Planned(source, tuple(needs))

    def _disks(self) -> Iterator[Planned]:
        log_dir, needs = self._options.log_dir, self._needs(DirectoryRoom)
        paths = configured_directories(self.layout) | ({"log": str(log_dir)} if log_dir else {})
        for directory, path in paths.items() if needs else ():
            yield Planned(DiskSource(directory, path, needs, self._options.interval or _HOST_INTERVAL), path)

    def _pool_ads(self) -> Iterator[Planned]:
        managers = tuple(self.central_managers)
        together, apart = _by_pace(self._needs(PoolAds))
        if managers != self._pool_recipe:
            self._pool = self._pool_source(POOL, managers, together) if managers else None
            self._pool_recipe = managers
        if self._pool:
            yield Planned(self._pool, managers)
            if apart:
                custom = self._pool_source(SourceKey("custom_pool"), self._pool.by_preference, apart)
                yield Planned(custom, managers)

    def _pool_source(self, key: SourceKey, managers: Sequence[str], needs: Sequence[PoolAds]) -> PoolSource:
        timing = self._options.timing(_POOL_INTERVAL)
        queries_of, is_excluded = self._hub.queries, self._is_excluded
        return PoolSource(key, managers, self._is_down, needs, self._client, queries_of, timing, is_excluded)

    def _canary(self) -> Iterator[Planned]:
        pool, timeout = self._options.pool, self._options.timeout
        for need in self._needs(Canaries) if self._may_write and self._has_read_configuration() else ():
            folder = need.directory or self._options.state_dir / "canary"
            yield Planned(
                CanarySource(need, folder, lambda: self.layout, pool, self._client, self._saved, timeout)
            )

    def _has_read_configuration(self) -> bool:
        return ConfigurationSource.key in self._hub.sources

    def _targets(self) -> Iterator[Target]:
        for address in self.central_managers:
            yield Target("collector", address, partial(str, address))
        local_targets = {
            (local.daemon, local.name): Target(
                local.daemon, local.name, local.address, local.local_name, local.address_file
            )
            for local in reversed(self.layout.daemons)
            if local.daemon in ("schedd", "startd") and local.address_file
        }
        yield from local_targets.values()

        self._addresses = {known: self._addresses[known] for known in self._unlisted_but_answering()}
        self._addresses |= self._listed()
        remote = sorted(self._addresses.keys() - local_targets.keys())
        most = max(self._options.caps["schedd"], _MOST_REMOTE_DAEMONS)
        if len(remote) > most:
            _log.warning("%d schedds are not asked: raise --limit.schedd", len(remote) - most)
        for daemon, name in remote[:most]:
            yield Target(daemon, name, self._locator(daemon, name))

    def _daemon(self, target: Target) -> Iterator[Planned]:
        if target.daemon == CHILD_COLLECTOR:
            yield self._collector_probe(CHILD_COLLECTOR, target.name, target.locate)
            return
        is_schedd = target.daemon == "schedd"
        if is_schedd and self._is_excluded(target.name):
            return
        together, apart = _by_pace(self._needs(QueueAds) if is_schedd else ())
        ad_needs = [need for need in self._needs(DaemonAd) if need.daemon == target.daemon]
        timing = self._options.timing(_DAEMON_INTERVAL)
        recipe = (target.local_name, target.address_file)

        def planned(source: str, needs: Sequence[DaemonAd | QueueAds]) -> Planned:
            key = SourceKey(source, target.name)
            return Planned(DaemonSource(key, target, needs, self._client, self._hub.queries, timing), recipe)

        if ad_needs or together or target.daemon == "collector":
            yield planned(target.daemon, [*ad_needs, *together])
        if apart:
            yield planned("custom_schedd", apart)

    def _collector_probes(self) -> Iterator[Planned]:
        """An access point is the witness when a central manager is lost together with its exporter.

        A machine with a startd sends none, since there may be thousands of those.
        """
        kinds = {local.daemon for local in self.layout.daemons}
        if "schedd" in kinds and "startd" not in kinds and not self.central_managers:
            for address in self.layout.collector_hosts:
                yield self._collector_probe("collector_probe", address, partial(str, address))

    def _collector_probe(self, source: str, name: str, locate: Callable[[], str]) -> Planned:
        """It answers no need: its `htcondor_source_up` is all that is wanted."""
        target, timing = Target("collector", name, locate), self._options.timing(_DAEMON_INTERVAL)
        return Planned(
            DaemonSource(SourceKey(source, name), target, (), self._client, self._hub.queries, timing)
        )

    def _idle_reasons(self, target: Target) -> Iterator[Planned]:
        if target.daemon == "schedd" and self.central_managers and not self._is_excluded(target.name):
            for need in self._needs(IdleReasons):
                timing = self._options.timing(_POOL_INTERVAL)
                source = IdleSource(need, target, self._pool_view, self._client, timing, self._saved)
                yield Planned(source, (target.local_name, target.address_file))

    def _managers_by_health(self) -> Sequence[str]:
        return sorted(self.central_managers, key=self._is_down)

    def _listed(self) -> dict[tuple[str, str], str]:
        return (self._pool and self._pool.listed) or {}

    def _is_excluded(self, schedd: str) -> bool:
        return any(fnmatchcase(schedd, each) for each in self._options.exclude_schedds)

    def _unlisted_but_answering(self) -> set[tuple[str, str]]:
        """A collector that has just restarted lists few daemons, so one is let go only when it fails too."""
        return {known for known in self._addresses.keys() - self._listed().keys() if not self._fails(*known)}

    def _locator(self, daemon: str, name: str) -> Callable[[], str]:
        first = self._addresses[daemon, name]
        return lambda: self._addresses.get((daemon, name), first)

    def _is_down(self, address: str) -> bool:
        return self._fails("collector", address)

    def _fails(self, daemon: str, name: str) -> bool:
        status = self._hub.sources.get(SourceKey(daemon, name))
        return bool(status and status.error)

    def _needs(self, need_type: type[_NeedT]) -> list[_NeedT]:
        return [need for need in self._hub.needs if isinstance(need, need_type)]

    def _saved(self, key: SourceKey) -> Saved | None:
        return self._hub.saved(key, time.time())


_AdNeedT = TypeVar("_AdNeedT", PoolAds, QueueAds)


def _by_pace(needs: Sequence[_AdNeedT]) -> tuple[list[_AdNeedT], list[_AdNeedT]]:
    apart = [need for need in needs if need.pace is Pace.APART]
    return [need for need in needs if need not in apart], apart
