"""Keeps the reasons of one round for the next, as long as the slots that they rest on have not changed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import blake2b

from htcondor_exporter.formats.matchmaking.conditions import When
from htcondor_exporter.formats.matchmaking.expressions import TextAd
from htcondor_exporter.formats.matchmaking.matcher import Matcher
from htcondor_exporter.formats.matchmaking.reasons import Reason
from htcondor_exporter.formats.matchmaking.slots import DEVICES, Slots

_Digest = bytes


@dataclass
class Verdicts:
    can_start_on: dict[_Digest, _Digest] = field(default_factory=dict)
    """For a job that can start, one slot that takes it. No other slot matters."""
    others: dict[_Digest, Reason] = field(default_factory=dict)
    """Any change to any slot may overturn these."""
    slots: frozenset[_Digest] = frozenset()


class Judge:
    """Gives the reasons that `Matcher.reason` would, and gathers them in `verdicts`."""

    def __init__(self, matcher: Matcher, last: Verdicts) -> None:
        self.matcher = matcher
        self._slots = _digests_of(matcher.slots)
        self.verdicts = Verdicts(slots=frozenset(self._slots))
        self._could_start_on = last.can_start_on
        self._others: Mapping[_Digest, Reason] = last.others if last.slots == self.verdicts.slots else {}

    def standing(self, job: TextAd) -> Reason | None:
        digest = _digest_of(job)
        if (slot := self._could_start_on.get(digest)) and slot in self.verdicts.slots:
            self.verdicts.can_start_on[digest] = slot
            return Reason.CAN_START
        if reason := self._others.get(digest):
            self.verdicts.others[digest] = reason
        return reason

    def anew(self, job: TextAd) -> Reason:
        reason, match = self.matcher.reason(job), self.matcher.match(job)
        if match.reads_time:
            return reason
        if reason is Reason.CAN_START:
            taking = match.slots(job, When.NOW, self.matcher.slots.free)
            self.verdicts.can_start_on[_digest_of(job)] = self._slots[taking.bit_length() - 1]
        else:
            self.verdicts.others[_digest_of(job)] = reason
        return reason


def _digest_of(job: TextAd) -> _Digest:
    return _digest("\n".join([*job, *job.values()]))


def _digests_of(slots: Slots) -> list[_Digest]:
    """An attribute that was not asked for is not the same as one that no slot has."""
    names = sorted(slots.now)
    asked = _digest(repr((names, slots.asked and sorted(slots.asked)))).hex()
    all_devices = slots.column(slots.empty, DEVICES)
    rows = zip(all_devices, *(slots.now[name] for name in names), strict=True)
    return [_digest("\n".join([asked, *[text or "" for text in row]])) for row in rows]


def _digest(text: str) -> _Digest:
    return blake2b(text.encode(), digest_size=16).digest()
