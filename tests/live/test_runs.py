"""A run of each outcome on a real pool, against the jobs' own event logs.

25.14 counts from epoch history, and 23.9, which has none by default, from history. The GPUs are not real.
Other tests load the machine, so a length is held only to the events around it. `tests/faults` asks for 2 s.
"""

import pytest

from lab import NEWEST, run_checks
from lab.run_checks import CORE_SECONDS, ONLY_RUNS
from lab.run_outcomes import SCRIPTS, SECRET, Outcomes, config


@pytest.fixture(scope="module")
def pool(version, make_module_pool):
    return make_module_pool(version, config(version), scripts=SCRIPTS)


@pytest.fixture(scope="module")
def exporter(pool, make_module_exporter):
    exporter = make_module_exporter(pool, *ONLY_RUNS, "--collector.runs.gpu-idle-seconds=3", interval="3s")
    exporter.wait_for_value(CORE_SECONDS, 0, outcome="success")
    return exporter


@pytest.fixture(scope="module")
def outcomes(pool, exporter):
    outcomes = Outcomes(pool)
    outcomes.start()
    return outcomes


@pytest.fixture(scope="module")
def runs(outcomes, exporter):
    return run_checks.runs_across_a_kill_and_a_rotation(outcomes, exporter)


def test_gpus_that_are_claimed_and_idle(outcomes, exporter):
    def claimed(page):
        return {
            (each.labels["user"], each.labels["use"]): each.value
            for each in page.series("htcondor_user_claimed_gpus")
        }

    expected = {("alice@pool.test", "busy"): 1, ("bob@pool.test", "idle"): 2}
    exporter.wait_for(claimed, lambda found: found == expected, timeout=120)


def test_each_run_counts_once_across_a_kill_and_a_rotation(runs, exporter):
    page = exporter.scrape()
    run_checks.assert_each_run_counts_once(page, runs)
    run_checks.assert_lengths_agree(page, runs, under_load=True)
    limits = page.by("htcondor_run_interruptions_total", "cause", outcome="over_limit")
    assert limits == {"memory": 1, "disk": 1, "time": 1}


def test_replay_and_report_say_the_same(runs, pool, exporter):
    run_checks.assert_replay_and_report_say_the_same(pool, exporter)


def test_a_failing_endpoint_is_a_finding_without_its_password(version, runs, exporter):
    page, status = exporter.scrape(), exporter.get("/")[1]
    assert page.by("htcondor_transfers_total", "outcome", protocol="lab") == {"success": 1, "failure": 1}
    failing = page.by("htcondor_transfer_endpoint_failing_users", "endpoint")
    assert failing == ({"lab://down.example": 1} if version == NEWEST else {})
    assert ("Transfers with lab://down.example fail" in status) == (version == NEWEST)
    assert SECRET not in page.text + status + exporter.log


def test_the_setting_that_check_names_gives_every_outcome(version, runs, pool, exporter):
    said = exporter.run("check", *ONLY_RUNS, "--check.timeout=60s").stdout
    settings = [line.strip() for line in said.splitlines() if "JOB_EPOCH_HISTORY = " in line]
    assert len(settings) == (version != NEWEST), said
    if not settings:
        return
    pool.reconfig(*settings)
    exporter.wait_for(lambda page: page.series("htcondor_source_up", source="epoch_history"), timeout=120)
    before = exporter.scrape().by("htcondor_runs_total", "outcome")
    pool.submit({"executable": "/bin/false", "max_retries": 1})
    pool.wait_for(lambda: not pool.jobs(), what="the job to end", timeout=120, interval=1)
    exporter.wait_for_value("htcondor_runs_total", before["failed"] + 2, outcome="failed")
    assert exporter.scrape().value("htcondor_runs_total", outcome="unknown") == before["unknown"]
