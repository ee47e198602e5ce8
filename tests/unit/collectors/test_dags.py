"""Deaths in every order of their evidence, forged ones, and DAGs that stand still."""

import json
from pathlib import Path

import pytest

from htcondor_exporter.collectors.dags.collector import Dags
from lab.feeding import Fed

RECORDING = Path(__file__).parents[2] / "data" / "recordings" / "dagman-killed-25.14"
NOW = 1_798_196_800
DEATHS = "htcondor_dagman_deaths_total"
DAGMAN = {
    "ClusterId": 1, "ProcId": 0, "JobUniverse": 7, "Cmd": "/usr/bin/condor_dagman", "JobStatus": 2,
    "NumJobStarts": 1, "ExitBySignal": False, "JobBatchName": "a.dag+1", "Owner": "alice",
    "JobCurrentStartDate": NOW,
}  # fmt: skip
RESTARTED = DAGMAN | {"NumJobStarts": 2, "ExitBySignal": True, "ExitSignal": 9}


def died(pid, signal=9):
    header = "12/25/26 11:00:15 (pid:7)"
    return f"{header} scheduler universe job (1.0) pid {pid} died with signal {signal} (Killed)\n"


def deaths(fed):
    return {signal: count for signal, count in fed.page.by(DEATHS, "signal").items() if count}


@pytest.fixture
def fed():
    return Fed(Dags, NOW)


@pytest.mark.parametrize("order", [("SchedLog", "history"), ("history", "SchedLog")])
def test_either_file_may_come_first_and_a_restart_between(fed, order):
    for name in order:
        fed.append(name, (RECORDING / name).read_text())
        fed.restart()
    truth = json.loads((RECORDING / "truth.json").read_text())
    assert deaths(fed) == truth["counts"]["dagman_deaths_by_signal"]


def test_a_death_counts_once_however_often_it_is_told(fed):
    fed.append("SchedLog", died(100))
    fed.queue(RESTARTED | {"JobStatus": 1, "NumJobStarts": 1})
    assert fed.findings("dagman_killed") == [
        {"schedd": "vm", "job": "1.0", "dag": "a.dag+1", "user": "alice", "signal": "9"}
    ]
    fed.restart()
    fed.append("SchedLog", died(100) + died(101) + died(102))
    fed.queue(RESTARTED)
    assert deaths(fed) == {"9": 1}


def test_a_new_job_with_an_old_id_can_die_too(fed):
    for submitted in (NOW - 100, NOW):
        fed.append("SchedLog", died(submitted))
        fed.queue(RESTARTED | {"QDate": submitted})
    assert deaths(fed) == {"9": 2}


def test_two_deaths_between_polls_keep_their_signals(fed):
    fed.append("SchedLog", died(100, 15) + died(101, 9))
    fed.queue(RESTARTED | {"NumJobStarts": 3})
    assert deaths(fed) == {"9": 1, "15": 1}


@pytest.mark.parametrize(
    ("job", "signal"),
    [
        (DAGMAN, 9),
        (DAGMAN | {"NumJobStarts": 2}, 9),
        (DAGMAN | {"ExitSignal": 9}, 9),
        (RESTARTED, 11),
        (RESTARTED | {"Cmd": "/bin/sleep"}, 9),
        (RESTARTED | {"JobUniverse": 5}, 9),
    ],
)
def test_a_line_that_the_ad_does_not_bear_out_is_no_death(fed, job, signal):
    fed.append("SchedLog", died(100, signal))
    fed.queue(job)
    assert fed.page.by(DEATHS, "signal") == {"11": 0, "15": 0, "6": 0, "9": 0}


def test_a_forged_line_does_not_wait_for_a_real_death(fed):
    fed.append("SchedLog", died(100))
    fed.now += 600
    fed.queue(DAGMAN)
    fed.queue(RESTARTED)
    assert deaths(fed) == {}


def test_a_death_waits_for_a_silent_schedd(fed):
    fed.append("SchedLog", died(100))
    fed.now += 7200
    fed.queue(RESTARTED)
    assert deaths(fed) == {"9": 1}


def stalled_after(fed, minutes, attributes_at):
    for minute in range(0, minutes + 1, 5):
        fed.now = NOW + minute * 60
        fed.queue(DAGMAN | {"DAG_AdUpdateTime": fed.now} | attributes_at(minute))
        page = fed.page
        fed.restart()
    return {reason for reason, count in page.by("htcondor_dags_stalled", "reason").items() if count}


@pytest.mark.parametrize(
    ("minutes", "attributes_at", "reasons"),
    [
        (65, lambda _: {"DAG_JobsIdle": 2}, {"idle_jobs"}),
        (65, lambda _: {"DAG_JobsIdle": 2, "DAG_JobsHeld": 1}, {"held_jobs"}),
        (65, lambda _: {"DAG_JobsRunning": 1, "DAG_AdUpdateTime": NOW}, {"silent"}),
        (55, lambda _: {"DAG_JobsIdle": 2}, set()),
        (300, lambda _: {"DAG_JobsIdle": 2, "DAG_JobsRunning": 1}, set()),
        (300, lambda _: {"DAG_JobsIdle": 2, "DAG_NodesPostrun": 1}, set()),
        (300, lambda minute: {"DAG_JobsIdle": 2, "DAG_NodesDone": minute // 30}, set()),
        (300, lambda _: {"DAG_JobsIdle": 2, "JobStatus": 5, "DAG_AdUpdateTime": NOW}, set()),
    ],
)
def test_stalls(fed, minutes, attributes_at, reasons):
    assert stalled_after(fed, minutes, attributes_at) == reasons


def test_an_impossible_count_of_nodes_is_left_out(fed):
    fed.queue(
        DAGMAN | {"DAG_NodesDone": -5, "DAG_NodesReady": "x"}, DAGMAN | {"ClusterId": 2, "DAG_NodesDone": 3}
    )
    assert fed.page.sum("htcondor_dag_nodes") == 3
