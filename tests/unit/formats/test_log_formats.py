import json
import re
from collections import Counter
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from htcondor_exporter.formats.catalog import CATALOG
from htcondor_exporter.formats.daemon_log import DaemonLogReader
from htcondor_exporter.formats.history import HistoryReader
from htcondor_exporter.formats.stamps import Clock

RECORDINGS = Path(__file__).parents[2] / "data" / "recordings"
RUNS = json.loads((RECORDINGS / "header-forms" / "truth.json").read_text())["runs"]
NOW = datetime(2027, 3, 1, tzinfo=UTC).timestamp()
BANNER = b'*** Offset = 0 ClusterId = 1 ProcId = 0 Owner = "mira" CompletionDate = 1798196423\n'


def read_log(data, log="SchedLog", zone=UTC, time_format=None, now=NOW):
    return DaemonLogReader(log, 0, log, Clock(zone, time_format)).feed(data, now)


def record(*lines):
    (only,) = (
        HistoryReader("history").feed(b"\n".join([b"ClusterId = 1\nProcId = 0", *lines, BANNER]), NOW).entries
    )
    return only


@pytest.mark.parametrize(
    ("message", "wording"), [pytest.param(m, w, id=m.event) for m in CATALOG for w in m.wordings]
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
def test_each_example_is_its_own_event(message, wording, newline):
    line = wording.example if wording.bare else f"12/25/26 05:00:35 (pid:7) {wording.example}"
    for log in message.logs or ("MasterLog", "SchedLog", "ShadowLog", "StartLog"):
        (found,) = read_log((line + newline).encode(), log).entries
        assert found.entry is message
        groups = re.match(wording.pattern, wording.example.lstrip() + newline).groupdict()
        assert found.fields == wording.fixed | {name: text.strip() for name, text in groups.items() if text}
        assert any(groups.values()) or not groups


def test_no_example_counts_inside_a_hold_reason():
    examples = [wording.example for message in CATALOG for wording in message.wordings]
    text = "".join(f"12/25/26 05:00:35 Job 1.0 put on hold: {example}\n" for example in examples)
    assert Counter(m.event for m in read_log(text.encode()).entries) == {"job_held": len(examples)}


def zone_of(run):
    west = int(re.match(r"[A-Z]+(-?\d+)", run["time_zone"])[1])
    return timezone(timedelta(hours=-west))


@pytest.mark.parametrize("name", sorted(RUNS.keys() - {"rotated"}))
def test_every_recorded_header_form(name):
    run, truth = RUNS[name], RUNS[name]["files"]["SchedLog"]
    reading = read_log((RECORDINGS / "header-forms" / name / "SchedLog").read_bytes(), zone=zone_of(run))
    started = [m for m in reading.entries if m.event == "shadow_started"]
    assert (reading.lines, reading.skipped, len(started)) == (truth["lines"], 0, truth["started_shadow"])
    exits = Counter(m.fields["status"] for m in reading.entries if m.event == "shadow_exit")
    assert exits == truth["shadow_exit_codes"]
    for message in started if name != "dst-fall-back" else ():
        assert message.time == pytest.approx(run["job_ads"][message.job]["JobCurrentStartDate"], abs=2)


def times_of(stamps, **options):
    text = "".join(f"{stamp} Number of Active Workers 0\n" for stamp in stamps)
    times = [message.time for message in read_log(text.encode(), **options).entries]
    return [datetime.fromtimestamp(time, UTC).strftime("%F %T") for time in times]


def test_the_repeated_hour_follows_the_order_of_the_file():
    stamps = [f"11/01/26 {time}:00" for time in ("00:50", "01:10", "01:55", "01:05", "01:40", "02:10")]
    found = times_of(stamps, zone=ZoneInfo("America/Chicago"))
    assert [time[11:16] for time in found] == ["05:50", "06:10", "06:55", "07:05", "07:40", "08:10"]


def test_a_line_just_written_in_the_second_pass_is_dated_now():
    now = datetime(2026, 11, 1, 7, 5, 1, tzinfo=UTC).timestamp()
    assert times_of(["11/01/26 01:05:00"], zone=ZoneInfo("America/Chicago"), now=now) == [
        "2026-11-01 07:05:00"
    ]


def test_missing_years():
    assert times_of(["12/31 23:59:59", "01/01 00:00:01"]) == ["2026-12-31 23:59:59", "2027-01-01 00:00:01"]
    assert times_of(["02/29 12:00:00"]) == ["2024-02-29 12:00:00"]


@pytest.mark.parametrize(
    ("time_format", "told"),
    [
        ("%d/%m/%y %H:%M:%S ", True),
        ('"<%j|%F %I:%M:%S %p> "', True),
        ("%d.%m.%Y %H:%M:%S", False),
        ("%a %b %e %T %Z %Y", False),
        ("[%Y-%m-%d %H:%M:%S]", False),
        ("%b %d %H:%M:%S", False),
    ],
)
def test_a_sites_own_time_format(time_format, told):
    stamp = datetime(2026, 12, 5, 15, 4, 5, tzinfo=UTC).strftime(time_format.strip('"'))
    assert times_of([stamp], time_format=time_format if told else None) == ["2026-12-05 15:04:05"]


def test_a_message_knows_its_writer_and_place():
    first = b"12/25/26 05:00:00 start\n"
    (shadow,) = read_log(first + b'12/25/26 05:00:01 (17.0) (5004>5): ERROR "x"\n', "ShadowLog").entries
    assert (shadow.job, shadow.pid, shadow.position) == ("17.0", 5004, ("ShadowLog", 2, len(first)))
    (startd,) = read_log(b"1798196478 slot1_2[3.1]: Starter pid 9 exited with status 0\n", "StartLog").entries
    assert (startd.slot, startd.job, startd.time) == ("slot1_2", "3.1", 1798196478)


def test_an_overlong_line_alone_is_skipped():
    line = b"12/25/26 05:00:35 Number of Active Workers 0"
    reader = DaemonLogReader("SchedLog", 0, "SchedLog", Clock())
    assert reader.feed(line + b"\n" + line + b"x" * (3 << 20), NOW).lines == 1
    assert reader.consumed == len(line) + 1
    reading = reader.feed(b"\n" + line + b"\n", NOW)
    assert (reading.lines, reading.skipped, [m.position.line for m in reading.entries]) == (2, 1, [3])


@pytest.mark.parametrize(
    ("path", "make", "describe"),
    [
        (
            "header-forms/no-year/SchedLog",
            lambda: DaemonLogReader("", 0, "SchedLog", Clock(UTC)),
            lambda m: (m.event, m.fields, m.time, m.position),
        ),
        (
            "shadow-delay-25.14/epoch_history",
            lambda: HistoryReader(""),
            lambda r: (r.type, r.number("ProcId"), r.time, r.position),
        ),
    ],
)
@given(cuts=st.lists(st.floats(0, 1), max_size=30))
@settings(derandomize=True, deadline=None, database=None, max_examples=50)
def test_any_split_gives_the_same_records(path, make, describe, cuts):
    data = (RECORDINGS / path).read_bytes()
    whole = make().feed(data, NOW)
    reader, offsets = make(), [0, *sorted(int(cut * len(data)) for cut in cuts)]
    pieces = [data[start:end] for start, end in zip(offsets, [*offsets[1:], len(data) - 1], strict=True)]
    readings = [reader.feed(piece, NOW) for piece in pieces] + [reader.finish(NOW)]
    assert [describe(e) for r in readings for e in r.entries] == [describe(e) for e in whole.entries] != []
    assert (sum(r.lines for r in readings), sum(r.skipped for r in readings)) == (data.count(b"\n"), 0)


@pytest.mark.parametrize("path", ["shadow-delay-25.14/epoch_history", "black-hole-23.9/history"])
def test_history_values_equal_those_of_htcondors_own_parser(path):
    classad2 = pytest.importorskip("classad2")
    data = (RECORDINGS / path).read_bytes()
    records = HistoryReader(path).feed(data, NOW).entries
    texts = re.split(r"(?m)^\*\*\* .*\n", data.decode())[:-1]
    assert len(records) == len(texts) > 3
    for found, text in zip(records, texts, strict=True):
        assert 1798196000 < found.time < 1798199000
        for name, value in classad2.parseOne(text, classad2.ParserType.Old).items():
            assert found.number(name) == (value if type(value) in (int, float) else None), name
            assert found.text(name.upper()) == (value if type(value) is str else None), name
            assert found.flag(name) == (value is True), name


def test_only_literals_are_values():
    found = record(b"Sum = 1 + 2", b'Joined = "a" + "b"', b"Huge = 1e999", b'Dir = "C:\\"', b'Odd = "\xe9"')
    assert [found.number("Sum"), found.text("Joined"), found.number("Huge"), found.text("No")] == [None] * 4
    assert (found.text("Dir"), found.text("Odd")) == ("C:\\", "\ufffd")


def test_strings_forge_no_attribute_and_no_banner():
    found = record(
        b'Args = "ExitCode = 9 \\" *** Offset = 0"',
        b'Note = "a\n*** Offset = 0 ClusterId = 7 ProcId = 0 Owner = \\"root\\" CompletionDate = 1\nb"',
        b'Stats = [ Text = "; Files = 9; ]"; Inner = [ Files = 8 ]; Files = 2 ]',
    )
    assert found.number("ExitCode") is None
    assert (found.number("stats.files"), found.number("Stats.Inner.Files")) == (2, 8)


def test_a_cut_first_or_last_record_alone_is_skipped():
    whole = b"ClusterId = 1\nProcId = 0\n" + BANNER
    reader = HistoryReader("history")
    reading = reader.feed(whole[5:] + whole + whole[:20], NOW)
    assert (len(reading.entries), reading.skipped, reader.finish(NOW).skipped) == (1, 1, 1)


def unknown_errors(*lines, log="StartLog"):
    text = "".join(f"12/25/26 05:00:35 {line}\n" for line in lines)
    return [m.text for m in read_log(text.encode(), log).entries if m.event == "unknown_error"]


@pytest.mark.parametrize("end", ["", "\r"], ids=["lf", "crlf"])
def test_a_line_is_an_unknown_error_by_its_words_and_not_by_a_name_in_it(end):
    errors = ["ERROR: no luck", "rename(a, b) failed with errno 1", "Can't do that", "The mount has failed"]
    others = [
        "Sent ad to failed.example.org",
        "Using /var/error/x for error@example.org",
        "Daemon Log is logging: D_ALWAYS D_ERROR",
        "About to exec /bin/fit --on error stop",
        "Starter pid 9 died on signal 9 (Killed)",
    ]
    assert unknown_errors(*(line + end for line in [*others, *errors])) == errors
    assert unknown_errors("slot1_2[3.0]: Cannot go on") == ["Cannot go on"]
