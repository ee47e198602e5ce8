"""Counts the pool's slots and their resources, from the collector's copies of the slot ads."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Annotated, Any, NamedTuple

import msgspec

from htcondor_exporter.formats.table import Query, Row
from htcondor_exporter.model.collector import Collector, Context, Options, Subscription
from htcondor_exporter.model.metrics import UNKNOWN, Gauge, Labels, Sample
from htcondor_exporter.model.readings import (
    MIB,
    MOST_CPUS,
    MOST_GPUS,
    MOST_MIB,
    amount,
    choice,
    condor_version,
    slot_group,
    total,
)
from htcondor_exporter.sources.needs import Answer, PoolAds


class _Resources(NamedTuple):
    """Four families with the same labels."""

    slots: Gauge
    cpus: Gauge
    memory: Gauge
    gpus: Gauge


def _resources(prefix: str, slots_meant: str, labels: Labels) -> _Resources:
    return _Resources(
        Gauge(f"htcondor_{prefix}slots", f"Number of {slots_meant}.", labels),
        Gauge(f"htcondor_{prefix}slot_cpus", f"Cpus of {slots_meant}.", labels),
        Gauge(f"htcondor_{prefix}slot_memory_bytes", f"Memory of {slots_meant}.", labels),
        Gauge(f"htcondor_{prefix}slot_gpus", f"GPUs of {slots_meant}.", labels),
    )


_KIND = ("slot_type", "state", "activity")

PRIMARY = _resources(
    "", "the collector's slots, without backfill slots; a partitionable slot has only what is left", _KIND
)
BACKFILL = _resources("backfill_", "slots with BackfillSlot, which offer idle hardware a second time", _KIND)
BY_USER = _resources("user_", "claimed slots by RemoteUser, without backfill slots", ("user",))
BY_GROUP = _resources("group_", "claimed slots by RemoteGroup, without backfill slots", ("group",))
USER_BACKFILL_CPUS = Gauge(
    "htcondor_user_backfill_slot_cpus", "Cpus of claimed backfill slots, by RemoteUser.", ("user",)
)
GPUS = Gauge(
    "htcondor_gpus",
    "GPUs by the DeviceName of a slot's AvailableGPUs and by that slot's State, without backfill slots.",
    ("model", "state"),
)
STRANDED_CPUS = Gauge(
    "htcondor_stranded_cpus", "Cpus left in partitionable slots that have too little Memory left for a job."
)
STRANDED_MEMORY = Gauge(
    "htcondor_stranded_memory_bytes", "Memory left in partitionable slots that have no Cpus left."
)
STRANDED_GPUS = Gauge(
    "htcondor_stranded_gpus", "GPUs left in partitionable slots that have no Cpus or too little Memory left."
)
MACHINES = Gauge(
    "htcondor_machines",
    "Execute machines, one for each Machine: draining, else busy if any slot is claimed, "
    "else idle if any is on offer, else owner, else offline.",
    ("state",),
)
STARTDS = Gauge("htcondor_startds", "Startds with slots in the collector, by CondorVersion.", ("version",))

_GPU_MODELS = 'join("|", evalInEachContext(DeviceName ?: "", AvailableGPUs))'
_OF_EACH_SLOT = (
    *("State", "Activity", "BackfillSlot", "Cpus", "Memory", "GPUs", _GPU_MODELS),
    *("RemoteUser", "RemoteGroup", "AccountingGroup"),
)
_OF_THE_MACHINE = ("Name", "Machine", "CondorVersion", "Draining", "Offline", "NumDynamicSlots")

# Dynamic slots are most of a pool. They make few rows while they are asked nothing that tells one machine
# from another, and their sizes are summed.
_DYNAMIC_SLOTS = Query(
    "Machine", _OF_EACH_SLOT, 'SlotType =?= "Dynamic"', summed=(("Cpus", MOST_CPUS), ("Memory", MOST_MIB))
)
_OTHER_SLOTS = Query("Machine", ("SlotType", *_OF_EACH_SLOT, *_OF_THE_MACHINE), 'SlotType =!= "Dynamic"')


def _labels(names: str) -> dict[str, str]:
    return {name: name.lower() for name in names.split()}


_SLOT_TYPES = _labels("Partitionable Static")
_STATES = _labels("Owner Unclaimed Matched Claimed Preempting Backfill Drained Shutdown Delete")
_ACTIVITIES = _labels("Idle Busy Retiring Vacating Suspended Benchmarking Killing Cleaning")
CLAIMED_STATES = {"claimed", "preempting"}
_USUAL_KINDS = (
    ("partitionable", "unclaimed", "idle"),
    ("static", "unclaimed", "idle"),
    ("static", "claimed", "busy"),
    ("dynamic", "claimed", "busy"),
)
_MACHINE_STATES = ("draining", "busy", "idle", "owner", "offline")
"""A machine has the first of these that any of its slots has."""


class SlotOptions(Options, frozen=True):
    least_job_memory_mib: Annotated[
        int,
        msgspec.Meta(
            ge=1,
            description="Free CPUs and GPUs are stranded where less memory than this is left beside them.",
        ),
    ] = 128


class _Slot(NamedTuple):
    """`row.count` slots alike, with their resources together. One that could not be read is `None`."""

    row: Row
    slot_type: str
    state: str
    activity: str
    backfill: bool
    cpus: float | None
    mib: float | None
    gpus: float | None


@dataclass(slots=True)
class _Sum:
    slots: int = 0
    cpus: float = 0
    mib: float = 0
    gpus: float = 0

    def add(self, slot: _Slot) -> None:
        self.slots += slot.row.count
        self.cpus += slot.cpus or 0
        self.mib += slot.mib or 0
        self.gpus += slot.gpus or 0


class Slots(Collector):
    """Slots, CPUs, memory, GPUs and machines in the pool, and who has claimed them."""

    name = "slots"
    metrics = (
        *(*PRIMARY, *BACKFILL, *BY_USER, USER_BACKFILL_CPUS, *BY_GROUP, GPUS),
        *(STRANDED_CPUS, STRANDED_MEMORY, STRANDED_GPUS, MACHINES, STARTDS),
    )
    options_type = SlotOptions

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._least_mib = context.settings(SlotOptions).least_job_memory_mib

    def subscriptions(self) -> Iterable[Subscription[Any]]:
        yield Subscription(PoolAds((_DYNAMIC_SLOTS, _OTHER_SLOTS)), self._on_slots)

    def _on_slots(self, answer: Answer) -> Iterator[Sample]:
        dynamic_rows, other_rows = answer.tables
        others = [_read(row, choice(row, "SlotType", _SLOT_TYPES)) for row in other_rows]
        yield from _totals(chain(others, (_read(row, "dynamic") for row in dynamic_rows)))
        yield from self._stranded(others)
        yield from _machines(others)
        yield from _startds(others)

    def _stranded(self, slots: Iterable[_Slot]) -> Iterator[Sample]:
        yield from (STRANDED_CPUS(0), STRANDED_MEMORY(0), STRANDED_GPUS(0))
        for slot in slots:
            if (slot.slot_type, slot.state) != ("partitionable", "unclaimed") or slot.backfill:
                continue
            out_of_cpus = slot.cpus == 0
            out_of_memory = slot.mib is not None and slot.mib < self._least_mib * slot.row.count
            if out_of_memory and slot.cpus:
                yield STRANDED_CPUS(slot.cpus)
            if out_of_cpus and slot.mib:
                yield STRANDED_MEMORY(slot.mib * MIB)
            if (out_of_cpus or out_of_memory) and slot.gpus:
                yield STRANDED_GPUS(slot.gpus)


def _read(row: Row, slot_type: str) -> _Slot:
    # A sleeping machine's ad still says Unclaimed, and would pass for free capacity.
    offline = slot_type != "dynamic" and row.flag("Offline")
    return _Slot(
        row,
        slot_type,
        "offline" if offline else choice(row, "State", _STATES),
        choice(row, "Activity", _ACTIVITIES),
        row.flag("BackfillSlot"),
        total(row, "Cpus", MOST_CPUS),
        total(row, "Memory", MOST_MIB),
        total(row, "GPUs", MOST_GPUS, default=0),
    )


def _totals(slots: Iterable[_Slot]) -> Iterator[Sample]:
    sums: dict[_Resources, defaultdict[Labels, _Sum]] = {
        families: defaultdict(_Sum) for families in (PRIMARY, BACKFILL, BY_USER, BY_GROUP)
    }
    primary, backfill, by_user, by_group = sums.values()
    primary.update({kind: _Sum() for kind in _USUAL_KINDS})
    for slot in slots:
        kind = (slot.slot_type, slot.state, slot.activity)
        user = (slot.row.text("RemoteUser") or UNKNOWN) if slot.state in CLAIMED_STATES else None
        if slot.backfill:
            backfill[kind].add(slot)
            if user and slot.cpus:
                yield USER_BACKFILL_CPUS(slot.cpus, user)
            continue
        primary[kind].add(slot)
        if user:
            by_user[(user,)].add(slot)
            by_group[(slot_group(slot.row),)].add(slot)
        if slot.gpus:
            yield from _gpus_by_model(slot, slot.gpus)
    for families, totals in sums.items():
        for labels, amounts in totals.items():
            yield families.slots(amounts.slots, *labels)
            yield families.cpus(amounts.cpus, *labels)
            yield families.memory(amounts.mib * MIB, *labels)
            if amounts.gpus or families is not BY_USER:
                yield families.gpus(amounts.gpus, *labels)


def _gpus_by_model(slot: _Slot, gpus: float) -> Iterator[Sample]:
    listed = slot.row.cell(_GPU_MODELS)
    models = listed.split("|") if isinstance(listed, str) else [""]
    if len(models) * slot.row.count == gpus:
        for model in models:
            yield GPUS(slot.row.count, model or UNKNOWN, slot.state)
    else:
        # Where the list does not fit the count, only GPUs of a single model can be named.
        model = models[0] if len(set(models)) == 1 else ""
        yield GPUS(gpus, model or UNKNOWN, slot.state)


def _machines(slots: Iterable[_Slot]) -> Iterator[Sample]:
    states: defaultdict[str, set[str]] = defaultdict(set)
    for slot in slots:
        if machine := slot.row.text("Machine"):
            states[machine].add(_machine_state(slot))
    for state in _MACHINE_STATES:
        yield MACHINES(0, state)
    for seen in states.values():
        yield MACHINES(1, next((state for state in _MACHINE_STATES if state in seen), UNKNOWN))


def _machine_state(slot: _Slot) -> str:
    if slot.state == "offline":
        return "offline"
    if slot.state == "drained" or slot.row.flag("Draining"):
        return "draining"
    # A partitionable slot stays Unclaimed while its children work.
    children = amount(slot.row, "NumDynamicSlots", default=0)
    if children or slot.state in CLAIMED_STATES:
        return "busy"
    if children is None or slot.state == UNKNOWN:
        return UNKNOWN
    return "owner" if slot.state == "owner" else "idle"


def _startds(slots: Iterable[_Slot]) -> Iterator[Sample]:
    # A slot is named slot1@STARTD, where STARTD may have an @ of its own.
    startds = {name.split("@", 1)[-1]: slot.row for slot in slots if (name := slot.row.text("Name"))}
    for row in startds.values():
        yield STARTDS(1, condor_version(row) or UNKNOWN)
