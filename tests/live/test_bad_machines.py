"""Three real machines, of which the submit host loses stdout and another fails every job."""

from collections import Counter

import pytest

from htcondor_exporter.collectors.machines.condition import BROKEN, UNHEALTHY
from lab.incidents import ThreeMachines, canary_flags

SUCCESS = "htcondor_canary_success"
CANARY_RUNS = "htcondor_canary_runs_total"
RUNS = "htcondor_machine_runs_total"
SUSPECT = "htcondor_machine_suspect_runs"
CANARIES = "HTCondorExporterCanary"
ONLY = ("--collector.disable-defaults", "--collector.machines")
QUICK = "--collector.canary.interval=500ms"


@pytest.fixture(scope="module")
def pool(version):
    with ThreeMachines(version, cpus=2) as pool:
        yield pool


def canary_folders(exporter):
    return list(exporter.state_dir.glob("canary/*/*"))


def test_the_canary_sees_what_history_cannot(pool, make_exporter):
    host, failing, good = pool.machines
    pool.set_fault(host, "mute")
    pool.set_fault(failing, "fail")
    exporter = make_exporter(pool, *ONLY)
    pinned = {
        "executable": "/bin/hostname",
        "output": "lost",
        "should_transfer_files": "NO",
        "requirements": f'Machine == "{host}"',
    }
    pool.submit(pinned)
    exporter.wait_for(lambda page: page.sum(RUNS))

    # Only now, so that the job need not compete with canaries for the machine's two slots.
    exporter.stop()
    exporter.flags += [*canary_flags(pool), QUICK]
    exporter.start()
    page = exporter.wait_for(lambda page: page.sum("htcondor_canary_covered_machines") == 6)
    assert (pool.work_dir / "lost").read_text() == ""
    assert page.by(RUNS, "outcome") == {"success_unchecked": 1}
    for mode in ("transfer", "shared_fs"):
        assert page.by(SUCCESS, "machine", mode=mode) == {host: 0, failing: 0, good: 1}
        results = {result for result, count in page.by(CANARY_RUNS, "result", mode=mode).items() if count}
        assert results == {"success", "empty_output", "exit_nonzero"}
    assert f"machine={host} mode=shared_fs result=empty_output" in exporter.log

    pool.set_fault(host, None)
    pool.set_fault(failing, None)
    exporter.wait_for(lambda page: page.sum(SUCCESS) == 6)
    exporter.stop()
    pool.wait_for(lambda: not pool.jobs(CANARIES))
    assert canary_folders(exporter) == []


def test_a_canary_that_cannot_run_is_no_failure_and_a_crash_leaves_nothing(pool, make_exporter):
    flags = *ONLY, *canary_flags(pool), QUICK, "--collector.canary.submit=requirements=false"
    exporter = make_exporter(pool, *flags, start=False)
    assert exporter.once().series(CANARY_RUNS) == []
    assert (pool.jobs(CANARIES), canary_folders(exporter)) == ([], [])

    exporter.start()
    orphans = pool.wait_for(lambda: pool.jobs(CANARIES))
    exporter.kill()
    folders = set(canary_folders(exporter))
    assert folders

    exporter.flags.append("--collector.canary.timeout=1s")
    exporter.start()
    page = exporter.wait_for(lambda page: page.sum(CANARY_RUNS, result="not_run"))
    assert page.series(SUCCESS) == []
    assert page.by("htcondor_canary_machines", "mode") == {"shared_fs": 3, "transfer": 3}
    pool.wait_for(lambda: not pool.jobs(f"ClusterId == {orphans[0]['ClusterId']}"))
    assert folders.isdisjoint(canary_folders(exporter))
    exporter.stop()


def test_a_refusal_is_told_plainly(pool, make_exporter):
    """On 23.9 for want of a token, and on 25.14 by the site's own rule."""
    if pool.version != "23.9":
        pool.reconfig('SUBMIT_REQUIREMENT_NAMES = People\nSUBMIT_REQUIREMENT_People = Owner != "nobody"')
    exporter = make_exporter(pool, *ONLY, "--collector.canary", QUICK)
    exporter.wait_for_log("the account nobody could not submit")
    assert ("a token" in exporter.log) == (pool.version == "23.9"), exporter.log
    page = exporter.wait_for_value("htcondor_source_up", 0, source="canary")
    assert page.series(SUCCESS) == []


def test_history_names_the_machines(pool, make_exporter):
    mute, failing, _ = pool.machines
    pool.set_fault(mute, "mute")
    pool.set_fault(failing, None)
    exporter = make_exporter(pool, *ONLY)
    jobs = pool.submit_hostnames(36, seconds=0)
    page = exporter.wait_for(lambda page: page.sum(RUNS) == len(jobs))

    lost = sum((pool.work_dir / f"{job}.out").stat().st_size == 0 for job in jobs)
    assert page.by(RUNS, "machine", outcome="empty_output") == {mute: lost}
    history = pool.wait_for(
        lambda: pool.ads("condor_history", jobs[0].partition(".")[0]), lambda ads: len(ads) == len(jobs)
    )
    assert page.by(RUNS, "machine") == Counter(ad["LastRemoteHost"].rpartition("@")[2] for ad in history)
    assert page.by("htcondor_machine_suspect_runs", "machine", symptom="empty_output") == {mute: lost}
    assert page.value("htcondor_suspect_machines", symptom="failing") == 0


