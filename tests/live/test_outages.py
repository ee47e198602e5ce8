"""A frozen daemon takes only its own series, and delays nothing else. tests/faults tries each of them."""

import pytest

from lab import promtool, wait_until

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
        # If it freezes in the middle of a round, that round's earlier answers stand until the next one fails.
        exporter.wait_for_value("htcondor_daemon_responding", 0, daemon="schedd")
        page = exporter.wait_for_value("htcondor_schedd_up", 0)
        assert page.value(SUCCESS, collector="shadows") == 0
        assert page.value("htcondor_shadow_waiting_jobs") is None
        assert page.value("htcondor_exporter_answer_missing", query="shadows.queue", reason="no_answer") == 1
        assert page.value("process_resident_memory_bytes") > 0
        assert page.value("htcondor_shadow_spawn_latency_seconds_count") is not None
        assert page.value("htcondor_process_open_fds", daemon="schedd") > 0
        exporter.wait_for_value("htcondor_up", 1)
        assert_host_metrics_stay_fresh(pool, exporter)
    assert exporter.wait_until_all_works().value("htcondor_shadow_waiting_jobs") == 0
