"""The hours to within 2 s a run, across a kill and a rotation. The machine must start jobs promptly."""

from lab import run_checks
from lab.run_outcomes import SCRIPTS, Outcomes, config


def test_core_seconds_agree_with_the_jobs_event_logs(version, make_pool, make_exporter):
    pool = make_pool(version, config(version), scripts=SCRIPTS)
    exporter, outcomes = make_exporter(pool), Outcomes(pool)
    exporter.wait_for_value(run_checks.CORE_SECONDS, 0, outcome="success")
    outcomes.start(one_by_one=True)
    runs = run_checks.runs_across_a_kill_and_a_rotation(outcomes, exporter)
    run_checks.assert_each_run_counts_once(exporter.scrape(), runs)
    run_checks.assert_replay_and_report_say_the_same(pool, exporter)
    run_checks.assert_lengths_agree(exporter.scrape(), runs)
