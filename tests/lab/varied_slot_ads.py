"""The child process of `load_varied_slots`: advertises COUNT slots from SEED, and prints their totals."""

import json
import random
import sys
import time
from collections import Counter, defaultdict

import classad2
import htcondor2

from lab.slot_ads import CHILDREN, dynamic_slot, parent_slot, templates, wait_for_slots
from lab.varied import requested_mib, someone
from lab.waiting import wait_until

_VERSIONS = ["23.0.28", "23.10.29", "24.0.14", "24.12.4", "25.0.3", "25.14.0"]
_MODELS = [
    "NVIDIA A100-SXM4-80GB",
    "NVIDIA H100 80GB HBM3",
    "NVIDIA L40S",
    "Tesla T4",
    "Tesla V100-PCIE-32GB",
]
_MACHINES_A_BATCH = 50


def _claimed_slot(rng, machine, index, now):
    (user, group), mib = someone(rng), requested_mib(rng)
    return dynamic_slot(rng, machine, index, now) | {
        "State": "Claimed", "Activity": rng.choices(["Busy", "Idle", "Retiring"], [93, 4, 3])[0],
        "Memory": mib, "TotalSlotMemory": mib, "ResidentSetSize": rng.randrange(1, mib * 1024),
        "Disk": rng.randrange(2 * 10**6, 10**9),
        "RemoteUser": f"{user}@pool.test", "RemoteOwner": f"{user}@pool.test",
        "RemoteGroup": group, "RemoteNegotiatingGroup": group, "AccountingGroup": f"{group}.{user}@pool.test",
    }  # fmt: skip


def _slots(rng, machine, now, totals):
    """A partitionable slot and its children. One machine in ten has GPUs."""
    children = [_claimed_slot(rng, machine, index + 1, now) for index in range(CHILDREN)]
    left = {
        "Cpus": rng.randrange(9),
        "Memory": rng.randrange(60_000),
        "Disk": rng.randrange(2 * 10**6, 10**9),
    }
    slots = [parent_slot(machine, children) | left, *children]
    model = rng.choice(_MODELS) if rng.random() < 0.1 else None
    for slot in slots:
        slot["GPUs"] = gpus = rng.choice([0, 0, 0, 1, 1, 2]) if model else 0
        if gpus:
            devices = (f'[Id = "GPU-{rng.getrandbits(32):08x}"; DeviceName = "{model}"]' for _ in range(gpus))
            slot["AvailableGPUs"] = classad2.ExprTree("{" + ",".join(devices) + "}")
            totals["gpus_by_model"][model] += gpus
        totals["slots"].update(slots=1, cpus=slot["Cpus"], memory_mib=slot["Memory"], gpus=gpus)
        if "RemoteUser" in slot:
            totals["cpus_by_user"][slot["RemoteUser"]] += slot["Cpus"]
    for name in ("Cpus", "Memory", "Disk", "GPUs"):
        slots[0][f"TotalSlot{name}"] = whole = sum(slot[name] for slot in slots)
        for slot in slots:
            slot[f"Total{name}"] = whole
    return slots


def _copy(template, attributes):
    ad = classad2.ClassAd(template)
    ad.update(attributes)
    return ad


def advertise(count, rng, traits=lambda rng: {}):
    """`traits` gives further attributes for all the ads of one machine."""
    collector, now, totals = htcondor2.Collector(), int(time.time()), defaultdict(Counter)
    parent, child = templates(collector)
    master = repr(wait_until(lambda: collector.query(htcondor2.AdType.Master), what="the master's ad")[0])
    names = [f"node{number:05d}.load.test" for number in range(count // (CHILDREN + 1))]
    for first in range(0, len(names), _MACHINES_A_BATCH):
        masters, slots = [], []
        for name in names[first : first + _MACHINES_A_BATCH]:
            version = f"$CondorVersion: {rng.choice(_VERSIONS)} 2026-01-01 BuildID: 1 $"
            shared = {"Machine": name, "CondorVersion": version, "DaemonStartTime": now - rng.randrange(3000)}
            shared |= traits(rng)
            masters.append(_copy(master, shared | {"Name": name}))
            first_slot, *others = _slots(rng, name, now, totals)
            slots += [_copy(parent, shared | first_slot), *(_copy(child, shared | slot) for slot in others)]
        collector.advertise(masters, "UPDATE_MASTER_AD")
        collector.advertise(slots, "UPDATE_STARTD_AD")
    wait_for_slots(collector, totals["slots"]["slots"])
    return totals


if __name__ == "__main__":
    print(json.dumps(advertise(int(sys.argv[1]), random.Random(int(sys.argv[2])))))
