import json
import shutil
from pathlib import Path

import pytest

from htcondor_exporter.collectors.hooks.collector import Hooks
from htcondor_exporter.collectors.logs.collector import Logs
from htcondor_exporter.formats.table import Table
from htcondor_exporter.model.findings import Severity
from htcondor_exporter.sources.base import Delivery, SourceKey
from htcondor_exporter.sources.files.names import specs_in
from htcondor_exporter.sources.layout import Layout
from htcondor_exporter.sources.needs import Answer, PoolAds
from htcondor_exporter.sources.processes import Hook, Host, Processes
from lab.files import Follower

DATA = Path(__file__).parents[2] / "data"
FAILURES = "htcondor_hook_failures_total"


@pytest.fixture
def follower(tmp_path):
    made = Follower(specs_in(tmp_path), (Logs, Hooks))
    yield made
    made.close()


@pytest.fixture
def follow(follower, tmp_path):
    """Lets the daemon logs of a recording appear."""

    def copy_in(name):
        for path in (DATA / name).glob("*Log*"):
            shutil.copy(path, tmp_path)
        follower.poll()
        return follower

    return copy_in


def deliver(follower, need_type, record):
    (need,) = [need for need in follower.hub.needs if isinstance(need, need_type)]
    follower.hub.deliver(SourceKey("test"), Delivery({need: record}), 0)


def fields_of(follower, kind):
    return [finding.fields for finding in follower.hub.findings if finding.kind.name == kind]


@pytest.mark.parametrize("case", sorted(path.name for path in (DATA / "cases").iterdir()))
def test_cases(follow, case):
    follower = follow(f"cases/{case}")
    ours = {metric.name for metric in (*Logs.metrics, *Hooks.metrics)}
    expected = json.loads((DATA / "cases" / case / "expect.json").read_text())["expect"]
    expected = [each for each in expected if each["metric"] in ours]
    assert (
        [each | {"sum": follower.sum(each["metric"], **each["labels"])} for each in expected]
        == expected
        != []
    )


@pytest.mark.parametrize("name", ["recordings/healthy-25.14", "cases/planned-restart"])
def test_a_healthy_pool_and_a_planned_restart_are_no_concern(follow, name):
    follower = follow(name)
    assert follower.sum("htcondor_shadow_exits_total") > 0
    assert [f.kind.name for f in follower.hub.findings if f.kind.severity > Severity.NOTICE] == []


def test_a_crash_loop_is_found_with_its_signals(follow):
    follower = follow("cases/schedd-crash-loop")
    deaths = {("schedd", "11"): 3, ("schedd", "9"): 1, ("shadow", "9"): 1}
    assert follower.series("htcondor_signal_deaths_total") == deaths
    assert follower.series("htcondor_daemon_restarts_total") == {("schedd",): 4}
    worst = next(iter(follower.hub.findings))
    assert (worst.fields, worst.count, worst.place.line) == ({"daemon": "schedd", "signal": "11"}, 3, 9)
    assert worst.last - worst.first == 84


def test_details_are_counted(follow):
    follow("cases/node-locked-out")
    follower = follow("cases/disk-full-cut-line")
    assert follower.sum("htcondor_permission_denials_total", level="advertise_startd") == 2
    assert follower.series("htcondor_log_event_details_total") == {
        ("SchedLog", "queue_write_failed", "enospc"): 2
    }


def test_a_second_startd_is_a_startd(follower, tmp_path):
    (tmp_path / "MasterLog").write_text(
        '1798196400 Started DaemonCore process "/usr/sbin/condor_startd", pid and pgroup = 7\n'
        "1798196401 The GPU (pid 7) exited with status 1\n"
    )
    follower.poll()
    assert follower.sum("htcondor_daemon_exits_total", daemon="startd", cause="status") == 1


def test_a_recorded_storm_is_counted_to_the_line(follower, tmp_path, version):
    recording = DATA / "recordings" / f"log-storm-{version}"
    truth = json.loads((recording / "truth.json").read_text())
    generations, log = sorted(recording.glob("generations/*")), tmp_path / "SchedLog"
    for turn, generation in enumerate(generations):
        if log.exists():
            log.rename(tmp_path / "SchedLog.old")
        shutil.copy(generation, log)
        if turn % 3 == 2:
            follower.restart()
        follower.poll()
    assert follower.sum("htcondor_log_lines_total") == sum(g.read_bytes().count(b"\n") for g in generations)
    assert follower.sum("htcondor_log_rotations_total") == truth["rotations"]
    assert follower.sum("htcondor_log_gaps_total") == 0
    assert (
        follower.sum("htcondor_log_events_total", event="job_connect_failed")
        == truth["connect_info_failures"]
    )
    assert {fields["job"] for fields in fields_of(follower, "job_connect_failed")} <= set(truth["idle_jobs"])
    assert fields_of(follower, "job_connect_failed")


