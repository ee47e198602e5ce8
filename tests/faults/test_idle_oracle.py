"""The real negotiator judges the reasons of seeded jobs on seeded machines, and the advice of `why`."""

import random
from collections import Counter

import pytest

from htcondor_exporter.formats.matchmaking.reasons import UNRUNNABLE
from lab import NEWEST
from lab.idle_jobs import SLEEPER, cases, follow_advice, started
from lab.matchmaking import SCRIPTS, job_description, machines_config

JOBS = 60
FOR_ONE_SLOT = 'request_cpus = 2\nMY.Project = "optics"\nrequirements = SlotID == {}'
# Each job needs a match of its own, and none is preempted.
CONFIG = """
NEGOTIATOR_INTERVAL = 2
NEGOTIATOR_UPDATE_INTERVAL = 2
NEGOTIATOR_CONSIDER_PREEMPTION = false
SCHEDD_INTERVAL = 2
UPDATE_INTERVAL = 2
CLAIM_WORKLIFE = 0
# The ad of a dynamic slot that has gone stays this long if its withdrawal is lost.
CLASSAD_LIFETIME = 100
# Or the schedd would offer only the first 20, as the last test shows.
MAX_CONCURRENT_UPLOADS_PER_USER = 0
"""


def wait_until_started(pool, jobs):
    pool.wait_for(lambda: [jobs - started(pool)], lambda left: left == [set()], timeout=600, interval=2)


def wait_for_cycles(pool, count):
    def cycles():
        return pool.log("NegotiatorLog").count("Finished Negotiation Cycle")

    before = cycles()
    pool.wait_for(cycles, lambda now: now >= before + count, timeout=300)


def occupy_some_slots(pool):
    """Bob takes two CPUs of two partitionable slots, and a static slot."""
    wait_until_started(
        pool, {pool.submit(SLEEPER + FOR_ONE_SLOT.format(n), user="bob")[0] for n in (1, 2, 5)}
    )
    claimed = ("condor_status", "-constraint", 'State == "Claimed"')
    pool.wait_for(lambda: len(pool.ads(*claimed)) == 3, what="the collector to hear of it")
    wait_for_cycles(pool, 2)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_negotiator_bears_out_each_reason_and_the_advice(version, seed, make_pool, make_exporter):
    rng = random.Random(f"{version} {seed}")
    pool = make_pool(version, CONFIG + machines_config(rng), scripts=SCRIPTS)
    exporter = make_exporter(pool, start=False)
    occupy_some_slots(pool)
    with pool.frozen("negotiator"):
        # Whatever the seed gives, the last two wait for bob's static slot and for the owner's.
        jobs = [*(job_description(rng) for _ in range(JOBS)), *map(FOR_ONE_SLOT.format, (5, 6))]
        ids = [pool.submit(f"executable = /bin/true\n{each}")[0] for each in jobs]
        pool.wait_for(
            lambda: pool.ads("condor_status", "-submitters", "-constraint", f"IdleJobs == {len(ids)}")
        )
        said = cases(exporter, ids)
    print(Counter(case["reason"] for case in said.values()))

    def those(*reasons):
        return {job for job in ids if said[job]["reason"] in reasons}

    ready, waiting = those("can_start"), those("machines_busy")
    unrunnable, refused = those(*UNRUNNABLE), those("machines_refuse")
    assert ready | waiting | unrunnable | refused == set(ids)
    assert min(len(ready), len(waiting), len(unrunnable)) >= 2

    # The jobs end at once, so each soon has the free slots to itself.
    wait_until_started(pool, ready)
    wait_for_cycles(pool, 3)
    assert started(pool) & set(ids) == ready

    pool.run("condor_rm", "bob")
    pool.reconfig("OwnerAway = true")
    wait_until_started(pool, waiting)
    pool.wait_for(lambda: not pool.ads("condor_status", "-constraint", 'State != "Unclaimed"'), timeout=300)
    wait_for_cycles(pool, 3)
    assert started(pool) & set(ids) == ready | waiting

    # The slot of the owner takes any job, so there is always a change that helps.
    for job in unrunnable | refused:
        follow_advice(pool, said[job])
    wait_until_started(pool, unrunnable | refused)


def test_twenty_jobs_that_fit_nowhere_keep_their_owners_later_jobs_from_being_offered(
    make_pool, make_exporter
):
    pool = make_pool(NEWEST, "NEGOTIATOR_INTERVAL = 2\nSCHEDD_INTERVAL = 2")
    exporter = make_exporter(pool, "--collector.disable-defaults", "--collector.idle", interval="3s")
    too_large = pool.submit(SLEEPER + "request_cpus = 64", 20)
    (behind,) = pool.submit(SLEEPER)
    (of_bob,) = pool.submit(SLEEPER, user="bob")
    wait_until_started(pool, {of_bob})
    wait_for_cycles(pool, 3)
    assert started(pool) == {of_bob}

    case = cases(exporter, [behind])[behind]
    assert (case["reason"], case["jobs"]) == ("schedd_limit", 1)
    assert f"Job {too_large[0]} is the first" in case["sentences"][0]
    exporter.wait_for_value("htcondor_idle_jobs", 1, reason="schedd_limit")

    with pool.frozen("negotiator"):
        pool.run("condor_prio", "-p", 1, behind, user="alice")
        assert cases(exporter, [behind])[behind]["reason"] == "can_start"
    wait_until_started(pool, {behind})
