"""Each shortcut in the reading of daemon logs, against the plain way to the same result."""

import re
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from htcondor_exporter.formats import stamps
from htcondor_exporter.formats.alternatives import first_of
from htcondor_exporter.formats.catalog import CATALOG, messages_of
from htcondor_exporter.formats.daemon_log import DaemonLogReader, Flood
from htcondor_exporter.formats.log_grammar import grammar_of
from htcondor_exporter.formats.stamps import Clock, stamp_pattern

DATA = Path(__file__).parents[2] / "data"
NOW = datetime(2027, 3, 1, tzinfo=UTC).timestamp()
LOGS = sorted({log for message in CATALOG for log in message.logs})
ECHO = "DC_AUTHENTICATE: Command not authorized, done!"


def read(lines, log="SchedLog", **options):
    text = "".join(f"{line}\n" for line in lines).encode()
    return DaemonLogReader(log, 0, log, Clock(UTC, ""), **options).feed(text, NOW)


PIECES = ["a", "b", r"\.", "a?", "b*", "a{2}", "[ab]", "[a]?", "[b-c]+", "(?=[a])", "(?:a|c)", ".", r"\w"]


@settings(max_examples=500, deadline=None)
@given(
    st.lists(st.lists(st.sampled_from(PIECES), max_size=3).map("".join), max_size=8),
    st.lists(st.text("abc.", max_size=4), min_size=5),
)
def test_joined_patterns_prefer_the_first_that_matches(patterns, texts):
    joined = re.compile(first_of([f"{pattern}(?P<p{n}>)" for n, pattern in enumerate(patterns)]))
    for text in texts:
        first = next((f"p{n}" for n, pattern in enumerate(patterns) if re.match(pattern, text)), None)
        assert getattr(joined.match(text), "lastgroup", None) == first


@pytest.mark.parametrize("log", LOGS)
def test_the_grammar_finds_what_trying_each_wording_in_turn_does(log):
    grammar = grammar_of(log, "")
    examples = [wording.example.lstrip() for message in CATALOG for wording in message.wordings]
    recorded = {
        re.sub(r"\d+", "7", line[header.end() - 1 :].decode(errors="replace").lstrip())
        for path in DATA.glob(f"recordings/*/{log}")
        for line in path.read_bytes().splitlines()
        if (header := grammar.header.match(b"\n" + line))
    }
    texts = [
        *examples,
        *(f"{text} {text}" for text in examples),
        *(text[:-5] for text in examples),
        *recorded,
    ]
    wordings = [
        (w, re.compile(w.pattern, re.ASCII)) for m in messages_of(log) for w in m.wordings if not w.bare
    ]
    expected = {}
    for number, text in enumerate(texts, 1):
        if first := next(
            ((w, found) for w, pattern in wordings if (found := pattern.match(f"{text}\n"))), None
        ):
            wording, found = first
            fields = {name: value.strip() for name, value in found.groupdict().items() if value}
            expected[number] = wording, wording.fixed | fields

    messages = read([f"12/25/26 05:00:35 (pid:7) {text}" for text in texts], log).entries
    known = {m.position.line: m for m in messages if m.event != "unknown_error"}
    assert known.keys() == expected.keys() != set()
    for number, (wording, fields) in expected.items():
        assert wording in known[number].entry.wordings
        assert known[number].fields == fields


def test_places_can_be_asked_in_any_order():
    lines = [f"12/25/26 05:00:35 Job 1.0 put on hold: {'x' * (n * 37 % 5000)}" for n in range(300)]
    reading = read(lines)
    assert reading.lines == 300
    assert [message.position.line for message in reversed(reading.entries)] == list(range(300, 0, -1))


@pytest.mark.parametrize("zone", ["UTC", "America/Chicago", "Australia/Lord_Howe"])
@pytest.mark.parametrize("day", ["2026-03-08", "2026-04-05", "2026-10-04", "2026-11-01"])
def test_the_seconds_of_a_minute_are_dated_as_they_would_be_alone(zone, day):
    usual, spelled_out = Clock(ZoneInfo(zone)), Clock(ZoneInfo(zone), "%D %T")
    moments = (datetime.fromisoformat(day) + timedelta(seconds=second) for second in range(0, 4 * 3600, 29))
    odd = ["02/30/26 05:00:01", "02/28/26 05:00:60", "02/28/26 24:00:00", "02/28/26 05:00:01.250"]
    for stamp in [*(f"{moment:%D %T}" for moment in moments), *odd]:
        assert usual.candidates(stamp, NOW) == spelled_out.candidates(stamp, NOW)


@pytest.mark.parametrize("rest", [" a", " ", "  a", ".250 a", " .250 a", " .a", "Z a", "+0100 a", "\n", ""])
def test_the_usual_stamp_ends_where_the_general_form_does(rest):
    text = f"12/25/26 05:00:35{rest}"
    assert re.match(stamp_pattern(), text)[0] == re.match(stamps._OWN_FORMS[0], text)[0]


def denial(user, level="WRITE"):
    return (
        f"PERMISSION DENIED to {user} from host 192.0.2.37 for command 1112 (QMGMT_WRITE_CMD), "
        f"access level {level}: reason: failed to find it"
    )


HEADERS = ["{} ", "{} (pid:7) ", "{}.250 (fd:9) (pid:7) (D_ALWAYS) ", "{} (1.0) (7): ", "{} slot1: ", "{} \t"]
STRETCHES = [
    [denial("mira")],
    [denial("mira"), denial("unauthenticated user", "READ")],
    [denial("ana"), ECHO],
    [denial("ana")[:60]],
    ["ERROR: it failed"],
    ["Job 1.0 put on hold: by mira"],
    ["all is well"],
]


@settings(max_examples=100, deadline=None)
@given(
    st.sampled_from(["SchedLog", "ShadowLog", "StartLog"]),
    st.lists(
        st.tuples(st.sampled_from(HEADERS), st.sampled_from(STRETCHES), st.sampled_from([1, 49, 50])),
        max_size=5,
    ),
)
def test_a_flood_holds_the_messages_that_it_stands_for(log, stretches):
    texts = [(header, text) for header, stretch, times in stretches for text in stretch * times]
    lines = [header.format(f"12/25/26 05:00:{n % 60:02}") + text for n, (header, text) in enumerate(texts)]
    messages = []
    for message in read(lines, log, joins_floods=True).entries:
        if isinstance(message, Flood):
            its_lines = [message.line(index) for index in range(len(message))]
            assert message.counts_by("level") == Counter(line.field("level") for line in its_lines)
            messages += its_lines
        else:
            messages.append(message)

    def described(message):
        return message.event, message.fields, message.text, message.job, message.time, message.position

    assert list(map(described, messages)) == list(map(described, read(lines, log).entries))


def test_echoes_do_not_end_a_flood():
    lines = [f"12/25/26 05:00:35 (pid:7) {text}" for text in [denial("ana"), ECHO] * 50]
    (flood,) = read(lines, joins_floods=True).entries
    assert len(flood) == 50
