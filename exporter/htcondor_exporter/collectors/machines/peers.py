"""Whether a machine does worse than its peers, on like jobs at the same time.

A workload counts against a machine only if most of its other machines do well. The evidence is then the
chance that, were all machines alike, so many of its bad runs would fall on this one (Fisher's exact test).
So a workload that is bad everywhere is no evidence, and neither is one that ran nowhere else.
"""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

import msgspec

from htcondor_exporter.formats.runs import Run
from htcondor_exporter.model.memory import trim

_SURE_RUNS, _SURE_CHANCE = 5, 1e-5
_DOUBT_RUNS, _DOUBT_CHANCE = 3, 0.05
_LIFETIME = 1800
# A peer's last run may have ended this long before a machine's first bad one.
_SAME_TIME = 60
_MOST_WORKLOADS = 1000
_MOST_MACHINES = 40
"""Of a workload's good machines, and of its bad ones. With more bad ones than this, it is bad everywhere."""


class Suspect(msgspec.Struct, array_like=True):
    runs: int
    last_bad_run: float


@dataclass(slots=True)
class _Record:
    """How one machine has done on one workload."""

    runs: int = 0
    bad_runs: int = 0
    streak: int = 0
    """Its bad runs since the machine last showed that it works."""
    streak_began: float = 0
    last_run: float = 0


@dataclass(slots=True)
class _Workload:
    """Its latest machines, by how their last run went."""

    good: dict[str, _Record] = field(default_factory=dict)
    bad: dict[str, _Record] = field(default_factory=dict)

    def chance(self, machine: str) -> float:
        own = self.bad[machine]
        since = own.streak_began - _SAME_TIME
        good = [peer for peer in self.good.values() if peer.last_run >= since]
        bad = [peer for peer in self.bad.values() if peer.last_run >= since and peer is not own]
        if len(good) <= len(bad) or len(self.bad) == _MOST_MACHINES:
            return 1
        runs = own.streak + sum(peer.runs for peer in good + bad)
        bad_runs = own.streak + sum(peer.bad_runs for peer in good + bad)
        return math.exp(_log_ways(bad_runs, own.streak) - _log_ways(runs, own.streak))

    @property
    def has_one_bad_machine(self) -> bool:
        return len(self.bad) == 1 and not any(peer.bad_runs for peer in self.good.values())


class Comparison:
    """For one way in which a run can be bad."""

    def __init__(self, suspects: dict[str, Suspect]) -> None:
        self.suspects = suspects
        self._workloads: dict[Hashable, _Workload] = {}
        self._streaks: dict[str, dict[Hashable, _Workload]] = {}
        """For each machine, the workloads in which it has a streak."""
        self._changed: set[Hashable] = set()

    def add(self, run: Run, time: float, *, bad: bool) -> None:
        key, machine = run.workload, run.machine
        workload = self._workloads[key] = self._workloads.pop(key, _Workload())
        if len(self._workloads) > _MOST_WORKLOADS:
            self._forget(next(iter(self._workloads)))
        self._changed.add(key)

        record = workload.bad.pop(machine, None) or workload.good.pop(machine, None) or _Record()
        record.runs, record.bad_runs, record.last_run = record.runs + 1, record.bad_runs + bad, time
        if bad:
            if not record.streak:
                record.streak_began = time
            record.streak += 1
            workload.bad[machine] = record
            self._streaks.setdefault(machine, {})[key] = workload
            if len(workload.bad) > _MOST_MACHINES:
                self._drop(key, workload, next(iter(workload.bad)))
        else:
            workload.good[machine] = record
            trim(workload.good, _MOST_MACHINES)
            if record.streak:
                self.clear(machine)

    def clear(self, machine: str) -> None:
        """The machine has shown that it works. Its bad runs still speak for the others' of that workload."""
        self.suspects.pop(machine, None)
        for workload in self._streaks.pop(machine, {}).values():
            (workload.bad.get(machine) or workload.good[machine]).streak = 0

    def judge(self, now: float) -> Iterator[tuple[str, bool]]:
        """Update `suspects`. Gives each machine with new evidence against it, and whether that is enough."""
        touched = {machine for key in self._changed for machine in self._workloads[key].bad}
        self._changed.clear()
        for machine in sorted(touched & self._streaks.keys()):
            if (is_sure := self._weigh(machine, now)) is not None:
                yield machine, is_sure
        for machine in [name for name, each in self.suspects.items() if now - each.last_bad_run > _LIFETIME]:
            del self.suspects[machine]

    def _weigh(self, machine: str, now: float) -> bool | None:
        recent = [
            workload
            for workload in self._streaks[machine].values()
            if now - workload.bad[machine].last_run <= _LIFETIME
        ]
        suspect = self.suspects.get(machine)
        if not suspect and sum(workload.bad[machine].streak for workload in recent) < _DOUBT_RUNS:
            return None
        evidence = [(workload, chance) for workload in recent if (chance := workload.chance(machine)) < 1]
        records = [workload.bad[machine] for workload, _ in evidence]
        runs, chance = sum(record.streak for record in records), math.prod(chance for _, chance in evidence)

        if not evidence:
            if any(len(workload.bad) > len(workload.good) + 1 for workload in recent):
                # The same jobs now fail on its peers too.
                self.suspects.pop(machine, None)
            return None
        # A verdict that was saved has lost its runs, and any new evidence upholds it.
        if suspect or (runs >= _SURE_RUNS and chance <= _SURE_CHANCE):
            runs = max(runs, suspect.runs if suspect else 0)
            self.suspects[machine] = Suspect(runs, max(record.last_run for record in records))
            return True
        stands_alone = all(workload.has_one_bad_machine for workload, _ in evidence)
        return False if stands_alone and runs >= _DOUBT_RUNS and chance <= _DOUBT_CHANCE else None

    def _drop(self, key: Hashable, workload: _Workload, machine: str) -> None:
        if workload.bad.pop(machine).streak:
            del self._streaks[machine][key]
            if not self._streaks[machine]:
                del self._streaks[machine]

    def _forget(self, key: Hashable) -> None:
        workload = self._workloads.pop(key)
        for machine in list(workload.bad):
            self._drop(key, workload, machine)
        self._changed.discard(key)


def _log_ways(total: int, chosen: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(total - chosen + 1)
