"""History and epoch history: `Name = value` lines, and then a banner that closes the record."""

import math
import re
from functools import cached_property

from htcondor_exporter.formats.reader import Position, Reader, Reading, count_lines
from htcondor_exporter.formats.stamps import END_OF_TIME

# HTCondor escapes the quotes in a string, so no string can hold the bare one after `Owner`.
_BANNER = re.compile(rb'\n\*\*\* (?:(?P<type>[A-Z_]+) )?[\w =.-]{0,200}\bOwner ?= ?"[^\n]{0,2000}\n')
_CURRENT_TIME = re.compile(rb" CurrentTime ?= ?(\d{1,11})\s*$")
_JOB = re.compile(rb"ClusterId ?= ?(\d{1,10}) ProcId ?= ?(\d{1,10})")
_NUMBER = re.compile(rb"[+-]?(?:(?P<integer>\d{1,19})|\d*\.\d+(?:[eE][+-]?\d+)?|\d+\.?[eE][+-]?\d+)")
_STRING = re.compile(rb'"((?:[^"]|(?<=\\)")*)"')
_NESTED_TOKEN = re.compile(rb'"(?:[^"\\]|\\.)*+"?|[\[\]{}();]')
_ALWAYS_PRESENT = ("ClusterId", "ProcId")


class HistoryRecord:
    """One ad. Names are case-insensitive, `Outer.Inner` reads into a nested ad, and only literals count."""

    def __init__(self, banner: re.Match[bytes], start: int, block_position: Position) -> None:
        self.type = (banner["type"] or b"").decode()
        """`EPOCH`, `SPAWN`, `INPUT`, ...; empty in plain history."""
        self._banner = banner
        self._start = start
        self._block_position = block_position

    @property
    def time(self) -> float | None:
        """When it was written."""
        if written := _CURRENT_TIME.search(self._banner[0]):
            return int(written[1])
        time = self.number("EpochWriteDate") or self.number("CompletionDate") or self._left_queue()
        return time if time and 0 < time < END_OF_TIME else None

    @property
    def position(self) -> Position:
        return self._block_position.after(self._banner.string, self._start)

    @property
    def job(self) -> str:
        """Its id, from the banner."""
        job = _JOB.search(self._banner[0])
        return (b"%b.%b" % job.groups()).decode() if job else ""

    @property
    def owner(self) -> str:
        """From the banner, since a record of a transfer may not name it."""
        return self._banner[0].split(b'"')[1].decode(errors="replace")

    @property
    def lines(self) -> bytes:
        """The ad, with a newline before its first line and after its last."""
        return b"\n" + self._banner.string[self._start : self._banner.start() + 1]

    def number(self, name: str) -> float | None:
        number = _NUMBER.fullmatch(self._value(name))
        if number is None:
            return None
        value = int(number[0]) if number["integer"] else float(number[0])
        return value if math.isfinite(value) else None

    def text(self, name: str) -> str | None:
        string = _STRING.fullmatch(self._value(name))
        if string is None:
            return None
        return string[1].replace(b'\\"', b'"').decode(errors="replace")

    def flag(self, name: str) -> bool:
        """Whether the attribute is `true`; a missing one is not."""
        return self._value(name).lower() == b"true"

    def _left_queue(self) -> float | None:
        return None if self.type else self.number("EnteredCurrentStatus")

    @cached_property
    def _lines(self) -> bytes:
        return self.lines

    @cached_property
    def _folded_lines(self) -> bytes:
        return self._lines.lower()

    def _value(self, name: str) -> bytes:
        outer, *inner_names = name.lower().encode().split(b".")
        prefix = b"\n%b = " % outer
        start = self._folded_lines.rfind(prefix)
        if start < 0:
            return b""
        value = self._lines[start + len(prefix) : self._lines.index(b"\n", start + 1)].strip()
        for inner in inner_names:
            value = _member(value, inner)
        return value


class HistoryReader(Reader[HistoryRecord]):
    record_end = _BANNER
    longest_record = 16 << 20

    def whole(self, data: bytes) -> int:
        start = len(data)
        while (start := data.rfind(b"\n*** ", 0, start)) >= 0:
            if banner := _BANNER.match(data, start):
                return banner.end()
        return 0

    def _parse(self, block: bytes, position: Position, now: float, reading: Reading[HistoryRecord]) -> int:
        records, start = [], 0
        for banner in _BANNER.finditer(block):
            records.append(HistoryRecord(banner, start, position))
            # A record whose banner is cut off or damaged runs into the next, whose values prevail.
            reading.skipped += max(block.count(b"\nProcId = ", start, banner.start()) - 1, 0)
            start = banner.end()
        if position.offset == 0 and _is_cut(records[0]):
            del records[0]
            reading.skipped += 1
        reading.entries += records
        for record in records[:1] + records[-1:]:
            reading.cover(record.time)
        return count_lines(block)


def _is_cut(record: HistoryRecord) -> bool:
    return record.type in ("", "EPOCH") and any(record.number(name) is None for name in _ALWAYS_PRESENT)


def _member(ad: bytes, name: bytes) -> bytes:
    """The value of one attribute of `[ a = 1; b = "x" ]`."""
    if not ad.startswith(b"["):
        return b""
    value, start, depth = b"", 1, 0
    for token in _NESTED_TOKEN.finditer(ad):
        if depth == 1 and token[0] in (b";", b"]"):
            found, _, text = ad[start : token.start()].partition(b"=")
            if found.strip().lower() == name:
                value = text.strip()
            start = token.end()
        depth += (token[0] in (b"[", b"{", b"(")) - (token[0] in (b"]", b"}", b")"))
        if depth == 0:
            return value if token.end() == len(ad) else b""
    return b""
