"""What a report adds up: the collector's totals, and the detail that would be too much for a metric."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from htcondor_exporter.collectors.runs.collector import IDLE_GPU_SHARE
from htcondor_exporter.collectors.runs.ended_run import EndedRun
from htcondor_exporter.collectors.runs.totals import Totals
from htcondor_exporter.collectors.runs.transfers import Transfer
from htcondor_exporter.formats.vacate_codes import RunOutcome
from htcondor_exporter.model.metrics import OTHER

SHORTEST_SAMPLED_RUN = 60
"""HTCondor samples memory and GPUs, so it may miss the peak of a shorter run."""
TIME_STEP = 300

_MOST_MACHINES = _MOST_WORKLOADS = 50_000
_MOST_ENDPOINTS = 1000
_LONGEST_EXACT_WAIT = 3600

ByOutcome = defaultdict[RunOutcome, float]


@dataclass(slots=True)
class Workload:
    """One user's runs of one program with the same requests."""

    runs: int = 0
    seconds: float = 0
    peak_mib: float = 0
    busiest_cores: float = 0
    has_finished: bool = False
    """A run that was cut short may not have come to its peak."""
    hit_memory_limit: bool = False


@dataclass(slots=True)
class GpuUse:
    unmeasured_seconds: float = 0
    idle_runs: int = 0


@dataclass(slots=True)
class Failures:
    count: float = 0
    owners: set[str] = field(default_factory=set)
    error: str = ""


def by_outcome() -> ByOutcome:
    return defaultdict(float)


class Accounts:
    def __init__(self) -> None:
        self.totals = Totals()
        self.machines: defaultdict[str, ByOutcome] = defaultdict(by_outcome)
        self.periods: defaultdict[int, ByOutcome] = defaultdict(by_outcome)
        """Core-seconds. A period is named by its start, and lasts `TIME_STEP`."""
        self.workloads: dict[tuple[str, str, float | None, float | None], Workload] = {}
        """By user, program, requested cores and requested MiB."""
        self.uncompared_runs = 0
        """Those of workloads for which there was no more room."""
        self.gpus: defaultdict[str, GpuUse] = defaultdict(GpuUse)
        self.waits: dict[str, Counter[float]] = {"cpu": Counter(), "gpu": Counter()}
        self.endpoints: defaultdict[tuple[str, str], Failures] = defaultdict(Failures)
        """By endpoint or else protocol, and direction."""

    def add_run(self, run: EndedRun, ended: float) -> None:
        self.totals.add_run(run)
        has_room = len(self.machines) < _MOST_MACHINES or run.machine in self.machines
        period = self.periods[int(ended - ended % TIME_STEP)]
        for core_seconds in (self.machines[run.machine if has_room else OTHER], period):
            core_seconds[run.outcome] += run.cores * (run.seconds - run.saved_seconds)
            if run.saved_seconds:
                core_seconds[RunOutcome.CHECKPOINTED] += run.cores * run.saved_seconds
        if run.wait is not None:
            wait = run.wait if run.wait <= _LONGEST_EXACT_WAIT else 60 * math.ceil(run.wait / 60)
            self.waits["gpu" if run.gpus else "cpu"][wait] += 1
        if run.peak_mib:
            self._add_workload(run, run.peak_mib)
        if run.gpus:
            self._add_gpus(run)

    def add_transfer(self, transfer: Transfer) -> None:
        self.totals.add_transfer(transfer)
        if transfer.succeeded:
            return
        key = (transfer.endpoint or transfer.protocol, transfer.direction)
        if len(self.endpoints) >= _MOST_ENDPOINTS and key not in self.endpoints:
            key = (OTHER, transfer.direction)
        failures = self.endpoints[key]
        failures.count += transfer.files
        failures.owners.add(transfer.user.partition("@")[0])
        failures.error = transfer.error

    def _add_workload(self, run: EndedRun, peak_mib: float) -> None:
        key = (run.user, run.program, run.requested_cores, run.requested_mib)
        workload = self.workloads.get(key)
        if workload is None:
            if len(self.workloads) >= _MOST_WORKLOADS:
                self.uncompared_runs += 1
                return
            workload = self.workloads[key] = Workload()
        workload.runs += 1
        workload.seconds += run.seconds
        workload.peak_mib = max(workload.peak_mib, peak_mib)
        if run.cause == "memory":
            workload.hit_memory_limit = True
        if run.executed_seconds >= SHORTEST_SAMPLED_RUN and run.cpu_seconds is not None:
            workload.busiest_cores = max(workload.busiest_cores, run.cpu_seconds / run.executed_seconds)
            if run.outcome is RunOutcome.SUCCESS:
                workload.has_finished = True

    def _add_gpus(self, run: EndedRun) -> None:
        use = self.gpus[run.user]
        if run.gpu_seconds is None:
            use.unmeasured_seconds += run.gpus * run.seconds
        elif run.gpu_seconds < IDLE_GPU_SHARE * run.gpus * run.seconds:
            use.idle_runs += 1
