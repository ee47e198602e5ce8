"""Fills a pool with idle jobs whose requirements differ as users' do, and with machines to match.

Run as a module, it is the child process that advertises COUNT slots from SEED.
"""

import random
import sys
import time

from lab.machine import run
from lab.ordinary import python_as_ordinary
from lab.varied import queue_record, real_job, replace_queue, requested_mib, someone

JOBS_OF_A_KIND = 20
_SITES = [f"site{number}" for number in range(12)]
_FEATURES = ("HasSingularity", "HasDocker", "HasCVMFS", "HasScratch", "HasMatlab")
_DISK_KIB = 10**7


def load_idle_jobs(pool, count, machines, *, seed=1):
    """Each cluster is a kind of its own. This restarts the pool, so load the machines afterwards.

    Returns how many jobs were built to ask for more CPUs than any machine has, and the id of one of them.
    """
    templates = [
        real_job(pool),
        real_job(pool, request_gpus=1),
        real_job(pool, request_gpus=1, require_gpus='regexp("A100|H100", DeviceName)'),
    ]
    rng, now, too_large = random.Random(seed), int(time.time()), 0
    records = []
    for cluster in range(1, count // JOBS_OF_A_KIND + 1):
        (user, group), (template,) = someone(rng), rng.choices(templates, [90, 5, 5])
        is_too_large = cluster % 50 == 1
        clauses = [] if is_too_large else _requirements(user, rng, machines)
        shared = {
            "ClusterId": cluster, "Owner": user, "User": f"{user}@pool.test",
            "AccountingGroup": f"{group}.{user}", "QDate": now, "EnteredCurrentStatus": now,
            "RequestCpus": 512 if is_too_large else rng.choice([1, 1, 1, 2, 4, 8, 16, 32]),
            "RequestMemory": requested_mib(rng), "RequestDisk": rng.randrange(_DISK_KIB),
            "MaxHours": rng.choice([1, 4, 12, 24, 72, 168]), "Project": group,
        }  # fmt: skip
        requirements = " && ".join([*(f"({each})" for each in clauses), template["Requirements"]])
        records.append(queue_record(f"0{cluster}.-1", template | {"Requirements": requirements}, shared))
        for proc in range(JOBS_OF_A_KIND):
            job = {"ProcId": proc, "JobStatus": 1, "GlobalJobId": f"ap.pool.test#{cluster}.{proc}#{now}"}
            records.append(queue_record(f"{cluster}.{proc}", {}, job))
        too_large += JOBS_OF_A_KIND * is_too_large
    replace_queue(pool, count, records)
    return too_large, "1.0"


def _requirements(user, rng, machines):
    """A user keeps to their habits, and one cluster in five also shuns the machines that it failed on."""
    habit = random.Random(user)
    choices = (
        (0.4, f"TARGET.OpSysMajorVer {habit.choice(['==', '>='])} {habit.choice([8, 9, 10])}"),
        (0.2, f'TARGET.Microarch >= "x86_64-v{habit.randrange(2, 5)}"'),
        (0.5, f"TARGET.{habit.choice(_FEATURES)} =?= true"),
        (0.2, f'stringListMember(TARGET.Site, "{",".join(habit.sample(_SITES, 3))}")'),
        (0.1, " || ".join(f'Site == "{site}"' for site in habit.sample(_SITES, 2))),
        (0.1, f"TARGET.Mips > {habit.randrange(10, 40) * 1000}"),
        (0.05, f'!regexp("^node0{habit.randrange(5)}[0-{habit.randrange(1, 10)}]", TARGET.Machine)'),
    )
    shunned = rng.randrange(1, 6) if rng.random() < 0.2 else 0
    return [
        *(clause for share, clause in choices if habit.random() < share),
        *(f'TARGET.Machine != "node{rng.randrange(machines):05d}.load.test"' for _ in range(shunned)),
    ]


def load_machines(pool, count, *, seed=1):
    """Machines of 20 slots, with 44 policies among them."""
    command = python_as_ordinary(["-m", "lab.idle_load", 20 * count, seed], pool.env, pool.folder)
    run(command, cwd=pool.work_dir, timeout=3600)


def _traits(rng):
    from classad2 import ExprTree

    policies = (
        "true",
        "(TARGET.MaxHours ?: 1) <= 24",
        "(TARGET.MaxHours ?: 1) <= 72 && NODE_IS_HEALTHY =?= true",
        "KeyboardIdle > 900 && LoadAvg - CondorLoadAvg < 0.3",
        f'TARGET.Project == "group_{rng.randrange(40)}" || TARGET.MaxHours <= 4',
    )
    return {
        "Start": ExprTree(rng.choice(policies)),
        # Machines older than their collector would be taken for a pool that is still refilling it.
        "DaemonStartTime": int(time.time()),
        "NODE_IS_HEALTHY": rng.random() < 0.98,
        "KeyboardIdle": rng.randrange(100_000),
        "OpSysMajorVer": rng.choice([8, 9, 9, 9, 10]),
        "Microarch": f"x86_64-v{rng.randrange(2, 5)}",
        "Site": rng.choice(_SITES),
        "Mips": rng.randrange(15_000, 45_000),
        **{feature: True for feature in _FEATURES if rng.random() < 0.6},
    }


if __name__ == "__main__":
    from lab.varied_slot_ads import advertise

    advertise(int(sys.argv[1]), random.Random(int(sys.argv[2])), _traits)
