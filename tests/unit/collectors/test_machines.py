"""Who is to blame, the machine or the user, on model-written history records."""

import itertools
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


def test_a_black_hole_among_glideins_that_each_run_once(fed):
    number = itertools.count()

    def glideins(count):
        return [run(f"g@wn{next(number)}", OK if n % 10 else FAILED) for n in range(count)]

    assert suspects(fed, *glideins(600)) == {}
    for _ in range(10):
        fed.now += 10
        found = suspects(fed, run("hole", FAILED), *glideins(90))
    assert found == {"hole": "failing"}


def test_a_finding_ends_with_its_verdict(fed):
    suspects(fed, run("a"), run("b"), run("c", FAILED), times=10)
    fed.restart()
    suspects(fed)
    assert [finding.is_active(fed.now) for finding in fed.hub.findings] == [True]
    suspects(fed, run("c"))
    assert [finding.is_active(fed.now) for finding in fed.hub.findings] == [False]


@pytest.mark.parametrize("to_url", ['OutputDestination = "s3://b"', 'TransferOutputRemaps = "a=osdf:///b"'])
def test_output_that_went_to_a_url_is_not_empty(fed, to_url):
    suspects(fed, run("a", EMPTY, dict([to_url.split(" = ")])))
    assert fed.page.by(RUNS, "outcome") == {"success_unchecked": 1}


class TestInterruptedRuns:
    def epoch(self, fed, machine, code=None, *, lasted=0, **job):
        ad = {"RemoteHost": f'"slot1@{machine}"', "JobCurrentStartDate": fed.now - lasted}
        ad |= {"EpochWriteDate": fed.now} | ({"VacateReasonCode": code} if code else {})
        return run(machine, ad, **job).replace("*** Offset = 0", "*** EPOCH")

    def after_turns(self, fed, turn, times=20):
        for _ in range(times):
            fed.now += 5
            fed.append("epoch_history", "".join(self.epoch(fed, *each, **job) for *each, job in turn))
        return suspects(fed)

    @pytest.mark.parametrize("code", [6, 13, 1007, 1008, 1024])
    def test_that_could_not_start_or_were_lost_count(self, fed, code):
        assert self.after_turns(fed, [("a", {}), ("b", {}), ("c", code, {})]) == {"c": "interrupted"}
        assert self.after_turns(fed, [("c", {"lasted": 3600})], times=1) == {"c": "interrupted"}
        assert self.after_turns(fed, [("c", {})], times=1) == {}

    @pytest.mark.parametrize("code", [1, 34, 1011, 1014, 1019, 1023, 1032, 9999])
    def test_that_were_preempted_or_stopped_on_purpose_do_not(self, fed, code):
        assert self.after_turns(fed, [("a", {}), ("b", {}), ("c", code, {})]) == {}

    def test_an_eviction_shows_that_jobs_start(self, fed):
        """A job that is preempted just as it starts is reported as lost."""
        assert self.after_turns(fed, [("a", {}), ("b", {}), ("c", 1008, {}), ("c", 1011, {})]) == {}

    def test_of_a_missing_program_are_the_users_fault(self, fed):
        theirs = {"user": "bob", "cluster": 2}
        assert self.after_turns(fed, [("a", {}), ("b", {}), ("c", 6, theirs)]) == {}

    def test_of_a_failed_starter_count_whoever_the_peers_work_for(self, fed):
        theirs = {"user": "bob", "cluster": 2}
        assert self.after_turns(fed, [("a", {}), ("b", {}), ("c", 1024, theirs)]) == {"c": "interrupted"}

    def test_of_one_crash_count_once(self, fed):
        assert self.after_turns(fed, [("a", {}), ("b", {}), ("c", 1008, {"lasted": 2400})], times=64) == {}

    def test_that_start_and_are_lost_within_one_second_count_once(self, fed):
        self.after_turns(fed, [("a", {}), ("b", {})])
        assert self.after_turns(fed, [("c", 1008, {})] * 64, times=1) == {}

    def test_everywhere_are_the_access_points_fault(self, fed):
        self.after_turns(fed, [(machine, {}) for machine in "abc"])
        assert self.after_turns(fed, [(machine, 1002, {}) for machine in "abccc"]) == {}


def test_past_the_cap_a_failing_machine_gets_its_name():
    fed = Fed(Machines, NOW, caps={"machine": 1})
    suspects(fed, run("a"), run("b"), run("c"), run("c", FAILED))
    fed.restart()
    suspects(fed, run("b"), run("c"))
    assert fed.page.by(RUNS, "machine") == {"a": 1, "c": 2, "__other__": 3}
    suspects(fed, *(run(f"m{number}", FAILED) for number in range(2000)))
    assert len(fed.page.by(RUNS, "machine")) == 502
    assert fed.page.sum(RUNS) == 2006
