"""The status of a large pool stays short, and a file's zone is told from its last line."""

import gc
import json
import os
import re
import sys
import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from msgspec.structs import replace

from htcondor_exporter.cli.check import print_status
from htcondor_exporter.cli.main import main
from htcondor_exporter.diagnosis.check import check
from htcondor_exporter.diagnosis.status import Health, IdleJobs, Part, Problem, Status, Symptom
from htcondor_exporter.settings.loading import load_settings
from htcondor_exporter.sources.bindings.failures import START_HTCONDOR
from htcondor_exporter.sources.files.needs import FileKind, FileSpec
from htcondor_exporter.sources.files.sampling import sample_file
from htcondor_exporter.web.status_page import render

WRITTEN = datetime(2026, 7, 1, 12, 0, tzinfo=UTC).timestamp()


@pytest.fixture
def large_pool():
    down = [Part("schedd", f"down{n}", Health.FAILING, last_error=f"host{n} refuses") for n in range(200)]
    up = [Part("schedd", f"up{n}", Health.OK, WRITTEN, 0.01) for n in range(300)]
    return Status(
        ok=False,
        headline="200 of 500 sources fail",
        version="1",
        machine="cm",
        user="someone",
        scopes=["pool"],
        time=WRITTEN,
        problems=[Problem(True, [Symptom([part.title], part.last_error) for part in down], START_HTCONDOR)],
        suggestions=[],
        findings=[],
        sources=down + up,
        collectors=[],
        files=[],
        settings=[],
    )


def test_hundreds_of_schedds_fit_one_screen_of_the_terminal(large_pool, capsys):
    print_status(large_pool)
    printed = capsys.readouterr().out
    assert len(printed.splitlines()) < 24
    assert "schedd: 200 of them" in printed
    assert "195 more alike" in printed


def test_the_page_folds_hundreds_of_schedds_and_loses_none(large_pool):
    page = render(large_pool, "/metrics").decode()
    unfolded = re.sub(r"</summary>.*?</details>", "", page, flags=re.DOTALL)
    assert "schedd: 300 of them" in unfolded
    assert unfolded.count("refuses") == 3
    assert all(f" {part.target}" in page for part in large_pool.sources)


def test_a_rendered_status_is_freed_without_the_collector_of_cycles(large_pool):
    before = sys.getrefcount(large_pool)
    gc.disable()
    try:
        render(large_pool, "/metrics")
        assert sys.getrefcount(large_pool) == before
    finally:
        gc.enable()


def log_written_at(tmp_path, stamp, modified=WRITTEN):
    path = tmp_path / "SchedLog"
    path.write_text(f"01/01/26 00:00:00 {'long ago ' * 2000}\n{stamp} a message\n  of two lines\n")
    os.utime(path, (modified, modified))
    return FileSpec(FileKind.DAEMON_LOG, str(path), "SchedLog")


@pytest.mark.parametrize(
    ("stamp", "zone", "hours"),
    [
        ("07/01/26 12:00:00", "UTC", 0),
        ("07/01/26 14:00:00", "Europe/Berlin", 0),
        ("07/01/26 14:00:00", "UTC", 2),
        ("07/01/26 17:44:59", "UTC", 5.75),
        ("07/01/26 12:00:00", "America/Chicago", 5),
        (f"{WRITTEN:.0f}", "Asia/Tokyo", 0),
    ],
)
def test_the_shift_of_a_logs_stamps(tmp_path, stamp, zone, hours):
    assert sample_file(log_written_at(tmp_path, stamp), ZoneInfo(zone)).shift == hours * 3600


def test_the_rest_of_a_cut_line_is_not_taken_for_a_stamp(tmp_path):
    spec = log_written_at(tmp_path, "07/01/26 12:00:00")
    # A glance reads the last 8 KiB, which here start with a date that has its day first.
    end = "25/12/26 10:00:00 ".ljust(8192 - len(last := "\n07/01/26 12:00:00 a message\n")) + last
    (tmp_path / "SchedLog").write_text(f"07/01/26 11:00:00 The proxy expires on {end}")
    os.utime(spec.path, (WRITTEN, WRITTEN))
    assert sample_file(spec, UTC).shift == 0


@pytest.mark.parametrize("copied_after", [4000, 7 * 86400])
def test_a_copied_log_says_nothing_of_its_zone(tmp_path, copied_after):
    spec = log_written_at(tmp_path, "07/01/26 12:00:00", WRITTEN + copied_after)
    assert sample_file(spec, UTC).shift is None


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["check", "--format=metrics"], "one of: table, json"),
        (["replay", "x", "--format=table"], "one of: summary, metrics, backfill, json"),
        (["once", "--fail-on-trouble"], "once takes no --fail-on-trouble"),
        (["check", "--check.timeout=soon"], "'soon' is not a duration"),
    ],
)
def test_a_mistake_in_the_command_is_named(arguments, complaint, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert complaint in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_check_does_not_call_logs_healthy_that_it_could_not_read(tmp_path, monkeypatch):
    def broken(*_):
        raise OSError("Stale file handle")

    def verdict():
        settings = load_settings(None, {("htcondor", "log_dir"): str(tmp_path)})
        status = check(settings.for_runtime(), tmp_path, time.monotonic() + 120)
        return status.ok, status.verdict

    monkeypatch.setenv("CONDOR_CONFIG", "ONLY_ENV")
    (tmp_path / "SchedLog").write_text("07/01/26 12:00:00 (pid:7) Got SIGHUP.  Re-reading config files.\n")
    assert verdict() == (True, "healthy")
    monkeypatch.setattr("htcondor_exporter.diagnosis.check.look_back", broken)
    assert verdict() == (True, "trouble")


@pytest.mark.parametrize(
    ("line", "verdict", "exit_status"),
    [
        ("Got SIGHUP.  Re-reading config files.", "healthy", 0),
        ('ERROR "Out of memory" at line 12 in file ./src/condor_schedd.V6/schedd.cpp', "trouble", 3),
    ],
)
def test_replay_exits_3_on_trouble_only_when_asked(tmp_path, capsys, monkeypatch, line, verdict, exit_status):
    monkeypatch.setenv("CONDOR_CONFIG", os.devnull)
    (tmp_path / "SchedLog").write_text(f"07/01/26 12:00:00 (pid:7) {line}\n")
    assert main(["replay", str(tmp_path), "--format=json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["verdict"] == verdict
    keys = {"kind", "severity", "active", "count", "first", "last", "fields", "place", "advice"}
    assert [keys <= finding.keys() for finding in printed["findings"]] == [True] * bool(exit_status)
    assert main(["replay", str(tmp_path), "--fail-on-trouble"]) == exit_status


@pytest.mark.parametrize("state", [Health.OK, Health.FAILING, Health.WAITING])
def test_the_reasons_say_when_a_schedd_is_left_out(large_pool, state):
    sources = [
        Part("idle", "ap1", Health.OK),
        Part("idle", "ap2", state),
        Part("schedd", "ap3", Health.FAILING),
    ]
    status = replace(large_pool, sources=sources, idle_jobs=[IdleJobs("can_start", "a free slot fits", 3)])
    notes = re.findall(r"They leave out [^<]*", render(status, "/metrics").decode())
    assert notes == (
        [] if state is Health.OK else ["They leave out the jobs of 1 schedd, whose reasons are missing."]
    )
