from datetime import UTC
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from htcondor_exporter.formats.events import EventReader
from htcondor_exporter.formats.stamps import Clock

_FORMS = Path(__file__).parents[2] / "data/recordings/header-forms"
_NOW = 1798200000
_SUBMIT = b"000 (007.001.000) 2026-12-25 11:00:00 Job submitted from host: <192.0.2.1:9618>\n...\n"


def _read(*pieces):
    reader = EventReader("log", 0, Clock(UTC))
    readings = [*(reader.feed(piece, _NOW) for piece in pieces), reader.finish(_NOW)]
    return [event for reading in readings for event in reading.entries], sum(r.skipped for r in readings)


@pytest.mark.parametrize("form", ["default", "cat", "fds"], ids=["text", "json", "xml"])
@settings(derandomize=True, max_examples=20, deadline=None)
@given(size=st.integers(1, 3000))
def test_any_split_gives_the_same_events(form, size):
    data = (_FORMS / form / "EventLog").read_bytes()
    events, skipped = _read(*(data[start : start + size] for start in range(0, len(data), size)))
    assert (events, skipped) == _read(data)
    assert {e.job: (e.exit_code, e.signal) for e in events if e.event == "terminated"} == {
        "1.0": (0, None),
        "1.1": (None, 9),
    }
    assert [(e.job, e.hold_code, e.hold_subcode) for e in events if e.event == "held"] == [("1.2", 12, 2)]


def test_only_a_jobs_own_termination_has_an_outcome():
    (event,), _ = _read(
        b"016 (007.001.000) 12/25 11:00:00 POST Script terminated.\n"
        b"\t(1) Normal termination (return value 2)\n...\n"
    )
    assert (event.event, event.exit_code) == ("post_script_terminated", None)


def test_events_of_no_job_with_no_code_or_of_an_unknown_number():
    events, skipped = _read(
        b"012 (-01.-01.-01) 05/22 18:00:00 Job was held.\n\tno reason\n...\n"
        b"008 (-01.-01.-01) 05/22 18:00:00 \n...\n"
        b"005 (-01.-01.-01) 05/22 18:00:00 Job terminated.\n\t(0) Abnormal termination (signal -1)\n...\n"
        b"099 (001.000.000) 05/22 18:00:00 Something new\nName = 1\n...\n"
    )
    found = [(event.event, event.hold_code, event.signal) for event in events]
    assert found == [
        ("held", None, None),
        ("generic", None, None),
        ("terminated", None, -1),
        ("other", None, None),
    ]
    assert skipped == 0


def test_a_reason_cannot_forge_the_hold_code():
    (event,), _ = _read(
        b"012 (007.001.000) 12/25 11:00:00 Job was held.\n\tCode 34 Subcode 1\n\tCode 1 Subcode 0\n...\n"
    )
    assert event.hold_code == 1


@pytest.mark.parametrize(
    "stub",
    [
        b"005 (006.000.000) 12/25 10:00:00 Job terminated.\n\t(1) Normal termination (return value 0)\n",
        b"005 (006.000.000) 12/25 10:00:00 Job terminated.\n\t(1) Normal termination (ret",
        b"005 (006.000.000) 12/25 10:00:00 Job termi",
        b"005 (006.0",
        b"\t" + b"x" * (3 << 20) + b"\n...\n",
    ],
    ids=["at a line's end", "in the body", "in the first line", "in the id", "too long"],
)
def test_the_stub_of_a_record_costs_only_itself(stub):
    events, skipped = _read(stub + _SUBMIT)
    assert ([(event.event, event.job) for event in events], skipped) == ([("submit", "7.1")], 1)


def test_an_event_knows_its_line():
    events, _ = _read(b"$ cat job.log\n" + _SUBMIT * 2)
    assert [event.position.line for event in events] == [2, 4]
