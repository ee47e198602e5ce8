from htcondor_exporter.model.findings import KEPT_OF_EACH_KIND, FindingKind, Findings, Severity

HELD = FindingKind("held", Severity.WARNING, "Held", "", lasting=True, details=("age",))
FAILED = FindingKind("failed", Severity.WARNING, "Failed", "", quiet=60)


def active(findings, now=None):
    return sorted(finding.fields.get("job", "rest") for finding in findings if finding.is_active(now))


def poll(findings, time, schedd, *jobs):
    for job in jobs:
        findings.note(HELD, time, schedd=schedd, job=job, age=time)
    findings.end_unseen(time, HELD, schedd=schedd)


def test_a_state_ends_with_the_first_poll_of_its_scope_that_does_not_see_it():
    findings = Findings()
    poll(findings, 1, "a", "1.0", "2.0")
    poll(findings, 2, "b", "3.0")
    poll(findings, 3, "a", "2.0")
    assert active(findings, now=1e9) == ["2.0", "3.0"]
    assert {(f.fields["age"], f.first, f.ended) for f in findings if f.fields["schedd"] == "a"} == {
        ("1", 1, 3),
        ("3", 1, None),
    }


def test_a_state_that_returns_begins_anew():
    findings = Findings()
    for time, jobs in enumerate((["1.0"], [], ["1.0"])):
        poll(findings, time, "a", *jobs)
    assert [(f.first, f.count, f.ended) for f in findings] == [(2, 1, None)]


def test_more_states_than_are_listed_keep_their_start_and_all_end():
    new = []
    findings, jobs = Findings(new.append), [f"{n}.0" for n in range(KEPT_OF_EACH_KIND + 5)]
    poll(findings, 1, "a", *jobs)
    poll(findings, 2, "a", *jobs)
    assert {f.first for f in findings} == {1}
    assert len(new) == KEPT_OF_EACH_KIND
    assert "rest" in active(findings)
    poll(findings, 3, "a")
    assert active(findings) == []
    poll(findings, 4, "a", "99.0")
    assert active(findings) == ["99.0"]


def test_events_are_over_after_the_quiet_time_and_count_anew_when_they_return():
    findings = Findings()
    for time in (0, 50):
        findings.note(FAILED, time, job="1.0")
    assert (active(findings, 109), active(findings, 110)) == (["1.0"], [])
    findings.note(FAILED, 500, job="1.0")
    assert [(f.count, f.earlier, f.is_active(501)) for f in findings] == [(3, 2, True)]


def test_a_repair_ends_only_the_events_before_it():
    findings = Findings()
    findings.note(FAILED, 10, job="1.0")
    findings.note(FAILED, 30, job="2.0")
    findings.end(20, FAILED)
    findings.note(FAILED, 15, job="1.0")
    assert active(findings, 31) == ["2.0"]


def test_a_state_that_nothing_polls_any_more_can_be_ended():
    findings = Findings()
    poll(findings, 1, "a", "1.0")
    poll(findings, 100, "b", "2.0")
    findings.end_abandoned(50)
    assert active(findings) == ["2.0"]
