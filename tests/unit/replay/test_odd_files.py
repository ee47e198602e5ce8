"""Files that were once misread without a word, or turned away."""

import os
import re
from datetime import datetime

import pytest

_ENDED, _EVENTS = "htcondor_job_terminations_total", "htcondor_log_events_total"


def _crashes(*stamps):
    return "".join(f"{stamp} The SCHEDD (pid 7) exited with status 4\n" for stamp in stamps)


@pytest.fixture
def history(recordings):
    """Of six jobs."""
    return (recordings / "shadow-delay-25.14/history").read_text()


@pytest.mark.parametrize(
    "time_format",
    ["%d/%m/%y %T", "%m-%d-%Y %T", "%a %F %T:", "%b %d, %Y %T -", "[%FT%T+0000]", "[%s]", "%y%m%d %T"],
)
def test_a_time_format_is_told_by_its_parts(replay, write, time_format):
    stamps = (datetime(2026, 11, 25, 13, 0, second).strftime(time_format) for second in (1, 9))
    summary = replay(write("MasterLog", _crashes(*stamps)), output="summary").out
    assert "2026-11-25 13:00:01 to 13:00:09" in summary
    assert re.search(r" 2 +13:00:01 +13:00:09 ", summary)


def test_a_log_with_no_stamp_is_told_so(replay, write):
    assert "has no line that starts with a date" in replay(write("MasterLog", _crashes("noon"))).err


def test_a_date_beyond_the_calendar_is_no_time(replay, write):
    log = write("MasterLog", _crashes("9999-12-31 23:59:59"))
    assert "CRITICAL" in replay(log, "--htcondor.timezone=America/Chicago", output="summary").out


@pytest.mark.parametrize(
    ("days", "span"),
    [
        (["02/28", "02/29", "03/01"], "2024-02-28 01:00:00 to 2024-03-01"),
        (["12/20", "01/02"], "2025-12-20 01:00:00 to 2026-01-02"),
    ],
)
def test_the_year_suits_the_last_stamp_too(replay, write, days, span):
    log = write("MasterLog", _crashes(*(f"{day} 01:00:00" for day in days)))
    os.utime(log, (datetime(2026, 12, 25).timestamp(),) * 2)
    assert span in replay(log, output="summary").out


@pytest.mark.parametrize(
    "prompt", ["(base) mira@ap1:~/my logs$ cat log", "mira@mac logs % tail -9 log", r"C:\Users\a b>type log"]
)
def test_a_prompt_of_any_shape(replay, write, prompt):
    text = _crashes("12/25/26 11:00:00")
    assert replay(write("paste", f"{prompt}\n{text}")).page.text == replay(write("MasterLog", text)).out


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text.replace("*** Offset", "***\N{NO-BREAK SPACE}Offset", 1),
        lambda text: re.sub(r"(?s)JobStatus = .*?\n\*\*\* [^\n]*\n", "", text, count=1),
        lambda text: re.sub(r"\*\*\* .*", "", text)[:-3000],
    ],
    ids=["banner", "full disk", "cut output of condor_history"],
)
def test_a_lost_job_of_history_is_reported(replay, write, history, damage):
    result = replay(write("history", damage(history)))
    assert result.page.sum(_ENDED) == 5
    assert "skipped 1 record" in result.err


def test_a_first_record_with_a_very_long_line(replay, write, history):
    assert replay(write("history", f'Args = "{"x" * 400_000}"\n{history}')).page.sum(_ENDED) == 6


def test_a_startds_history_with_its_machines_name(replay, write, history, tmp_path):
    write("history", history)
    write("node07.startd_history", history.replace("Offset = ", "Offset = 1"))
    assert replay(tmp_path).page.sum(_ENDED) == 6


def test_rotated_files_with_an_extension_are_still_one_log(replay, recordings, write):
    files = [recordings / "header-forms/rotated" / name for name in ("EventLog", "EventLog.3")]
    attached = [write(f"{file.name}.txt", file.read_bytes()) for file in files]
    assert replay(*attached).page.text == replay(*files).out


def test_two_daemons_logs_in_one_file_are_pointed_out(replay, recordings, write):
    logs = (recordings / "shadow-delay-25.14" / name for name in ("SchedLog", "MasterLog"))
    joined = write("logs.txt", "".join(log.read_text() for log in logs))
    assert "is read as SchedLog, so what the master wrote in it may not count" in replay(joined).err


def test_a_hold_that_writes_two_lines_counts_once(replay, write):
    text = (
        "12/25/26 11:00:00 Putting job 1.0 on hold - cannot expand $$(Gpu)\n"
        "12/25/26 11:00:00 Job 1.0 put on hold: Cannot expand $$ expression (Gpu).\n"
    )
    assert replay(write("SchedLog", text)).page.sum(_EVENTS, event="job_held") == 1


@pytest.mark.parametrize("slot", ["slot1_2[1.0]", "slot12[-1.-1]", "GPU1_1", "big_slot2"])
def test_a_slot_of_any_name(replay, write, slot):
    log = write("StartLog", f"12/25/26 11:00:00 {slot}: State change: claim lease expired (gone?)\n")
    assert replay(log).page.sum(_EVENTS, event="claim_lease_expired") == 1


def test_a_job_that_ended_beyond_the_calendar(replay, write, history):
    damaged = re.sub(r"CompletionDate = \d+( CurrentTime = \d+)?", "CompletionDate = 99999999999999", history)
    assert "6 jobs" in replay(write("history", damaged), output="summary").out
