"""Held jobs are named from the queue, with few queries."""

import time

import classad2
import pytest

from htcondor_exporter.collectors.jobs.collector import Jobs
from htcondor_exporter.diagnosis.verdict import live_groups
from htcondor_exporter.sources.needs import QueueAds
from lab.feeding import SCHEDD, Fed


def held(user, cluster, count=1, *, code=13, age=0):
    # HTCondor reads the clock, and a case may run long after it was collected.
    since = classad2.ExprTree(f"time() - {age}")
    job = {"JobStatus": 5, "User": user, "HoldReasonCode": code, "EnteredCurrentStatus": since}
    return [job | {"ClusterId": cluster, "ProcId": n, "HoldReason": f"no file {n}"} for n in range(count)]


RUNNING = [{"JobStatus": 2, "User": "carol"}] * 20


@pytest.fixture
def fed():
    return Fed(Jobs, int(time.time()))


def poll(fed, jobs, rounds=2):
    for _ in range(rounds):
        fed.now += 15
        fed.queue(*jobs)
    return live_groups(fed.hub.findings, fed.now)


def asks_for_reasons(fed):
    needs = [need for need in fed.hub.needs if isinstance(need, QueueAds)]
    return any("HoldReason" in query.attributes for need in needs for query in fed.hub.queries(need, SCHEDD))


def test_a_held_job_is_named_until_it_is_released(fed):
    (group,) = poll(fed, RUNNING + held("alice", 7, 2) + held("bob", 8, code=1))
    assert (group.is_notice, group.active) == (True, True)
    assert [case.fields for case in group.sightings] == [
        {"schedd": SCHEDD, "user": "alice", "code": "transfer_input_error"}
        | {"jobs": "2", "job": "7.0", "reason": "no file 0"}
    ]
    (group,) = poll(fed, RUNNING + held("alice", 7, 2)[1:], rounds=1)
    assert "job" not in group.fields
    (group,) = poll(fed, RUNNING + held("alice", 7, 2)[1:], rounds=1)
    assert group.fields["job"] == "7.1"
    (group,) = poll(fed, RUNNING, rounds=1)
    assert (group.active, group.fields["job"]) == (False, "7.1")


def test_the_reasons_are_asked_for_only_when_there_is_news(fed):
    poll(fed, RUNNING)
    assert not asks_for_reasons(fed)
    poll(fed, RUNNING + held("alice", 7), rounds=1)
    assert asks_for_reasons(fed)
    poll(fed, RUNNING + held("alice", 7), rounds=1)
    assert not asks_for_reasons(fed)


@pytest.mark.parametrize(
    ("jobs", "severity", "headline"),
    [
        (RUNNING + held("alice", 1, 25) + held("bob", 2, 25), "critical", "50 jobs of 2 owners have"),
        (RUNNING + held("alice", 1, 60) + held("bob", 2, 2), "warning", "60 jobs of alice have"),
        (held("alice", 1, 3) + held("bob", 2, 3), "critical", "6 jobs of 2 owners have"),
        (RUNNING + held("alice", 1, 25) + held("bob", 2, 24), "notice", "Jobs of "),
        (held("alice", 1, 50, age=3600) + held("bob", 2, 50, age=3600), "notice", "Jobs of "),
        (held("alice", 1, 50, code=3) + held("bob", 2, 50, code=3), "notice", "Jobs of "),
    ],
    ids=["several owners", "one owner", "the whole queue", "too few", "long ago", "their own policy"],
)
def test_a_storm_is_many_new_holds(fed, jobs, severity, headline):
    (group,) = poll(fed, jobs)
    assert (group.severity, group.headline[: len(headline)]) == (severity, headline)
    assert not any(group.active for group in poll(fed, RUNNING, rounds=1))
