"""Ways to break a running pool, for the drills and the demo. The end of the `with` repairs it."""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import threading
from pathlib import Path

from lab.incidents import kill_dagman, submit_dag
from lab.keeper import Keeper
from lab.machine import free_port

# What a pool must have from its start, for the faults that say so.
FETCH_HOOK = "STARTD_JOB_HOOK_KEYWORD = F\nF_HOOK_FETCH_WORK = $(LOCAL_DIR)/bin/fetch\nFetchWorkDelay = 20"
SCRIPTS = {"fetch": 'cat >"${0%/*}/../work/fetched"'}
FEW_DESCRIPTORS = "SCHEDD_MAX_FILE_DESCRIPTORS = 200\nSCHEDD.USE_SHARED_PORT = false"
TWO_WORKERS = "SCHEDD_QUERY_WORKERS = 2"
NO_SHORTCUTS = "SEC_USE_FAMILY_SESSION = false\nSEC_ENABLE_MATCH_PASSWORD_AUTHENTICATION = false"

_SLEEPER = {"executable": "/bin/sleep", "arguments": 3600}


@contextlib.contextmanager
def failing_hook(pool):
    """The fetch hook exits with an error, without reading its input. Needs FETCH_HOOK."""
    pool.script("fetch", "echo 'queue unreachable' >&2; exit 3")
    yield
    pool.script("fetch", SCRIPTS["fetch"])


@contextlib.contextmanager
def hung_hook(pool):
    """The fetch hook never returns. Needs FETCH_HOOK."""
    release = pool.work_dir / "release-hook"
    release.unlink(missing_ok=True)
    pool.script("fetch", f"until [ -e {release} ]; do sleep 5; done")
    yield
    pool.script("fetch", SCRIPTS["fetch"])
    release.touch()


def hung_startd(pool):
    """The startd stops answering."""
    return pool.frozen("startd")


@contextlib.contextmanager
def late_shadows(pool):
    """Jobs show as running, but get a shadow only one every two minutes."""
    with _setting(pool, "JOB_START_DELAY", 120), _jobs(pool, 8):
        yield


@contextlib.contextmanager
def no_shadows(pool):
    """The shadow's program is missing."""
    with _setting(pool, "SHADOW", pool.bin_dir / "missing"), _jobs(pool, 1):
        yield


@contextlib.contextmanager
def many_descriptors(pool):
    """Idle clients hold three quarters of the schedd's descriptors. Needs FEW_DESCRIPTORS."""
    address = Path(pool.param("SCHEDD_ADDRESS_FILE")).read_text()
    port = int(re.match(r"<127\.0\.0\.1:(\d+)", address)[1])
    descriptors = Path(f"/proc/{pool.pid('schedd')}/fd")
    with contextlib.ExitStack() as clients:

        def top_up():
            for _ in range(150 - len(list(descriptors.iterdir()))):
                clients.enter_context(socket.create_connection(("127.0.0.1", port)))

        with _repeating(top_up, 2):
            yield


@contextlib.contextmanager
def killed_dagman(pool):
    """Signal 9 ends a DAGMan, which the schedd quietly starts again."""
    name = f"killed{len(list(pool.work_dir.glob('killed*.dag')))}"
    job = submit_dag(pool, name)
    kill_dagman(pool, name, signal.SIGKILL)
    yield
    pool.run("condor_rm", job, user="alice")


def mute_machine(pool):
    """Jobs on the submit host, one of three machines, exit 0 with empty output."""
    return _bad_machine(pool, pool.machines[0], "mute")


@contextlib.contextmanager
def mute_machine_no_transfer(pool):
    """The same for a few jobs without file transfer, whose output only the canary can judge."""
    pool.set_fault(pool.machines[0], "mute")
    pool.submit_hostnames(3, transfer=False)
    yield
    pool.set_fault(pool.machines[0], None)


def black_hole(pool):
    """Jobs on one of three machines fail at once."""
    return _bad_machine(pool, pool.machines[1], "fail")


@contextlib.contextmanager
def held_jobs(pool):
    """A folder of input files is gone, so the jobs of several owners go on hold."""
    shared = pool.work_dir / "datasets"
    shared.mkdir()
    (shared / "calibration.db").touch()
    description = {
        "executable": "/bin/true",
        "should_transfer_files": "YES",
        "transfer_input_files": shared / "calibration.db",
        "hold": "true",
    }
    jobs = {user: pool.submit(description, 30, user=user) for user in ("alice", "bob")}
    shutil.rmtree(shared)
    # The demo's throttle would spread the holds over minutes.
    with _setting(pool, "JOB_START_DELAY", 0):
        for user, ids in jobs.items():
            pool.run("condor_release", *ids, user=user)
        yield
        for user, ids in jobs.items():
            pool.run("condor_rm", *ids, user=user, check=False)


@contextlib.contextmanager
def polled_jobs(pool):
    """condor_tail keeps asking for jobs that do not run."""
    with _jobs(pool, 3, requirements="false") as jobs, contextlib.ExitStack() as tails:
        for job in jobs:
            tail = Keeper(pool.command("condor_tail", job, user="alice"), pool.folder / "tails.out")
            tails.callback(tail.stop)
        yield