def test_a_read_only_execute_is_found_and_evictions_are_not_blamed(version, make_exporter):
    """25.14 has epoch history by default. On 23.9 the lost runs show only in ShadowLog."""
    evicting = """
        NODE3.PREEMPT = Evictable =?= true && Activity == "Busy" && time() - EnteredCurrentActivity > 3
        POLLING_INTERVAL = 1
        NEGOTIATOR_INTERVAL = 2
        SCHEDD_INTERVAL = 5
    """
    with ThreeMachines(version, evicting, cpus=2) as pool:
        _, read_only, preempting = pool.machines
        exporter = make_exporter(pool, *ONLY)
        pinned = {"requirements": f'Machine == "{preempting}"', "+Evictable": "true"}
        pool.submit({"executable": "/bin/sleep", "arguments": 600} | pinned, 2, user="bob")
        elsewhere = f'requirements = Machine != "{preempting}"\nexecutable = /bin/sleep\narguments = 0.5\n'

        def keep_busy(page):
            if not pool.jobs('Owner == "alice" && JobStatus == 1'):
                pool.submit(elsewhere, 12)
            return page.by(SUSPECT, "machine")

        def evictions():
            return pool.log("ShadowLog").count(f"evicted from slot1_1@{preempting}")

        with pool.read_only_execute(read_only):
            page = exporter.wait_for(lambda page: keep_busy(page) and evictions() >= 5, timeout=180)
        assert list(page.by(SUSPECT, "machine")) == [read_only]
        assert page.value(SUSPECT, symptom="interrupted") <= pool.log("StartLog.node2").count("Starter pid")
        exporter.wait_for(lambda page: not keep_busy(page), timeout=120)


def advised(pool, finding):
    """What the first command of its advice prints."""
    return pool.run(*finding.commands[0].split()).stdout


def test_broken_slots_and_failed_health_checks(make_pool, make_exporter):
    pool = make_pool(
        config="""
        DAEMON_LIST = MASTER COLLECTOR STARTD
        NUM_SLOTS_TYPE_1 = 3
        SLOT_TYPE_1 = cpus=3
        ScratchMounted = true
        STARTD_ATTRS = ScratchMounted
        STARTD_HEALTH_EXPRS = ScratchMounted
        """
    )
    exporter = make_exporter(pool, *ONLY)
    page = exporter.wait_for_value("htcondor_unfit_machines", 1, condition="broken")
    assert page.by("htcondor_machine_unfit", "condition", machine=pool.param("FULL_HOSTNAME")) == {
        "broken": 1
    }
    assert "Could not create" in advised(pool, BROKEN)
    pool.reconfig("ScratchMounted = false")
    exporter.wait_for_value("htcondor_unfit_machines", 1, condition="unhealthy")
    pool.wait_for(lambda: "ScratchMounted" in advised(pool, UNHEALTHY), interval=1)
    pool.reconfig("ScratchMounted = true")
    exporter.wait_for_value("htcondor_unfit_machines", 0, condition="unhealthy")


def test_a_dynamic_slot_that_a_job_broke(make_pool, make_exporter):
    """The slot is deleted, and only the startd's own ad tells of it."""
    pool = make_pool(config="TEST_JOB_CAN_BREAK_SLOT = true")
    exporter = make_exporter(pool, *ONLY)
    exporter.wait_for_value("htcondor_unfit_machines", 0, condition="broken")
    pool.submit({"executable": "/bin/true", "+StarterShouldExitBroken": 1})
    exporter.wait_for_value("htcondor_machine_unfit", 1, condition="broken", timeout=180)
    assert "Could not clean up" in advised(pool, BROKEN)
    assert pool.ads("condor_status", "-constraint", "SlotBrokenReason =!= undefined") == []


def test_output_that_goes_to_a_url_is_not_taken_for_empty(version, make_pool, make_exporter):
    pool = make_pool(version, "ENABLE_URL_TRANSFERS = true\nFILETRANSFER_PLUGINS = $(LIBEXEC)/curl_plugin")
    exporter = make_exporter(pool, *ONLY)
    job = {"executable": pool.script("result", "echo 42 >result"), "should_transfer_files": "YES"}
    job |= {"output": "$(ClusterId).out", "transfer_output_files": "result"}
    (everything := pool.work_dir / "everything").mkdir()
    everything.chmod(0o777)
    pool.submit(job | {"output_destination": f"file://{everything}"})
    pool.submit(job | {"transfer_output_remaps": f'"result = file://{pool.work_dir}/remapped"'})

    page = exporter.wait_for(lambda page: page.sum(RUNS) == 2, timeout=180)
    assert (everything / "result").read_text() == (pool.work_dir / "remapped").read_text() == "42\n"
    assert set(page.by(RUNS, "outcome")) <= {"success", "success_unchecked"}
