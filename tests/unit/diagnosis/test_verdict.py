"""How findings are joined, ordered and advised on."""

import re
import shlex
from dataclasses import replace

import pytest
import yaml

from htcondor_exporter.collectors.jobs.held import JOBS_HELD, STORM_JOBS
from htcondor_exporter.collectors.shadows.collector import TROUBLING_WAIT
from htcondor_exporter.diagnosis.conditions import LOGGED_HOLDS, LOGGED_JOB_LIMIT, THRESHOLDS
from htcondor_exporter.diagnosis.verdict import live_groups, past_groups, verdict_of
from htcondor_exporter.formats.catalog import messages_of
from htcondor_exporter.model.findings import FindingKind, Findings, Severity
from lab.breaking import FAULTS
from lab.machine import CHECKOUT
from lab.status import HEADLINES

CRASHED = FindingKind("crashed", Severity.CRITICAL, "A daemon crashed.", "Read its log.")
HUNG = FindingKind(
    "hung",
    Severity.WARNING,
    "A hook hangs.",
    "Kill it. It has run for {seconds} s.",
    lasting=True,
    headline="The hook {path} hangs",
    commands=("kill {pid}", "ls -l {path}"),
    cause="hook {path}",
)
STALLED = replace(HUNG, name="stalled", severity=Severity.NOTICE, headline="", commands=())


@pytest.fixture
def findings():
    return Findings()


def test_findings_of_one_cause_are_one_group_led_by_the_worst(findings):
    findings.note(STALLED, 10, path="/a", slot="slot1")
    findings.note(HUNG, 10, path="/a", pid=7, seconds=90)
    findings.note(STALLED, 10, path="/b", slot="slot2")
    joined, alone = live_groups(findings, 10)
    assert [case.kind for case in joined.sightings] == ["hung", "stalled"]
    assert (joined.headline, joined.advice) == ("The hook /a hangs", "Kill it. It has run for 90 s.")
    assert joined.commands == ["kill 7", "ls -l /a"]
    assert (alone.headline, alone.advice, alone.is_notice) == ("A hook hangs", "Kill it.", True)


def test_many_causes_of_one_kind_are_one_group(findings):
    for number in range(30):
        findings.note(HUNG, number, path=f"/{number}")
    (group,) = live_groups(findings, 30)
    assert group.headline == "The hook /19 hangs, and at least 19 more like it"
    assert len(group.commands) == 3


def test_what_is_over_loses_its_advice_but_is_still_trouble_in_a_replay(findings):
    findings.note(HUNG, 10, path="/a", pid=7)
    findings.end(20, HUNG)
    (live,), (past,) = live_groups(findings, 30), past_groups(findings, 30)
    assert (live.active, live.advice, live.commands) == (False, "", [])
    assert (past.active, past.advice, verdict_of([past])) == (False, "Kill it.", "trouble")
    assert past.commands == []


def test_a_repaired_case_is_left_out_of_the_commands_and_the_headline(findings):
    findings.note(HUNG, 10, path="/a")
    findings.note(HUNG, 15, path="/b")
    findings.end(20, HUNG, path="/b")
    (group,) = live_groups(findings, 30)
    assert (group.headline, group.commands) == ("The hook /a hangs", ["ls -l /a"])


@pytest.mark.parametrize(("now", "order"), [(30, ["crashed", "hung"]), (200, ["hung", "crashed"])])
def test_what_goes_on_comes_before_worse_that_has_stopped(findings, now, order):
    findings.note(CRASHED, 10, daemon="schedd")
    findings.note(HUNG, 5, path="/a")
    assert [(group.kind, group.active) for group in live_groups(findings, now)] == [(k, True) for k in order]


def test_rare_events_stay_a_notice_however_long_the_exporter_runs(findings):
    kind = replace(CRASHED, trouble_from=3)
    for hour in range(10):
        findings.note(kind, hour * 3600, daemon="schedd")
        assert verdict_of(live_groups(findings, hour * 3600)) == "healthy"
    for daemon in ("schedd", "startd"):
        findings.note(kind, 9 * 3600 + 1, daemon=daemon)
    assert verdict_of(live_groups(findings, 9 * 3600 + 1)) == "trouble"


