"""The hours to within 2 s a run, across a kill and a rotation. The machine must start jobs promptly."""

from lab.run_outcomes import SCRIPTS, Outcomes, assert_agree, config, has_counted

CORE_SECONDS = "htcondor_run_core_seconds_total"


def test_core_seconds_agree_with_the_jobs_event_logs(version, make_pool, make_exporter):
    pool = make_pool(version, config(version), scripts=SCRIPTS)
    exporter, outcomes = make_exporter(pool), Outcomes(pool)
    exporter.wait_for_value(CORE_SECONDS, 0, outcome="success")
    outcomes.start()
    exporter.wait_for(lambda page: page.sum(CORE_SECONDS))
    exporter.kill()
    outcomes.interrupt()
    outcomes.rotate()
    runs = outcomes.runs()
    page = exporter.start().wait_for(lambda page: has_counted(page, runs))
    assert_agree(page.by(CORE_SECONDS, "outcome"), runs)
    assert_agree(page.by("htcondor_run_gpu_seconds_total", "outcome"), runs, "gpus")
