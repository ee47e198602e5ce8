"""The shadows' histograms, as a schedd's clock is stepped and as schedds come and go."""

import json

import pytest

from htcondor_exporter.collectors.shadows import collector as shadows
from htcondor_exporter.collectors.shadows.collector import SPAWN_LATENCY, STARTUP, Shadows
from htcondor_exporter.formats.table import Table
from htcondor_exporter.sources.base import Delivery, SourceKey
from htcondor_exporter.sources.needs import Answer, DaemonAd
from lab.feeding import SCHEDD, Fed

START = 1_798_200_000


@pytest.mark.parametrize("step", [-20, -600, -3 * 3600, 600])
@pytest.mark.parametrize("runs_before", [0, 10])
def test_each_run_is_sampled_once_across_a_step(step, runs_before):
    """Also when a clock that was set back comes by their starts again."""
    fed, jobs = Fed(Shadows, START), []

    def wait(seconds):
        fed.now += seconds
        (need,) = (need for need in fed.hub.needs if isinstance(need, DaemonAd))
        answer = Answer(SCHEDD, fed.now, [Table({"MyCurrentTime": 0}, {(fed.now,): 1})])
        fed.hub.deliver(SourceKey("schedd"), Delivery({need: answer}), fed.now)
        fed.queue(*(job | {"ServerTime": fed.now} for job in jobs))

    def run_a_job():
        stamps = ("QDate", "EnteredCurrentStatus", "JobCurrentStartDate", "JobCurrentStartExecutingDate")
        job = {"ClusterId": len(jobs), "ProcId": 0, "JobStatus": 2, "JobUniverse": 5, "ShadowBday": 1}
        jobs.append(job | {"ActivationSetupDuration": 0} | dict.fromkeys(stamps, fed.now + 25))
        wait(30)

    for _ in range(runs_before):
        run_a_job()
    wait(step)
    fed.restart()
    for _ in range(3):
        run_a_job()
    while fed.now < START + 900:
        wait(50)
    assert [fed.page.sum(f"{metric.name}_count") for metric in (SPAWN_LATENCY, STARTUP)] == [len(jobs)] * 2


def test_only_schedds_that_left_long_ago_are_forgotten(monkeypatch):
    monkeypatch.setattr(shadows, "_MOST_DEPARTED", 2)
    fed = Fed(Shadows, START)
    staying = {SCHEDD, "second", "third"}
    for schedd in (SCHEDD, "pod-1", "pod-2", "pod-3"):
        fed.queue(schedd=schedd)
        fed.hub.forget(SourceKey("schedd", schedd), fed.hub.needs)
        for each in staying:
            fed.queue(schedd=each)
    fed.hub.expire(START + 2 * 86400)
    assert fed.page.by(f"{STARTUP.name}_count", "schedd").keys() == staying
    remembered = json.loads(bytes(fed.hub.state().collectors["shadows"].memory))["schedds"]
    assert remembered.keys() == {*staying, "pod-2", "pod-3"}
