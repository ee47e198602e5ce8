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

VERDICT_LIFETIME = 1800

_SURE_RUNS, _SURE_CHANCE = 5, 1e-5
_DOUBT_RUNS, _DOUBT_CHANCE = 3, 0.05
# A peer's last run may have ended this long before a machine's first bad one.
_SAME_TIME = 60
_MOST_WORKLOADS = 1000
_MOST_PEERS = 80
_MOST_FAILING = 200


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
    last_was_bad: bool = False


@dataclass(slots=True)
class _Workload:
    peers: dict[str, _Record] = field(default_factory=dict)
    """Its latest machines, good and bad alike, so that they are a fair sample however many come and go."""
    failing: dict[str, _Record] = field(default_factory=dict)
    """The latest that have a streak. They are kept apart, since many peers may pass between two runs."""
    bad_peers: int = 0
    streaks_begun: int = 0

    def add(self, machine: str, time: float, *, bad: bool) -> _Record:
        record = self._take_peer(machine) or self.failing.get(machine) or _Record()
        record.runs, record.bad_runs = record.runs + 1, record.bad_runs + bad
        record.last_run, record.last_was_bad = time, bad
        self.peers[machine] = record
        self.bad_peers += bad
        if len(self.peers) > _MOST_PEERS:
            self._take_peer(next(iter(self.peers)))
        if bad:
            if not record.streak:
                record.streak_began = time
                self.streaks_begun += 1
            record.streak += 1
            self.failing[machine] = self.failing.pop(machine, record)
        return record

    def chance(self, machine: str) -> float:
        if self.is_bad_everywhere and len(self.peers) == _MOST_PEERS:
            return 1
        own = self.failing[machine]
        since = own.streak_began - _SAME_TIME
        peers = [peer for peer in self.peers.values() if peer.last_run >= since and peer is not own]
        if 2 * sum(peer.last_was_bad for peer in peers) >= len(peers):
            return 1
        runs = own.streak + sum(peer.runs for peer in peers)
        bad_runs = own.streak + sum(peer.bad_runs for peer in peers)
        return math.exp(_log_ways(bad_runs, own.streak) - _log_ways(runs, own.streak))

    @property
    def is_bad_everywhere(self) -> bool:
        return 2 * self.bad_peers > len(self.peers) + 1

    def _take_peer(self, machine: str) -> _Record | None:
        if record := self.peers.pop(machine, None):
            self.bad_peers -= record.last_was_bad
        return record


class Comparison:
    """For one way in which a run can be bad."""

    def __init__(self, suspects: dict[str, Suspect]) -> None:
        self.suspects = suspects
        self._workloads: dict[Hashable, _Workload] = {}
        self._streaks: dict[str, dict[Hashable, _Workload]] = {}
        """For each machine, the workloads in which it has a streak."""
        self._changed: set[Hashable] = set()

    def add(self, run: Run, time: float, *, bad: bool) -> None:
        self.add_to(run.workload, run.machine, time, bad=bad)

    def add_to(self, key: Hashable, machine: str, time: float, *, bad: bool) -> None:
        workload = self._workloads[key] = self._workloads.pop(key, _Workload())
        if len(self._workloads) > _MOST_WORKLOADS:
            self._forget(next(iter(self._workloads)))
        self._changed.add(key)

        record = workload.add(machine, time, bad=bad)
        if bad:
            self._streaks.setdefault(machine, {})[key] = workload
            if len(workload.failing) > _MOST_FAILING:
                self._drop(key, workload, next(iter(workload.failing)))
        elif record.streak:
            self.clear(machine)

    def clear(self, machine: str) -> None:
        """The machine has shown that it works. Its bad runs still speak for the others' of that workload."""
        self.suspects.pop(machine, None)
        for workload in self._streaks.pop(machine, {}).values():
            workload.failing.pop(machine).streak = 0

    def has_streak(self, machine: str) -> bool:
        return machine in self._streaks

    def judge(self, now: float) -> Iterator[tuple[str, bool]]:
        """Update `suspects`. Gives each machine with new evidence against it, and whether that is enough."""
        touched = {
            machine
            for key in self._changed
            for machine, record in self._workloads[key].failing.items()
            if record.streak >= _DOUBT_RUNS or len(self._streaks[machine]) > 1 or machine in self.suspects
        }
        self._changed.clear()
        for machine in sorted(touched):
            if (is_sure := self._weigh(machine, now)) is not None:
                yield machine, is_sure
        for machine, suspect in list(self.suspects.items()):
            if now - suspect.last_bad_run > VERDICT_LIFETIME:
                del self.suspects[machine]

    def _weigh(self, machine: str, now: float) -> bool | None:
        recent = [
            workload
            for workload in self._streaks[machine].values()
            if now - workload.failing[machine].last_run <= VERDICT_LIFETIME
        ]
        suspect = self.suspects.get(machine)
        evidence = [(workload, chance) for workload in recent if (chance := workload.chance(machine)) < 1]
        if not evidence:
            if any(workload.is_bad_everywhere for workload in recent):
                self.suspects.pop(machine, None)
            return None

        records = [workload.failing[machine] for workload, _ in evidence]
        runs, chance = sum(record.streak for record in records), math.prod(chance for _, chance in evidence)
        # Among many streaks, one that is unlikely by itself is bound to turn up.
        streaks = max(workload.streaks_begun for workload, _ in evidence)
        # A verdict that was saved has lost its runs, and any new evidence upholds it.
        if suspect or (runs >= _SURE_RUNS and chance * streaks <= _SURE_CHANCE):
            runs = max(runs, suspect.runs if suspect else 0)
            self.suspects[machine] = Suspect(runs, max(record.last_run for record in records))
            return True
        return False if streaks == 1 and runs >= _DOUBT_RUNS and chance <= _DOUBT_CHANCE else None

    def _drop(self, key: Hashable, workload: _Workload, machine: str) -> None:
        workload.failing.pop(machine).streak = 0
        del self._streaks[machine][key]
        if not self._streaks[machine]:
            del self._streaks[machine]

    def _forget(self, key: Hashable) -> None:
        workload = self._workloads.pop(key)
        for machine in list(workload.failing):
            self._drop(key, workload, machine)
        self._changed.discard(key)


def _log_ways(total: int, chosen: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(total - chosen + 1)
