"""Fill a pool with jobs and slot ads, and return the true totals of what was added."""

import json
import random
from collections import Counter, defaultdict

from lab.machine import run
from lab.ordinary import python_as_ordinary

USERS = [f"user{n:03d}" for n in range(200)]
# Each cluster costs a condor_submit, which is what takes the time.
_MOST_CLUSTERS = 80


def group_of(user):
    return f"group_{USERS.index(user) % 8}"


def load_jobs(pool, count, *, seed=1):
    """Submit idle and held jobs that can never match. LoadTest is true in their ads.

    Beyond 100,000 jobs the pool needs a higher MAX_JOBS_PER_OWNER.
    """
    rng, totals = random.Random(seed), defaultdict(Counter)
    cluster_size = max(100, count // _MOST_CLUSTERS)
    for first in range(0, count, cluster_size):
        size = min(cluster_size, count - first)
        user, held, cpus = rng.choice(USERS), rng.random() < 0.2, rng.choice([1, 1, 2, 8])
        description = {
            "executable": "/bin/true",
            "arguments": "$(ProcId)",
            "requirements": "false",
            "hold": held,
            "request_cpus": cpus,
            "request_memory": 2048 * cpus,
            "accounting_group": group_of(user),
            "accounting_group_user": user,
            "MY.LoadTest": "true",
        }
        pool.submit(description, size)
        status = "held" if held else "idle"
        totals["jobs_by_status"][status] += size
        totals["request_cpus_by_status"][status] += size * cpus
        totals[f"{status}_jobs_by_accounting_user"][user] += size
    return {name: dict(counts) for name, counts in totals.items()}


def load_slots(pool, count, *, seed=1):
    """Advertise slots of machines named *.load.test, once for a pool. No startd stands behind them.

    They expire after CLASSAD_LIFETIME. The bindings run in a child, as they read one configuration for good.
    """
    command = python_as_ordinary(["-m", "lab.slot_ads", count, seed], pool.env, pool.folder)
    return json.loads(run(command, cwd=pool.work_dir, timeout=1200).stdout)
