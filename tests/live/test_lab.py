"""The lab itself: other tests take its word as the truth."""

import os
import pwd
import shutil
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import prometheus_client
import pytest

from lab import NEWEST, Page, load_jobs, load_slots, promtool, wait_until
from lab.keeper import process
from lab.machine import CHECKOUT


@pytest.fixture(scope="module")
def pool(version, make_module_pool):
    return make_module_pool(version, "GREETING = $(LOCAL_DIR)/hello")


def test_the_pool_is_of_the_version_asked_for(pool, version):
    assert f"$CondorVersion: {version}." in pool.run("condor_version").stdout
    assert pool.param("GREETING") == f"{pool.folder}/hello"


def test_a_job_runs_as_its_owner(pool):
    (job,) = pool.submit({"executable": pool.script("who", "id -un"), "output": "who.out"}, user="bob")
    pool.wait_for(lambda: pool.ads("condor_history", job))
    assert (pool.work_dir / "who.out").read_text() == "bob\n"


def test_a_pid_is_the_one_that_the_daemon_logs(pool):
    for daemon, log in {"master": "MasterLog", "schedd": "SchedLog", "collector": "CollectorLog"}.items():
        assert f"** PID = {pool.pid(daemon)}" in pool.log(log)


def test_a_frozen_daemon_answers_again_afterwards(pool):
    with pool.frozen("schedd"), pytest.raises(subprocess.TimeoutExpired):
        pool.run("condor_q", timeout=1)
    assert "Total for all users" in pool.run("condor_q", "-totals").stdout


def test_reconfig_reaches_a_running_daemon(pool):
    pool.reconfig("MAX_JOBS_RUNNING = 77")
    pool.wait_for(lambda: pool.run("condor_config_val", "-schedd", "MAX_JOBS_RUNNING").stdout == "77\n")


def test_an_installed_htcondor_serves_an_ordinary_user_beside_the_machines_own_pool(pool, folder):
    """Inside the tree HTCondor is installed, and `pool` is the machine's own."""
    shutil.copytree(CHECKOUT / "tests/lab", folder / "lab")
    shutil.copytree(prometheus_client.__path__[0], folder / "prometheus_client")
    (folder / "visit.py").write_text("""
from lab import Installed, Pool
with Pool(Installed()) as pool:
    (job,) = pool.submit({"executable": pool.script("who", "id -un"), "output": "who.out"})
    pool.wait_for(lambda: pool.ads("condor_history", job))
    print((pool.work_dir / "who.out").read_text(), end="")
""")
    master = pool.pid("master")

    assert pool.run("python3", folder / "visit.py", user="alice").stdout == "alice\n"

    assert pool.pid("master") == master
    assert not pool.ads("condor_history", "alice")


def test_the_exporter_has_no_privilege(pool, make_exporter):
    exporter = make_exporter(pool)
    status = Path(f"/proc/{exporter.pid}/status").read_text()
    assert f"Uid:\t{pwd.getpwnam('nobody').pw_uid}\t" in status
    assert "CapEff:\t0000000000000000" in status


def test_the_totals_of_a_load_are_what_the_tools_count(pool):
    jobs, slots = load_jobs(pool, 250), load_slots(pool, 45)

    statuses = pool.run("condor_q", "-allusers", "-constraint", "LoadTest", "-af", "JobStatus").stdout.split()
    assert Counter({"1": "idle", "5": "held"}[each] for each in statuses) == jobs["jobs_by_status"]
    loaded = [ad for ad in pool.ads("condor_status") if ad["Machine"].endswith(".load.test")]
    assert Counter(f"{ad['State']}/{ad['Activity']}" for ad in loaded) == slots["slots_by_state"]
    assert (len(statuses), len(loaded)) == (250, 45)


def test_closing_leaves_no_process_folder_or_mount(make_pool):
    pool = make_pool(
        NEWEST,
        "STUCK_HOOK_PREPARE_JOB = $(LOCAL_DIR)/bin/stuck",
        scripts={"stuck": "exec sleep 601", "stubborn": "trap '' TERM QUIT; (setsid sleep 602 &); sleep 603"},
    )
    pool.submit({"executable": "/bin/true", "MY.HookKeyword": '"STUCK"'})
    pool.submit({"executable": pool.bin_dir / "stubborn"})
    pool.wait_for(lambda: {"601", "602", "603"} <= {each.argv[-1] for each in pool.processes()})
    pids = [each.pid for each in pool.processes()]

    with pool.frozen("master"), pool.frozen("startd"):
        pool.close()

    assert not any(map(process, pids))
    assert not pool.folder.exists()
    with open("/proc/self/mounts") as mounts:
        assert str(pool.programs.path) not in mounts.read()


def test_a_killed_test_run_takes_its_processes_with_it(tmp_path):
    program = f"""
import pathlib, time, lab, lab.keeper
keeper = lab.keeper.Keeper(["sleep", "600"], pathlib.Path({str(tmp_path / "log")!r}))
print(lab.wait_until(keeper.processes)[0].pid, flush=True)
time.sleep(600)
"""
    with subprocess.Popen(
        [sys.executable, "-c", program], cwd=CHECKOUT / "tests", stdout=subprocess.PIPE
    ) as run:
        pid = int(run.stdout.readline())
        assert process(pid)
        run.send_signal(signal.SIGKILL)
    wait_until(lambda: not process(pid))


def test_prometheus_scrapes_and_evaluates_rules(version, make_prometheus, tmp_path):
    rules = tmp_path / "rules.yml"
    rules.write_text("groups: [{name: lab, rules: [{record: twice_up, expr: 2 * up}]}]")
    target = make_prometheus(version=version)
    prometheus = make_prometheus(target, rule_files=[rules], version=version)

    wait_until(lambda: prometheus.value('twice_up{job="htcondor"}') == 2)
    assert prometheus.api("status/buildinfo")["version"][0] == {"25.14": "3", "23.9": "2"}[version]
    assert prometheus.query_range("vector(time())", 10, 11) == [({}, [(10, 10), (11, 11)])]


def test_promtool_reads_standard_input(version):
    assert "no help text" in promtool("check", "metrics", stdin="x 1\n", version=version, check=False).stderr


def test_a_page_tells_absent_from_zero_and_refuses_to_guess():
    page = Page('a{name="x",kind="k"} 0\na{name="y",kind="k"} 2\n')
    assert (page.value("a", name="x"), page.value("a", name="z")) == (0, None)
    assert page.by("a", "kind") == {"k": 2}
    with pytest.raises(AssertionError, match="several series"):
        page.value("a", kind="k")


@pytest.mark.parametrize(("ci", "status", "words"), [("", 0, "2 TESTS DID NOT RUN"), ("true", 1, "2 failed")])
def test_a_missing_tree_is_a_loud_skip_and_under_ci_a_failure(ci, status, words):
    test = f"{__file__}::{test_promtool_reads_standard_input.__name__}"
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", test],
        env=os.environ | {"CI": ci, "POOL_CACHE": "/dev/null/cache"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == status
    assert words in done.stdout
    assert "no Debian tree with HTCondor 23.9" in done.stdout
