"""Splits a match into the job's requirements, the sizes and the slots' START, to tell which of them fails."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from htcondor_exporter.formats.matchmaking.conditions import AllOf, Condition, Conditions, When
from htcondor_exporter.formats.matchmaking.evaluation import Evaluator, Truth
from htcondor_exporter.formats.matchmaking.expressions import (
    Scope,
    TextAd,
    expression_in,
    operands,
    references,
    shape_of,
    sole_reference,
)
from htcondor_exporter.formats.matchmaking.reads import Side, UnreadableJobError, check_readable
from htcondor_exporter.formats.matchmaking.reasons import TOO_LARGE, Reason
from htcondor_exporter.formats.matchmaking.slots import Slots, SlotSet

REQUIREMENTS = "Requirements"
START = "START"
_SIZE_LIMITS = "withinresourcelimits"
_DEEPEST_POLICY = 8


class Clause(Condition):
    """One of the things that `&&` joins in a job's or a slot's Requirements. It holds where it is absent."""

    def __init__(
        self,
        text: str,
        side: Side,
        topic: str,
        condition: Condition,
        *,
        absent: SlotSet = 0,
        waived: SlotSet = 0,
    ) -> None:
        """`waived` are the slots on which it may fail only for the time being."""
        super().__init__(condition.job_attributes)
        self.reads_time = condition.reads_time
        self.text = text
        self.side = side
        self.topic = topic
        """`REQUIREMENTS`, `START`, or the resource that it is about."""
        self._condition, self._absent, self._waived = condition, absent, waived

    def truth(self, job: TextAd, when: When) -> Truth:
        return self._work_out(job, when)  # Its condition has the cache.

    def _work_out(self, job: TextAd, when: When) -> Truth:
        true, false, error = self._condition.truth(job, when)
        return Truth(true | self._absent | (0 if when is When.NOW else self._waived), false, error)


@dataclass(frozen=True)
class Match:
    """All that must hold between a job and a slot."""

    clauses: Sequence[Clause]
    by_topic: dict[str, Condition]

    @cached_property
    def reads_time(self) -> bool:
        return any(clause.reads_time for clause in self.clauses)

    def slots(self, job: TextAd, when: When, among: SlotSet) -> SlotSet:
        for condition in self.by_topic.values():
            if not among:
                break
            among &= condition.truth(job, when).true
        return among


class Matcher:
    def __init__(self, slots: Slots, evaluator: Evaluator) -> None:
        self.slots = slots
        self.conditions = Conditions(slots, evaluator)
        self._policy: defaultdict[tuple[str, bool], SlotSet] = defaultdict(int)
        """The slots that have each clause, by its text and whether it is one of their size limits."""
        self._add_policy("MY.Requirements", slots.all)
        self._add_policy(f"MY.{_SIZE_LIMITS}", slots.closed & slots.where(_SIZE_LIMITS, bool))
        self._matches: dict[object, Match] = {}
        self._slot_clauses: dict[object, tuple[list[Clause], dict[str, list[Condition]]]] = {}
        self._combined: dict[tuple[Condition, ...], Condition] = {}
        self._job_clauses: dict[Condition, Clause] = {}
        self._clauses_by_text: defaultdict[object, dict[str, Clause]] = defaultdict(dict)
        texts = " && ".join(f"({text})" for text, _ in self._policy) or "true"
        self._read_by_slots = self.conditions.reader.reads(texts, Side.SLOT, {}).job

    def reason(self, job: TextAd) -> Reason:
        """As far as the slots alone tell it. Raises `UnreadableJobError` and `OutOfTimeError`."""
        match, everywhere = self.match(job), self.slots.all
        if match.slots(job, When.NOW, self.slots.free):
            return Reason.CAN_START
        if match.slots(job, When.LATER, everywhere):
            return Reason.MACHINES_BUSY
        holds = {topic: each.truth(job, When.PERHAPS).true for topic, each in match.by_topic.items()}
        accepting, suiting = holds.pop(START, everywhere), holds.pop(REQUIREMENTS, everywhere)
        fitting = suiting
        for large_enough in holds.values():
            fitting &= large_enough
        if fitting:
            return Reason.UNKNOWN if fitting & accepting else Reason.MACHINES_REFUSE
        lacking = (
            each for resource, each in TOO_LARGE.items() if not suiting & holds.get(resource, everywhere)
        )
        return next(lacking, Reason.NO_MACHINE_MATCHES) if suiting else Reason.NO_MACHINE_MATCHES

    def match(self, job: TextAd) -> Match:
        """It is shared by the jobs that differ only in constants."""
        shape = shape_of(job)
        if (match := self._matches.get(shape)) is None:
            if "requirements" not in job:
                raise UnreadableJobError("are missing from its ad")
            check_readable(job, ("requirements", *self._read_by_slots))
            match = self._matches[shape] = self._make_match(job)
        return match

    def _make_match(self, job: TextAd) -> Match:
        # Many jobs differ in a clause or two of their Requirements, and share the rest.
        known = self._clauses_by_text[shape_of({**job, "requirements": "0"})]
        own = []
        for text in _clauses_of(job, job["requirements"], set()):
            if (clause := known.get(text)) is None or "requirements" in clause.job_attributes:
                clause = known[text] = self._job_clause(text, job)
            own.append(clause)
        of_slots, slot_topics = self._clauses_of_slots(job)
        parts: defaultdict[str, list[Condition]] = defaultdict(list)
        for clause in own:
            parts[clause.topic].append(clause)
        for topic, conditions in slot_topics.items():
            parts[topic] += conditions
        return Match([*own, *of_slots], {topic: self._all_of(each) for topic, each in parts.items()})

    def _job_clause(self, text: str, job: TextAd) -> Clause:
        condition = self.conditions.of(text, Side.JOB, job, self.slots.all)
        if condition not in self._job_clauses:
            topic = self._resource_in(text, Side.JOB, job) or REQUIREMENTS
            self._job_clauses[condition] = Clause(text, Side.JOB, topic, condition)
        return self._job_clauses[condition]

    def _clauses_of_slots(self, job: TextAd) -> tuple[list[Clause], dict[str, list[Condition]]]:
        key = tuple(_expressions_from(job, self._read_by_slots))
        if key not in self._slot_clauses:
            clauses = [self._slot_clause(text, is_size, job) for text, is_size in self._policy]
            topics = dict.fromkeys(clause.topic for clause in clauses)
            by_topic = {topic: [each for each in clauses if each.topic == topic] for topic in topics}
            self._slot_clauses[key] = (
                clauses,
                {topic: [self._all_of(each)] for topic, each in by_topic.items()},
            )
        return self._slot_clauses[key]

    def _slot_clause(self, text: str, is_size: bool, job: TextAd) -> Clause:
        slots, among = self.slots, self._policy[text, is_size]
        condition = self.conditions.of(text, Side.SLOT, job, among)
        topic, waived = (is_size and self._resource_in(text, Side.SLOT, job)) or START, 0
        if topic == START:
            # A clause that reads nothing of the job tells of the machine's state, and refuses no one job.
            if not self.conditions.reader.reads(text, Side.SLOT, job, among=0).job:
                waived = slots.with_owner | slots.asleep
                for bare_name in condition.job_attributes:
                    waived &= slots.where(bare_name, bool)
            waived |= slots.closed
        return Clause(text, Side.SLOT, topic, condition, absent=slots.all & ~among, waived=waived)

    def _all_of(self, parts: Sequence[Condition]) -> Condition:
        if (key := tuple(parts)) not in self._combined:
            self._combined[key] = AllOf(parts, self.slots.all) if len(parts) > 1 else parts[0]
        return self._combined[key]

    def _resource_in(self, text: str, side: Side, job: TextAd) -> str | None:
        """The resource that a clause is about, if there is exactly one."""
        names = self.conditions.consumed.intersection(self.conditions.reader.reads(text, side, job).slot)
        resources = {name.removeprefix("available") for name in names}
        return resources.pop() if len(resources) == 1 else None

    def _add_policy(self, text: str, among: SlotSet, path: tuple[str, ...] = ()) -> None:
        """Follows names such as `START` into the expressions that they stand for on each slot."""
        for clause in operands(text, "&&") if among else ():
            named = sole_reference(clause)
            if not named or named.scope is Scope.TARGET or len(path) > _DEEPEST_POLICY:
                self._policy[clause, _SIZE_LIMITS in path] |= among
                continue
            for values, slots in self.conditions.groups((named.name,), When.NOW, among).sets.items():
                if values and values[0] and references(values[0]):
                    self._add_policy(values[0], slots, (*path, named.name))
                elif values != ("true",):
                    self._policy[clause, _SIZE_LIMITS in path] |= slots


def _clauses_of(job: TextAd, text: str, seen: set[str]) -> Iterator[str]:
    """Each once, with the job's own named expressions taken apart too."""
    for clause in (each for each in operands(text, "&&") if each not in seen):
        seen.add(clause)
        named = sole_reference(clause)
        if named and named.scope is not Scope.TARGET and (inner := expression_in(job, named.name)):
            yield from _clauses_of(job, inner, seen)
        else:
            yield clause


def _expressions_from(job: TextAd, roots: Sequence[str]) -> Iterator[tuple[str, str | bool]]:
    """All that decides how these attributes are read: the expressions, and which names the job has."""
    seen, pending = set(roots), list(roots)
    while pending:
        text = expression_in(job, name := pending.pop())
        yield name, text or name in job
        new = [each.name for each in references(text or "0") if each.name not in seen]
        seen.update(new)
        pending += new
