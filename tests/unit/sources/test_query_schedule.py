"""Which rounds ask a daemon, and for what."""

from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import pytest

from htcondor_exporter.formats.table import Query, Table
from htcondor_exporter.runtime.options import RuntimeOptions
from htcondor_exporter.sources.ads import schedule
from htcondor_exporter.sources.ads.schedule import QuerySchedule, Timing
from htcondor_exporter.sources.base import SourceError
from htcondor_exporter.sources.needs import Pace, QueueAds

JOBS = Query("Job", ("JobStatus",))
TIMING = Timing(interval=30, slow_interval=300, timeout=30, rest_factor=20)


def rounds(answers, *, rest_after_failure):
    """For each round in which the daemon would answer or not: whether it was asked, and counts as up."""
    need = QueueAds([JOBS])
    queries = QuerySchedule(
        [need], lambda need, _: need.queries, TIMING, rest_after_failure=rest_after_failure
    )

    def one_round(answers):
        asked = up = False

        def ask(_, budget):
            nonlocal asked
            asked, budget.spent = True, 30  # So that any rest outlasts the test.
            if not answers:
                raise SourceError("no answer")
            return Table({}, {})

        with suppress(SourceError):
            list(queries.run("schedd", ask))
            up = True
        return ("asked" if asked else "spared", "up" if up else "down")

    return [one_round(each) for each in answers]


@pytest.mark.parametrize("rest_after_failure", [True, False])
def test_a_daemon_that_failed_once_is_up_as_soon_as_it_answers_and_then_rests(rest_after_failure):
    assert rounds([False, True, True], rest_after_failure=rest_after_failure) == [
        ("asked", "down"),
        ("asked", "up"),
        ("spared", "up"),
    ]


def test_a_failure_elsewhere_ends_the_rest_that_a_slow_answer_earned():
    queries = QuerySchedule([QueueAds([JOBS])], lambda need, _: need.queries, TIMING, rest_after_failure=True)

    def ask(_, budget):
        budget.spent = 25
        return Table({}, {})

    assert [len(list(queries.run("schedd", ask))) for _ in range(2)] == [1, 0]
    queries.start_over()
    assert len(list(queries.run("schedd", ask))) == 1


def test_a_queue_that_keeps_failing_is_spared_and_stays_down_meanwhile():
    assert rounds([False, False, True], rest_after_failure=True)[1:] == [
        ("asked", "down"),
        ("spared", "down"),
    ]


def test_a_collector_that_keeps_failing_is_asked_every_round():
    assert rounds([False, False, True], rest_after_failure=False)[1:] == [("asked", "down"), ("asked", "up")]


@pytest.mark.parametrize(
    ("jobs", "interval", "usual_every"),
    [
        (0, None, 30),
        (37_000, None, 30),
        (50_000, None, 60),
        (100_000, None, 120),
        (10**7, None, 120),
        (10**7, 10, 10),
    ],
)
def test_a_long_queue_is_read_less_often_except_for_what_is_urgent(monkeypatch, jobs, interval, usual_every):
    timing = RuntimeOptions(selection={}, caps={}, state_dir=Path(), interval=interval).timing(30)
    usual, urgent, slow = needs = [QueueAds([]), QueueAds([], urgent=True), QueueAds([], Pace.SLOW)]
    queries = QuerySchedule(needs, lambda need, _: need.queries, timing, rest_after_failure=True)
    answered = {need: [] for need in needs}
    for now in range(0, 601, timing.interval):
        monkeypatch.setattr(schedule, "time", SimpleNamespace(monotonic=lambda now=now: now, time=float))
        for delivery in queries.run("schedd", None, jobs):
            for need in delivery.records:
                answered[need].append(now)
    periods = {usual: usual_every, urgent: interval or 30, slow: interval or 300}
    assert answered == {need: list(range(0, 601, period)) for need, period in periods.items()}


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now, time=float)
    monkeypatch.setattr(schedule, "time", clock)
    return clock


@pytest.mark.parametrize("fails", [False, True])
@pytest.mark.parametrize(("jobs", "longest_wait"), [(0, 60), (100_000, 120), (10**7, 600)])
def test_the_rest_after_a_stall_is_capped_and_spares_the_urgent_query(clock, fails, jobs, longest_wait):
    timing = RuntimeOptions(selection={}, caps={}, state_dir=Path()).timing(30)
    usual, urgent = needs = [QueueAds([JOBS]), QueueAds([JOBS], urgent=True)]
    schedules = [QuerySchedule([need], lambda *_: [JOBS], timing, rest_after_failure=True) for need in needs]
    asked = {need: [] for need in needs}
    for now in range(0, 2001, 30):
        clock.now = now
        for need, queries in zip(needs, schedules, strict=True):

            def stalled(_, budget, need=need):
                asked[need].append(clock.now)
                budget.spent = 30
                if fails:
                    raise SourceError("no answer")
                return Table({}, {})

            with suppress(SourceError):
                for delivery in queries.run("schedd", stalled, jobs):
                    assert fails or delivery.next_in == (30 if need.urgent else longest_wait)
    waits = {need: max(b - a for a, b in pairwise(times)) for need, times in asked.items()}
    assert waits == {usual: longest_wait, urgent: 30}


def test_a_regular_query_that_falls_due_goes_before_the_remaining_slow_ones(clock):
    slow = [QueueAds([Query("Job", (f"Slow{n}",))], Pace.SLOW) for n in range(3)]
    queries = QuerySchedule(
        [QueueAds([JOBS]), *slow], lambda need, _: need.queries, TIMING, rest_after_failure=True
    )
    asked = []

    def ask(query, _):
        asked.extend(query.attributes)
        clock.now += 0 if query == JOBS else 29
        return Table({}, {})

    list(queries.run("schedd", ask))
    assert asked == ["JobStatus", "Slow0", "Slow1", "JobStatus", "Slow2"]
