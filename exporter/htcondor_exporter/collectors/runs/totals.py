"""Sums of ended runs and transfers, by user and outcome. The metrics and `report` both come from them."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from htcondor_exporter.collectors.runs.ended_run import EndedRun
from htcondor_exporter.collectors.runs.transfers import Transfer
from htcondor_exporter.formats.vacate_codes import RunOutcome
from htcondor_exporter.model.readings import MIB


@dataclass(slots=True)
class Allocation:
    """What some runs were given, times their length."""

    runs: int = 0
    core_seconds: float = 0
    gpu_seconds: float = 0


@dataclass(slots=True)
class Use:
    """Of one resource, times seconds. A run is in both sides or in neither."""

    used: float = 0
    allocated: float = 0

    def add(self, used: float, allocated: float) -> None:
        self.used += used
        self.allocated += allocated


@dataclass(slots=True)
class Moved:
    files: float = 0
    size: float = 0


class Totals:
    def __init__(self) -> None:
        self.allocations: defaultdict[tuple[str, str, RunOutcome], Allocation] = defaultdict(Allocation)
        """By user, group and outcome."""
        self.cpu: defaultdict[str, Use] = defaultdict(Use)
        self.memory: defaultdict[str, Use] = defaultdict(Use)
        self.gpu: defaultdict[str, Use] = defaultdict(Use)
        """By user."""
        self.interruptions: Counter[tuple[RunOutcome, str]] = Counter()
        """By outcome and cause."""
        self.moved: defaultdict[tuple[str, str, bool], Moved] = defaultdict(Moved)
        """By direction, protocol and success."""

    def add_run(self, run: EndedRun) -> None:
        self._allocate(run, run.outcome, run.seconds - run.saved_seconds).runs += 1
        if run.saved_seconds:
            self._allocate(run, RunOutcome.CHECKPOINTED, run.saved_seconds)
        if run.cause:
            self.interruptions[run.outcome, run.cause] += 1
        if run.cpu_seconds is not None:
            self.cpu[run.user].add(run.cpu_seconds, run.cores * run.seconds)
        if run.peak_mib and run.given_mib:
            self.memory[run.user].add(run.peak_mib * MIB * run.seconds, run.given_mib * MIB * run.seconds)
        if run.gpu_seconds is not None:
            self.gpu[run.user].add(run.gpu_seconds, run.gpus * run.seconds)

    def add_transfer(self, transfer: Transfer) -> None:
        moved = self.moved[transfer.direction, transfer.protocol, transfer.succeeded]
        moved.files += transfer.files
        moved.size += transfer.size

    def _allocate(self, run: EndedRun, outcome: RunOutcome, seconds: float) -> Allocation:
        allocation = self.allocations[run.user, run.group, outcome]
        allocation.core_seconds += run.cores * seconds
        allocation.gpu_seconds += run.gpus * seconds
        return allocation
