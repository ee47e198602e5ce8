"""Evaluates one expression for one job on many slots, calling HTCondor's evaluator as seldom as it can.

Slots that agree in the attributes that the expression reads are evaluated once. Where nearly all differ, as
in their names, the outcomes are kept for the next round.
"""

import signal
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import classad2
import htcondor2  # noqa: F401  # It adds HTCondor's own functions to the language, such as stringListMember.

from htcondor_exporter.formats.matchmaking.expressions import TextAd, at_time, literal, sole_reference
from htcondor_exporter.formats.matchmaking.reads import Reads, Side
from htcondor_exporter.formats.matchmaking.slots import Column, SlotSet, members

FEW_GROUPS = 16
_SLOWEST_EVALUATION = 0.1
"""Seconds of CPU. A usual one takes 20 µs."""
_MOST_REMEMBERED_BYTES = 16 * 2**20
_BYTES_OF_A_KEY = 1000

_NOT_YET, _UNDEFINED, _TRUE, _FALSE, _ERROR = range(5)
_Values = tuple[str | None, ...]


class OutOfTimeError(Exception):
    """This job has had its share of the round."""


class Truth(NamedTuple):
    """It is undefined on the other slots. Where it could go either way, it is both true and false."""

    true: SlotSet
    false: SlotSet
    error: SlotSet = 0


@dataclass
class Remembered:
    """The outcomes of expressions that read one list of slot attributes."""

    numbers: dict[_Values, int] = field(default_factory=dict)
    """A number for each combination of the attributes' values."""
    outcomes: dict[object, bytearray] = field(default_factory=dict)
    """For each expression and job, its outcome at each number."""


class Groups:
    """Some of the slots, grouped by their values of some attributes."""

    def __init__(
        self, columns: Mapping[str, Column], count: int, names: Sequence[str], among: SlotSet
    ) -> None:
        self.names = tuple(name for name in names if name in columns)
        rows = list(zip(*(columns[name] for name in self.names), strict=True)) or [()] * count
        self.count = count
        self.indexes: defaultdict[_Values, list[int]] = defaultdict(list)
        for index in members(among):
            self.indexes[rows[index]].append(index)
        self.numbered: tuple[list[int], list[int]] | None = None
        """In `Remembered`, the number of each group, and of each slot from the last to the first."""

    def __len__(self) -> int:
        return len(self.indexes)

    @cached_property
    def sets(self) -> dict[_Values, SlotSet]:
        return {values: set_of(indexes) for values, indexes in self.indexes.items()}


