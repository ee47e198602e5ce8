"""With the default intervals: how soon the truth shows after a stall, and beside many frozen schedds."""

import os
import signal
import socket
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from lab import NEWEST

AGE = "htcondor_exporter_answer_age_seconds"
HELD = 1000
"""So that a query worker lives long enough to be caught."""
LATE_SHADOWS_WITHIN, QUEUE_WITHIN = 60, 120
FROZEN_SCHEDDS = 60


def stall_query_workers(pool, seconds):
    """From the first one that is caught, stop every fork of the schedd."""
    schedd = pool.pid("schedd")
    children, stopped = Path(f"/proc/{schedd}/task/{schedd}/children"), set()
    before, end, caught = set(children.read_text().split()), time.monotonic() + 300, False
    while time.monotonic() < end:
        for pid in set(children.read_text().split()) - before - stopped:
            with suppress(ProcessLookupError, FileNotFoundError):
                os.kill(int(pid), signal.SIGSTOP)
                stopped.add(pid)
                if not caught and ") Z " not in Path(f"/proc/{pid}/stat").read_text():
                    caught, end = True, time.monotonic() + seconds
        time.sleep(0.002)
    for pid in stopped & set(children.read_text().split()):
        with suppress(ProcessLookupError):
            os.kill(int(pid), signal.SIGCONT)
    assert caught


def freeze_schedd(pool, seconds):
    with pool.frozen("schedd"):
        time.sleep(seconds)


@pytest.mark.parametrize(
    ("stall", "seconds"),
    [
        pytest.param(stall, seconds, marks=pytest.mark.xdist_group(f"faults.{stall.__name__}.{seconds}"))
        for stall, seconds in ((stall_query_workers, 15), (stall_query_workers, 100), (freeze_schedd, 100))
    ],
)
def test_the_truth_shows_soon_after_a_stall(make_pool, make_exporter, stall, seconds):
    pool = make_pool(NEWEST, "JOB_START_DELAY = 100")
    pool.submit({"executable": "/bin/true", "hold": True}, HELD)
    exporter = make_exporter(pool, interval=None)
    stall(pool, seconds)
    ended = time.monotonic()
    pool.submit({"executable": "/bin/sleep", "arguments": 600}, 8)

    exporter.wait_for_value("htcondor_shadow_waiting_jobs", bool, timeout=300)
    late_shadows = time.monotonic() - ended
    exporter.wait_for(lambda page: page.sum("htcondor_jobs") == HELD + 8, timeout=300)
    queue = time.monotonic() - ended
    print(f"late shadows after {late_shadows:.0f} s, the queue after {queue:.0f} s")
    assert late_shadows <= LATE_SHADOWS_WITHIN
    assert queue <= QUEUE_WITHIN


def test_healthy_daemons_stay_fresh_beside_many_frozen_schedds(make_pool, make_exporter):
    pool = make_pool(NEWEST)
    pool.submit({"executable": "/bin/true", "hold": True}, 3)
    # Without the pool's configuration, the healthy schedd is one remote schedd among the others.
    exporter = make_exporter(None, f"--htcondor.pool={pool.address}", interval=None)
    (healthy,) = exporter.wait_until_all_works().by("htcondor_schedd_up", "schedd")
    with ExitStack() as stack:
        ads = []
        for n in range(FROZEN_SCHEDDS):
            # The kernel takes the connections and nothing reads them, as for a frozen daemon.
            port = stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            ads.append(f'MyType = "Scheduler"\nName = "frozen{n}@lab"\nMyAddress = "<127.0.0.1:{port}>"\n')
        pool.run("condor_advertise", "-multiple", "UPDATE_SCHEDD_AD", stdin="\n".join(ads))
        oldest = 0

        def schedds_found_down(page):
            nonlocal oldest
            assert page.series("htcondor_exporter_answer_missing", target=healthy) == []
            assert (page.sum("htcondor_jobs"), page.value("htcondor_schedd_up", schedd=healthy)) == (3, 1)
            assert page.value("htcondor_up") == 1
            assert page.series("htcondor_slots")
            oldest = max(oldest, page.value(AGE, target=healthy, query="shadows.queue"))
            return list(page.by("htcondor_schedd_up", "schedd").values()).count(0)

        page = exporter.wait_for(schedds_found_down, lambda down: down >= 24, timeout=400, interval=1)
        print(f"the healthy schedd's late shadows were at most {oldest:.0f} s old")
        assert page.sum("htcondor_source_up", source="schedd") == 1
        assert len(exporter.workers()) <= 12
