"""The global event log and user logs: text with every form of date, JSON and XML."""

import html
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from htcondor_exporter.formats.codes import event_name
from htcondor_exporter.formats.reader import Position, Reader, Reading, count_lines
from htcondor_exporter.formats.stamps import Clock

_SUBMIT, _EXECUTE, _EXECUTABLE_ERROR, _EVICTED, _TERMINATED, _SHADOW_EXCEPTION, _GENERIC = 0, 1, 2, 4, 5, 7, 8
_ABORTED, _HELD, _REMOTE_ERROR, _RECONNECT_FAILED, _GRID_RESOURCE_DOWN = 9, 12, 21, 24, 26
_POST_SCRIPT = 16
_WITH_A_REASON = {
    *(_EXECUTABLE_ERROR, _EVICTED, _SHADOW_EXCEPTION, _ABORTED),
    *(_HELD, _REMOTE_ERROR, _RECONNECT_FAILED, _GRID_RESOURCE_DOWN),
}
_REASON_ATTRIBUTES = ("HoldReason", "Reason", "Message", "ErrorMsg", "GridResource")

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
_EVICTION_CODE = re.compile(r".*? Code (\d{1,10}) Subcode")
# The lines of a body that are no part of its reason.
_BOOKKEEPING = re.compile(
    r"\.\.\.$|Code -?\d+ Subcode|\(\d\) (?:CPU|Job was (?:not )?check|No core|Job terminated and)"
    r"|Usr \d|[\d.]+ +- +\w"
    r"|Can not reconnect to |Partitionable Resources|\w+(?: \(\w+\))?  +:"
)
_NODE = re.compile(r"DAG Node: (\S+)")
_LOST_STARTD = re.compile(r"Can not reconnect to ([^\s,]+)")
_ALIAS = re.compile(r"[?&]alias=([\w.-]+)")
_ADDRESS = re.compile(r"<([\d.]+|\[[\da-f:]+\]):")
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
    reason: str = ""
    """Why the job was held, removed, evicted or lost. It is users' text, and may hold secrets."""
    eviction_code: int | None = None
    machine: str = ""
    """Of an `execute` or `reconnect_failed` event."""
    node: str = ""
    """Of a `submit` or `post_script_terminated` event: the DAG node that the job belongs to."""
    script_status: int | None = None
    """Of a `post_script_terminated` event: the script's exit status, or its signal as a negative number."""
    failed_and_requeued: bool = False
    """Of an `evicted` event: the job failed by itself, and its policy has it run again."""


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

    def _parse(self, block: bytes, position: Position, now: float, reading: Reading[JobEvent]) -> int:
        start = 0
        for end in _RECORD_END.finditer(block):
            record, start = block[start : end.end()], end.end()
            self._read_record(record.decode(errors="replace"), position, now, reading)
            position = position.after(record, len(record))
        return count_lines(block)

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
        _fill_in(event, number, attributes)
        reading.entries.append(event)
        reading.cover(time)

    def _resolve(self, stamp: str, now: float) -> float | None:
        if stamp != self._stamp:
            self._stamp, self._time = stamp, self._clock.resolve(stamp, now)
        return self._time


def _fill_in(event: JobEvent, number: int, attributes: Mapping[str, Any]) -> None:
    """The fields that only some kinds of event have."""
    if number == _TERMINATED and attributes.get("TerminatedNormally"):
        event.exit_code = _integer(attributes, "ReturnValue")
    elif number == _TERMINATED:
        event.signal = _integer(attributes, "TerminatedBySignal")
    elif number == _HELD:
        event.hold_code = _integer(attributes, "HoldReasonCode")
        event.hold_subcode = _integer(attributes, "HoldReasonSubCode")
    if number in _WITH_A_REASON:
        event.reason = next(filter(None, (_text(attributes, name) for name in _REASON_ATTRIBUTES)), "")
        event.eviction_code = _integer(attributes, "ReasonCode")
        event.machine = _text(attributes, "StartdName").rpartition("@")[2]
        requeued = attributes.get("TerminatedAndRequeued")
        event.failed_and_requeued = bool(requeued) and _integer(attributes, "ReturnValue") != 0
    elif number == _EXECUTE:
        host = _text(attributes, "ExecuteHost")
        event.machine = found[1] if (found := _ALIAS.search(host) or _ADDRESS.search(host)) else ""
    elif number == _SUBMIT and (node := _NODE.search(_text(attributes, "LogNotes"))):
        event.node = node[1]
    elif number == _POST_SCRIPT:
        signal = _integer(attributes, "TerminatedBySignal")
        event.script_status = -abs(signal) if signal else _integer(attributes, "ReturnValue")
        event.node = _text(attributes, "DAGNodeName")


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
            name: int(integer) if integer else html.unescape(string) or flag == "t"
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
    if number == _EVICTED:
        attributes["TerminatedAndRequeued"] = "Job terminated and was requeued" in text
    elif number == _POST_SCRIPT and (node := _NODE.search(text)):
        attributes["DAGNodeName"] = node[1]
    if number in (_TERMINATED, _EVICTED, _POST_SCRIPT) and (ending := _TERMINATION.search(text)):
        attributes["TerminatedNormally"] = ending[1] is not None
        attributes["ReturnValue" if ending[1] else "TerminatedBySignal"] = int(ending[1] or ending[2])
    elif number == _HELD and (codes := _HOLD_CODES.match(text)):
        attributes["HoldReasonCode"], attributes["HoldReasonSubCode"] = map(int, codes.groups())
    elif number == _EXECUTE:
        attributes["ExecuteHost"] = text
    elif number == _SUBMIT:
        attributes["LogNotes"] = text
    elif number == _EVICTED and (code := _EVICTION_CODE.match(text)):
        attributes["ReasonCode"] = int(code[1])
    elif number == _RECONNECT_FAILED and (startd := _LOST_STARTD.search(text)):
        attributes["StartdName"] = startd[1]
    if number in _WITH_A_REASON:
        title, *body = (line.strip() for line in text[len(start[0]) :].split("\n"))
        lines = [title] if number == _EXECUTABLE_ERROR else body
        said = (line for line in lines if line and not _BOOKKEEPING.match(line))
        attributes["Reason"] = " ".join(said).removeprefix("Reason: ")
    return attributes


def _text(attributes: Mapping[str, Any], name: str) -> str:
    value = attributes.get(name)
    return value if type(value) is str else ""


def _integer(attributes: Mapping[str, Any], name: str) -> int | None:
    value = attributes.get(name)
    return value if type(value) is int else None
