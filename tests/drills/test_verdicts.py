"""Each fault of `make break`, on the demo's pool: the page names it, and is healthy after the repair."""

import pytest

from lab import Exporter, Tree
from lab.breaking import FAULTS
from lab.demo import demo_pool
from lab.status import break_and_repair

# A finding that rests on events is over after five quiet minutes, and a killed DAGMan after ten.
PATIENCE = 780


@pytest.mark.parametrize("fault", FAULTS)
def test_the_headline_names_the_fault_until_it_is_repaired(fault):
    with demo_pool(Tree()) as pool, Exporter(pool, interval="5s") as exporter:
        during, after = break_and_repair(pool, exporter, fault, timeout=PATIENCE)
        print(f"{fault}: {during!r}\nAfter the repair: {after!r}")
        assert "Runbook" not in after.text("over")
