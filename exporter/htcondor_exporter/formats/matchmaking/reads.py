"""Works out which attributes of the job and of the slot an expression reads, directly or through others."""

import re
from collections.abc import Iterable
from enum import Enum
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from htcondor_exporter.formats.matchmaking.expressions import Reference, Scope, TextAd, references, unescaped
from htcondor_exporter.formats.matchmaking.slots import Slots, SlotSet

_LONGEST_EXPRESSIONS = 50_000
_MOST_ATTRIBUTES = 300
_ANY_SLOT: SlotSet = -1
_OWN_SCOPES = (Scope.MY, Scope.EITHER)
_CLOCK_FUNCTIONS = frozenset(("time", "abstime", "daytime", "formattime", "timezoneoffset"))

# These read what no ad names or holds: an attribute whose name is computed, or a daemon's own maps.
_OPAQUE_FUNCTIONS = frozenset(
    (
        "eval",
        "random",
        "usermap",
        "userhome",
        "resourcesinusebyuser",
        "resourcesinusebyusersgroup",
        "sloteval",
    )
)
_WHOLE_ADS = frozenset(("my", "self", "target", "other", "parent", "root", "toplevel"))
_ADDED_BY_NEGOTIATOR = re.compile(r"submitter(user|group|negotiating|autoregroup)\w*|submittorprio")


class Side(Enum):
    """The ad that an expression belongs to."""

    JOB = "job"
    SLOT = "slot"

    @property
    def other(self) -> "Side":
        return Side.SLOT if self is Side.JOB else Side.JOB


class Reads(NamedTuple):
    job: tuple[str, ...]
    slot: tuple[str, ...]
    time: bool
    opaque: bool
    """It reads something that we do not have, so our evaluation of it proves nothing."""


class UnreadableJobError(Exception):
    """Its text completes the sentence "Its requirements ..."."""


class Reader:
    def __init__(self, slots: Slots) -> None:
        self._slots = slots
        self._named_by_slots: dict[str, tuple[Reference, ...]] = {}
        self._lacking: dict[str, SlotSet] = {}

    def reads(self, text: str, side: Side, job: TextAd, among: SlotSet = _ANY_SLOT) -> Reads:
        found: dict[Side, set[str]] = {Side.JOB: set(), Side.SLOT: set()}
        time = opaque = False
        pending = [(side, reference) for reference in references(text)]
        while pending:
            origin, (scope, name, _) = pending.pop()
            if (scope is Scope.FUNCTION and name in _CLOCK_FUNCTIONS) or name == "currenttime":
                time = True
            elif scope is Scope.FUNCTION:
                opaque |= name in _OPAQUE_FUNCTIONS
            elif name in _WHOLE_ADS or _ADDED_BY_NEGOTIATOR.fullmatch(name):
                opaque = True
            else:
                for owner in self._owners(origin, scope, name, job, among):
                    # The collector sends along whatever a slot's own expressions refer to.
                    opaque |= origin is Side.JOB and owner is Side.SLOT and not self._was_asked(name)
                    if name not in found[owner]:
                        found[owner].add(name)
                        pending += [(owner, each) for each in self._named_in(owner, name, job)]
        return Reads(tuple(sorted(found[Side.JOB])), tuple(sorted(found[Side.SLOT])), time, opaque)

    def _owners(self, origin: Side, scope: Scope, name: str, job: TextAd, among: SlotSet) -> tuple[Side, ...]:
        """The ads in which a name may be found. A slot's bare name is the job's where the slot lacks it."""
        if scope is not Scope.EITHER:
            return (origin if scope is Scope.MY else origin.other,)
        if origin is Side.JOB:
            return (Side.JOB,) if name in job else (Side.SLOT,)
        if name not in self._lacking:
            self._lacking[name] = self._slots.all & ~self._slots.where(name, bool)
        return (Side.SLOT, Side.JOB) if among & self._lacking[name] else (Side.SLOT,)

    def _was_asked(self, name: str) -> bool:
        return self._slots.asked is None or name in self._slots.asked

    def _named_in(self, owner: Side, name: str, job: TextAd) -> Iterable[Reference]:
        if owner is Side.JOB:
            return references(job[name]) if name in job else ()
        if name not in self._named_by_slots:
            texts = set(self._slots.now.get(name, ()))
            self._named_by_slots[name] = tuple({each for text in texts if text for each in references(text)})
        return self._named_by_slots[name]


def job_attributes_read(slots: Slots) -> set[str]:
    """What the queue must be asked for, because the slots' policies read it."""
    names = set[str]()
    for name, column in slots.now.items():
        named = {each for text in set(column) if text for each in references(text)} if name != "name" else ()
        names |= {
            each.name
            for each in named
            if each.scope is Scope.TARGET
            or (each.scope is Scope.EITHER and not all(slots.now.get(each.name, [None])))
        }
    return names - _WHOLE_ADS


def slot_attributes_read(job: TextAd) -> set[str]:
    """What the collector must be asked for, because the job's expressions read it."""
    names = {
        each.name
        for text in job.values()
        for each in references(text)
        if each.scope is Scope.TARGET or (each.scope is Scope.EITHER and each.name not in job)
    }
    names |= {f"totalslot{name}" for name in names if f"request{name}" in job}
    return names - _WHOLE_ADS if len(names) <= _MOST_ATTRIBUTES else set()


def check_readable(job: TextAd, roots: Iterable[str]) -> None:
    """Raises `UnreadableJobError` if the attributes that a match reads are huge, recursive or not UTF-8."""
    refers_to: dict[str, list[str]] = {}
    named, pending, length = set[str](), list(roots), 0
    while pending:
        if (name := pending.pop()) in job and name not in refers_to:
            if (length := length + len(job[name])) > _LONGEST_EXPRESSIONS:
                raise UnreadableJobError("are too long to be checked")
            named.update(each.name for each in references(job[name]))
            refers_to[name] = [each.name for each in references(job[name]) if each.scope in _OWN_SCOPES]
            pending += refers_to[name]
    if len(named) > _MOST_ATTRIBUTES:
        raise UnreadableJobError("read too many attributes to be checked")
    try:
        TopologicalSorter(refers_to).prepare()
        for name in refers_to:
            unescaped(job[name])
    except CycleError:
        raise UnreadableJobError("refer to themselves") from None
    except UnicodeError:
        raise UnreadableJobError("are not valid UTF-8") from None
