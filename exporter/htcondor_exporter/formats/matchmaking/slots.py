"""The pool's slots, as they are now and as they would be with no job on them.

A set of slots is an integer with one bit for each, so that 5,000 are intersected in one step.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property, partial

from htcondor_exporter.formats.matchmaking.expressions import TextAd, literal, operands, references

SlotSet = int
Column = Sequence[str | None]
"""One attribute's expression in each slot."""

STANDARD_RESOURCES = ("gpus", "cpus", "memory", "disk")
SLOT_ATTRIBUTES = frozenset(
    (
        *("name", "machine", "state", "requirements", "withinresourcelimits", "machineresources"),
        *("partitionableslot", "draining", "offline", "absent"),
        *STANDARD_RESOURCES,
        *(f"totalslot{resource}" for resource in STANDARD_RESOURCES),
        *(f"consumption{resource}" for resource in STANDARD_RESOURCES),
    )
)
"""What is asked of every slot, besides the attributes that jobs read."""
DEVICES = "availablegpus"
CLAIMANTS_GROUP = "accountinggroup"

_CHILD_NUMBER = re.compile(r"_\d+@")
_FREE_STATES = ('"Unclaimed"', '"Owner"', '"Backfill"')


class Slots:
    """The partitionable and the static slots. A dynamic slot is a part of its parent that is in use."""

    def __init__(self, ads: Iterable[dict[str, str]], asked: Collection[str] | None = None) -> None:
        """`asked` are the attributes of the query's projection, or `None` for whole ads."""
        self.asked = asked
        parents, lent = [], defaultdict[str, list[str]](list)
        for ad in map(_with_devices_inline, ads):
            if ad.get("dynamicslot") == "true":
                lent[_CHILD_NUMBER.sub("@", ad.get("name", ""), count=1)].append(_inside(ad.get(DEVICES)))
            else:
                parents.append(ad)
        self.count = len(parents)
        self.all: SlotSet = (1 << self.count) - 1
        # It is the running job's, and would hide the waiting job's from a START that names it without TARGET.
        names = set[str]().union(*parents) - {CLAIMANTS_GROUP}
        self.now: Mapping[str, Column] = {name: [ad.get(name) for ad in parents] for name in names}
        self._capacities: dict[str, Sequence[float]] = {}
        self._lent_devices = {
            index: lent[name] for index, name in enumerate(self.now.get("name", ())) if name and name in lent
        }

    def column(self, columns: Mapping[str, Column], name: str) -> Column:
        """Of `now` or `empty`, also for an attribute that no slot has."""
        return columns.get(name) or [None] * self.count

    def where(self, name: str, accept: Callable[[str | None], bool] = "true".__eq__) -> SlotSet:
        column = self.column(self.now, name)
        accepted = {text for text in set(column) if accept(text) is True}
        return slot_set(text in accepted for text in column) if accepted else 0

    @cached_property
    def partitionable(self) -> SlotSet:
        return self.where("partitionableslot")

    @cached_property
    def asleep(self) -> SlotSet:
        return self.where("offline") | self.where("absent")

    @cached_property
    def with_owner(self) -> SlotSet:
        return self.where("state", '"Owner"'.__eq__)

    @cached_property
    def closed(self) -> SlotSet:
        """Draining, broken or shutting down. Such a slot does not advertise its usual START."""
        refusing = self.where("requirements", lambda text: text is None or text.startswith(("false", '"')))
        return refusing | self.where("draining") | self.where("state", '"Drained"'.__eq__)

    @cached_property
    def free(self) -> SlotSet:
        return (
            self.where("state", _FREE_STATES.__contains__) & ~self.asleep & self.where("requirements", bool)
        )

    @cached_property
    def resources(self) -> Sequence[str]:
        """What jobs take from a partitionable slot, custom resources included."""
        lists = set(self.now.get("machineresources", ()))
        named = {word for text in lists if text for word in re.findall(r"\w+", text.lower())}
        return (*STANDARD_RESOURCES, *sorted(named - {"swap", *STANDARD_RESOURCES}))

    @cached_property
    def empty(self) -> Mapping[str, Column]:
        """As `now`, with everything given back that jobs have taken."""
        # A static slot has less than its total when it is broken, or when its job fills the disk.
        columns, reduced = dict(self.now), members(self.partitionable | self.closed | self.all & ~self.free)
        for resource in self.resources:
            if totals := self.now.get(f"totalslot{resource}"):
                columns[resource] = column = list(self.column(self.now, resource))
                for index in reduced:
                    column[index] = totals[index] or column[index]
        if self._lent_devices:
            columns[DEVICES] = column = list(self.column(self.now, DEVICES))
            for index, lent in self._lent_devices.items():
                column[index] = "{ " + ",".join(filter(None, [_inside(column[index]), *lent])) + " }"
        return columns

    def of_unknown_size(self, attribute: str) -> SlotSet:
        """The slots for which `empty` may understate a resource, or the list of devices."""
        if attribute == DEVICES:
            listed = self.column(self.empty, DEVICES)
            totals = self.column(self.empty, "gpus")
            pairs = zip(listed, totals, strict=True)
            unknown = slot_set(
                total not in (None, "0") and str(len(_devices(text))) != total for text, total in pairs
            )
            return unknown & self.partitionable
        unknown = self.where(attribute, bool) & ~self.where(f"totalslot{attribute}", bool)
        # A consumption policy replaces the job's request with one of the slot's own.
        replaced = self.where(f"consumption{attribute}", partial(_may_take_less, attribute))
        return (unknown | replaced) & self.partitionable

    def machines_in(self, slots: SlotSet) -> int:
        names = self.now.get("machine") or self.now.get("name") or range(self.count)
        return len({names[index] for index in members(slots)})

    def capacities(self, resource: str) -> Sequence[float]:
        """How much of it each slot has when it is empty."""
        if resource not in self._capacities:
            amounts = map(literal, self.column(self.empty, resource))
            self._capacities[resource] = [each if isinstance(each, int | float) else 0 for each in amounts]
        return self._capacities[resource]


def slot_set(is_member: Iterable[bool]) -> SlotSet:
    return int(bytes(is_member).translate(b"01".ljust(256))[::-1] or b"0", 2)


def members(slots: SlotSet) -> list[int]:
    return [index for index, digit in enumerate(bin(slots)[:1:-1]) if digit == "1"]


def _may_take_less(resource: str, policy: str | None) -> bool:
    """HTCondor's default policies take the request, or round it up."""
    request = rf"target\.request{resource}"
    usual = rf"{request}|quantize\({request},[^()]+\)|ifthenelse\({request} (=\?=|is) undefined,0,{request}\)"
    return policy is not None and not re.fullmatch(usual, policy.lower())


def _devices(listing: str | None) -> Sequence[str]:
    return operands(inside, ",") if (inside := _inside(listing)) else ()


def _inside(listing: str | None) -> str:
    return listing[1:-1].strip() if listing and listing[0] == "{" else ""


def _with_devices_inline(ad: dict[str, str]) -> TextAd:
    """Each GPU is an attribute with a name of its own, and each name would be a column."""
    if _inside(ad.get(DEVICES))[:1] in ("", "["):
        return ad
    devices = (ad.get(each.lower(), each) if references(each) else each for each in _devices(ad[DEVICES]))
    inline = "{ " + ",".join(devices) + " }"
    kept = {name: text for name, text in ad.items() if not (name.startswith("gpus_") and text[0] == "[")}
    return kept | {DEVICES: inline}
