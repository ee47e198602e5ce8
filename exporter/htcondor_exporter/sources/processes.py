"""The processes of one HTCondor master, as `/proc` shows them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from htcondor_exporter.sources.base import Need
from htcondor_exporter.sources.layout import Layout


@dataclass(frozen=True)
class DaemonProcess:
    daemon: str
    local_name: str
    pid: int
    start_time: float
    cpu_seconds: float
    resident_bytes: int
    open_fds: int | None
    max_fds: int | None
    """The soft limit."""
    workers: int
    """Its forked copies, less those that answer the exporter's own queries."""


@dataclass(frozen=True)
class JobProcesses:
    count: int = 0
    resident_bytes: int = 0


@dataclass(frozen=True)
class Hook:
    """A hook that the configuration names."""

    kind: str
    """The `hook` label: the end of the knob's name in lower case, such as `fetch_work`."""
    knob: str
    path: str
    problem: str | None = None
    """Why HTCondor cannot run it."""
    checked: bool = True
    """False where the exporter may not look at the file."""


@dataclass(frozen=True)
class RunningHook:
    hook: Hook
    pid: int
    age: float


@dataclass(frozen=True)
class Host:
    time: float
    layout: Layout
    daemons: Sequence[DaemonProcess]
    """The master first; empty when it does not run."""
    job_processes: Mapping[str, JobProcesses]
    """By `shadow` and `starter`, where their parent daemon runs."""
    hooks: Sequence[Hook]
    running_hooks: Sequence[RunningHook]


@dataclass(frozen=True, eq=False)
class Processes(Need[Host]):
    """The local daemons and all that they have started."""

    of: frozenset[str] | None = None
    """Applies only where one of these daemons is configured to run."""
