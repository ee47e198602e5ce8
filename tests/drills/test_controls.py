"""Healthy pools raise nothing. Silence has no condition to wait for, so these watch for a fixed time."""

import time

import pytest

from lab.incidents import ThreeMachines, submit_dag

SLEEPER = {"executable": "/bin/sleep", "arguments": 3600}
# Longer than any alert about these takes to fire.
MINUTES = 10


def watch(site, minutes, meanwhile=lambda: None):
    end = time.monotonic() + minutes * 60
    while time.monotonic() < end:
        meanwhile()
        time.sleep(20)
        assert site.ever_fired() == []
    assert site.alertmanager.notices == []
    assert site.broken_rules() == {}


def test_busy_pool(make_site, report):
    site = make_site(kind=ThreeMachines, flags=("--collector.canary",))
    pool = site.pool

    def keep_busy():
        if len(pool.jobs("JobStatus == 1")) < 10:
            pool.submit_hostnames(6, seconds=10)
            pool.submit({"executable": "/bin/false"}, 3, user="bob")
            pool.submit({"executable": "/bin/true", "output": "nothing", "should_transfer_files": "YES"}, 2)

    pool.submit({"executable": "/bin/no-such-program"}, 3, user="bob")
    pool.submit(SLEEPER | {"hold": "true"}, 60)
    pool.run("condor_hold", *pool.submit(SLEEPER | {"requirements": "false"}, 60), user="alice")
    finished = submit_dag(pool, "finished", "JOB A true.sub\nJOB B true.sub\nPARENT A CHILD B")
    removed = submit_dag(pool, "removed")
    watch(site, 2, keep_busy)

    pool.run("condor_rm", removed, user="alice")
    pool.run("condor_reconfig")
    watch(site, 1, keep_busy)

    schedd = pool.pid("schedd")
    pool.run("condor_restart")
    pool.wait_for(lambda: pool.pid("schedd") != schedd, what="a new schedd", timeout=300, interval=1)
    pool.wait_until_up()
    watch(site, 2, keep_busy)

    site.exporter.restart()
    watch(site, MINUTES - 2, keep_busy)

    runs = site.prometheus.value("sum(htcondor_machine_runs_total)")
    report(f"nothing fired during {runs:.0f} runs")
    assert runs > 50
    assert [ad["ExitCode"] for ad in pool.ads("condor_history", finished)] == [0]


def at_quota(pool):
    pool.submit(SLEEPER | {"accounting_group": "small"}, 5)


def at_ceiling(pool):
    pool.run("condor_userprio", "-setceiling", "alice@pool.test", 2)
    pool.submit(SLEEPER, 5)


def unmatchable(pool):
    pool.submit(SLEEPER | {"requirements": "TARGET.HasUnicorn =?= true"}, 3)


def needing_no_match(pool):
    pool.submit(SLEEPER | {"universe": "local"}, 3)


SMALL_SLOTS = "NUM_SLOTS_TYPE_1 = 8\nSLOT_TYPE_1 = cpus=1\nSLOT_TYPE_1_PARTITIONABLE = false"
SMALL_GROUP = "GROUP_NAMES = small\nGROUP_QUOTA_small = 2\nGROUP_ACCEPT_SURPLUS = false"
# Configuration, what to submit, and how many jobs then run.
WAITING = {
    "group_at_quota": (f"{SMALL_SLOTS}\n{SMALL_GROUP}", at_quota, 2),
    "user_at_ceiling": (f"{SMALL_SLOTS}\nNEGOTIATOR_PREFETCH_REQUESTS = false", at_ceiling, 2),
    "full_pool": (
        "NUM_CPUS = 2\nNEGOTIATOR_CONSIDER_PREEMPTION = false",
        lambda pool: pool.submit(SLEEPER, 5),
        2,
    ),
    "nothing_matches": ("", unmatchable, 0),
    "no_match_needed": ("START_LOCAL_UNIVERSE = false", needing_no_match, 0),
}


@pytest.mark.parametrize(("config", "submit", "running"), WAITING.values(), ids=WAITING)
def test_jobs_that_wait_for_a_reason(config, submit, running, make_site, report):
    site = make_site(config)
    submit(site.pool)
    watch(site, MINUTES)

    requests = site.prometheus.value("increase(htcondor_schedd_resource_requests_total[5m])")
    report(f"nothing fired; {requests:.0f} requests in the last 5 minutes")
    assert (len(site.pool.jobs("JobStatus == 2")), len(site.pool.jobs("JobStatus == 1"))) == (running, 3)
