"""The summary of each recording names its incident, and no other."""

import re

import pytest

INCIDENTS = {
    "black-hole": "Jobs fail on one machine and succeed on its peers",
    "dagman-killed": "A DAGMan was killed by a signal",
    "hook-failures": "A hook exited with an error",
    "log-storm": "A client asked in vain to connect to a job",
    "shadow-delay": "A job is marked running but has no shadow",
    "not-negotiated": "no negotiator has asked the schedd for them",
}
CAUSES = (
    *("collector-denies-schedd", "collector-unreachable", "max-jobs-running", "negotiator-hung"),
    *("negotiator-off", "no-submitter-ad", "schedd-denies-negotiator"),
)
RECORDINGS = {
    **{f"{name}-{version}": name for name in list(INCIDENTS)[:-1] for version in ("25.14", "23.9")},
    **{f"not-negotiated-25.14/{cause}": "not-negotiated" for cause in CAUSES},
}


def headlines(replayed):
    assert replayed.status == 0, replayed.err
    return "\n".join(re.findall(r"^(?:CRITICAL|WARNING)  (.*)", replayed.out, re.MULTILINE))


@pytest.mark.parametrize(("folder", "incident"), RECORDINGS.items(), ids=RECORDINGS)
def test_an_incident_is_named(folder, incident, recordings, replay):
    said = headlines(replay(recordings / folder, output="summary"))
    assert [name for name, words in INCIDENTS.items() if words in said] == [incident]


def test_a_healthy_pool_has_none(recordings, replay):
    replayed = replay(recordings / "healthy-25.14", output="summary")
    assert headlines(replayed) == ""
    assert "Nothing wrong found." in replayed.out


def test_jobs_that_suit_no_machine_are_only_a_notice(recordings, verdict):
    found = verdict(recordings / "not-negotiated-25.14/control-no-match")
    (notice,) = found.findings
    assert (found.verdict, notice["alert"]) == ("healthy", "HTCondorJobsUnrunnable")


@pytest.mark.parametrize(
    ("seconds", "requests", "is_named"), [(400, 7, True), (400, 8, False), (100, 7, False)]
)
def test_requests_that_stop_show_in_two_snapshots(seconds, requests, is_named, recordings, replay, write):
    control = recordings / "not-negotiated-25.14/control-no-match"
    later = []
    for name in ("queue.txt", "schedd-direct.txt"):
        text = re.sub(
            r"(?m)^(ServerTime|LastHeardFrom) = (\d+)",
            lambda found: f"{found[1]} = {int(found[2]) + seconds}",
            (control / name).read_text(),
        )
        later.append(
            write(name, text.replace("ResourceRequestsSent = 7", f"ResourceRequestsSent = {requests}"))
        )
    said = headlines(replay(control / "queue.txt", control / "schedd-direct.txt", *later, output="summary"))
    assert (INCIDENTS["not-negotiated"] in said) == is_named
