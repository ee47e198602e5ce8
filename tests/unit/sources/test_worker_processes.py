import os
from contextlib import closing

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
