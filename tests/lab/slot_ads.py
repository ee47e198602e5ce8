"""The child process of `load_slots`: advertise COUNT slots from SEED, and print their totals.

The ads are clones of the pool's own partitionable slot, so they are as large as real ones.
"""

import json
import random
import sys
import time
from collections import Counter, defaultdict

import classad2
import htcondor2

from lab.load import USERS, group_of
from lab.waiting import wait_until

LOADED = 'regexp("[.]load[.]test$", Machine)'
CHILDREN = 19  # dynamic slots under each partitionable slot
MACHINE_CPUS, MACHINE_MIB, MACHINE_KIB = 192, 786_432, 2_000_000_000
STATES = [("Claimed", "Busy"), ("Claimed", "Idle"), ("Claimed", "Retiring"), ("Preempting", "Vacating")]
STATE_WEIGHTS = [92, 4, 3, 1]
ROLLED_UP = [
    "AccountingGroup", "Activity", "Cpus", "CurrentRank", "Disk", "DSlotId", "EnteredCurrentState",
    "Memory", "Name", "RemoteOwner", "RemoteUser", "RetirementTimeRemaining", "State",
]  # fmt: skip
ONLY_ON_PARENT = {"PartitionableSlot", "NumDynamicSlots", "NumDynamicSlotsTime"}


def templates(collector):
    """Return the text of a real partitionable ad, and of a dynamic one made from it."""
    query = f"PartitionableSlot && !{LOADED}"
    ad = wait_until(lambda: collector.query(htcondor2.AdType.Startd, query), what="a slot to clone")[0]
    for name in list(ad):
        if name.startswith(("Child", "Updates")) or name == "LastHeardFrom":
            del ad[name]
    parent = repr(ad)
    for name in ONLY_ON_PARENT & set(ad):
        del ad[name]
    return parent, repr(ad)


def dynamic_slot(rng, machine, index, now):
    user = rng.choice(USERS)
    state, activity = rng.choices(STATES, STATE_WEIGHTS)[0]
    cpus = rng.choice([1, 1, 1, 1, 2, 4, 8])
    memory = cpus * rng.choice([1024, 2048, 4096])
    age = rng.randrange(1, 86_400)
    job = f"{rng.randrange(10**6)}.{rng.randrange(100)}"
    return {
        "Name": f"slot1_{index}@{machine}", "Machine": machine, "SlotType": "Dynamic",
        "DynamicSlot": True, "DSlotId": index, "ParentSlotId": 1, "State": state, "Activity": activity,
        "Cpus": cpus, "Memory": memory, "Disk": 1_048_576 * cpus,
        "TotalSlotCpus": cpus, "TotalSlotMemory": memory, "TotalSlotDisk": 1_048_576.0 * cpus,
        "RemoteUser": f"{user}@pool.test", "RemoteOwner": f"{user}@pool.test",
        "AccountingGroup": f"{group_of(user)}.{user}@pool.test", "RemoteGroup": group_of(user),
        "RemoteNegotiatingGroup": group_of(user), "RemoteAutoregroup": False,
        "RemoteScheddName": "ap.load.test", "ClientMachine": "ap.load.test",
        "JobId": job, "GlobalJobId": f"ap.load.test#{job}#{now - age}", "JobUniverse": 5,
        "JobStart": now - age, "EnteredCurrentState": now - age, "EnteredCurrentActivity": now - age,
        "TotalJobRunTime": age, "TotalClaimRunTime": age, "TotalTimeClaimedBusy": age,
        "CpusUsage": rng.random() * cpus, "LoadAvg": round(rng.random() * cpus, 2),
        "ImageSize": rng.randrange(10**7), "DiskUsage": rng.randrange(10**6), "ExecutableSize": 47,
        "StarterPid": rng.randrange(2, 10**6), "CurrentRank": 0.0, "RetirementTimeRemaining": 0,
    }  # fmt: skip


def parent_slot(machine, children):
    ad = {
        "Name": f"slot1@{machine}", "Machine": machine, "SlotType": "Partitionable",
        "State": "Unclaimed", "Activity": "Idle", "NumDynamicSlots": len(children),
        "TotalSlotCpus": MACHINE_CPUS, "TotalSlotMemory": MACHINE_MIB, "TotalSlotDisk": float(MACHINE_KIB),
    }  # fmt: skip
    for name, whole in (("Cpus", MACHINE_CPUS), ("Memory", MACHINE_MIB), ("Disk", MACHINE_KIB)):
        ad[name] = whole - sum(child[name] for child in children)
    for name in ROLLED_UP:
        ad[f"Child{name}"] = [child[name] for child in children]
    return ad


def advertise(count, rng):
    collector = htcondor2.Collector()
    parent_text, child_text = templates(collector)
    totals = defaultdict(Counter)
    now, batch = int(time.time()), []
    for first in range(0, count, CHILDREN + 1):
        machine = f"node{first // (CHILDREN + 1):05d}.load.test"
        children = [dynamic_slot(rng, machine, i + 1, now) for i in range(min(CHILDREN, count - first - 1))]
        shared = {
            "TotalCpus": float(MACHINE_CPUS), "TotalMemory": MACHINE_MIB, "TotalDisk": MACHINE_KIB,
            "TotalSlots": len(children) + 1, "UtsnameNodename": machine,
        }  # fmt: skip
        for slot in [parent_slot(machine, children), *children]:
            ad = classad2.ClassAd(child_text if "DynamicSlot" in slot else parent_text)
            ad.update(shared | slot)
            batch.append(ad)
            state = f"{slot['State']}/{slot['Activity']}"
            totals["slots_by_type"][slot["SlotType"]] += 1
            totals["slots_by_state"][state] += 1
            totals["cpus_by_state"][state] += slot["Cpus"]
            totals["memory_mib_by_state"][state] += slot["Memory"]
            if "RemoteUser" in slot:
                totals["cpus_by_user"][slot["RemoteUser"]] += slot["Cpus"]
        if len(batch) >= 1000 or first + CHILDREN + 1 >= count:
            collector.advertise(batch, "UPDATE_STARTD_AD")
            batch = []
    wait_for_slots(collector, count)
    return totals


def wait_for_slots(collector, count):
    """Updates are not acknowledged, so count what has arrived."""
    wait_until(
        lambda: len(collector.query(htcondor2.AdType.Startd, LOADED, ["Name"])),
        lambda found: found == count,
        what=f"the collector to hold {count} slots",
        interval=1,
    )


if __name__ == "__main__":
    print(json.dumps(advertise(int(sys.argv[1]), random.Random(int(sys.argv[2])))))
