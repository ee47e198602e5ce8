"""`why` on the saved ads of real pools."""

import json
import re
import sys
from pathlib import Path

import pytest

from lab.machine import run

RECORDINGS = Path(__file__).parents[2] / "data/recordings/not-negotiated-25.14"
NO_MATCH = RECORDINGS / "control-no-match"


def why(*words, **options):
    return run([sys.executable, "-m", "htcondor_exporter", "why", *map(str, words)], **options)


def reasons(*words):
    (answer,) = json.loads(why(*words, "--format=json").stdout)["answers"]
    return answer["idle_jobs"]


@pytest.mark.parametrize(
    ("recording", "reason"),
    [
        ("control-no-match", "no_machine_matches"),
        ("max-jobs-running", "schedd_limit"),
        ("no-submitter-ad", "not_negotiated"),
    ],
)
def test_a_recorded_cause_is_the_reason(recording, reason):
    assert reasons(RECORDINGS / recording) == {reason: 3}


def test_jobs_that_the_slots_do_not_decide(tmp_path):
    changes = {
        "elsewhere": 'Managed = "External"',
        "unknown": "JobUniverse = 11",
        "no_match_needed": "JobUniverse = 9",
    }
    ads = (NO_MATCH / "queue.txt").read_text().strip().split("\n\n")
    for number, (ad, line) in enumerate(zip(ads, changes.values(), strict=True)):
        ads[number] = re.sub(rf"(?m)^{line.split()[0]} = .*\n", "", ad) + f"\n{line}"
    (tmp_path / "queue").write_text("\n\n".join(ads) + "\n\n")
    assert reasons(tmp_path / "queue", NO_MATCH / "ads.txt") == dict.fromkeys(changes, 1)


def test_without_slots_no_job_is_unrunnable():
    done = why(NO_MATCH / "queue.txt")
    assert "add the output of condor_status -long" in done.stderr
    assert "The pool has no slots to match it against." in done.stdout


def test_without_jobs_it_says_what_to_give():
    done = why(NO_MATCH / "ads.txt", check=False)
    assert (done.returncode, "there are no job ads" in done.stderr) == (1, True)
