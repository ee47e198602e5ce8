"""Who is to blame, the machine or the user, on model-written history records."""

import random

import pytest

from htcondor_exporter.collectors.machines.collector import Machines
from lab.feeding import Fed

NOW = 1_800_000_000
RUNS = "htcondor_machine_runs_total"
OK, FAILED, EMPTY = {}, {"ExitCode": 1}, {"BytesSent": 0}
SYMPTOMS = [(FAILED, "failing"), (EMPTY, "empty_output")]


def run(machine, *changes, cluster=1, user="alice"):
    ad = {
        "ClusterId": cluster, "ProcId": 0, "TotalSubmitProcs": 100, "Owner": f'"{user}"', "Cmd": '"work"',
        "JobStatus": 4, "LastRemoteHost": f'"slot1@{machine}"', "ExitCode": 0, "BytesSent": 3, "Out": '"out"',
        "TransferOutputStats": "[ CedarFilesCountLastRun = 1 ]",
    }  # fmt: skip
    for change in changes:
        ad |= change
    lines = "".join(f"{name} = {value}\n" for name, value in ad.items())
    return f'{lines}*** Offset = 0 ClusterId = {cluster} ProcId = 0 Owner = "{user}"\n'


def suspects(fed, *runs, times=1):
    fed.append("history", "".join(runs) * times)
    found = fed.page.series("htcondor_machine_suspect_runs")
    assert fed.page.sum("htcondor_suspect_machines") == len(found)
    return {each.labels["machine"]: each.labels["symptom"] for each in found}


@pytest.fixture
def fed():
    return Fed(Machines, NOW)


@pytest.mark.parametrize(("bad", "symptom"), SYMPTOMS)
def test_a_verdict_needs_enough_runs_outlives_a_restart_and_ends_with_a_good_run(fed, bad, symptom):
    turn = run("a"), run("b"), run("c", bad)
    assert suspects(fed, *turn, times=4) == {}
    assert suspects(fed, *turn, times=4) == {"c": symptom}
    fed.restart()
    assert suspects(fed, run("c", bad)) == {"c": symptom}
    assert suspects(fed, run("c", cluster=2, user="bob")) == {}


def test_a_verdict_ends_when_the_machine_is_taken_out(fed):
    assert suspects(fed, run("a"), run("c", FAILED), times=20)
    fed.now += 1801
    assert suspects(fed) == {}


@pytest.mark.parametrize("bad", [FAILED, EMPTY])
class TestTheUserIsToBlame:
    def test_everywhere(self, fed, bad):
        theirs = [run(machine, bad, user="bob", cluster=2) for machine in "abccc"]
        assert suspects(fed, *theirs, run("a"), run("b"), times=50) == {}

    def test_all_on_one_machine(self, fed, bad):
        assert suspects(fed, run("a"), run("b"), run("c", bad, user="bob", cluster=2), times=50) == {}

    def test_one_cluster_of_theirs_on_one_machine(self, fed, bad):
        assert suspects(fed, run("a"), run("b"), run("c", bad, cluster=2), times=50) == {}

    def test_from_some_time_on(self, fed, bad):
        suspects(fed, run("a"), run("b"), run("c"), times=50)
        fed.now += 120
        assert suspects(fed, run("c", bad), times=50) == {}

    def test_first_on_one_machine_and_then_on_all(self, fed, bad):
        assert suspects(fed, run("a"), run("b"), run("c", bad), times=50)
        assert suspects(fed, run("a", bad), run("b", bad)) == {}


@pytest.mark.parametrize("share", [0.05, 0.2, 0.5, 0.9])
@pytest.mark.parametrize("machines", [3, 200])
def test_failures_at_random_condemn_nobody(fed, share, machines):
    chance = random.Random(1)
    for _ in range(300):
        fed.now += 1
        names = [f"m{chance.randrange(machines)}" for _ in range(10)]
        fed.append("history", "".join(run(name, FAILED if chance.random() < share else OK) for name in names))
    assert fed.page.sum(RUNS) == 3000
    assert fed.findings("machine_black_hole") == []


def test_two_black_holes_do_not_hide_each_other(fed):
    turn = [*(run(machine) for machine in "abc"), *(run(machine, FAILED) for machine in "xy" * 10)]
    assert suspects(fed, *turn, times=10) == {"x": "failing", "y": "failing"}


def test_the_nodes_of_a_dag_are_alike(fed):
    node = {"TotalSubmitProcs": 1, "DAGManJobId": 1}
    runs = [run("abc"[n % 3], node, FAILED if n % 3 == 2 else OK, cluster=n) for n in range(2, 32)]
    assert suspects(fed, *runs) == {"c": "failing"}


def test_other_files_do_not_clear_a_machine_that_loses_stdout(fed):
    with_stderr = run("c", {"TransferOutputStats": "[ CedarFilesCountLastRun = 2 ]"}, cluster=2)
    assert suspects(fed, run("a"), run("b"), run("c", EMPTY), with_stderr, times=10) == {"c": "empty_output"}


def test_evictions_and_canaries_are_no_evidence(fed):
    canary = run("c", FAILED, {"HTCondorExporterCanary": "true"})
    assert suspects(fed, run("a"), run("b"), run("c", {"JobStatus": 3}, FAILED), canary, times=20) == {}
    assert fed.page.by(RUNS, "outcome", machine="c") == {"interrupted": 20}


def test_past_the_cap_a_failing_machine_gets_its_name():
    fed = Fed(Machines, NOW, caps={"machine": 1})
    suspects(fed, run("a"), run("b"), run("c"), run("c", FAILED))
    fed.restart()
    suspects(fed, run("b"), run("c"))
    assert fed.page.by(RUNS, "machine") == {"a": 1, "c": 2, "__other__": 3}
    suspects(fed, *(run(f"m{number}", FAILED) for number in range(2000)))
    assert len(fed.page.by(RUNS, "machine")) == 502
    assert fed.page.sum(RUNS) == 2006
