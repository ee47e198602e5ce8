"""Each daemon frozen, killed and restarted, and the whole pool absent."""

import os
import signal

import pytest

from lab import NEWEST, wait_until
from lab.keeper import process

CONFIG = """
    MASTER_BACKOFF_CONSTANT = 1
    MASTER_BACKOFF_CEILING = 1
    SCHEDD_INTERVAL = 5
    NEGOTIATOR_UPDATE_INTERVAL = 5
"""
JOBS = 7
LAST_SUCCESS = "htcondor_scrape_collector_last_success_timestamp_seconds"
EXITS = "htcondor_daemon_exits_total"

# What turns 0 when a daemon is silent, and a metric that is copied from it.
SIGNS = {
    "collector": ("htcondor_central_manager_up", {}, "htcondor_slots"),
    "negotiator": ("htcondor_daemon_responding", {"daemon": "negotiator"}, None),
    "schedd": ("htcondor_schedd_up", {}, "htcondor_jobs"),
    "shared_port": ("htcondor_up", {}, "htcondor_jobs"),
    "startd": ("htcondor_daemon_responding", {"daemon": "startd"}, None),
}


def start_with_jobs(pool):
    pool.start().submit({"executable": "/bin/true", "hold": True}, JOBS)
    return pool


def wait_for_the_truth(exporter):
    """The held jobs, the startd's eight CPUs, and every daemon answering."""

    def seen(page):
        responding = page.by("htcondor_daemon_responding", "daemon")
        answering = {daemon for daemon in ("negotiator", "schedd", "startd") if responding.get(daemon)}
        return page.sum("htcondor_jobs"), page.sum("htcondor_slot_cpus"), len(answering)

    exporter.wait_for(seen, lambda found: found == (JOBS, 8, 3), timeout=240)
    page = exporter.wait_until_all_works(timeout=120)
    assert page.sum("htcondor_log_gaps_total") == 0
    assert "Traceback" not in exporter.log
    return page


def assert_goes_on(exporter, *collectors):
    for collector in collectors:
        before = exporter.scrape().value(LAST_SUCCESS, collector=collector)
        exporter.wait_for_value(LAST_SUCCESS, before.__lt__, collector=collector)


@pytest.fixture(scope="module")
def pool(make_module_pool):
    return start_with_jobs(make_module_pool(NEWEST, CONFIG, start=False))


@pytest.fixture(scope="module")
def exporter(pool, make_module_exporter):
    return make_module_exporter(pool, "--collect.timeout=5s")


@pytest.mark.parametrize("daemon", SIGNS)
def test_frozen(pool, exporter, daemon):
    sign, labels, copied = SIGNS[daemon]
    wait_for_the_truth(exporter)
    with pool.frozen(daemon):
        exporter.wait_for_value(sign, 0, **labels)
        page = exporter.wait_for(lambda page: not page.series(copied))
        assert page.value("htcondor_process_open_fds", daemon=daemon) > 0
        assert_goes_on(
            exporter, "process", *(["shadows"] if daemon in ("collector", "negotiator", "startd") else [])
        )
    wait_for_the_truth(exporter)


def test_a_blocked_call_delays_no_scrape_and_dies_with_its_parent(pool, make_exporter):
    exporter = make_exporter(pool, "--collect.timeout=1h")
    with pool.frozen("collector"):
        # Another worker is started only when one is stuck.
        wait_until(lambda: len(exporter.workers()) > 2)
        assert_goes_on(exporter, "process", "logs")
        workers = exporter.workers()
        exporter.kill()
        wait_until(lambda: not any(map(process, workers)), timeout=15)


def test_a_frozen_master_hides_nothing_even_from_a_new_exporter(pool, make_exporter):
    with pool.frozen("master"):
        assert wait_for_the_truth(make_exporter(pool)).value("htcondor_master_up") == 1


@pytest.mark.parametrize("daemon", SIGNS)
def test_killed_and_restarted(pool, exporter, daemon):
    sign, labels, _ = SIGNS[daemon]
    # A negotiator that fails is let go if the collector, which may be new, does not list it.
    pool.wait_for(lambda: pool.ads("condor_status", "-negotiator"), what="the negotiator's ad")
    exporter.wait_for_value("htcondor_daemon_present", 1, daemon="negotiator")
    wait_for_the_truth(exporter)
    with pool.frozen("master"):
        os.kill(pool.pid(daemon), signal.SIGKILL)
        exporter.wait_for_value(sign, 0, **labels)
        exporter.wait_for_value("htcondor_process_open_fds", None, daemon=daemon)
    exporter.wait_for_value(EXITS, 1, daemon=daemon, cause="signal")
    exporter.wait_for_value("htcondor_process_open_fds", bool, daemon=daemon)
    assert wait_for_the_truth(exporter).value(EXITS, daemon=daemon, cause="signal") == 1


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_workers_that_fail_at_any_moment_give_no_wrong_number(exporter, number):
    wait_for_the_truth(exporter)
    for _ in range(3):
        victims = set(wait_until(exporter.workers))
        for pid in victims:
            os.kill(pid, number)

        def replaced(page, victims=victims):
            assert page.sum("htcondor_jobs") in (0, JOBS)
            assert page.sum("htcondor_jobs") or not page.series("htcondor_jobs")
            return set(exporter.workers()) - victims

        exporter.wait_for(replaced)
    wait_for_the_truth(exporter)


@pytest.mark.xdist_group("faults.absent")
def test_the_pool_is_absent_at_the_start_and_later_killed_whole(version, make_pool, make_exporter):
    pool = make_pool(version, CONFIG, start=False)
    exporter = make_exporter(pool, "--collect.timeout=5s")

    def wait_until_it_says_so():
        for metric in ("htcondor_up", "htcondor_master_up", "htcondor_schedd_up"):
            exporter.wait_for_value(metric, 0)
        copied = ("htcondor_jobs", "htcondor_slots", "htcondor_process_open_fds")
        exporter.wait_for(lambda page: not any(map(page.series, copied)))

    wait_until_it_says_so()
    start_with_jobs(pool)
    wait_for_the_truth(exporter)
    pool.stop()
    wait_until_it_says_so()
    pool.start()
    page = wait_for_the_truth(exporter)
    assert page.value("htcondor_log_events_total", log="MasterLog", event="daemon_start") == 2
