"""The recordings of a killed DAGMan and of a black hole, against what was really done to those pools."""

import json

import pytest

VERSIONS = ("25.14", "23.9")
RUNS = "htcondor_machine_runs_total"


def truth_of(folder):
    return json.loads((folder / "truth.json").read_text())


@pytest.mark.parametrize("recorded", VERSIONS)
def test_only_dagmans_that_died_count(replay, recordings, recorded):
    folder = recordings / f"dagman-killed-{recorded}"
    deaths = truth_of(folder)["counts"]["dagman_deaths_by_signal"]
    assert replay(folder).page.by("htcondor_dagman_deaths_total", "signal") == {"6": 0, "15": 0} | deaths
    summary = replay(folder, output="summary").out
    assert all(f"dag={name}" in summary for name in ("killed.dag", "term.dag", "inner1.dag", "outer.dag"))


def test_nodes_of_the_dag_that_still_runs(replay, recordings):
    page = replay(recordings / "dagman-killed-25.14").page
    nodes = {state: count for state, count in page.by("htcondor_dag_nodes", "state").items() if count}
    assert nodes == {"queued": 2, "failed": 1, "futile": 1}
    assert page.value("htcondor_dags", status="running") == page.value("htcondor_dags_failing") == 1


def test_runs_are_those_that_the_starters_logged(replay, recordings):
    folder = recordings / "black-hole-23.9"
    page, startds = replay(folder).page, truth_of(folder)["startds"]
    for machine in ("good.pool.test", "mute.pool.test", "fail.pool.test"):
        its_own = [counts for name, counts in startds.items() if name.endswith(machine)]
        assert page.sum(RUNS, machine=machine) == sum(counts["jobs"] for counts in its_own)
        failed = sum(counts["exit_nonzero"] for counts in its_own)
        assert page.sum(RUNS, machine=machine, outcome="exit_nonzero") == failed
    # Two of its jobs had no file transfer, and two sent other files back.
    mute = page.by(RUNS, "outcome", machine="mute.pool.test")
    assert mute == {"empty_output": 3, "success_unchecked": 2, "success": 2}


def test_runs_come_from_epoch_history_alone_where_there_is_one(replay, recordings):
    folder = recordings / "healthy-25.14"
    page = replay(folder).page
    assert page.sum(RUNS) == truth_of(folder)["counts"]["runs_ended"]
    assert page.sum(RUNS, outcome="interrupted") == 2


@pytest.mark.parametrize("recorded", VERSIONS)
def test_the_bad_machines_are_named(replay, recordings, recorded):
    folder = recordings / f"black-hole-{recorded}"
    failed = truth_of(folder)["startds"]["fail.pool.test"]["exit_nonzero"]
    assert replay(folder).page.by("htcondor_machine_suspect_runs", "machine") == {"fail.pool.test": failed}
    summary = replay(folder, "--collector.disable-defaults", "--collector.machines", output="summary").out
    assert "machine=fail.pool.test" in summary
    assert "machine=mute.pool.test symptom=empty_output" in summary
    assert "good.pool.test" not in summary


@pytest.mark.parametrize("name", ["healthy-25.14", "dagman-killed-25.14", "dagman-killed-23.9"])
def test_no_good_machine_is_named(replay, recordings, name):
    arguments = recordings / name, "--collector.disable-defaults", "--collector.machines"
    assert replay(*arguments).page.by("htcondor_suspect_machines", "symptom") == {
        "empty_output": 0,
        "failing": 0,
        "interrupted": 0,
    }
    assert "machine=" not in replay(*arguments, output="summary").out
