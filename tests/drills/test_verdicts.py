"""Each fault of `make break`, on the demo's pool: the page names it, and is healthy after the repair."""

import time

import pytest

from lab import Exporter, Tree
from lab.breaking import FAULTS
from lab.demo import BATCHES, demo_pool
from lab.status import break_and_repair

# A finding that rests on events is over after five quiet minutes, and a few only after seven.
PATIENCE = 600


@pytest.fixture(scope="module")
def pool():
    with demo_pool(Tree()) as pool:
        yield pool


@pytest.mark.parametrize("fault", FAULTS)
def test_the_headline_names_the_fault_until_it_is_repaired(pool, report, fault):
    with Exporter(pool, interval="5s") as exporter:
        # As in the demo, the fault meets jobs that run, fail and go on hold, and claims that can be reused.
        for user, count, description in BATCHES:
            pool.submit(description, count, user=user)
        began = time.monotonic()
        during, after = break_and_repair(pool, exporter, fault, timeout=PATIENCE, interval=4)
    assert "Runbook" not in after.text("over")
    report(f"healthy again after {time.monotonic() - began:.0f} s; it said: {during.headline}")
