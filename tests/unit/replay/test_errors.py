"""Which lines of a daemon's or a DAG's log are trouble, and what is said of them."""

import pytest


@pytest.fixture
def judged(verdict, write):
    def run(name, *messages, minutes_apart=1):
        times = (divmod(number * minutes_apart, 60) for number in range(len(messages)))
        lines = (f"03/02/26 {h:02}:{m:02}:00 {said}\n" for (h, m), said in zip(times, messages, strict=True))
        return verdict(write(name, "".join(lines)))

    return run


@pytest.mark.parametrize(
    "error",
    [
        "Failed to frob /srv/a{n}/b for job {n}.0 on node{n}.example.org <192.0.2.{n}:9618>",
        "Job {n}.0 has invalid status of 1{n}.  Ignoring",
        "frob of slot1_{n} timed out after {n} seconds",
        "frob(): write returned -1: No space left on device",
    ],
)
def test_an_unknown_error_that_repeats_is_one_finding_with_an_example(judged, error):
    found = judged("SchedLog", *(error.format(n=n) for n in (1, 22, 3)))
    (case,) = found.of("unknown_error")
    assert (found.verdict, case["count"], case["fields"]["reason"]) == ("trouble", 3, error.format(n=3))


def test_a_rare_unknown_error_is_shown_but_is_trouble_only_if_fatal(judged):
    rare = judged("SchedLog", *["Failed to frob"] * 3, minutes_apart=120)
    assert (rare.verdict, [case["count"] for case in rare.of("unknown_error")]) == ("healthy", [3])
    assert judged("SchedLog", "Failed to frob, exiting").verdict == "trouble"


def test_an_error_word_in_a_name_is_no_error(judged):
    lines = [
        "Using /home/mira/failed/error.txt",
        "Job 1.0 released from hold: it failed",
        "Sent ad to error@a",
    ]
    assert judged("SchedLog", *lines * 3).findings == []


def test_ever_new_shapes_are_counted_but_not_kept(verdict, replay, write):
    words = ["".join(chr(ord("a") + int(digit)) for digit in str(number)) for number in range(1500)]
    log = write("SchedLog", "".join(f"03/02/26 04:00:00 Failed to {word}\n" for word in words))
    cases = verdict(log).of("unknown_error")
    assert (len(cases), sum(case["count"] for case in cases)) == (21, 1500)
    assert replay(log).page.sum("htcondor_log_unknown_errors_total") == 1500


@pytest.mark.parametrize(("status", "expected"), [(0, "healthy"), (99, "healthy"), (1, "trouble")])
def test_a_daemon_s_own_exit_counts_without_masterlog(judged, status, expected):
    last = f"**** condor_schedd (condor_SCHEDD) pid 7 EXITING WITH STATUS {status}"
    assert judged("SchedLog", last).verdict == expected


def test_the_limit_on_running_jobs_is_no_trouble_while_the_schedd_stops(judged):
    stop, limit = "Got SIGTERM. Performing graceful shutdown.", "Reached MAX_JOBS_RUNNING: no more can run"
    assert judged("SchedLog", stop, limit).findings == []
    start = "** condor_schedd (CONDOR_SCHEDD) STARTING UP"
    assert [
        case["count"] for case in judged("SchedLog", stop, limit, start, limit).of("max_jobs_running")
    ] == [1]


def test_only_a_failed_reconnect_is_trouble(judged):
    mended = "(4.0) (81): Reconnect SUCCESS: connection re-established"
    assert judged("ShadowLog", mended).findings == []
    found = judged("ShadowLog", mended, "(5.0) (82): Reconnect FAILED: Job not found at execution machine")
    assert (found.verdict, [case["fields"]["job"] for case in found.of("reconnect")]) == ("trouble", ["5.0"])


def test_a_file_that_may_not_be_opened_is_not_called_damaged(judged):
    (group,) = judged("SchedLog", 'ERROR "failed to open log /srv/job_queue.log, errno = 13').findings
    assert "may not use the file" in group["advice"]


@pytest.mark.parametrize(
    ("more", "commands"),
    [([], []), (["Wrote metrics file /home/mira/fit.dag.metrics."], ["condor_submit_dag fit.dag"])],
)
def test_an_excerpt_is_not_taken_for_the_dag_s_file(judged, more, commands):
    (group,) = judged("paste.txt", "Aborting DAG...", "Of 4 nodes total:", *more).findings
    assert (group["kind"], group["commands"]) == ("dag_failed", commands)


def test_a_running_dag_that_cannot_submit_is_trouble_until_it_can(judged):
    failure = "ERROR: submit attempt failed"
    assert judged("a.dag.dagman.out", failure).verdict == "trouble"
    assert judged("a.dag.dagman.out", failure, "\tassigned HTCondor ID (12.0.0)").findings == []


def test_the_shape_of_an_error_keeps_no_secret(judged):
    found = judged("SchedLog", "Failed to frob <192.0.2.7:9618>#1790000000#12#hiddenkey")
    (case,) = found.of("unknown_error")
    assert "hiddenkey" not in case["fields"]["shape"]


def test_the_command_for_a_dag_that_cannot_start_keeps_its_rescue_files(judged):
    start = "** condor_scheduniv_exec.5.0 (CONDOR_DAGMAN) STARTING UP"
    end = "**** condor_scheduniv_exec.5.0 (condor_DAGMAN) pid 7 EXITING WITH STATUS 1"
    (group,) = judged("a.dag.dagman.out", start, "ERROR: a.dag (line 2): Unknown Job nobody", end).findings
    assert group["commands"] == ["condor_submit_dag -update_submit a.dag"]


@pytest.mark.parametrize(
    ("log", "line"),
    [
        ("ShadowLog", "(6.2) (71): FAILED to get number of expressions."),
        ("ShadowLog", "(6.2) (71): RemoteResource::killStarter(): Could not send command to startd"),
        ("ShadowLog", "(6.2) (71): RemoteResource::killStarter(): DEACTIVATE error. failed to read response"),
        (
            "SchedLog",
            "Failed to send RELEASE_CLAIM to startd slot1@node07 <192.0.2.7:9618>#1#16#... for mira",
        ),
        ("SchedLog", "Couldn't reuse TCP socket to update collector, starting new connection"),
    ],
)
def test_what_a_planned_stop_of_a_busy_pool_writes_is_no_trouble(judged, log, line):
    assert judged(log, *[line] * 4).findings == []


@pytest.mark.parametrize("times", [1, 60])
@pytest.mark.parametrize(("rest", "host"), [("", None), ("7 for command 0 (UPDATE_STARTD_AD)", "192.0.2.57")])
def test_a_denial_that_a_pager_cut_short_is_still_a_denial(judged, rest, host, times):
    line = f"PERMISSION DENIED to condor@example.org from host 192.0.2.5{rest}"
    found = judged("CollectorLog", *[line] * times)
    (case,) = found.of("permission_denied")
    assert (found.verdict, case["count"], case["fields"].get("host")) == ("trouble", times, host)


def test_nothing_wrong_is_not_said_above_an_unknown_error(replay, write):
    summary = replay(write("SchedLog", "03/02/26 04:00:00 Failed to frob\n"), output="summary").out
    assert "Verdict: healthy. 1 notice to read.\n" in summary
