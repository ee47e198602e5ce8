"""Sources that ask the same frozen schedd share one worker, and its verdict."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from htcondor_exporter.sources.bindings import client as client_module
from htcondor_exporter.sources.bindings.client import Budget, Client
from htcondor_exporter.sources.bindings.process import NoAnswerError
from htcondor_exporter.sources.bindings.requests import QueryDaemon


@pytest.mark.parametrize(("answers", "queries"), [(False, 1), (True, 2)])
def test_a_probe_waits_for_the_one_before_it(monkeypatch, answers, queries):
    second_waits, asked = threading.Event(), []

    class Watched(Future):
        def result(self):
            second_waits.set()
            return super().result()

    def call(request, _timeout):
        asked.append(request)
        assert second_waits.wait(60)
        if not answers:
            raise NoAnswerError("no answer in time")
        return "its ad"

    monkeypatch.setattr(client_module, "Future", Watched)
    monkeypatch.setattr(client_module, "silence", lambda *_: NoAnswerError("it is frozen"))
    workers = SimpleNamespace(is_crowded=False, lend=lambda **_: nullcontext(SimpleNamespace(call=call)))
    client, request = Client(workers, lambda _: None), QueryDaemon("<ap>", "schedd", ("Name",))
    with ThreadPoolExecutor() as threads:
        calls = [threads.submit(client.call, request, Budget(30), probe=True) for _ in range(2)]
    outcomes = [str(each.exception() or each.result()) for each in calls]
    assert outcomes == ["its ad" if answers else "it is frozen"] * 2
    assert len(asked) == queries
