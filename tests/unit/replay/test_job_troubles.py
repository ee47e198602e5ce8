"""Which stories in a user log are trouble."""

import time

import pytest

SUBMIT = "000", "Job submitted from host: <192.0.2.10:9618>"
EXECUTE = "001", "Job executing on host: <192.0.2.20:9618?alias=node07>"
EVICTED = "004", "Job was evicted.\n\t(0) CPU times"
REQUEUED = (
    "004",
    "Job was evicted.\n\t(0) Job terminated and was requeued\n\t(1) Normal termination (return value 85)",
)
SUCCESS = "005", "Job terminated.\n\t(1) Normal termination (return value 0)"
FAILURE = "005", "Job terminated.\n\t(1) Normal termination (return value 2)"
REMOVED = "009", "Job was aborted.\n\tvia condor_rm (by user mira)"
OWN_HOLD = "012", "Job was held.\n\tvia condor_hold (by user mira)\n\tCode 1 Subcode 0"


def killed(signal):
    return "005", f"Job terminated.\n\t(0) Abnormal termination (signal {signal})"


def record(job, event, seconds):
    stamp = time.strftime("%F %T", time.gmtime(1_790_000_000 + seconds))
    return f"{event[0]} ({job}.000) {stamp} {event[1]}\n...\n"


@pytest.fixture
def judged(verdict, write):
    def run(*stories, seconds_apart=60):
        """Each story is the events of one job of a cluster, after its submission."""
        events = [(job, SUBMIT) for job in range(len(stories))]
        events += [(job, event) for job, story in enumerate(stories) for event in story]
        records = (record(f"041.{job:03}", e, at * seconds_apart) for at, (job, e) in enumerate(events))
        return verdict(write("job.log", "".join(records)))

    return run


@pytest.mark.parametrize(
    "story", [[EXECUTE, EVICTED, EXECUTE, SUCCESS], [EXECUTE, REMOVED], [OWN_HOLD], [REMOVED]]
)
def test_an_eviction_or_a_user_s_own_doing_is_no_finding(judged, story):
    assert judged(story).findings == []


@pytest.mark.parametrize(("failures", "expected"), [(1, "healthy"), (6, "trouble")])
def test_failures_are_trouble_when_they_are_most_of_a_cluster(judged, failures, expected):
    found = judged(*[[EXECUTE, FAILURE]] * failures, *[[EXECUTE, SUCCESS]] * (8 - failures))
    assert (found.verdict, [case["count"] for case in found.of("jobs_failed")]) == (expected, [failures])


@pytest.mark.parametrize(("signal", "words"), [(9, "lack of memory"), (11, "itself crashed")])
def test_the_advice_suits_the_signal(judged, signal, words):
    (group,) = judged([EXECUTE, killed(signal)]).findings
    assert words in group["advice"]


def test_a_job_that_fails_at_once_and_is_requeued_loops_but_one_that_checkpoints_does_not(judged):
    story = [EXECUTE, REQUEUED] * 4
    assert [case["count"] for case in judged(story).of("job_looping")] == [4]
    assert judged(story, seconds_apart=3600).findings == []


@pytest.mark.parametrize(("hours", "expected"), [(1, "healthy"), (30, "trouble")])
def test_a_cluster_that_never_starts_is_trouble_after_a_day(verdict, write, hours, expected):
    records = (
        record("041.000", SUBMIT, 0),
        record("042.000", SUBMIT, 0),
        record("042.000", EXECUTE, hours * 3600),
    )
    found = verdict(write("job.log", "".join(records)))
    waiting = [case["fields"]["cluster"] for case in found.of("jobs_not_started")]
    assert (found.verdict, waiting) == (expected, ["41"])


def post_script(ending):
    return "016", f"POST Script terminated.\n\t{ending}\n    DAG Node: fit"


POST_SUCCESS = post_script("(1) Normal termination (return value 0)")
POST_FAILURE = post_script("(1) Normal termination (return value 2)")


@pytest.mark.parametrize(
    ("tries", "expected", "statuses"),
    [
        ([(FAILURE, POST_SUCCESS)], "healthy", []),
        ([(SUCCESS, POST_FAILURE)], "trouble", ["2"]),
        ([(SUCCESS, post_script("(0) Abnormal termination (signal 9)"))], "trouble", ["-9"]),
        ([(SUCCESS, POST_FAILURE), (SUCCESS, POST_SUCCESS)], "healthy", ["2"]),
    ],
)
def test_a_node_s_last_post_script_decides(verdict, write, tries, expected, statuses):
    submit = SUBMIT[0], f"{SUBMIT[1]}\n    DAG Node: fit"
    events = [(41 + at, event) for at, ends in enumerate(tries) for event in (submit, EXECUTE, *ends)]
    records = (record(f"{cluster:03}.000", event, at) for at, (cluster, event) in enumerate(events))
    found = verdict(write("a.dag.nodes.log", "".join(records)))
    named = [
        (case["fields"]["node"], case["fields"]["status"]) for case in found.of("dag_post_script_failed")
    ]
    assert (found.verdict, named) == (expected, [("fit", status) for status in statuses])


@pytest.mark.parametrize(
    ("late", "later", "expected"), [(19, 0, "healthy"), (20, 0, "trouble"), (20, 1, "healthy")]
)
def test_a_cluster_that_began_well_is_trouble_while_every_job_fails(judged, late, later, expected):
    assert judged(*[[SUCCESS]] * 50, *[[FAILURE]] * late, *[[SUCCESS]] * later).verdict == expected