@pytest.mark.parametrize("path", ["/a b; reboot", "/$(reboot)", "/it's", "/{pid}"])
def test_a_users_text_is_one_argument_of_a_command(findings, path):
    findings.note(HUNG, 1, path=path, pid=7)
    assert shlex.split(live_groups(findings, 1)[0].commands[1]) == ["ls", "-l", path]


@pytest.mark.parametrize("path", ["-all", "/a\x1b[2J", "/" + "a" * 600, "https://u:p@host/"])
def test_no_command_is_given_a_value_that_would_mislead_it(findings, path):
    findings.note(HUNG, 1, path=path)
    assert live_groups(findings, 1)[0].commands == []


def test_the_verdicts_limits_are_the_rules_defaults():
    of_the_rules = yaml.safe_load((CHECKOUT / "deploy/prometheus/site.yml").read_text())["thresholds"]
    ours = THRESHOLDS | {"holds_in_15m": STORM_JOBS, "shadow_wait_seconds": TROUBLING_WAIT}
    assert ours == {name: of_the_rules[name] for name in ours}


def test_every_fault_of_make_break_has_a_headline_to_be_drilled_for():
    assert HEADLINES.keys() == FAULTS.keys()


def test_a_headline_names_the_machines_of_one_cause(findings):
    for machine in ("node3", "node1"):
        findings.note(HUNG, 0, path="/bin/fetch", machine=machine)
    assert live_groups(findings, 1)[0].headline == "The hook /bin/fetch hangs on node1, node3"


def test_only_what_rests_on_events_has_a_time_at_which_it_will_be_over(findings):
    findings.note(CRASHED, 100)
    findings.note(HUNG, 100, path="/bin/fetch")
    assert {group.kind: group.over_at for group in live_groups(findings, 200)} == {
        "crashed": 400,
        "hung": None,
    }
    assert [group.active for group in live_groups(findings, 400) if group.kind == "crashed"] == [False]


def test_the_findings_that_the_schedd_supersedes_are_in_the_catalog():
    logged = {entry.event for log in ("SchedLog", "ShadowLog") for entry in messages_of(log) if entry.concern}
    assert {LOGGED_HOLDS[1], LOGGED_JOB_LIMIT} <= logged


def test_what_is_over_is_led_by_its_trouble_and_not_by_a_later_notice(findings):
    findings.note(HUNG, 0, path="/bin/fetch")
    findings.note(STALLED, 0, path="/bin/fetch")
    findings.end(10, HUNG)
    findings.end(20, STALLED)
    assert [group.headline for group in live_groups(findings, 30)] == ["The hook /bin/fetch hangs"]


@pytest.mark.parametrize(
    ("code", "words"), [("iwd_error", "initial directory"), ("other", "what the reason")]
)
def test_the_advice_for_held_jobs_fits_their_code(findings, code, words):
    findings.note(JOBS_HELD, 0, user="mira", code=code)
    assert words in live_groups(findings, 1)[0].advice


def test_every_alert_that_a_finding_names_has_a_runbook():
    sources = "".join(path.read_text() for path in (CHECKOUT / "exporter").rglob("*.py"))
    alerts = set(re.findall(r'alert="(HTCondor\w+)"', sources))
    assert len(alerts) > 10
    assert alerts <= set(re.findall(r"^## (\w+)$", (CHECKOUT / "docs/runbooks.md").read_text(), re.MULTILINE))


def test_what_has_a_runbook_comes_before_a_later_error_that_has_none(findings):
    findings.note(replace(CRASHED, name="known", alert="HTCondorDaemonCrashed"), 0)
    findings.note(CRASHED, 1)
    assert [group.kind for group in live_groups(findings, 2)] == ["known", "crashed"]
