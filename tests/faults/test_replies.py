"""A reply that is cut or drips must never pass for a smaller pool."""

import contextlib
import math

import pytest

from htcondor_exporter.formats.table import Query
from htcondor_exporter.sources.base import SourceError
from htcondor_exporter.sources.bindings.client import Budget, Client
from htcondor_exporter.sources.bindings.requests import QueryCollector, QueryQueue
from htcondor_exporter.sources.bindings.workers import Workers
from lab import load_slots
from lab.proxy import Proxy

JOBS = 300
SLOTS = 200
CUTS = 40


@pytest.fixture(scope="module")
def pool(version, make_module_pool):
    # FS authentication names the daemon's own address, which is not the proxy's.
    pool = make_module_pool(version, "SEC_READ_AUTHENTICATION = NEVER\nCLASSAD_LIFETIME = 86400")
    pool.submit({"executable": "/bin/true", "hold": True, "MY.Number": "$(ProcId)"}, JOBS)
    load_slots(pool, SLOTS - 1)
    return pool


@pytest.fixture
def proxy(pool):
    with Proxy(pool.port) as proxy:
        yield proxy


@pytest.mark.parametrize("asked", ["slots", "jobs", "groups of jobs"])
def test_a_reply_that_is_cut_anywhere_is_an_error(pool, proxy, asked):
    if asked == "slots":
        request, truth = QueryCollector(proxy.address, Query("Machine", ("Name",))), SLOTS
    else:
        (schedd,) = pool.ads("condor_status", "-schedd")
        socket_name = schedd["MyAddress"].rpartition("sock=")[2]
        query = Query("Job", ("Number",), grouped=asked != "jobs")
        request, truth = QueryQueue(f"<{proxy.address}?sock={socket_name}", query), JOBS
    with contextlib.closing(Workers(lambda: pool.env)) as workers:
        client = Client(workers, lambda _: None)

        def count():
            with contextlib.suppress(SourceError):
                return sum(row.count for row in client.call(request, Budget(60)))

        assert count() == truth
        # A later connection may resume the first one's session, and so be shorter.
        proxy.longest_reply = 0
        assert count() == truth
        length, answers = proxy.longest_reply, set()
        for proxy.whole_bytes in (*range(0, length, length // CUTS), *range(length - CUTS, length)):
            answers.add(count())
        assert answers - {truth} == {None}
        proxy.whole_bytes = math.inf
        assert count() == truth


@pytest.mark.parametrize("drips", [False, True], ids=["cut", "drips"])
def test_the_slots_leave_the_page_and_come_back(proxy, make_exporter, drips):
    flags = (f"--htcondor.pool={proxy.address}", "--collect.timeout=8s")
    exporter = make_exporter(None, *flags, "--collector.disable-defaults", "--collector.slots")

    def slots(page):
        assert page.sum("htcondor_slots") == SLOTS or not page.series("htcondor_slots")
        return page.sum("htcondor_slots"), page.value("htcondor_scrape_collector_success", collector="slots")

    exporter.wait_for(slots, lambda found: found == (SLOTS, 1))
    proxy.whole_bytes, proxy.drips = proxy.longest_reply // 2, drips
    exporter.wait_for(slots, lambda found: found == (0, 0))
    proxy.whole_bytes = math.inf
    exporter.wait_for(slots, lambda found: found == (SLOTS, 1))
