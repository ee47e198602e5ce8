"""Seeded machines and jobs that are small enough to run for real, and varied enough to match in every way."""

from lab.idle_jobs import GPU_INVENTORY

SCRIPTS = {"gpus": GPU_INVENTORY}
_SITES = ("north", "south", "west")
_POLICIES = (
    "true",
    "true",
    "(TARGET.MaxHours ?: 1) <= 24",
    'TARGET.Project =!= "genome" && (MaxHours is undefined || MaxHours < 72)',
    'TARGET.Project == "optics" || TARGET.RequestCpus >= 2',
)
_CLAUSES = (
    lambda rng: f'Site == "{rng.choice([*_SITES, "NORTH", "east"])}"',
    lambda rng: f'TARGET.Site =!= "{rng.choice(_SITES)}"',
    lambda rng: f'stringListMember(Site, "{",".join(rng.sample([*_SITES, "east"], 2))}")',
    lambda rng: f"Generation {rng.choice(['>=', '<', '==', '!='])} {rng.randrange(1, 6)}",
    lambda rng: f"ifThenElse(HasScratch =?= true, Generation, 0) > {rng.randrange(3)}",
    lambda rng: rng.choice(["HasScratch", "!HasScratch", "HasScratch isnt true", "HasNoSuchThing"]),
    lambda rng: f'regexp("^slot[{rng.randrange(1, 4)}-{rng.randrange(4, 7)}]", Name)',
    lambda rng: f"TARGET.Memory >= {rng.choice([2, 3])} * RequestMemory",
    lambda rng: f'OpSys == "{rng.choice(["LINUX", "LINUX", "WINDOWS"])}"',
)


def machines_config(rng):
    """Slots 1 to 4 are partitionable, and 5 and 6 static. The owner of 6 uses it until `OwnerAway`."""
    lines = [
        "NUM_CPUS = 64\nMEMORY = 65536\nMACHINE_RESOURCE_Tapes = 3",
        "MACHINE_RESOURCE_INVENTORY_GPUs = $(LOCAL_DIR)/bin/gpus",
        "STARTD_ATTRS = Site Generation HasScratch OwnerAway\nOwnerAway = false",
        "IS_OWNER = SlotID == 6 && !OwnerAway",
    ]
    with_gpus, with_tapes = rng.sample(range(1, 5), 2)
    for slot in range(1, 7):
        cpus, mib = rng.choice([2, 3, 4, 6, 8]), rng.choice([1000, 2048, 3000, 6144])
        lines += [
            f"SLOT_TYPE_{slot} = cpus={cpus}, memory={mib}, disk={rng.randrange(2, 15)}%, "
            f"gpus={2 * (slot == with_gpus)}, tapes={3 * (slot == with_tapes)}",
            f"NUM_SLOTS_TYPE_{slot} = 1\nSLOT_TYPE_{slot}_PARTITIONABLE = {slot <= 4}",
            f"SLOT_TYPE_{slot}_START = {'OwnerAway' if slot == 6 else rng.choice(_POLICIES)}",
            f'SLOT{slot}_Site = "{rng.choice(_SITES)}"\nSLOT{slot}_Generation = {rng.randrange(1, 5)}',
            f"SLOT{slot}_HasScratch = {rng.choice(['true', 'false', 'undefined'])}",
        ]
    return "\n".join(lines)


def job_description(rng):
    def sometimes(share, *choices):
        return rng.choice(choices) if rng.random() < share else ""

    clauses = [rng.choice(_CLAUSES)(rng) for _ in range(rng.choice([0, 1, 1, 2, 3]))]
    gpus = sometimes(0.25, 1, 1, 2, 3)
    lines = {
        "request_cpus": rng.choice([1, 1, 1, 2, 3, 4, 6, 8, 12]),
        "request_memory": rng.choice([100, 100, 500, 1000, 2000, 2048, 2990, 6144, 9000]),
        "request_disk": sometimes(0.06, "900T") or "10M",
        "request_gpus": gpus,
        "require_gpus": gpus and sometimes(0.6, "Capability >= 8", "Capability > 9", 'DeviceName == "T4"'),
        "request_tapes": sometimes(0.15, 1, 3, 4),
        "MY.MaxHours": sometimes(0.5, 12, 48, 96),
        "MY.Project": sometimes(0.6, '"genome"', '"optics"'),
        "requirements": rng.choice([" && ", " && ", " || "]).join(f"({each})" for each in clauses),
    }
    return "".join(f"{key} = {value}\n" for key, value in lines.items() if value)
