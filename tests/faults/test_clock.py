"""A clock that is stepped, forward and back. Only one process's is: never this machine's."""

import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from lab import NEWEST, UnavailableError
from lab.machine import CHECKOUT

HOUR = 3600
YEAR = 365 * 24 * HOUR
LAST_SUCCESS = "htcondor_scrape_collector_last_success_timestamp_seconds"
LATENCY = "htcondor_shadow_spawn_latency_seconds_count"

# libfaketime makes Python's `time.sleep` fail, so the exporter's clock is moved from within.
SITECUSTOMIZE = """
import pathlib, time
true_time, shift = time.time, pathlib.Path(__file__).with_name("shift")
time.time = lambda: true_time() + int(shift.read_text())
"""


class Clock:
    def __init__(self, folder):
        self.file = folder / "shift"
        self.step_to(0)

    def step_to(self, shift):
        draft = self.file.with_suffix(".new")
        draft.write_text(f"{shift:+}\n")
        draft.replace(self.file)


@pytest.fixture
def clock(folder):
    return Clock(folder)


@pytest.fixture
def shifted(folder):
    """The environment of an exporter that goes by `clock`."""
    (folder / "sitecustomize.py").write_text(SITECUSTOMIZE)
    return {"PYTHONPATH": f"{folder}:{CHECKOUT / 'exporter'}"}


def wait_for_a_round(exporter, collector, shift):
    after = time.time() + shift
    exporter.wait_for_value(LAST_SUCCESS, lambda at: after < at < after + 600, collector=collector)


def test_rounds_go_on_and_every_line_counts_once(scribe, on_logs, clock, shifted):
    exporter = on_logs(env=shifted)
    scribe.wait_until_counted(exporter)
    with scribe.storm(lambda: time.strftime("%Y%m%dT%H%M%S")):
        for shift in (-2 * HOUR, 2 * HOUR, YEAR, -YEAR, 0):
            clock.step_to(shift)
            wait_for_a_round(exporter, "logs", shift)
            exporter.restart()
    scribe.wait_until_counted(exporter)


@pytest.mark.parametrize(("shift", "gaps"), [(-2 * HOUR, 0), (2 * HOUR, 1)])
def test_a_step_while_it_is_down_is_an_absence_only_forward(scribe, on_logs, clock, shifted, shift, gaps):
    exporter = on_logs(env=shifted)
    scribe.wait_until_counted(exporter)
    exporter.stop()
    clock.step_to(shift)
    for number in range(3):
        scribe.write(10)
        scribe.rotate(3 - number)
    for age, path in enumerate(sorted(scribe.path.parent.iterdir())):
        os.utime(path, (time.time() + shift - age,) * 2)
    scribe.events -= 30 * gaps
    scribe.wait_until_counted(exporter.start(), gaps=gaps)


def test_the_master_stays_up_when_the_boot_time_moves(make_pool, make_exporter, folder, clock, shifted):
    """As in a container, where /proc/locks does not name the master."""
    pool = make_pool(NEWEST, "DAEMON_LIST = MASTER")
    procfs = folder / "proc"
    procfs.mkdir()
    for pid in (1, pool.pid("master")):
        (procfs / str(pid)).symlink_to(f"/proc/{pid}")
    booted = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)

    def step_to(shift):
        (procfs / "stat.new").write_text(f"btime {booted + shift:.0f}\n")
        (procfs / "stat.new").replace(procfs / "stat")
        clock.step_to(shift)

    step_to(0)
    exporter = make_exporter(pool, f"--path.procfs={procfs}", env=shifted)
    for shift in (0, 2 * HOUR, -2 * HOUR):
        step_to(shift)
        for _ in range(2):
            wait_for_a_round(exporter, "process", shift)
        assert exporter.scrape().value("htcondor_master_up") == 1


def test_each_run_is_sampled_once_whatever_the_schedds_clock_does(make_pool, make_exporter, folder, clock):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketime.so.1"), None)
    if not library:
        raise UnavailableError("libfaketime is not installed")
    environment = f"LD_PRELOAD={shutil.copy(library, folder)} FAKETIME_TIMESTAMP_FILE={clock.file}"
    environment += " FAKETIME_NO_CACHE=1 FAKETIME_DONT_FAKE_MONOTONIC=1 NO_FAKE_STAT=1"
    config = f"""
        SCHEDD_ENVIRONMENT = "{environment}"
        MASTER_BACKOFF_CONSTANT = 1
        JOB_EPOCH_HISTORY = $(SPOOL)/epoch_history
    """
    pool = make_pool(NEWEST, config)
    exporter = make_exporter(pool)
    for runs, shift in enumerate((HOUR, 0), start=1):
        clock.step_to(shift)
        # Its own timers stand still for as long as its clock went back.
        os.kill(pool.pid("schedd"), signal.SIGKILL)
        exporter.wait_for_value("htcondor_log_events_total", runs, log="SchedLog", event="daemon_start")
        pool.wait_until_up()
        for _ in range(3):
            wait_for_a_round(exporter, "shadows", 0)
        pool.submit({"executable": "/bin/sleep", "arguments": 3600})
        (job,) = pool.wait_for(lambda: pool.jobs("JobCurrentStartExecutingDate > 0"), timeout=240)
        assert job["JobCurrentStartDate"] == pytest.approx(time.time() + shift, abs=600)
        exporter.wait_for_value(LATENCY, runs)
        pool.run("condor_rm", "-all")
        pool.wait_for(lambda: not pool.jobs() and not pool.pids("shadow"), what="an empty queue")
    lines = (pool.spool_dir / "epoch_history").read_text().count("\n")
    assert exporter.wait_for_value("htcondor_log_lines_total", lines, log="epoch_history").value(LATENCY) == 2