def test_recorded_hook_failures_equal_the_hooks_own_ledger(follow, version):
    follower = follow(f"recordings/hook-failures-{version}")
    truth = json.loads((DATA / "recordings" / f"hook-failures-{version}" / "truth.json").read_text())
    reasons = {
        "nonzero_exit_or_signal": "exit",
        "reported_status_300": "status_code",
        "invalid_output": "invalid_output",
        "could_not_exec": "spawn_failed",
    }
    expected = {(hook.lower(), why): n for key, why in reasons.items() for hook, n in truth[key].items()}
    expected["fetch_work", "bad_path"] = truth["bad_path"]["FETCH_WORK hooks"]
    expected["prepare_job", "bad_path"] = truth["bad_path"]["PREPARE_JOB job attempts"]
    series = follower.series(FAILURES)
    for unlogged in (("reply_fetch", "exit"), ("update_job_info", "exit")):
        assert expected.pop(unlogged)
        assert unlogged not in series
    assert {labels: count for labels, count in series.items() if count} == expected
    (reported,) = {(fields["path"], fields["slot"][:4]) for fields in fields_of(follower, "hook_status_code")}
    assert reported == ("/pool/hooks/prepare_300", "slot")


def test_one_failure_counts_once_across_a_restart(follower, tmp_path):
    lines = (
        "Stderr of PREPARE_JOB Failure:",
        "ERROR in HookPrepareJobClient::hookExited: PREPARE_JOB (p) failed (reported status 002): no",
        "** condor_starter (CONDOR_STARTER) STARTING UP",
        "Stderr of PREPARE_JOB Failure:",
    )
    for line in lines:
        with (tmp_path / "StarterLog.slot1").open("a") as file:
            file.write(f"1798196400 {line}\n")
        follower.poll()
        follower.restart()
    assert follower.sum(FAILURES) == follower.sum(FAILURES, reason="exit") == 2


def test_a_hook_that_cannot_be_checked_is_unknown_unless_another_is_broken(follower):
    hooks = [
        Hook("fetch_work", "A_HOOK_FETCH_WORK", "/a"),
        Hook("fetch_work", "B_HOOK_FETCH_WORK", "/b", checked=False),
        Hook("job_exit", "A_HOOK_JOB_EXIT", "/c", problem="not executable"),
        Hook("job_exit", "B_HOOK_JOB_EXIT", "/d", checked=False),
        Hook("prepare_job", "A_HOOK_PREPARE_JOB", "/e"),
    ]
    deliver(follower, Processes, Host(0, Layout("node"), [], {}, hooks, []))
    assert follower.series("htcondor_hook_misconfigured") == {("job_exit",): 1, ("prepare_job",): 0}
    assert [fields["path"] for fields in fields_of(follower, "hook_misconfigured")] == ["/c"]


def test_a_stalled_fetch_is_measured_to_the_ads_own_time(follower):
    names = ("Machine", "Name", "LastHeardFrom", "LastFetchWorkSpawned", "NextFetchWorkDelay")
    rows = {("a", "slot1@a", 1000, 850, 20): 1, ("a", "slot2@a", 1000, 999, 20): 1}
    deliver(follower, PoolAds, Answer("", 5000, [Table({name: n for n, name in enumerate(names)}, rows)]))
    assert follower.series("htcondor_hook_fetch_stalled_seconds") == {("a",): 150}
    assert fields_of(follower, "hook_fetch_stalled") == [{"slot": "slot1@a"}]


def test_a_flood_of_findings_keeps_its_total_and_the_count_of_its_loudest_case(follower, tmp_path):
    def denial(second, user):
        return (
            f"12/25/26 05:00:{second:02d} (pid:7) PERMISSION DENIED to {user} from host 192.0.2.37 for "
            "command 1112 (QMGMT_WRITE_CMD), access level WRITE: reason: cached result for WRITE\n"
        )

    for second in range(3):
        with (tmp_path / "SchedLog").open("a") as log:
            log.writelines(denial(second, f"user{second}-{n}" if n % 10 else "mira") for n in range(500))
        follower.poll()

    loudest, *others, rest = follower.hub.findings
    assert (loudest.fields["user"], loudest.count, loudest.last - loudest.first) == ("mira", 150, 2)
    assert loudest.place.line == 1
    assert [each.count for each in others] == [1] * 19
    assert "user2-499" in [each.fields["user"] for each in others]
    assert (rest.fields, rest.count, rest.last - rest.first) == ({}, 1500 - 150 - 19, 2)


@pytest.mark.parametrize(("users", "named"), [(100, 20), (1000, 5)])
def test_a_flood_of_very_many_cases_keeps_its_total_and_a_few_examples(follower, tmp_path, users, named):
    (tmp_path / "SchedLog").write_text(
        "".join(
            f"12/25/26 05:00:00 PERMISSION DENIED to user{n % users} from host 192.0.2.37 for command 1112 "
            "(QMGMT_WRITE_CMD), access level WRITE: reason: cached result for WRITE\n"
            for n in range(1000)
        )
    )
    follower.poll()

    *examples, rest = follower.hub.findings
    assert [each.count for each in examples] == [1000 // users] * named
    assert rest.count == 1000 - 1000 // users * named


def test_starters_that_end_without_a_word_are_forgotten(follower, tmp_path):
    start = "** condor_starter (CONDOR_STARTER) STARTING UP"
    failure = "ERROR in HookPrepareJobClient::hookExited: PREPARE_JOB (stage) failed (reported status 300): "

    def write(slot, pid, *texts):
        with (tmp_path / f"StarterLog.{slot}").open("a") as log:
            log.writelines(f"1798196400 (pid:{pid}) {text}\n" for text in texts)
        follower.poll()
        return len(follower.hub.state().collectors["hooks"].memory)

    write("slot1_10", 10, start, failure)
    sizes = {write("slot1_1", pid, start, failure) for pid in range(100, 120)}
    assert len(sizes) == 1
    write("slot1_10", 10, failure)
    assert follower.sum(FAILURES) == 21