@contextlib.contextmanager
def log_storm(pool):
    """The same with a tiny SchedLog, which rotates every few seconds."""
    # Only the schedd itself rotates its log, and from 25.4 it logs its workers only at this level.
    with (
        _setting(pool, "SCHEDD_DEBUG", "D_FULLDEBUG"),
        _setting(pool, "MAX_SCHEDD_LOG", 600),
        polled_jobs(pool),
    ):
        yield


@contextlib.contextmanager
def stuck_workers(pool):
    """Clients that never read their answers hold all of the schedd's workers. Needs TWO_WORKERS."""
    pool.submit(_SLEEPER | {"hold": "true", "+Padding": f'"{"x" * 50_000}"'}, 200)
    query = pool.command("condor_q", "-allusers", "-long", "-stream-results")
    with contextlib.ExitStack() as clients:

        def top_up():
            for _ in range(3 - len(pool.pids("schedd"))):
                client = clients.enter_context(subprocess.Popen(query, stdout=subprocess.PIPE))
                clients.callback(client.stdout.close)

        with _repeating(top_up, 5):
            yield


@contextlib.contextmanager
def hung_collector(pool):
    """The collector stops answering."""
    # The schedd blocks on a frozen collector, so the jobs can be removed only after the thaw.
    with contextlib.ExitStack() as afterwards, pool.frozen("collector"):
        afterwards.enter_context(_jobs(pool, 3))
        yield


@contextlib.contextmanager
def hung_negotiator(pool):
    """The negotiator stops answering."""
    with pool.frozen("negotiator"), _jobs(pool, 3):
        yield


@contextlib.contextmanager
def negotiator_off(pool):
    """Someone has turned the negotiator off."""
    pid = pool.pid("negotiator")
    pool.run("condor_off", "-daemon", "negotiator")
    pool.wait_for(lambda: pid not in pool.pids("negotiator"), what="the negotiator to end")
    with _jobs(pool, 3):
        yield
    pool.run("condor_on", "-daemon", "negotiator")


def collector_unreachable(pool):
    """The schedd looks for the collector at a closed port."""
    return _not_negotiated(pool, "SCHEDD.COLLECTOR_HOST", f"127.0.0.1:{free_port()}")


def collector_denies_schedd(pool):
    """The collector refuses the schedd's ads. Needs NO_SHORTCUTS."""
    return _not_negotiated(pool, "DENY_ADVERTISE_SCHEDD", "*", "collector")


def no_submitter_ad(pool):
    """The collector drops submitters' ads, so idle jobs are never considered."""
    return _not_negotiated(pool, "COLLECTOR_REQUIREMENTS", 'MyType =!= "Submitter"', "collector")


@contextlib.contextmanager
def no_submitter_ad_in_a_full_pool(pool):
    """The same while another user's job has every CPU."""
    pool.submit(_SLEEPER | {"request_cpus": 8}, user="bob")
    pool.wait_for(lambda: pool.jobs("JobStatus == 2"), what="the pool to fill", timeout=180, interval=2)
    with no_submitter_ad(pool):
        yield


def schedd_denies_negotiator(pool):
    """The schedd refuses the negotiator. Needs NO_SHORTCUTS."""
    return _not_negotiated(pool, "SCHEDD.DENY_NEGOTIATOR", "*")


def no_jobs_allowed(pool):
    """MAX_JOBS_RUNNING is 0, so idle jobs are never considered."""
    return _not_negotiated(pool, "MAX_JOBS_RUNNING", 0)


@contextlib.contextmanager
def _not_negotiated(pool, *setting):
    with _setting(pool, *setting), _jobs(pool, 3):
        yield


@contextlib.contextmanager
def _bad_machine(pool, machine, fault):
    def submit():
        if len(pool.jobs()) < 10:
            pool.submit_hostnames(20, seconds=3)

    pool.set_fault(machine, fault)
    with _repeating(submit, 15):
        yield
    pool.set_fault(machine, None)
    pool.submit_hostnames(30, seconds=3)


@contextlib.contextmanager
def _setting(pool, knob, value, daemon="schedd"):
    def in_force():
        return pool.run("condor_config_val", f"-{daemon}", knob, check=False).stdout.strip() == str(value)

    size = pool.config_file.stat().st_size
    pool.reconfig(f"{knob} = {value}")
    pool.wait_for(in_force, what=f"the {daemon} to read {knob}", interval=1)
    yield
    # Only appended to since. A master that is still rereading the file would die of finding it empty.
    os.truncate(pool.config_file, size)
    pool.reconfig()


@contextlib.contextmanager
def _jobs(pool, count, **description):
    jobs = pool.submit(_SLEEPER | description, count)
    yield jobs
    pool.run("condor_rm", *jobs, user="alice")


@contextlib.contextmanager
def _repeating(action, seconds):
    over = threading.Event()

    def repeat():
        action()
        while not over.wait(seconds):
            action()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
