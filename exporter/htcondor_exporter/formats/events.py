"""The global event log and user logs: text with every form of date, JSON and XML."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from htcondor_exporter.formats.codes import event_name
from htcondor_exporter.formats.reader import Position, Reader, Reading
from htcondor_exporter.formats.stamps import Clock

_GENERIC, _TERMINATED, _HELD = 8, 5, 12

_RECORD_END = re.compile(rb"\n(?:\.\.\.|\}|</c>)[ \t]*\r?\n")
_TEXT_START = (
    r"(?P<number>\d{3}) \((?P<cluster>-?\d{1,10})\.(?P<proc>-?\d{1,10})\.-?\d+\) (?P<stamp>[\d/-]+[ T]\S+)"
)
_START = re.compile(rf"^(?:{_TEXT_START}|(?P<json>\{{)\s*$|(?P<xml><c>))", re.MULTILINE)
_GLUED_START = re.compile(_TEXT_START)
_PART_OF_A_RECORD = re.compile(r"^(?:[ \t]+\S|\.\.\.|\d{3} \(|\}|</c>)", re.MULTILINE)
_TERMINATION = re.compile(
    r"\n[ \t]*\(\d\) (?:Normal termination \(return value (-?\d{1,10})"
    r"|Abnormal termination \(signal (-?\d{1,10}))"
)
# The last such line is HTCondor's own: the reason, which a user can write, comes above it.
_HOLD_CODES = re.compile(r".*\n[ \t]*Code (-?\d{1,10}) Subcode (-?\d{1,10})[ \t\r]*\n", re.DOTALL)
_XML_ATTRIBUTE = re.compile(r'^ {0,4}<a n="(\w+)"><(?:i>(-?\d{1,19})<|s>([^<]*)<|b v="(.))', re.MULTILINE)
_FILE_HEADER = re.compile(r"Global JobLog: ctime=(\d{1,10}) id=\S+ sequence=(\d{1,18})")


class FileHeader(NamedTuple):
    """The first record of each file of a global event log."""

    created: int
    sequence: int
    """One more than that of the file before."""
    lasting: str
    """The part of its text that stays the same when it is rewritten, just before the file rotates."""


@dataclass(slots=True)
class JobEvent:
    event: str
    """`submit`, `terminated`, `held`, ...: a name from `formats/codes.py`."""
    job: str
    time: float | None
    position: Position
    exit_code: int | None = None
    signal: int | None = None
    """A `terminated` event has this or an exit code."""
    hold_code: int | None = None
    hold_subcode: int | None = None


def file_header(head: str) -> FileHeader | None:
    """The header in a text that starts with one."""
    found = _FILE_HEADER.search(head)
    return FileHeader(int(found[1]), int(found[2]), found[0]) if found else None


def looks_like_events(head: str) -> bool:
    return bool(re.search(rf'^{_TEXT_START}|^ +(?:<a n=)?"EventTypeNumber"', head, re.MULTILINE))


class EventReader(Reader[JobEvent]):
    """A file's header is no job's event, and is left out."""

    record_end = _RECORD_END
    longest_record = 1 << 20

    def __init__(self, path: str, offset: int, clock: Clock) -> None:
        super().__init__(path, offset)
        self._clock = clock
        self._stamp = ""
        self._time: float | None = None

    def _parse(self, block: bytes, position: Position, now: float, reading: Reading[JobEvent]) -> None:
        start = 0
        for end in _RECORD_END.finditer(block):
            record, start = block[start : end.end()], end.end()
            self._read_record(record.decode(errors="replace"), position, now, reading)
            position = position.after(record, len(record))

    def _read_record(self, text: str, position: Position, now: float, reading: Reading[JobEvent]) -> None:
        starts = _starts(text)
        attributes = _attributes(starts[-1]) if starts else {}
        number = _integer(attributes, "EventTypeNumber")
        if number is None:
            reading.skipped += 1
            return
        if above := text[: starts[-1].start()]:
            reading.skipped += len(starts) > 1 or bool(_PART_OF_A_RECORD.search(above))
            position = position.after(above.encode(), len(above.encode()))
        cluster, proc = (attributes.get(name, -1) for name in ("Cluster", "Proc"))
        if number == _GENERIC and cluster == -1 and (header := file_header(text)):
            # The only year that the default format has.
            self._clock.previous, self._stamp = header.created, ""
            return
        time = self._resolve(str(attributes.get("EventTime")), now)
        event = JobEvent(event_name(number), f"{cluster}.{proc}", time, position)
        if number == _TERMINATED and attributes.get("TerminatedNormally"):
            event.exit_code = _integer(attributes, "ReturnValue")
        elif number == _TERMINATED:
            event.signal = _integer(attributes, "TerminatedBySignal")
        elif number == _HELD:
            event.hold_code = _integer(attributes, "HoldReasonCode")
            event.hold_subcode = _integer(attributes, "HoldReasonSubCode")
        reading.entries.append(event)
        reading.cover(time)

    def _resolve(self, stamp: str, now: float) -> float | None:
        if stamp != self._stamp:
            self._stamp, self._time = stamp, self._clock.resolve(stamp, now)
        return self._time


def _starts(text: str) -> list[re.Match[str]]:
    """More than one where a writer met a full disk: it leaves a stub, and the next record follows at once."""
    starts = list(_START.finditer(text))
    if not starts:
        return list(_GLUED_START.finditer(text))
    last = starts[-1]
    if not last["number"] or int(last["number"]) == _GENERIC:
        return starts
    # Other bodies have users' text, in which a start would be a forgery.
    end = len(text) if int(last["number"]) == _TERMINATED else text.find("\n", last.end())
    return [*starts, *_GLUED_START.finditer(text, last.end(), end)]


def _attributes(start: re.Match[str]) -> Mapping[str, Any]:
    """The record that begins at `start`, by the names that JSON and XML use."""
    text = start.string[start.start() :]
    if start["number"]:
        return _from_text(start, text)
    if start["xml"]:
        return {
            name: int(integer) if integer else string or flag == "t"
            for name, integer, string, flag in _XML_ATTRIBUTE.findall(text)
        }
    try:
        attributes: dict[str, Any] = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return {}
    return attributes


def _from_text(start: re.Match[str], text: str) -> Mapping[str, Any]:
    number = int(start["number"])
    attributes: dict[str, Any] = {
        "EventTypeNumber": number,
        "Cluster": int(start["cluster"]),
        "Proc": int(start["proc"]),
        "EventTime": start["stamp"],
    }
    if number == _TERMINATED and (ending := _TERMINATION.search(text)):
        attributes["TerminatedNormally"] = ending[1] is not None
        attributes["ReturnValue" if ending[1] else "TerminatedBySignal"] = int(ending[1] or ending[2])
    elif number == _HELD and (codes := _HOLD_CODES.match(text)):
        attributes["HoldReasonCode"], attributes["HoldReasonSubCode"] = map(int, codes.groups())
    return attributes


def _integer(attributes: Mapping[str, Any], name: str) -> int | None:
    value = attributes.get(name)
    return value if type(value) is int else None
