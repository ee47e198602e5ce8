"""Real DAGMans are killed, with no event log."""

import signal

from lab.incidents import kill_dagman, submit_dag

DEATHS = "htcondor_dagman_deaths_total"


def test_deaths_nodes_and_stalls(version, make_pool, make_exporter):
    pool = make_pool(version, "DAGMAN_QUEUE_UPDATE_INTERVAL = 1\nDAGMAN_USER_LOG_SCAN_INTERVAL = 1")
    flags = "--collector.disable-defaults", "--collector.dags", "--collector.dags.stalled-after=1s"
    exporter = make_exporter(pool, *flags)
    assert exporter.scrape().value(DEATHS, signal="9") == 0
    submit_dag(pool, "stuck", "JOB A never.sub\nJOB B false.sub\nJOB C true.sub\nPARENT B CHILD C")
    killed, _, removed = (submit_dag(pool, name) for name in ("killed", "crashed", "removed"))
    pool.submit({"universe": "scheduler", "executable": pool.script("suicide", "kill -9 $$")})
    pool.run("condor_rm", removed)

    # This one leaves the queue while nobody looks.
    exporter.kill()
    kill_dagman(pool, "crashed", signal.SIGSEGV)
    exporter.start()
    kill_dagman(pool, "killed")
    exporter.wait_for_value(DEATHS, 1, signal="9")
    exporter.wait_for_log(f"job={killed} dag=killed.dag")
    pool.run("condor_rm", killed)
    exporter.restart()

    def only_the_stuck_one(page):
        nodes = {state: count for state, count in page.by("htcondor_dag_nodes", "state").items() if count}
        return nodes == {"queued": 1, "failed": 1, "futile": 1} and page.sum("htcondor_dags_stalled")

    page = exporter.wait_for(only_the_stuck_one)
    assert pool.log("SchedLog").count("died with signal") == 3
    assert page.by(DEATHS, "signal") == {"6": 0, "9": 1, "11": 1, "15": 0}
    assert page.value("htcondor_dags_stalled", reason="idle_jobs") == page.value("htcondor_dags_failing") == 1
