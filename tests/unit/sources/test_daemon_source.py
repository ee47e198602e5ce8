"""A schedd's cheap queries go on while a costly one is stuck."""

import threading
from types import SimpleNamespace

import classad2
import pytest

from htcondor_exporter.formats.table import Query
from htcondor_exporter.formats.tabulate import tabulate
from htcondor_exporter.sources.ads import schedule
from htcondor_exporter.sources.ads.daemon import DaemonSource, Target
from htcondor_exporter.sources.base import SourceError, SourceKey
from htcondor_exporter.sources.bindings.requests import QueryDaemon
from htcondor_exporter.sources.needs import DaemonAd, QueueAds

OWN_AD = DaemonAd("schedd", ())
URGENT, COSTLY = QueueAds([Query("Job", ("Urgent",))], urgent=True), QueueAds([Query("Job", ("Costly",))])


@pytest.fixture
def schedd(monkeypatch):

    monkeypatch.setattr(schedule, "_LEAST_REPEAT", 0)
    schedd = SimpleNamespace(released=threading.Event(), costly_queries=0, frozen=False)

    def call(request, budget, **_):
        if isinstance(request, QueryDaemon):
            if schedd.frozen:
                budget.spent = budget.seconds
                raise SourceError("no answer")
            return tabulate([classad2.ClassAd({"Name": "ap"})], Query("schedd", request.attributes))
        if request.query == COSTLY.queries[0]:
            schedd.costly_queries += 1
            schedd.released.wait()
        return tabulate([], request.query)

    schedd.source = DaemonSource(
        SourceKey("schedd", "ap"),
        Target("schedd", "ap", str),
        [OWN_AD, URGENT, COSTLY],
        SimpleNamespace(call=call),
        lambda need, _: need.queries,
        schedule.Timing(0.01, 0.01, 30, rest_factor=0),
    )
    yield schedd
    schedd.released.set()


def test_the_urgent_query_is_repeated_while_the_costly_one_is_stuck(schedd):
    deliveries = schedd.source.poll()
    assert [list(next(deliveries).records) for _ in range(6)] == [[OWN_AD], [URGENT]] * 3
    schedd.released.set()
    assert list(list(deliveries)[-1].records) == [COSTLY]
    assert schedd.costly_queries == 1


def test_a_freeze_in_a_long_round_fails_all_and_the_answer_from_before_it_is_not_used(schedd):
    deliveries = schedd.source.poll()
    next(deliveries), next(deliveries)
    schedd.frozen = True
    failed = next(deliveries).records
    assert {need: str(error) for need, error in failed.items()} == dict.fromkeys(
        schedd.source.needs, "no answer"
    )
    with pytest.raises(SourceError):
        next(deliveries)

    schedd.frozen = False
    schedd.released.set()
    assert sum(COSTLY in delivery.records for delivery in schedd.source.poll()) == 1
    assert schedd.costly_queries == 2
