"""Shadow latency against fork times from /proc, which no ad and no log line has a part in."""

import os
import time
from pathlib import Path

import pytest

LATENCY = "htcondor_shadow_spawn_latency_seconds"
STARTUP = "htcondor_shadow_startup_seconds"
DELAY = 4


def fork_time(pid):
    ticks = int(Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[19])
    return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + ticks / os.sysconf("SC_CLK_TCK")


@pytest.fixture(scope="module")
def pool(version, make_module_pool):
    return make_module_pool(
        version,
        f"""
        JOB_START_DELAY = {DELAY}
        JOB_START_COUNT = 1
        JOB_EPOCH_HISTORY = $(SPOOL)/epoch_history
        """,
    )


def empty_queue(pool):
    pool.run("condor_rm", "-all", check=False)
    pool.wait_for(lambda: not pool.jobs() and not pool.pids("shadow"), what="an empty queue")


def test_latency_matches_fork_times_and_counts_each_run_once(pool, make_exporter):
    exporter = make_exporter(pool)
    pool.submit("executable = /bin/sleep\narguments = 600", 4)

    page = exporter.wait_for_value("htcondor_shadow_oldest_wait_seconds", lambda wait: wait >= 2)
    assert 1 <= page.value("htcondor_shadow_waiting_jobs") <= 3
    exporter.wait_for_value(f"{LATENCY}_count", lambda count: count >= 2)
    exporter.kill()
    page = exporter.start().wait_for_value(f"{LATENCY}_count", 4)

    forks = sorted(map(fork_time, pool.pids("shadow")))
    marked = sorted(job["EnteredCurrentStatus"] for job in pool.jobs())
    # The first shadow is forked as its job is marked; the others' marks are known to the second from that.
    waits = [fork - (forks[0] + mark - marked[0]) for fork, mark in zip(forks, marked, strict=True)]
    assert max(waits) > DELAY
    assert page.value(f"{LATENCY}_sum") == pytest.approx(sum(waits), abs=1.5 * 3)
    for bucket in page.series(f"{LATENCY}_bucket"):
        bound = float(bucket.labels["le"])
        assert sum(w + 1.5 <= bound for w in waits) <= bucket.value <= sum(w - 1.5 <= bound for w in waits)
    assert page.value("htcondor_shadow_waiting_jobs") == 0
    assert page.value("htcondor_shadow_oldest_wait_seconds") == 0

    # The runs end, and the epoch history shows each of them again.
    exporter.wait_for_value(f"{STARTUP}_count", 4)
    empty_queue(pool)
    epochs = pool.spool_dir / "epoch_history"
    assert epochs.read_text().count("*** EPOCH") == 4
    lines = epochs.read_text().count("\n")
    page = exporter.wait_for_value("htcondor_log_lines_total", lines, log="epoch_history")
    assert (page.value(f"{LATENCY}_count"), page.value(f"{STARTUP}_count")) == (4, 4)


def test_runs_between_polls_are_sampled_and_earlier_ones_are_not(pool, make_exporter):
    empty_queue(pool)
    pool.submit("executable = /bin/sleep\narguments = 600")
    (shadow,) = pool.wait_for(lambda: pool.pids("shadow"), what="a shadow")
    pool.wait_for(lambda: time.time() > fork_time(shadow) + 1, what="the next whole second")
    exporter = make_exporter(pool, interval="1h")

    pool.submit("executable = /bin/true", 2)
    pool.wait_for(lambda: len(pool.jobs()) == 1, what="the short jobs to end")
    empty_queue(pool)
    exporter.wait_for_value(f"{LATENCY}_count", 2)
    exporter.restart()
    assert exporter.scrape().value(f"{LATENCY}_count") == 2


def test_stamps_that_a_user_makes_up_are_not_believed(pool, make_exporter):
    exporter = make_exporter(pool, start=False)
    job = "executable = /bin/sleep\narguments = 600\n+ServerTime = 9999999999"
    (forged,) = pool.submit(job)
    pool.wait_for(lambda: pool.jobs("JobCurrentStartExecutingDate > 0"), what="the job to run")
    exporter.start()
    pool.run("condor_qedit", forged, "JobCurrentStartDate", "9999999999", user="alice")

    pool.submit(job, 2)
    page = exporter.wait_for_value(f"{LATENCY}_count", lambda count: count >= 2)
    assert page.value(f"{LATENCY}_sum") < 600
    empty_queue(pool)


def test_a_shadow_that_is_slow_to_come_up_shows_in_startup_alone(pool, make_exporter):
    wrapper = pool.script(
        "slow_shadow", 'case "$1" in -classad) ;; *) sleep 4;; esac\nexec condor_shadow "$@"'
    )
    pool.reconfig(f"SHADOW = {wrapper}\nJOB_START_DELAY = 0")
    pool.wait_for(lambda: str(wrapper) in pool.run("condor_config_val", "-schedd", "SHADOW").stdout)
    exporter = make_exporter(pool)

    pool.submit("executable = /bin/sleep\narguments = 600")
    page = exporter.wait_for_value(f"{STARTUP}_count", 1)
    assert page.value(f"{STARTUP}_sum") >= 3
    assert page.value(f"{LATENCY}_sum") < page.value(f"{STARTUP}_sum")
