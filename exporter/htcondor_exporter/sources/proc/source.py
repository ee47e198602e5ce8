"""Walks the process tree down from this configuration's master, so that another pool is never mixed in."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from htcondor_exporter.sources.base import Delivery, Source, SourceError, SourceKey
from htcondor_exporter.sources.bindings.client import QueryWindow
from htcondor_exporter.sources.fixes import unreadable
from htcondor_exporter.sources.knobs import JOB_PROCESSES
from htcondor_exporter.sources.layout import Layout, LocalDaemon
from htcondor_exporter.sources.proc.fd_counts import counted_fds
from htcondor_exporter.sources.proc.hooks import configured_hooks, hook_run_as
from htcondor_exporter.sources.proc.procfs import ProcessStat, Procfs
from htcondor_exporter.sources.processes import (
    DaemonProcess,
    Hook,
    Host,
    JobProcesses,
    Processes,
    RunningHook,
)

_SHORT_LIVED = ("master", "preen")
_TICK = 0.02

_Children = Mapping[int, Sequence[ProcessStat]]


class _Daemon(NamedTuple):
    daemon: str
    local_name: str
    stat: ProcessStat


class ProcessSource(Source):
    key = SourceKey("procfs")

    def __init__(
        self,
        procfs: Procfs,
        layout: Callable[[], Layout],
        needs: Sequence[Processes],
        own_queries: Callable[[], Iterable[QueryWindow]],
        interval: float,
    ) -> None:
        self.needs = needs
        self.interval = interval
        self.master_runs: bool | None = None
        self._procfs = procfs
        self._layout = layout
        self._own_queries = own_queries
        self._known_master: tuple[int, float] | None = None

    def poll(self) -> Iterator[Delivery]:
        try:
            host = self._host()
        except OSError as error:
            path = error.filename or self._procfs.root
            raise unreadable(f"cannot read {path}: {error.strerror}", path, error) from error
        self.master_runs = bool(host.daemons)
        yield Delivery(dict.fromkeys(self.needs, host))

    def _host(self) -> Host:
        layout, boot_time = self._layout(), self._procfs.boot_time()
        hooks = list(configured_hooks(layout))
        master = self._master(layout.daemons[0], boot_time)
        if master is None:
            if self._procfs.stat(1) is None:
                raise SourceError(
                    f"{self._procfs.root} hides other users' processes: "
                    "add the exporter's user to the group that its hidepid mount names with gid="
                )
            return Host(time.time(), layout, (), {}, hooks, ())

        children: defaultdict[int, list[ProcessStat]] = defaultdict(list)
        for stat in self._procfs.processes():
            children[stat.parent].append(stat)
        daemons = [_Daemon("master", "", master), *self._daemons(children[master.pid])]
        of_jobs = _job_processes(daemons, children)
        runners = [(daemon.daemon, daemon.stat) for daemon in daemons]
        runners += [(kind, stat) for kind, stats in of_jobs.items() for stat in stats]
        return Host(
            time.time(),
            layout,
            [self._describe(daemon, children, boot_time) for daemon in daemons],
            {
                kind: JobProcesses(len(stats), sum(s.resident_bytes for s in stats))
                for kind, stats in of_jobs.items()
            },
            hooks,
            list(self._running_hooks(runners, children, hooks)) if hooks else (),
        )

    def _master(self, local: LocalDaemon, boot_time: float) -> ProcessStat | None:
        """It holds the instance lock; with a shared port, its pid is in the name of its socket too."""
        lock = local.settings.get("MASTER_INSTANCE_LOCK") or f"{local.settings.get('LOCK')}/InstanceLock"
        for pid in self._procfs.lock_holders(lock):
            if stat := self._procfs.stat(pid):
                return stat
        try:
            written = os.stat(local.address_file).st_mtime
        except FileNotFoundError:
            return None
        named = re.search(r"sock=(?:master_)?(\d+)_", local.address())
        stat = named and self._procfs.stat(int(named[1]))
        if not stat or stat.command != "condor_master":
            return None
        # A killed master leaves its address behind, and a later process may have been given its pid.
        # The boot time moves when the clock is set, so a master that has passed once stays known.
        if boot_time + stat.started < written + 60:
            self._known_master = (stat.pid, stat.started)
        return stat if self._known_master == (stat.pid, stat.started) else None

    def _daemons(self, stats: Iterable[ProcessStat]) -> Iterable[_Daemon]:
        found: dict[tuple[str, str], _Daemon] = {}
        for stat in sorted(stats, key=lambda stat: stat.started):
            program, *arguments = self._procfs.arguments(stat.pid)
            prefix, _, daemon = os.path.basename(program).partition("_")
            if prefix == "condor" and daemon not in _SHORT_LIVED:
                local_name = ""
                with suppress(ValueError, IndexError):
                    local_name = arguments[arguments.index("-local-name") + 1]
                found.setdefault((daemon, local_name), _Daemon(daemon, local_name, stat))
        return found.values()

    def _describe(self, daemon: _Daemon, children: _Children, boot_time: float) -> DaemonProcess:
        stat = daemon.stat
        forks = [child.started for child in children[stat.pid] if child.command == stat.command]
        for query in self._own_queries():
            if query.daemon == (daemon.daemon, daemon.local_name):
                ours = [born for born in forks if query.opened - _TICK <= born <= query.closed + _TICK]
                if ours:
                    forks.remove(ours[0])
        return DaemonProcess(
            daemon.daemon,
            daemon.local_name,
            stat.pid,
            start_time=boot_time + stat.started,
            cpu_seconds=stat.cpu_seconds,
            resident_bytes=stat.resident_bytes,
            open_fds=self._procfs.open_fds(stat.pid) or counted_fds(stat),
            max_fds=self._procfs.max_fds(stat.pid),
            workers=len(forks),
        )

    def _running_hooks(
        self, runners: Iterable[tuple[str, ProcessStat]], children: _Children, hooks: Sequence[Hook]
    ) -> Iterator[RunningHook]:
        uptime = time.clock_gettime(time.CLOCK_BOOTTIME)
        for runner, parent in runners:
            for child in children[parent.pid]:
                if child.command.startswith(("condor_shadow", "condor_starter")):
                    continue
                if hook := hook_run_as(self._procfs.arguments(child.pid), runner, hooks):
                    yield RunningHook(hook, child.pid, max(0, uptime - child.started))


def _job_processes(daemons: Sequence[_Daemon], children: _Children) -> dict[str, list[ProcessStat]]:
    found = {JOB_PROCESSES[d.daemon]: list[ProcessStat]() for d in daemons if d.daemon in JOB_PROCESSES}
    for daemon in daemons:
        for child in children[daemon.stat.pid] if daemon.daemon in JOB_PROCESSES else ():
            # Not only a startd has starters: a schedd runs one for each local-universe job.
            if (kind := child.command.removeprefix("condor_")) in JOB_PROCESSES.values():
                found.setdefault(kind, []).append(child)
    return found
