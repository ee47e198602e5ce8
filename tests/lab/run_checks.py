"""Holds the hours in the metrics, in `replay` and in `report` to the runs of `lab.run_outcomes`."""

import json
from collections import Counter, defaultdict

from lab.page import Page

SECONDS_A_RUN = 2
"""How far a run's length may lie from that in its event log."""
CORE_SECONDS = "htcondor_run_core_seconds_total"
ONLY_RUNS = ("--collector.disable-defaults", "--collector.runs")

_WEIGHTS = {"core": "cores", "gpu": "gpus"}


def runs_across_a_kill_and_a_rotation(outcomes, exporter):
    """The exporter is killed while jobs run, and is back only after the rest have ended and a rotation."""
    exporter.wait_for(lambda page: page.sum(CORE_SECONDS), timeout=120)
    exporter.kill()
    outcomes.interrupt()
    outcomes.rotate()
    exporter.start()
    exporter.wait_for(
        lambda page: page.series("htcondor_group_run_core_seconds_total", group="after_rotation")
    )
    return outcomes.runs()


def assert_each_run_counts_once(page, runs):
    counted = {
        outcome: count for outcome, count in page.by("htcondor_runs_total", "outcome").items() if count
    }
    # History has all of a job's runs of unknown outcome as one or two.
    unknown = [run.case for run in runs if run.outcome == "unknown"]
    assert len(set(unknown)) <= counted.pop("unknown", 0) <= len(unknown)
    assert counted == Counter(run.outcome for run in runs if run.outcome != "unknown")


def assert_lengths_agree(page, runs, *, under_load=False):
    """Job by job and outcome by outcome. The totals of users and of the schedd must then be their sums."""
    alike = defaultdict(list)
    for run in runs:
        alike[run.case, run.outcome].append(run)
    users = {run.case: run.user for run in runs}
    for unit, weight in _WEIGHTS.items():
        counted = _values(page, f"group_run_{unit}", "group", "outcome")
        assert counted.keys() <= alike.keys()
        for key, its_runs in alike.items():
            least = most = 0
            for run in its_runs:
                shortest, longest = (run.shortest, run.longest) if under_load else (run.seconds, run.seconds)
                least += getattr(run, weight) * (shortest - SECONDS_A_RUN)
                most += getattr(run, weight) * (longest + SECONDS_A_RUN)
            assert least <= counted[key] <= most, f"{counted[key]} {unit}-seconds for {its_runs}"
        by_user, by_outcome = Counter(), Counter()
        for (case, outcome), seconds in counted.items():
            by_user[users[case], outcome] += seconds
            by_outcome[outcome,] += seconds
        assert _values(page, f"user_run_{unit}", "user", "outcome") == by_user
        assert _values(page, f"run_{unit}", "outcome") == by_outcome


def assert_report_says_the_same(report, page):
    for unit in _WEIGHTS:
        reported = {(row["outcome"],): round(row[f"{unit}_hours"] * 3600) for row in report["outcomes"]}
        assert Counter(reported) == _values(page, f"run_{unit}", "outcome")
    reported = {(row["group"],): round(row["core_hours"] * 3600) for row in report["groups"]}
    assert Counter(reported) == _values(page, "group_run_core", "group")


def assert_replay_and_report_say_the_same(pool, exporter):
    """`report` finds the files by itself."""
    live, files = exporter.scrape(), map(str, pool.spool_dir.glob("*history*"))
    replayed = Page(exporter.run("replay", "--format=metrics", *ONLY_RUNS, *files, check=True).stdout)
    for unit in _WEIGHTS:
        of_each_job = (f"group_run_{unit}", "group", "outcome")
        assert _values(replayed, *of_each_job) == _values(live, *of_each_job)
    report = json.loads(exporter.run("report", "--format=json", "--since=1d", check=True).stdout)
    assert_report_says_the_same(report, live)


def _values(page, stem, *labels):
    sums = Counter()
    for each in page.series(f"htcondor_{stem}_seconds_total"):
        sums[tuple(each.labels[label] for label in labels)] += each.value
    return +sums