def set_of(indexes: Sequence[int]) -> SlotSet:
    bits = bytearray(max(indexes, default=0) // 8 + 1)
    for index in indexes:
        bits[index >> 3] |= 1 << (index & 7)
    return int.from_bytes(bits, "little")


class Evaluator:
    """Nothing interrupts HTCondor's evaluator, so one call that is too slow ends this process by a signal."""

    def __init__(self, now: float, remembered: Mapping[tuple[str, ...], Remembered]) -> None:
        self.stop_at = float("inf")
        """The `time.process_time` after which an evaluation raises `OutOfTimeError`."""
        self._now = now
        self._remembered = dict(remembered)
        self._used: defaultdict[tuple[str, ...], dict[object, bytearray]] = defaultdict(dict)
        self._most_groups: defaultdict[tuple[str, ...], int] = defaultdict(int)
        self._parsed: dict[str, Any] = {}
        self._slot_ads: dict[tuple[tuple[str, ...], _Values], Any] = {}

    def value(
        self, text: str, side: Side, reads: Reads, job: TextAd, groups: Groups, values: _Values
    ) -> object:
        """The value of an expression on the slots of one group."""
        if sole_reference(text) and len(reads.job) + len(reads.slot) == 1:
            named = job.get(reads.job[0]) if reads.job else next(iter(values), None)
            with suppress(UnicodeError):
                if (plain := literal(named)) is not None:
                    return plain
        if time.process_time() > self.stop_at:
            raise OutOfTimeError
        signal.setitimer(signal.ITIMER_VIRTUAL, _SLOWEST_EVALUATION)
        try:
            job_ad = self._ad(reads.job, [job.get(name) for name in reads.job], reads.time)
            if (slot_ad := self._slot_ads.get((groups.names, values))) is None:
                slot_ad = self._ad(groups.names, values, timed=True)
                if len(groups) <= FEW_GROUPS:
                    self._slot_ads[groups.names, values] = slot_ad
            if text not in self._parsed:
                self._parsed[text] = classad2.ExprTree(at_time(text, self._now))
            ads = (job_ad, slot_ad) if side is Side.JOB else (slot_ad, job_ad)
            return self._parsed[text].eval(*ads)
        except UnicodeError:  # The value is a string that Python cannot hold.
            return None
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    @contextmanager
    def unhurried(self) -> Iterator[None]:
        stop_at, self.stop_at = self.stop_at, float("inf")
        try:
            yield
        finally:
            self.stop_at = stop_at

    def truth(self, text: str, side: Side, reads: Reads, job: TextAd, groups: Groups) -> Truth:
        if len(groups) > FEW_GROUPS:
            return self._remembered_truth(text, side, reads, job, groups)
        found = [0] * 5
        for values, slots in groups.sets.items():
            found[_outcome(self.value(text, side, reads, job, groups, values))] |= slots
        return Truth(found[_TRUE], found[_FALSE], found[_ERROR])

    def worth_remembering(self, *, also_unused: bool = False) -> dict[tuple[str, ...], Remembered]:
        """What this round has used, unless most of it is about values that no slot has any more."""
        kept, room = {}, _MOST_REMEMBERED_BYTES
        for names, known in self._remembered.items():
            wanted = self._used[names] | (known.outcomes if also_unused else {})
            if wanted and len(known.numbers) <= 4 * self._most_groups.get(names, len(known.numbers)):
                size = len(known.numbers) + _BYTES_OF_A_KEY
                outcomes = dict(list(wanted.items())[: room // size])
                kept[names] = Remembered(known.numbers, outcomes)
                room -= len(outcomes) * size
        return kept

    def _remembered_truth(self, text: str, side: Side, reads: Reads, job: TextAd, groups: Groups) -> Truth:
        remembered = self._remembered.setdefault(groups.names, Remembered())
        of_groups, of_slots = groups.numbered or self._number(groups, remembered.numbers)
        key = (text, side, *((name, job.get(name)) for name in reads.job))
        outcomes = bytearray([_UNDEFINED])
        if not reads.time:
            outcomes = self._used[groups.names][key] = remembered.outcomes.setdefault(key, outcomes)
        outcomes += bytes(len(remembered.numbers) + 1 - len(outcomes))
        if _NOT_YET in (of_each_slot := bytes(map(outcomes.__getitem__, of_slots))):
            for values, number in zip(groups.indexes, of_groups, strict=True):
                if outcomes[number] == _NOT_YET:
                    outcomes[number] = _outcome(self.value(text, side, reads, job, groups, values))
            of_each_slot = bytes(map(outcomes.__getitem__, of_slots))
        tables = (digits.ljust(256) for digits in (b"00100", b"00010", b"00001"))
        return Truth(*(int(of_each_slot.translate(table), 2) for table in tables))

    def _number(self, groups: Groups, numbers: dict[_Values, int]) -> tuple[list[int], list[int]]:
        """Number 0 stands for the slots that are in no group, and is always undefined."""
        of_groups = [numbers.setdefault(values, len(numbers) + 1) for values in groups.indexes]
        of_slots = [0] * groups.count
        for number, indexes in zip(of_groups, groups.indexes.values(), strict=True):
            for index in indexes:
                of_slots[-1 - index] = number
        self._most_groups[groups.names] = max(self._most_groups[groups.names], len(groups))
        groups.numbered = of_groups, of_slots
        return groups.numbered

    def _ad(self, names: Sequence[str], texts: Sequence[str | None], timed: bool) -> Any:
        pairs = zip(names, texts, strict=True)
        body = ";".join([f"'{name}'={text}" for name, text in pairs if text is not None])
        return classad2.ClassAd(f"[{at_time(body, self._now) if timed else body}]")


def _outcome(value: object) -> int:
    # By exact type: the bindings' `undefined` and `error` are ints too.
    if type(value) in (bool, int, float):
        return _TRUE if value else _FALSE
    return _UNDEFINED if value is classad2.Value.Undefined else _ERROR
