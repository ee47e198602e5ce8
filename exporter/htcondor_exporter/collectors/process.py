"""Reports each local daemon's memory, CPU and file descriptors, from /proc."""

from collections.abc import Iterable, Iterator
from typing import Any

from htcondor_exporter.model.collector import Collector, Subscription
from htcondor_exporter.model.metrics import Counter, Gauge, Sample
from htcondor_exporter.sources.processes import Host, Processes

_DAEMON = ("daemon", "local_name")

OPEN_FDS = Gauge(
    "htcondor_process_open_fds",
    "File descriptors that the daemon has open, from /proc/PID/fd. Trouble starts at 80% of the limit.",
    _DAEMON,
)
MAX_FDS = Gauge(
    "htcondor_process_max_fds", "The daemon's soft limit on open files, from /proc/PID/limits.", _DAEMON
)
FDS_READABLE = Gauge(
    "htcondor_process_fds_readable",
    "0 where the daemon's descriptors cannot be counted: before Linux 6.2, that takes a privilege.",
    _DAEMON,
)
CPU = Counter("htcondor_process_cpu_seconds_total", "User and system CPU time of the daemon itself.", _DAEMON)
MEMORY = Gauge("htcondor_process_resident_memory_bytes", "Resident memory of the daemon.", _DAEMON)
START_TIME = Gauge("htcondor_process_start_time_seconds", "When the daemon started, in Unix time.", _DAEMON)
JOB_PROCESSES = Gauge("htcondor_job_processes", "Shadows and starters that run on this machine.", ("daemon",))
JOB_MEMORY = Gauge(
    "htcondor_job_process_resident_memory_bytes",
    "Resident memory of all shadows or starters; pages that they share count once for each.",
    ("daemon",),
)


class Process(Collector):
    """Descriptors, CPU and memory of the local daemons."""

    name = "process"
    metrics = (OPEN_FDS, MAX_FDS, FDS_READABLE, CPU, MEMORY, START_TIME, JOB_PROCESSES, JOB_MEMORY)

    def subscriptions(self) -> Iterable[Subscription[Any]]:
        yield Subscription(Processes(), self._on_host)

    def _on_host(self, host: Host) -> Iterator[Sample]:
        for process in host.daemons:
            labels = (process.daemon, process.local_name)
            yield FDS_READABLE(process.open_fds is not None, *labels)
            if process.open_fds is not None:
                yield OPEN_FDS(process.open_fds, *labels)
            if process.max_fds is not None:
                yield MAX_FDS(process.max_fds, *labels)
            yield CPU(process.cpu_seconds, *labels)
            yield MEMORY(process.resident_bytes, *labels)
            yield START_TIME(process.start_time, *labels)
        for daemon, processes in host.job_processes.items():
            yield JOB_PROCESSES(processes.count, daemon)
            yield JOB_MEMORY(processes.resident_bytes, daemon)
