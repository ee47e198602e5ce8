import os
from contextlib import ExitStack, closing

import pytest

from htcondor_exporter.sources.base import SourceError
from htcondor_exporter.sources.bindings.requests import ReadKnob
from htcondor_exporter.sources.bindings.workers import Workers


def test_a_worker_is_replaced_after_3000_calls():
    with closing(Workers(lambda: {"CONDOR_CONFIG": os.devnull})) as workers:
        used = []
        for _ in range(3001):
            with workers.lend() as worker:
                assert worker.call(ReadKnob("COLLECTOR_PORT"), 60) == "9618"
                used.append(worker)
        assert (used.count(used[0]), used[0].alive, worker.alive) == (3000, False, True)


def test_costly_queries_and_frozen_daemons_leave_workers_for_the_cheap_queries():
    with closing(Workers(lambda: {"CONDOR_CONFIG": os.devnull}, most=4)) as workers, ExitStack() as busy:
        busy.enter_context(workers.lend(costly=True))
        busy.enter_context(workers.lend(suspect=True))
        with workers.lend(), workers.lend(probe=True):
            pass
        # Two workers are idle now.
        for kind in ("costly", "suspect"):
            with pytest.raises(SourceError, match="not asked"):
                busy.enter_context(workers.lend(**{kind: True}, patience=0))
        with workers.lend(patience=0), workers.lend(probe=True, patience=0) as worker:
            assert worker.call(ReadKnob("COLLECTOR_PORT"), 60) == "9618"
