import gc

import pytest

from htcondor_exporter.sources.base import SourceError
from htcondor_exporter.sources.bindings.client import Budget, with_retries


def failing(budget, error, *, takes=0):
    """Returns how often it was tried."""
    tries = []

    def attempt():
        tries.append(error)
        budget.spent += takes
        raise error

    with pytest.raises(type(error)):
        with_retries(attempt, budget)
    return len(tries)


def test_a_quick_failure_is_tried_three_times_and_the_pauses_are_charged():
    budget = Budget(0.08)
    assert failing(budget, SourceError("refused")) == 3
    assert 0 < budget.paused <= 0.02


def test_a_slow_failure_and_a_fault_are_tried_once():
    assert failing(Budget(10), SourceError("silent"), takes=6) == 1
    assert failing(Budget(10), KeyError("ours")) == 1


def test_a_query_leaves_nothing_for_the_collector_of_cycles():
    gc.collect()
    gc.disable()
    try:
        answers = [with_retries(lambda: "answer", Budget(10)) for _ in range(100)]
        assert gc.collect() < len(answers)
    finally:
        gc.enable()
