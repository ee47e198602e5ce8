"""The summary, the backfill, and the order in which collectors are fed."""

import os
import pty
import re
import subprocess
import sys
from collections import defaultdict

import pytest

from htcondor_exporter.replay.inventory import Inventory
from htcondor_exporter.replay.survey import replay_steps
from htcondor_exporter.runtime.hub import Hub
from htcondor_exporter.sources.files.needs import FileKind, HistoryRecords, JobEvents, LogMessages
from lab import Page

_NOON = 1798200000


def _series(backfill):
    """By name and labels, each series' values by time."""
    assert backfill.endswith("\n# EOF\n")
    series = defaultdict(dict)
    for line, sample in zip(re.findall("(?m)^[^#].*", backfill), Page(backfill).samples, strict=True):
        labels, time = dict(sample.labels), float(line.split()[-1])
        assert (labels.pop("job"), labels.pop("instance")) == ("htcondor", "replay")
        values = series[sample.name, frozenset(labels.items())]
        assert time > next(reversed(values), 0)
        values[time] = sample.value
    return series


def _of(series, name, **labels):
    (found,) = (values for key, values in series.items() if key[0] == name and labels.items() <= key[1])
    return found


def _crash(time):
    return f"{time} The SCHEDD (pid {time % 9999}) died due to signal 11 (Segmentation fault)\n"


def test_summary_gives_the_worst_first_with_times_place_and_advice(replay, cases):
    summary = replay(
        cases / "schedd-crash-loop", cases / "windows-crlf", cases / "planned-restart", output="summary"
    ).out
    severities = re.findall("^(CRITICAL|WARNING|NOTICE) ", summary, re.MULTILINE)
    assert severities == sorted(severities, key=["CRITICAL", "WARNING", "NOTICE"].index)
    assert {"CRITICAL", "NOTICE"} <= set(severities)
    assert summary.count("Try:") == len(severities)

    row = re.search(r"(\d+) +(2024\S+ \S+) +(2024\S+ \S+) +(\S+MasterLog):(\d+) .*signal=11", summary)
    crashes = [
        (number, line)
        for number, line in enumerate((cases / row[4]).read_text().splitlines(), 1)
        if "died due to signal 11" in line
    ]
    assert (int(row[1]), int(row[5])) == (len(crashes), crashes[0][0])
    assert (row[2][-8:], row[3][-8:]) == (crashes[0][1][9:17], crashes[-1][1][9:17])


def test_users_text_stays_text(replay, write, tmp_path):
    write("[bold]x:smile:\x1b[2J/MasterLog", _crash(_NOON))
    write("[red]notes\x1b]0;title\x07", "?")
    result = replay(tmp_path, output="summary")
    assert "[bold]x:smile:\ufffd[2J" in result.out
    assert "[red]notes\ufffd]0;title\ufffd" in result.err
    assert "\x1b" not in result.out + result.err


def test_progress_shows_on_a_terminal_only(cases):
    command = [sys.executable, "-m", "htcondor_exporter", "replay", "--format=metrics"]
    command.append(cases / "schedd-crash-loop/MasterLog")
    plain = subprocess.run(command, capture_output=True, check=True, env=os.environ | {"FORCE_COLOR": "1"})
    ours, theirs = pty.openpty()
    shown = subprocess.run(command, stdout=subprocess.PIPE, stderr=theirs, env=os.environ | {"TERM": "xterm"})
    drawn = os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    assert plain.stderr == b""
    assert b"Reading" in drawn
    assert shown.stdout == plain.stdout


@pytest.mark.parametrize("recording", ["healthy-25.14", "log-storm-23.9", "hook-failures-25.14"])
def test_a_backfill_ends_at_the_final_values(replay, recordings, recording):
    series = _series(replay(recordings / recording, output="backfill").out)
    final = {
        (s.name, frozenset(s.labels.items())): s.value for s in replay(recordings / recording).page.samples
    }
    assert {key: values[max(values)] for key, values in series.items()} == final


def test_a_counter_is_zero_before_its_first_event(replay, write):
    log = write("MasterLog", f"{_NOON} Started\n{_crash(_NOON + 61)}{_crash(_NOON + 120)}")
    series = _series(replay(log, "--backfill.step=1m", output="backfill").out)
    exits = _of(series, "htcondor_daemon_exits_total", daemon="schedd", cause="signal")
    lines = _of(series, "htcondor_log_lines_total")
    assert [exits[_NOON + offset] for offset in (-60, 0, 60, 120, 180)] == [0, 0, 0, 2, 2]
    assert [lines[_NOON + offset] for offset in (-60, 0, 60, 120, 180)] == [0, 1, 1, 3, 3]


def test_a_snapshot_does_not_stand_for_the_whole_night(replay, recordings, write):
    log = write("MasterLog", _crash(1798190000) + _crash(_NOON))
    series = _series(replay(log, recordings / "healthy-25.14/ads.txt", output="backfill").out)
    copied = _of(series, "htcondor_submitter_usage_seconds_total")
    assert set(copied.values()) == {480}
    assert 1798197135 <= min(copied) < max(copied) <= 1798197135 + 300


def test_a_long_silence_has_no_samples(replay, write):
    log = write("MasterLog", _crash(_NOON - 300 * 86400) + _crash(_NOON))
    series = _series(replay(log, output="backfill").out)
    exits = _of(series, "htcondor_daemon_exits_total", daemon="schedd", cause="signal")
    assert list(exits.values()) == [0, 1, 1, 1, 1, 2, 2, 2]


def test_files_are_merged_in_the_order_of_time(recordings):
    needs = [LogMessages(), JobEvents(), HistoryRecords(FileKind.HISTORY)]
    steps = replay_steps(
        [str(recordings / "dagman-killed-25.14")], needs, Hub({}, {}).queries, Inventory(), None
    )
    entries = [
        (int(e.time), step.key) for step in steps for batch in step.records.values() for e in batch.entries
    ]
    assert len({key for _, key in entries}) >= 5
    assert [time for time, _ in entries] == sorted(time for time, _ in entries)
