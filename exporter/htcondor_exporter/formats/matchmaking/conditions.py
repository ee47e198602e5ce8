"""An expression as a tree of conditions, each of which gives the slots on which it holds for a job."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import reduce
from operator import or_
from typing import NamedTuple

from htcondor_exporter.formats.matchmaking.evaluation import FEW_GROUPS, Evaluator, Groups, Truth
from htcondor_exporter.formats.matchmaking.expressions import (
    TextAd,
    comparison,
    expression_in,
    operands,
    sole_reference,
)
from htcondor_exporter.formats.matchmaking.index import ValueIndex
from htcondor_exporter.formats.matchmaking.reads import Reader, Reads, Side
from htcondor_exporter.formats.matchmaking.slots import CLAIMANTS_GROUP, DEVICES, Slots, SlotSet

_MOST_CACHED_ANSWERS = 1024

_CHANGING_STATE = re.compile(
    r"\w*(loadavg|keyboardidle|consoleidle|cpubusy\w*|cpuisbusy)|state|activity|enteredcurrent\w+|clock(min|day)"
    r"|mycurrenttime|lastheardfrom|(remote|child|recent|totaltime|totaljob|totalclaim|expectedmachine)\w+"
    r"|slot\d+_\w+|numdynamicslots|totalslots|virtualmemory|offline|absent|draining\w*|jobstart|currentrank"
    r"|monitorself\w+|resourceconflict|vm_(availnum|memory|all_guest_\w+)"
)
_OF_DYNAMIC_SLOTS = frozenset(("dynamicslot", "partitionableslot", "slottype", "dslotid", "ocu"))
_DYNAMIC_SLOT_NAME = re.compile(r"slot\d+_\d")
_COUNT_OF_DEVICES = re.compile(r"countMatches\([\w.]+,[\w.]+\)", re.IGNORECASE)


class When(IntEnum):
    NOW = 0
    """It surely holds for the slot as it is."""
    LATER = 1
    """It holds for the empty slot, or depends on the slot's state, such as its load or the time of day."""
    PERHAPS = 2
    """As `LATER`, or we cannot tell. What fails even here never holds on today's machines."""


class Condition(ABC):
    """Jobs that agree in `job_attributes` get the same answer, which is worked out once."""

    def __init__(self, job_attributes: Iterable[str]) -> None:
        self.job_attributes = tuple(dict.fromkeys(job_attributes))
        self.reads_time = False
        self._answers: dict[object, Truth] = {}

    def truth(self, job: TextAd, when: When) -> Truth:
        key = (when, *map(job.get, self.job_attributes))
        if (answer := self._answers.get(key)) is None:
            if len(self._answers) >= _MOST_CACHED_ANSWERS:
                self._answers.clear()
            answer = self._answers[key] = self._work_out(job, when)
        return answer

    @abstractmethod
    def _work_out(self, job: TextAd, when: When) -> Truth: ...


class AllOf(Condition):
    def __init__(self, parts: Sequence[Condition], among: SlotSet) -> None:
        super().__init__(name for part in parts for name in part.job_attributes)
        self._parts, self._among = parts, among

    def _work_out(self, job: TextAd, when: When) -> Truth:
        true, false, error = self._among, 0, 0
        for part in self._parts:
            found = part.truth(job, when)
            # In ClassAds, `false && error` is false, and `error && false` is an error.
            true &= found.true
            false |= found.false & ~error
            error |= found.error & ~false
            if not true and false | error == self._among:
                break
        return Truth(true, false, error)


class _AnyOf(Condition):
    def __init__(self, parts: Sequence[Condition], among: SlotSet) -> None:
        super().__init__(name for part in parts for name in part.job_attributes)
        self._parts, self._among = parts, among

    def _work_out(self, job: TextAd, when: When) -> Truth:
        true, false, error = 0, self._among, 0
        for part in self._parts:
            found = part.truth(job, when)
            # In ClassAds, `undefined || true` is true, and `error || true` is an error.
            true |= found.true & ~error
            false &= found.false
            error |= found.error & ~true
            if true == self._among:
                break
        return Truth(true, false, error)


class _Operand(NamedTuple):
    text: str
    reads: Reads


class _Indexed(NamedTuple):
    """A comparison of which one side reads nothing of the job."""

    of_slot: _Operand
    operator: str
    other: _Operand


