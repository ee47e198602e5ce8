"""Pools of other shapes than one central manager with its own machines. tests/drills has their alerts."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import pytest

from htcondor_exporter.formats.table import Query
from htcondor_exporter.sources.base import SourceError
from htcondor_exporter.sources.bindings.process import WorkerProcess
from htcondor_exporter.sources.bindings.requests import QueryDaemon, QueryQueue

ENDED = "htcondor_job_terminations_total"
SLEEPER = {"executable": "/bin/sleep", "arguments": 3600}


def test_a_schedd_that_flocks_in_is_not_ours(version, make_pool, make_exporter):
    home = make_pool(version, "DAEMON_LIST = MASTER COLLECTOR SCHEDD")
    under_an_alias = make_pool(
        version,
        f"""
        DAEMON_LIST = MASTER SCHEDD
        NETWORK_HOSTNAME = ap2.pool.test
        COLLECTOR_HOST = localhost:{home.port}
        """,
    )
    guest = make_pool(
        version,
        f"DAEMON_LIST = MASTER COLLECTOR SCHEDD\nNETWORK_HOSTNAME = ap.far.test\nFLOCK_TO = {home.address}",
    )
    for pool, count in ((home, 1), (under_an_alias, 2), (guest, 4)):
        pool.submit(SLEEPER, count)
    home.wait_for(lambda: len(home.ads("condor_status", "-schedd")) == 3, what="three schedds")

    exporter = make_exporter(home)
    page = exporter.wait_for(lambda page: page.sum("htcondor_jobs", status="idle") == 3)
    assert page.value("htcondor_schedd_up", schedd="ap.far.test") is None


def second_schedd(name, setting):
    return f"""
        {name} = $(SCHEDD)
        {name}_ARGS = -local-name {name}
        {name}.SCHEDD_NAME = {name.lower()}@pool.test
        {name}.SPOOL = $(LOCAL_DIR)/spool{name}
        {name}.SCHEDD_ADDRESS_FILE = $(LOCAL_DIR)/spool{name}/.schedd_address
        DAEMON_LIST = $(DAEMON_LIST) {name}
        DC_DAEMON_LIST = + A B
        {setting}
    """


@pytest.mark.parametrize(
    ("shared", "counted_as"), [("", "a@pool.test"), ("EVENT_LOG = $(LOG)/EventLog", "__unknown__")]
)
def test_each_job_of_a_second_schedd_ends_once(shared, counted_as, make_pool, make_exporter):
    """The shadows of A do not write to its event log, and those of B do."""
    pool = make_pool(config=shared, start=False)
    pool.configure(second_schedd("A", "A.EVENT_LOG = $(LOG)/EventLog.A"))
    pool.configure(second_schedd("B", 'B_ENVIRONMENT = "_CONDOR_EVENT_LOG=$(LOG)/EventLog.B"'))
    pool.daemon_folder("spoolA", "spoolB")
    pool.start()
    pool.wait_for(lambda: len(pool.ads("condor_status", "-schedd")) == 3, what="three schedds")
    exporter = make_exporter(pool, "--collector.disable-defaults", "--collector.events")
    exporter.wait_for_value("htcondor_source_up", 1, source="event_log", target="EventLog.B")

    job = "executable = /bin/true\nrequest_memory = 32\nrequest_disk = 1024\nqueue\n"
    for name in "ab":
        pool.run("condor_submit", "-name", f"{name}@pool.test", "-", user="alice", stdin=job)
        pool.wait_for(
            (pool.folder / f"spool{name.upper()}/history").exists, what="the job's end", timeout=180
        )
    page = exporter.wait_for(lambda page: page.sum(ENDED, schedd="b@pool.test"))
    assert {name: n for name, n in page.by(ENDED, "schedd").items() if n} == {counted_as: 1, "b@pool.test": 1}


def test_only_the_deadline_that_was_asked_for_ends_a_query(make_pool):
    """By themselves the bindings give up on a queue after 20 s. A brief query must still be brief."""
    pool = make_pool(config="DAEMON_LIST = MASTER COLLECTOR SCHEDD")
    pool.submit(SLEEPER, 3)
    address = pool.ads("condor_status", "-schedd")[0]["MyAddress"]
    with closing(WorkerProcess(pool.env)) as worker, ThreadPoolExecutor() as threads:
        worker.wait_until_ready()
        with pool.frozen("schedd"):
            with pytest.raises(SourceError) as failure:
                worker.call(QueryDaemon(address, "schedd", ("Name",), give_up_after=1), 60)
            assert worker.alive, failure.value
            queue = threads.submit(worker.call, QueryQueue(address, Query("Job", ("JobStatus",))), 120)
            assert wait([queue], timeout=25).not_done
        assert sum(row.count for row in queue.result()) == 3


def test_an_excluded_schedd_is_not_missed(make_pool, make_exporter):
    home = make_pool(config="DAEMON_LIST = MASTER COLLECTOR SCHEDD")
    theirs = f"DAEMON_LIST = MASTER SCHEDD\nNETWORK_HOSTNAME = ap2.pool.test\nCOLLECTOR_HOST = {home.address}"
    make_pool(config=theirs)
    home.wait_for(lambda: len(home.ads("condor_status", "-schedd")) == 2, what="two schedds")
    exporter = make_exporter(home, "--htcondor.exclude-schedd=ap2.*")
    page = exporter.wait_for(lambda page: page.by("htcondor_daemon_present", "name", daemon="schedd"))
    assert page.by("htcondor_daemon_present", "name", daemon="schedd") == {home.param("FULL_HOSTNAME"): 1}
