"""A real schedd's queue, against what was submitted to it."""

import time
from contextlib import closing

import pytest

from htcondor_exporter.formats.table import Query
from htcondor_exporter.sources.ads.daemon import DaemonSource, Target
from htcondor_exporter.sources.ads.schedule import Timing
from htcondor_exporter.sources.base import SourceKey
from htcondor_exporter.sources.bindings.client import Client
from htcondor_exporter.sources.bindings.workers import Workers
from htcondor_exporter.sources.needs import DaemonAd, QueueAds

ALICE, BOB = "alice@pool.test", "bob@pool.test"
UNKNOWN = "__unknown__"
BAD_VALUES = "htcondor_exporter_bad_values_total"
JOB = {"executable": "/bin/sleep", "arguments": 3000}


@pytest.fixture(scope="module")
def pool(make_module_pool, version):
    """No job leaves the idle state by itself."""
    config = """
        DAEMON_LIST = MASTER COLLECTOR SCHEDD
        SCHEDD_INTERVAL = 1
        START_LOCAL_UNIVERSE = false
        START_SCHEDULER_UNIVERSE = false
    """
    return make_module_pool(version, config)


@pytest.fixture(scope="module")
def exporter(make_module_exporter, pool):
    return make_module_exporter(pool, "--collector.disable-defaults", "--collector.jobs")


@pytest.fixture(autouse=True)
def empty_queue(pool, exporter):
    pool.run("condor_rm", "-all", check=False)
    families = ("htcondor_jobs", "htcondor_jobs_by_age", "htcondor_looping_jobs")
    exporter.wait_for(lambda page: all(page.series(name) and not page.sum(name) for name in families))


def test_an_empty_queue_gives_zeros(exporter):
    page = exporter.scrape()
    for status in ("idle", "running", "held"):
        assert page.value("htcondor_jobs", status=status) == 0
        assert page.value("htcondor_requested_gpus", status=status) == 0
    assert page.value("htcondor_held_jobs", reason="transfer_input_error") == 0
    assert page.value("htcondor_jobs_needing_match") == 0
    assert not page.series("htcondor_user_jobs")


def test_a_change_shows_in_the_next_round(pool, exporter):
    def last_round(page):
        return page.value("htcondor_scrape_collector_last_success_timestamp_seconds", collector="jobs")

    pool.submit(JOB | {"request_cpus": 4, "request_gpus": 2}, 3)
    submitted = time.time()
    # The first round to end from now on may have asked before the submit.
    under_way = last_round(exporter.wait_for(last_round, lambda end: end > submitted))
    page = exporter.wait_for(last_round, lambda end: end > under_way)
    assert page.value("htcondor_jobs", status="idle") == 3
    assert page.value("htcondor_requested_cpus", status="idle") == 12
    assert page.value("htcondor_user_requested_gpus", user=ALICE, status="idle") == 6


def test_a_long_queue_is_read_less_often_but_its_schedd_is_asked_every_round(pool):
    (schedd,) = pool.wait_for(lambda: pool.ads("condor_status", "-schedd"))
    target = Target("schedd", schedd["Name"], lambda: schedd["MyAddress"])
    own_ad, queue = DaemonAd("schedd", ("TotalJobAds",)), QueueAds([Query("Job", ("JobStatus",))])
    timing = Timing(interval=1, slow_interval=300, timeout=60, rest_factor=0, interval_a_job=40)

    with closing(Workers(lambda: pool.env)) as workers:
        client = Client(workers, lambda _: None)

        def source_of(*needs):
            return DaemonSource(
                SourceKey("schedd"), target, needs, client, lambda need, _: need.queries, timing
            )

        def answers():
            return {need: answer for each in source.poll() for need, answer in each.records.items()}

        def wait_for_length(jobs):
            pool.wait_for(lambda: next(iter(answers()[own_ad].table)).number("TotalJobAds") == jobs)

        # The schedd's ad can still count an earlier test's jobs, which would put off the next query.
        source = source_of(own_ad)
        wait_for_length(0)
        source = source_of(own_ad, queue)
        assert answers().keys() == answers().keys() == {own_ad, queue}
        pool.submit(JOB, 3)
        wait_for_length(3)
        assert answers().keys() == {own_ad}


def test_holds_by_user_and_reason(pool, exporter):
    pool.submit(JOB | {"hold": True}, 2)
    first, released, _ = pool.submit(JOB, 3, user="bob")
    pool.run("condor_hold", first, released, user="bob")
    pool.run("condor_release", released, user="bob")
    page = exporter.wait_for(
        lambda page: page.by("htcondor_user_jobs", "status", user=BOB) == {"held": 1, "idle": 2}
    )
    assert page.by("htcondor_user_held_jobs", "reason", user=ALICE) == {"submitted_on_hold": 2}
    assert page.by("htcondor_user_held_jobs", "reason", user=BOB) == {"user_request": 1}
    assert page.sum("htcondor_held_jobs") == page.value("htcondor_jobs", status="held") == 3


def test_only_jobs_that_wait_for_the_negotiator_need_a_match(pool, exporter):
    now = int(time.time())
    pool.submit(JOB | {"accounting_group": "chem"}, 2)
    pool.submit(JOB | {"MY.JobCoolDownExpiration": now - 100})
    for needs_none in (
        {"universe": "local"},
        {"universe": "scheduler"},
        {"universe": "parallel", "machine_count": 2},
        {"deferral_time": now + 86_400},
        {"MY.JobCoolDownExpiration": now + 3000},
        {"hold": True},
    ):
        pool.submit(JOB | needs_none)
    page = exporter.wait_for(lambda page: page.sum("htcondor_jobs") == 9)
    assert page.value("htcondor_jobs_needing_match") == 3
    assert page.by("htcondor_submitter_jobs_needing_match", "submitter") == {f"chem.{ALICE}": 2, ALICE: 1}


