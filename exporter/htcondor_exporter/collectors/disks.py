"""Reports the room left on the file systems of HTCondor's folders."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any

from msgspec import Meta

from htcondor_exporter.formats.table import Query
from htcondor_exporter.model.collector import Collector, Context, Options, Subscription
from htcondor_exporter.model.metrics import Gauge, Sample
from htcondor_exporter.model.readings import KIB, MIB, amount
from htcondor_exporter.sources.disks import DirectoryRoom, Room
from htcondor_exporter.sources.needs import Answer, Pace, PoolAds

_UNDER = "the file system under HTCondor's SPOOL, LOG or EXECUTE"

FREE = Gauge("htcondor_directory_free_bytes", f"Room for others than root in {_UNDER}.", ("directory",))
SIZE = Gauge("htcondor_directory_size_bytes", f"Size of {_UNDER}.", ("directory",))
FREE_INODES = Gauge(
    "htcondor_directory_free_inodes",
    f"Inodes left in {_UNDER}. Absent where it sets no limit.",
    ("directory",),
)
SHORT_MACHINES = Gauge(
    "htcondor_machines_short_of_disk",
    "Machines with CPUs on offer, but too little Disk for a job in each slot that has them.",
)
DISK_ON_OFFER = Gauge(
    "htcondor_machine_disk_offered_bytes",
    "The most Disk in a slot with CPUs on offer, only for the machines that are short of disk.",
    ("machine",),
    merge=min,
)

_ON_OFFER = Query(
    "Machine",
    ("Machine", "Disk"),
    'SlotType =!= "Dynamic" && State == "Unclaimed" && Cpus > 0 && BackfillSlot =!= true && Offline =!= true',
)


class DiskOptions(Options, frozen=True):
    least_job_disk_mib: Annotated[
        int, Meta(description="A machine that offers a job less than this is short of disk.", ge=1)
    ] = 1024


class Disks(Collector):
    """Room left under SPOOL, LOG and EXECUTE, and the pool's machines that are short of disk."""

    name = "disks"
    metrics = (FREE, SIZE, FREE_INODES, SHORT_MACHINES, DISK_ON_OFFER)
    options_type = DiskOptions

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._least_bytes = context.settings(DiskOptions).least_job_disk_mib * MIB

    def subscriptions(self) -> Iterable[Subscription[Any]]:
        yield Subscription(DirectoryRoom(), self._on_room)
        yield Subscription(PoolAds((_ON_OFFER,), Pace.SLOW), self._on_slots)

    def _on_room(self, room: Room) -> Iterator[Sample]:
        yield FREE(room.free_bytes, room.directory)
        yield SIZE(room.size_bytes, room.directory)
        if room.free_inodes is not None:
            yield FREE_INODES(room.free_inodes, room.directory)

    def _on_slots(self, answer: Answer) -> Iterator[Sample]:
        offered: dict[str, float] = {}
        for row in answer.table:
            if (machine := row.text("Machine")) and (kib := amount(row, "Disk")) is not None:
                offered[machine] = max(offered.get(machine, 0), kib * KIB)
        short = {machine: most for machine, most in offered.items() if most < self._least_bytes}
        yield SHORT_MACHINES(len(short))
        for machine, most in short.items():
            yield DISK_ON_OFFER(most, machine)
