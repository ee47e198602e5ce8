"""The logs and hooks of real pools, against truths that do not come from the tailer."""

import os
import signal
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

from lab import wait_until

FAILURES = "htcondor_hook_failures_total"
RUNNING = "htcondor_hook_oldest_running_seconds"
LINES = "htcondor_log_lines_total"
GAPS = "htcondor_log_gaps_total"

# Each script notes its run in a ledger. The fetch hooks fail three times each, and then find no work.
NOTE = (
    'cat >/dev/null; LEDGER="$(dirname "$0")/../work/ledger"; NAME=$(basename "$0"); echo $NAME >>$LEDGER\n'
)
THRICE = NOTE + "[ $(grep -cx $NAME $LEDGER) -gt 3 ] && exit 0\n"
SCRIPTS = {
    "fetch_exit": THRICE + "echo unreachable >&2; exit 3",
    "fetch_garbage": THRICE + "echo this is not an ad",
    "fetch_hang": NOTE + "sleep 900",
    "prepare_exit": NOTE + "exit 3",
    "prepare_garbage": NOTE + "echo this is not an ad",
    "prepare_status": NOTE + "echo HookStatusCode = 7",
    "exit_signal": NOTE + "kill -9 $$",
}
HOOKS = """
    NUM_SLOTS = 8
    NUM_SLOTS_TYPE_1 = 8
    SLOT_TYPE_1 = cpus=1
    SLOT_TYPE_1_PARTITIONABLE = false
    FetchWorkDelay = 2
    UPDATE_INTERVAL = 2
    SLOT1_JOB_HOOK_KEYWORD = FEXIT
    SLOT2_JOB_HOOK_KEYWORD = FGARBAGE
    SLOT3_JOB_HOOK_KEYWORD = FHANG
    SLOT4_JOB_HOOK_KEYWORD = FMISSING
    FEXIT_HOOK_FETCH_WORK = $(LOCAL_DIR)/bin/fetch_exit
    FGARBAGE_HOOK_FETCH_WORK = $(LOCAL_DIR)/bin/fetch_garbage
    FHANG_HOOK_FETCH_WORK = $(LOCAL_DIR)/bin/fetch_hang
    FMISSING_HOOK_FETCH_WORK = $(LOCAL_DIR)/bin/missing
    PEXIT_HOOK_PREPARE_JOB = $(LOCAL_DIR)/bin/prepare_exit
    PGARBAGE_HOOK_PREPARE_JOB = $(LOCAL_DIR)/bin/prepare_garbage
    PSTATUS_HOOK_PREPARE_JOB = $(LOCAL_DIR)/bin/prepare_status
    XSIGNAL_HOOK_JOB_EXIT = $(LOCAL_DIR)/bin/exit_signal
"""


def test_hook_failures_equal_the_hooks_own_ledger(version, make_pool, make_exporter):
    pool = make_pool(version, HOOKS, scripts=SCRIPTS, start=False)
    ledger = pool.work_dir / "ledger"
    ledger.touch()
    ledger.chmod(0o666)
    exporter = make_exporter(pool)
    pool.start()
    jobs = {"PEXIT": 2, "PGARBAGE": 1, "PSTATUS": 1, "XSIGNAL": 3}
    for keyword, count in jobs.items():
        pool.submit({"executable": "/bin/true", "+HookKeyword": f'"{keyword}"'}, count)

    def runs():
        return Counter(ledger.read_text().split())

    pool.wait_for(lambda: pool.jobs("JobStatus != 5") == [], what="every job to end or be held", timeout=90)
    pool.wait_for(lambda: min(runs()["fetch_exit"], runs()["fetch_garbage"]) > 3, what="the fetches")
    ran = runs()
    assert [ran[name] for name in ("prepare_exit", "prepare_garbage", "prepare_status", "exit_signal")] == [
        *jobs.values()
    ]
    expected = {
        ("fetch_work", "exit"): 3,
        ("fetch_work", "invalid_output"): 3,
        ("fetch_work", "bad_path"): 1,
        ("prepare_job", "exit"): ran["prepare_exit"],
        ("prepare_job", "invalid_output"): ran["prepare_garbage"],
        ("prepare_job", "status_code"): ran["prepare_status"],
        ("job_exit", "exit"): ran["exit_signal"],
    }
    exporter.wait_for(
        lambda page: {
            (s.labels["hook"], s.labels["reason"]): s.value for s in page.series(FAILURES) if s.value
        },
        expected.__eq__,
    )
    exporter.wait_for_value(RUNNING, lambda age: age > 3, hook="fetch_work")
    exporter.wait_for_value(RUNNING, 0, hook="prepare_job")
    page = exporter.wait_for_value("htcondor_hook_fetch_stalled_seconds", lambda waited: waited > 3)
    assert page.by("htcondor_hook_misconfigured", "hook") == {
        "fetch_work": 1,
        "prepare_job": 0,
        "job_exit": 0,
    }