def test_age_bands(pool, exporter):
    now = int(time.time())
    jobs = [*pool.submit(JOB, 4), *pool.submit(JOB | {"hold": True})]
    for job, age in zip(jobs[1:], (1800, 1900, 8 * 86_400, 2 * 86_400), strict=True):
        pool.run("condor_qedit", job, "EnteredCurrentStatus", now - age)
    page = exporter.wait_for_value("htcondor_jobs_by_age", 1, status="held", age="1d-7d")
    idle = {
        band: count for band, count in page.by("htcondor_jobs_by_age", "age", status="idle").items() if count
    }
    assert idle == {"0-10m": 1, "10m-1h": 2, "7d+": 1}
    oldest = page.by("htcondor_user_oldest_job_timestamp_seconds", "status", user=ALICE)
    assert oldest == {"idle": now - 8 * 86_400, "held": now - 2 * 86_400}


def test_jobs_that_loop(make_pool, make_exporter, version):
    pool = make_pool(version, "PERIODIC_EXPR_INTERVAL = 1\nNEGOTIATOR_INTERVAL = 1\nSCHEDD_INTERVAL = 1")
    limits = ("--collector.jobs.looping-holds=2", "--collector.jobs.looping-starts=2")
    exporter = make_exporter(pool, "--collector.disable-defaults", "--collector.jobs", *limits)
    pool.submit(JOB)
    pool.submit(
        {"executable": "/no/such/program", "MY.Cmd": '"/no/such/program"', "periodic_release": "NumHolds < 2"}
    )
    # A cycle makes one match on the slot, and bob's job could be idle again in time for each.
    pool.wait_for(lambda: any(job.get("NumHolds") == 2 for job in pool.jobs()), what="the second hold")
    pool.submit({"executable": "/bin/false", "on_exit_remove": False}, user="bob")
    page = exporter.wait_for(
        lambda page: page.by("htcondor_looping_jobs", "cause") == {"held": 1, "restarted": 1}
    )
    assert page.by("htcondor_user_looping_jobs", "user", cause="held") == {ALICE: 1}
    assert page.by("htcondor_user_looping_jobs", "user", cause="restarted") == {BOB: 1}
    exporter.wait_for_value("htcondor_held_jobs", 1, reason="failed_to_create_process")


ODD_VALUES = [
    "error",
    '"four"',
    "true",
    "-4",
    "9223372036854775807",
    "1e308",
    'real("NaN")',
    "{1, 2}",
    "[a = 1]",
    "absTime(99999999999999)",
    '"caf\udce9"',
]


def submit_raw(pool, lines):
    """From a file, since a description need not be UTF-8."""
    path = pool.work_dir / "odd.sub"
    text = "\n".join(["executable = /bin/true", "transfer_executable = false", *lines, "queue\n"])
    path.write_bytes(text.encode(errors="surrogateescape"))
    return pool.run("condor_submit", path, user="alice", check=False).returncode == 0


def test_an_odd_value_costs_that_value_alone(pool, exporter):
    before = exporter.scrape().by(BAD_VALUES, "attribute")
    pool.submit(
        JOB | {"request_cpus": "Half * 2", "MY.Half": "Quarter * 2", "MY.Quarter": 2, "request_gpus": 1}
    )
    names = ("RequestCpus", "RequestGPUs", "NumHolds", "JobCoolDownExpiration", "JobCount")
    for value in ODD_VALUES:
        assert submit_raw(pool, [f"MY.{name} = {value}" for name in names]), value
    assert submit_raw(
        pool, ["MY.RequestCpus = Loop", "MY.Loop = RequestCpus", 'MY.AccountingGroup = "caf\udce9"']
    )
    total = len(ODD_VALUES) + 2

    exporter.wait_for(lambda page: page.sum("htcondor_jobs_by_age") == page.sum("htcondor_jobs") == total)
    page = exporter.wait_for(
        lambda page: page.sum(BAD_VALUES, attribute="NumHolds") > before.get("NumHolds", 0)
    )
    assert page.value("htcondor_scrape_collector_success", collector="jobs") == 1
    assert page.by("htcondor_user_jobs", "user") == {ALICE: total}
    assert page.by("htcondor_submitter_jobs", "submitter") == {ALICE: total - 1, UNKNOWN: 1}
    assert (page.sum("htcondor_requested_cpus"), page.sum("htcondor_requested_gpus")) == (8, 1)
    assert page.sum("htcondor_looping_jobs") == 0
    assert {"RequestCpus", "RequestGPUs", "AccountingGroup"} <= page.by(BAD_VALUES, "attribute").keys()


def test_odd_text_stays_text(pool, exporter):
    for account in (r"a\"b", r"line\nbreak", "é<b>{x}", "x" * 5000):
        assert submit_raw(pool, [f'MY.AccountingGroup = "{account}"']), account
    page = exporter.wait_for_value("htcondor_jobs", 4, status="idle")
    submitters = page.by("htcondor_submitter_jobs", "submitter")
    assert list(submitters.values()) == [1, 1, 1, 1]
    assert {'a"b@pool.test', "é<b>{x}@pool.test"} < submitters.keys()
