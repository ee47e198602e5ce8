"""How old the slot numbers get at the default settings, however long the collector takes."""

from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import pytest

from htcondor_exporter.formats.table import Query
from htcondor_exporter.formats.tabulate import tabulate
from htcondor_exporter.runtime.options import RuntimeOptions
from htcondor_exporter.sources.ads import schedule
from htcondor_exporter.sources.ads.pool import PoolSource
from htcondor_exporter.sources.base import SourceKey
from htcondor_exporter.sources.needs import Pace, PoolAds

SLOTS = PoolAds([Query("Machine", ("Cpus",))])
SLOW = [PoolAds([Query("Machine", (name,))], Pace.SLOW) for name in "ABCD"]


@pytest.mark.parametrize("seconds", [0.1, 3, 6, 12, 20, 25])
def test_the_slots_are_never_over_two_minutes_old(monkeypatch, seconds):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now, time=lambda: clock.now)
    monkeypatch.setattr(schedule, "time", clock)

    def call(request, budget, **_):
        took = seconds if request.query.ad_type == "Machine" else 0.1
        clock.now += took
        budget.spent += took
        return tabulate([], request.query)

    timing = RuntimeOptions(selection={}, caps={}, state_dir=Path()).timing(60)
    needs, client = [SLOTS, *SLOW], SimpleNamespace(call=call)
    source = PoolSource(
        SourceKey("pool"), ["cm"], lambda _: False, needs, client, lambda need, _: need.queries, timing
    )
    answers = []
    while (began := clock.now) < 3600:
        answers += [(each.asked_at, clock.now) for each in source.poll() if SLOTS in each.records]
        clock.now = max(clock.now, began + source.interval)

    ages = [replaced_at - asked_at for (asked_at, _), (_, replaced_at) in pairwise(answers)]
    assert 60 <= max(ages) <= 120
