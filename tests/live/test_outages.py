"""Frozen daemons take only their own series, delay nothing else, and come back by themselves."""

import os
import signal

import pytest

from lab import promtool, wait_until
from lab.keeper import process

SUCCESS = "htcondor_scrape_collector_success"
LAST_SUCCESS = "htcondor_scrape_collector_last_success_timestamp_seconds"


@pytest.fixture(scope="module")
def pool(version, make_module_pool):
    return make_module_pool(version)


@pytest.fixture(scope="module")
def exporter(pool, make_module_exporter):
    return make_module_exporter(pool, "--collect.timeout=3s")


def assert_host_metrics_stay_fresh(pool, exporter):
    page = exporter.scrape()
    lines = page.value("htcondor_log_lines_total", log="MasterLog")
    with (pool.log_dir / "MasterLog").open("a") as log:
        log.write("12/25/26 11:00:00 a line from the test\n")
    exporter.wait_for_value("htcondor_log_lines_total", lambda now: now > lines, log="MasterLog")
    before = page.value(LAST_SUCCESS, collector="process")
    exporter.wait_for_value(LAST_SUCCESS, lambda now: now > before, collector="process")


def test_prometheus_scrapes_it_and_promtool_has_nothing_to_say(version, pool, exporter, make_prometheus):
    pool.submit("executable = /bin/true")
    exporter.wait_for_value("htcondor_shadow_spawn_latency_seconds_count", lambda _: True)
    page = exporter.wait_until_all_works()
    verdict = promtool("check", "metrics", stdin=page.text, version=version)
    assert (verdict.returncode, verdict.stdout + verdict.stderr) == (0, "")

    prometheus = make_prometheus(exporter, version=version)

    def not_stored():
        stored = {labels["__name__"] for labels, _ in prometheus.query('{job="htcondor"}')}
        return {each.name for each in exporter.scrape().samples} - stored

    wait_until(not_stored, lambda names: not names)


def test_a_frozen_schedd(pool, exporter):
    exporter.wait_until_all_works()
    with pool.frozen("schedd"):
        page = exporter.wait_for_value("htcondor_schedd_up", 0)
        assert page.value(SUCCESS, collector="shadows") == 0
        assert page.value("htcondor_shadow_waiting_jobs") is None
        assert page.value("htcondor_shadow_spawn_latency_seconds_count") is not None
        assert page.value("htcondor_process_open_fds", daemon="schedd") > 0
        exporter.wait_for_value("htcondor_up", 1)
        assert_host_metrics_stay_fresh(pool, exporter)
    assert exporter.wait_until_all_works().value("htcondor_shadow_waiting_jobs") == 0


def test_a_frozen_collector(pool, exporter):
    with pool.frozen("collector"):
        exporter.wait_for_value("htcondor_central_manager_up", 0, address=pool.address)
        page = exporter.wait_for_value(SUCCESS, 0, collector="slots")
        assert page.value("htcondor_up") == 0
        assert not page.series("htcondor_slots")
        before = page.value(LAST_SUCCESS, collector="shadows")
        exporter.wait_for_value(LAST_SUCCESS, lambda now: now > before, collector="shadows")
        assert_host_metrics_stay_fresh(pool, exporter)
    assert exporter.wait_until_all_works().value("htcondor_up") == 1


def test_killed_workers_are_replaced(exporter):
    killed = exporter.workers()
    for pid in killed:
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: set(exporter.workers()) - set(killed))
    exporter.wait_until_all_works()


def test_a_blocked_call_delays_no_scrape_and_dies_with_its_parent(pool, make_exporter):
    exporter = make_exporter(pool, "--collect.timeout=1h")
    with pool.frozen("collector"):
        # Another worker is started only when one is stuck.
        wait_until(lambda: len(exporter.workers()) > 2)
        assert_host_metrics_stay_fresh(pool, exporter)
        workers = exporter.workers()
        exporter.kill()
        wait_until(lambda: not any(map(process, workers)), timeout=15)
