"""Plain trouble gets its verdict and its words, and what a working pool writes is healthy."""

import json
from pathlib import Path

import pytest

DATA = Path(__file__).parents[2] / "data"


@pytest.mark.parametrize("case", sorted((DATA / "trouble").iterdir()), ids=lambda case: case.name)
def test_each_case_gets_its_verdict_and_its_words(replay, case):
    expected = json.loads((case / "expect.json").read_text())
    files = sorted(path for path in case.iterdir() if path.name != "expect.json")
    summary = replay(*files, output="summary")
    assert (summary.status, summary.warnings) == (0, [])
    assert f"Verdict: {expected['verdict']}" in summary.out
    findings = summary.out.partition("Verdict: ")[2]
    assert [words for words in expected["mentions"] if words not in findings] == []


@pytest.mark.parametrize("recording", ["healthy-25.14", "busy-25.14", "busy-23.9"])
def test_a_working_pool_is_healthy_and_has_no_unknown_error(verdict, recordings, recording):
    found = verdict(recordings / recording)
    assert found.verdict == "healthy"
    assert found.of("unknown_error") == []
    assert {"SchedLog", "ShadowLog", "StartLog", "CollectorLog"} <= {file["content"] for file in found.files}


@pytest.mark.parametrize("version", ["25.14", "23.9"])
@pytest.mark.parametrize(
    ("name", "kind", "words"),
    [
        ("node-fails.dag.dagman.out", "dag_node_failed", "failed with status 1"),
        ("pre-script-fails.dag.dagman.out", "dag_node_failed", "PRE Script failed"),
        ("no-submit-file.dag.dagman.out", "dag_failed", "submit"),
        ("aborts.dag.dagman.out", "dag_failed", "ABORT exit value"),
        ("cycle.dag.dagman.out", "dag_failed", "cycle"),
        ("unknown-node.dag.dagman.out", "dagman_cannot_start", "nobody"),
        ("held.dag.dagman.out", "dag_node_held", "result.dat"),
        ("held-then-removed.dag.dagman.out", "dag_node_failed", "result.dat"),
        ("no-executable.job.log", "jobs_held", "/bin/absent"),
        ("policy-removes.job.log", "jobs_removed", "PeriodicRemove"),
        ("retries-fail.job.log", "jobs_interrupted", "return value 1"),
    ],
)
def test_a_real_dag_or_job_that_went_wrong_gives_its_cause(verdict, recordings, version, name, kind, words):
    found = verdict(recordings / f"dags-and-jobs-{version}/{name}.gz")
    assert found.verdict == "trouble"
    (case,) = found.of(kind)
    assert words in case["fields"]["reason"]


@pytest.mark.parametrize("version", ["25.14", "23.9"])
@pytest.mark.parametrize("dag", ["retry-succeeds", "post-script-forgives", "removed"])
def test_a_real_dag_that_recovered_or_was_removed_is_healthy(verdict, recordings, version, dag):
    assert verdict(recordings / f"dags-and-jobs-{version}/{dag}.dag.dagman.out.gz").findings == []


def test_a_real_job_that_ran_too_long_names_the_limit(verdict, recordings):
    (case,) = verdict(recordings / "dags-and-jobs-25.14/runs-too-long.job.log.gz").of("jobs_held")
    assert "allowed execute duration" in case["fields"]["reason"]


def test_a_failed_dag_names_its_rescue_file(verdict, recordings):
    (group,) = verdict(recordings / "dags-and-jobs-25.14/node-fails.dag.dagman.out.gz").findings
    assert "node-fails.dag.rescue001" in group["advice"]
    assert group["commands"] == ["condor_submit_dag node-fails.dag"]
