"""A run of each outcome on a real pool, against the jobs' own event logs.

25.14 counts from epoch history, and 23.9, which has none by default, from history. The GPUs are not real.
"""

import json
from collections import Counter

import pytest

from lab import Page
from lab.run_outcomes import SCRIPTS, SECRET, Outcomes, assert_agree, config, has_counted

CORE_SECONDS = "htcondor_run_core_seconds_total"
ONLY_RUNS = ("--collector.disable-defaults", "--collector.runs")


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
    """The exporter is killed while jobs run, and is back only after the rest have ended and a rotation."""
    exporter.wait_for(lambda page: page.sum(CORE_SECONDS), timeout=120)
    exporter.kill()
    outcomes.interrupt()
    outcomes.rotate()
    exporter.start()
    runs = outcomes.runs()
    exporter.wait_for(lambda page: has_counted(page, runs))
    return runs


def test_gpus_that_are_claimed_and_idle(outcomes, exporter):
    def claimed(page):
        return {
            (each.labels["user"], each.labels["use"]): each.value
            for each in page.series("htcondor_user_claimed_gpus")
        }

    expected = {("alice@pool.test", "busy"): 1, ("bob@pool.test", "idle"): 2}
    exporter.wait_for(claimed, lambda found: found == expected, timeout=120)


def test_each_run_counts_once_across_a_kill_and_a_rotation(version, runs, exporter):
    page = exporter.scrape()
    counted = page.by("htcondor_runs_total", "outcome")
    expected = dict.fromkeys(counted, 0) | Counter(run.outcome for run in runs)
    if version == "23.9":  # History has a job's earlier runs as one.
        assert 2 <= counted.pop("unknown") <= expected.pop("unknown")
    assert counted == expected
    assert_agree(page.by(CORE_SECONDS, "outcome"), runs, slow_starts=True)
    assert_agree(page.by("htcondor_run_gpu_seconds_total", "outcome"), runs, "gpus", slow_starts=True)
    assert page.by("htcondor_group_run_core_seconds_total", "outcome", group="physics").keys() == {"failed"}
    used = page.by("htcondor_user_run_gpu_used_seconds_total", "user")
    assert used["alice@pool.test"] > used["bob@pool.test"] == 0
    assert SECRET not in page.text + exporter.get("/")[1] + exporter.log


def test_replay_and_report_say_the_same(runs, pool, exporter):
    live = exporter.scrape().by(CORE_SECONDS, "outcome")
    files = pool.spool_dir.glob("*history*")
    replayed = Page(
        exporter.run("replay", "--format=metrics", *ONLY_RUNS, *map(str, files), check=True).stdout
    )
    assert replayed.by(CORE_SECONDS, "outcome") == live
    report = json.loads(exporter.run("report", "--format=json", "--since=1d", check=True).stdout)
    assert (
        dict.fromkeys(live, 0)
        | {row["outcome"]: round(row["core_hours"] * 3600) for row in report["outcomes"]}
        == live
    )


def test_check_names_the_setting_that_gives_every_outcome(version, exporter):
    said = exporter.run("check", *ONLY_RUNS, "--check.timeout=60s").stdout
    assert ("JOB_EPOCH_HISTORY = " in said) == (version == "23.9"), said
