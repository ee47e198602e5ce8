"""Fills a pool with slots and jobs that differ as a real site's do, and returns their true totals.

Each ad is a copy of a real one from that pool, so it has the full size. The pool must have no negotiator.
"""

import json
import random
import time
from collections import Counter, defaultdict
from itertools import accumulate

from lab.machine import run
from lab.ordinary import python_as_ordinary

_USERS = range(500)
_SHARES = list(accumulate(1 / (user + 10) for user in _USERS))
_GROUPS = 40
_CLUSTER_SIZES = [1, 1, 1, 1, 1, 2, 5, 10, 50, 130]
_HOLD_CODES = [1, 3, 6, 7, 12, 13, 13, 14, 15, 21, 26, 34, 34, 34, 46, 47]
_WEEK = 7 * 86_400


def someone(rng):
    """A user and their group. A few users have most of the work."""
    (user,) = rng.choices(_USERS, cum_weights=_SHARES)
    return f"user{user:03d}", f"group_{user % _GROUPS}"


def requested_mib(rng):
    """Half ask for a round number, and the rest for what a workflow manager or a retry worked out."""
    return 1024 * rng.choice([1, 2, 4, 8, 16]) if rng.random() < 0.5 else 128 * rng.randrange(2, 128)


def load_varied_slots(pool, count, *, seed=1):
    """Machines of 20 slots, each with its master's ad. They expire after CLASSAD_LIFETIME."""
    command = python_as_ordinary(["-m", "lab.varied_slot_ads", count, seed], pool.env, pool.folder)
    return json.loads(run(command, cwd=pool.work_dir, timeout=3600).stdout)


def load_varied_jobs(pool, count, *, seed=1):
    """Idle and held jobs. This replaces the queue and restarts the pool, so load the slots afterwards.

    Only a queue that is written as a file can have 500 owners and a week of ages.
    """
    templates, totals = [real_job(pool), real_job(pool, request_gpus=1)], defaultdict(Counter)
    replace_queue(pool, count, _queue_log(count, templates, random.Random(seed), totals))
    return {name: dict(counts) for name, counts in totals.items()}


def replace_queue(pool, clusters, records):
    pool.stop()
    with (pool.spool_dir / "job_queue.log").open("w") as queue:
        queue.write(f"107 1 CreationTimestamp {int(time.time())}\n")
        queue.write(queue_record("0.0", {}, {"NextClusterNum": clusters + 1}))
        queue.writelines(records)
    pool.start()


def real_job(pool, **description):
    (job,) = pool.submit({"executable": "/bin/true", **description})
    lines = pool.run("condor_q", "-long", job).stdout.splitlines()
    ad = dict(line.split(" = ", 1) for line in lines if line)
    return {name: text for name, text in ad.items() if name not in ("ProcId", "ServerTime", "OsUser")}


def _queue_log(count, templates, rng, totals):
    now, cluster = int(time.time()), 0
    while count:
        size, cluster = min(count, rng.choice(_CLUSTER_SIZES)), cluster + 1
        count -= size
        (user, group), cpus = someone(rng), rng.choice([1, 1, 1, 2, 4, 8, 16])
        queued, gpus = now - rng.randrange(_WEEK), int(rng.random() < 0.1)
        held_share = rng.choice([0, 0, 0, 0.1, 0.3, 1])
        shared = {
            "ClusterId": cluster, "Owner": user, "User": f"{user}@pool.test",
            "AccountingGroup": f"{group}.{user}", "QDate": queued, "EnteredCurrentStatus": queued,
            "RequestCpus": cpus, "RequestGPUs": gpus,
            "RequestMemory": requested_mib(rng), "RequestDisk": rng.randrange(10**7),
        }  # fmt: skip
        yield queue_record(f"0{cluster}.-1", templates[gpus], shared)
        totals["queue"]["clusters"] += 1
        for proc in range(size):
            job = {"ProcId": proc, "JobStatus": 1, "Args": str(proc)}
            job["GlobalJobId"] = f"ap.pool.test#{cluster}.{proc}#{queued}"
            if is_held := rng.random() < held_share:
                job |= _hold(rng, queued, now)
            yield queue_record(f"{cluster}.{proc}", {}, job)
            status = "held" if is_held else "idle"
            totals["jobs_by_status"][status] += 1
            totals["request_cpus_by_status"][status] += cpus
            totals["jobs_by_user"][shared["User"]] += 1


def _hold(rng, queued, now):
    """Each job is held at a moment of its own."""
    return {
        "JobStatus": 5,
        "HoldReasonCode": rng.choice(_HOLD_CODES),
        "HoldReason": f"Error on node{rng.randrange(5000)}",
        "NumHolds": rng.randrange(1, 8),
        "NumJobStarts": rng.randrange(12),
        "EnteredCurrentStatus": rng.randrange(queued, now + 1),
    }


def queue_record(key, expressions, values):
    attributes = expressions | {name: json.dumps(value) for name, value in values.items()}
    return f"101 {key} Job Machine\n" + "".join(f"103 {key} {n} {text}\n" for n, text in attributes.items())