@pytest.fixture(scope="module")
def pool(version, make_module_pool):
    config = """
        DAEMON_LIST = MASTER COLLECTOR SCHEDD
        MASTER_BACKOFF_CONSTANT = 1
        MAX_SCHEDD_LOG = 4000
    """
    return make_module_pool(version, config)


class Storm:
    """Each hold of a job writes one line of a known length, so the number of holds is the truth."""

    def __init__(self, pool):
        self.pool = pool
        self.holds = 0
        self._path = pool.log_dir / "SchedLog"
        (self.job,) = pool.submit({"executable": "/bin/true"})

    def blow_until_it_rotates(self):
        """Exactly once, since one hold and its release fill less than a file."""
        script = f"condor_hold -reason {'x' * 1500} {self.job}; condor_release {self.job}"
        with self._path.open() as before:
            while self._path.exists() and os.path.samestat(os.fstat(before.fileno()), self._path.stat()):
                self.pool.run("sh", "-ec", script, user="alice")
                self.holds += 1


def test_a_log_that_rotates_several_times_a_second_is_counted_to_the_line(pool, make_exporter):
    """HTCondor keeps one old file, so two rotations between two polls leave no proof that none was lost.

    How often that happens depends on the machine, so the storm here waits for a poll after each rotation.
    """
    storm = Storm(pool)
    storm.blow_until_it_rotates()
    storm.holds = 0
    exporter = make_exporter(pool, "--collector.disable-defaults", "--collector.logs")

    def wait_for_every_hold():
        held = {"log": "SchedLog", "event": "job_held"}
        return exporter.wait_for_value("htcondor_log_events_total", storm.holds, **held)

    def follows_the_live_file():
        with suppress(FileNotFoundError):
            return str(pool.log_dir / "SchedLog") in map(
                os.readlink, Path(f"/proc/{exporter.pid}/fd").iterdir()
            )

    for _ in range(15):
        storm.blow_until_it_rotates()
        wait_until(follows_the_live_file, interval=0.01)
    exporter.wait_for_value("htcondor_log_rotations_total", lambda count: count >= 15, log="SchedLog")
    assert wait_for_every_hold().sum(GAPS) == 0

    exporter.kill()
    storm.blow_until_it_rotates()
    exporter.start()
    assert wait_for_every_hold().sum(GAPS) == 0

    # No line is lost here, but the files cannot show that.
    with exporter.frozen():
        storm.blow_until_it_rotates()
        storm.blow_until_it_rotates()
    exporter.wait_for_value(GAPS, 1, log="SchedLog")
    wait_for_every_hold()

    exporter.kill()
    for _ in range(3):
        storm.blow_until_it_rotates()
    exporter.start()
    exporter.wait_for_value(GAPS, 2, log="SchedLog")


def test_a_schedd_killed_by_a_signal_shows_once_with_its_cause(pool, make_exporter):
    exporter = make_exporter(pool)
    exits = "htcondor_daemon_exits_total"
    exporter.wait_for_value(exits, 0, daemon="schedd", cause="signal")
    killed = pool.pid("schedd")
    os.kill(killed, signal.SIGSEGV)
    exporter.wait_for_value("htcondor_log_events_total", 1, log="SchedLog", event="daemon_start")
    pool.wait_until_up()
    pool.run("condor_restart", "-daemon", "schedd")
    page = exporter.wait_for_value(exits, 1, daemon="schedd", cause="clean")
    assert (page.value(exits, daemon="schedd", cause="signal"), page.sum(exits)) == (1, 2)
    assert page.value("htcondor_signal_deaths_total", daemon="schedd", signal="11") == 1
    assert page.value("htcondor_log_events_total", log="SchedLog", event="stack_dump") == 1
