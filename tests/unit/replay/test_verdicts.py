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
