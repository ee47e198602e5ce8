"""Which rounds ask a daemon. Its answers here claim to have taken half a minute, so every rest is long."""

from contextlib import suppress

import pytest

from htcondor_exporter.formats.table import Query, Table
from htcondor_exporter.sources.ads.agenda import Agenda, Timing
from htcondor_exporter.sources.base import SourceError
from htcondor_exporter.sources.needs import QueueAds

TIMING = Timing(interval=30, slow_interval=300, timeout=30, rest_factor=20)


def rounds(answers, *, rest_after_failure):
    """For each round in which the daemon would answer or not: whether it was asked, and counts as up."""
    need = QueueAds([Query("Job", ("JobStatus",))])
    agenda = Agenda([need], lambda need, _: need.queries, TIMING, rest_after_failure=rest_after_failure)

    def one_round(answers):
        asked = up = False

        def ask(_, budget):
            nonlocal asked
            asked, budget.spent = True, 30
            if not answers:
                raise SourceError("no answer")
            return Table({}, {})

        with suppress(SourceError):
            list(agenda.run("schedd", ask))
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


def test_a_queue_that_keeps_failing_is_spared_and_stays_down_meanwhile():
    assert rounds([False, False, True], rest_after_failure=True)[1:] == [
        ("asked", "down"),
        ("spared", "down"),
    ]


def test_a_collector_that_keeps_failing_is_asked_every_round():
    assert rounds([False, False, True], rest_after_failure=False)[1:] == [("asked", "down"), ("asked", "up")]