class Conditions:
    """Makes conditions, and shares them between all the jobs and slots that have the same clause."""

    def __init__(self, slots: Slots, evaluator: Evaluator) -> None:
        self.slots = slots
        self.evaluator = evaluator
        self.reader = Reader(slots)
        self.consumed = {*slots.resources, *(f"available{resource}" for resource in slots.resources)}
        """The attributes of a partitionable slot that shrink as it runs jobs."""
        self._made: dict[object, Condition] = {}
        self._groups: dict[object, Groups] = {}
        self._indexes: dict[object, ValueIndex] = {}
        self._of_unknown_size: dict[str, SlotSet] = {}

    def of(self, text: str, side: Side, job: TextAd, among: SlotSet) -> Condition:
        """It serves every job whose attributes differ from this job's only in constants."""
        reads = self.reader.reads(text, side, job)
        key = (text, side, among, reads, tuple(expression_in(job, name) for name in reads.job))
        if key not in self._made:
            self._made[key] = self._make(text, side, job, among, reads)
            self._made[key].reads_time = reads.time
        return self._made[key]

    def groups(self, names: tuple[str, ...], when: When, among: SlotSet) -> Groups:
        is_empty = self._differs_when_empty(names, when)
        if (key := (names, is_empty, among)) not in self._groups:
            columns = self.slots.empty if is_empty else self.slots.now
            self._groups[key] = Groups(columns, self.slots.count, names, among)
        return self._groups[key]

    def index(self, operand: _Operand, side: Side, when: When) -> ValueIndex:
        text, reads = operand
        name = reads.slot if sole_reference(text) and len(reads.slot) == 1 else (text, side)
        if (key := (name, self._differs_when_empty(reads.slot, when))) not in self._indexes:
            groups = self.groups(reads.slot, when, self.slots.all)
            values: list[object] = [None] * self.slots.count
            # Every job needs the index, so the one that comes first must not be charged for it.
            with self.evaluator.unhurried():
                for group, indexes in groups.indexes.items():
                    value = self.evaluator.value(text, side, reads, {}, groups, group)
                    for index in indexes:
                        values[index] = value
            self._indexes[key] = ValueIndex(values)
        return self._indexes[key]

    def _differs_when_empty(self, names: Iterable[str], when: When) -> bool:
        return when is not When.NOW and not self.consumed.isdisjoint(names)

    def _make(self, text: str, side: Side, job: TextAd, among: SlotSet, reads: Reads) -> Condition:
        for operator, combination in (("||", _AnyOf), ("&&", AllOf)):
            if len(parts := operands(text, operator)) > 1:
                return combination([self.of(part, side, job, among) for part in parts], among)
        (text,) = parts
        doubtful = among if reads.time else self._doubtful(text, side, job, reads) & among
        return _Test(self, _Operand(text, reads), side, among, self._indexed(text, side, job), doubtful)

    def _indexed(self, text: str, side: Side, job: TextAd) -> _Indexed | None:
        for left, operator, right in _both_ways(text):
            of_slot, other = (_Operand(each, self.reader.reads(each, side, job)) for each in (left, right))
            if of_slot.reads.slot and not of_slot.reads.job:
                return _Indexed(of_slot, operator, other)
        return None

    def _doubtful(self, text: str, side: Side, job: TextAd, reads: Reads) -> SlotSet:
        """The slots on which it may hold when they are partly used, although it fails when they are empty."""
        if _OF_DYNAMIC_SLOTS.intersection(reads.slot) or _DYNAMIC_SLOT_NAME.search(text):
            return self.slots.partitionable
        if not (consumed := self.consumed.intersection(reads.slot)):
            return 0
        if not any(self._grows_with_the_slot(each, side, job) for each in _both_ways(text)):
            return self.slots.partitionable
        for name in consumed - self._of_unknown_size.keys():
            self._of_unknown_size[name] = self.slots.of_unknown_size(name)
        return reduce(or_, map(self._of_unknown_size.__getitem__, consumed))

    def _grows_with_the_slot(self, parts: tuple[str, str, str], side: Side, job: TextAd) -> bool:
        amount, operator, needed = parts
        in_amount, in_needed = (
            self.consumed.intersection(self.reader.reads(each, side, job).slot) for each in (amount, needed)
        )
        named = sole_reference(amount)
        is_resource = named is not None and named.name in self.slots.resources and in_amount == {named.name}
        is_count = in_amount == {DEVICES} and _COUNT_OF_DEVICES.fullmatch(amount) is not None
        return operator in (">=", ">") and (is_resource or is_count) and not in_needed


class _Test(Condition):
    """An expression with no `&&` or `||` at its top."""

    def __init__(
        self,
        conditions: Conditions,
        expression: _Operand,
        side: Side,
        among: SlotSet,
        indexed: _Indexed | None,
        doubtful: SlotSet,
    ) -> None:
        reads = expression.reads
        super().__init__(reads.job)
        self._conditions = conditions
        self._expression = expression
        self._side = side
        self._among = among
        self._indexed = indexed
        self._doubtful = doubtful
        self._changes = any(map(_CHANGING_STATE.fullmatch, reads.slot)) or (
            reads.time if side is Side.SLOT else CLAIMANTS_GROUP in reads.slot
        )

    def _work_out(self, job: TextAd, when: When) -> Truth:
        text, reads = self._expression
        if reads.opaque:
            return Truth(self._among if when is When.PERHAPS else 0, self._among)
        if self._changes and when is not When.NOW:
            return Truth(self._among, self._among)
        if when is When.PERHAPS:
            true, false, error = self.truth(job, When.LATER)
            if not self._conditions.consumed.isdisjoint(reads.slot):
                false |= self._conditions.slots.partitionable & self._among
            return Truth(true | self._doubtful, false | self._doubtful, error & ~self._doubtful)
        true, told = self._look_up(self._indexed, job, when) if self._indexed else (0, 0)
        if told == self._among:
            return Truth(true, told & ~true)
        groups = self._conditions.groups(reads.slot, when, self._among & ~told)
        rest = self._conditions.evaluator.truth(text, self._side, reads, job, groups)
        return Truth(true | rest.true, told & ~true | rest.false, rest.error)

    def _look_up(self, indexed: _Indexed, job: TextAd, when: When) -> tuple[SlotSet, SlotSet]:
        conditions, (text, reads) = self._conditions, indexed.other
        groups = conditions.groups(reads.slot, when, self._among)
        true = told = 0
        if len(groups) <= FEW_GROUPS:
            index = conditions.index(indexed.of_slot, self._side, when)
            for values, slots in groups.sets.items():
                value = conditions.evaluator.value(text, self._side, reads, job, groups, values)
                holds, can_tell = index.compare(indexed.operator, value)
                true, told = true | holds & slots, told | can_tell & slots
        return true, told


def _both_ways(text: str) -> list[tuple[str, str, str]]:
    return [parts, parts.mirrored()] if (parts := comparison(text)) else []
