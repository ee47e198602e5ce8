"""What every reader of an appended file is: bytes in, in any split, and whole records out."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, Generic, NamedTuple, TypeVar

EntryT = TypeVar("EntryT")

_LONGEST_END = 4096


def count_lines(data: bytes) -> int:
    """`replace` finds the newlines with memchr, in a third of the time that `count` takes."""
    return len(data) - len(data.replace(b"\n", b""))


class Position(NamedTuple):
    """Where a record starts."""

    path: str
    line: int | None
    """Known where the file was read from its start."""
    offset: int

    def after(self, data: bytes, length: int) -> "Position":
        """The position that lies `length` bytes into `data`, which starts here."""
        line = self.line and self.line + data.count(b"\n", 0, length)
        return Position(self.path, line, self.offset + length)


@dataclass
class Reading(Generic[EntryT]):
    """What a stretch of a file held."""

    entries: list[EntryT] = field(default_factory=list)
    blocks: list[bytes] = field(default_factory=list)
    """The whole records themselves, for a need that searches them itself."""
    lines: int = 0
    skipped: int = 0
    """Records that were too long, cut or unreadable."""
    rotations: int = 0
    """The rotations that the text itself announces."""
    first: float | None = None
    last: float | None = None
    """The times of its first and last record, whether or not those are among the entries."""

    def cover(self, time: float | None) -> None:
        if time is not None:
            self.first, self.last = time if self.first is None else self.first, time


class Reader(ABC, Generic[EntryT]):
    """Reads one file onward from `offset`, which is the start of a record."""

    record_end: ClassVar[re.Pattern[bytes]]
    """Matches the last bytes of a record, up to and with a newline."""
    longest_record: ClassVar[int]
    """A longer one is skipped and counted, and never held in memory."""

    def __init__(self, path: str, offset: int = 0) -> None:
        self._position = Position(path, None if offset else 1, offset)
        self._pending = b""
        self._dropped_bytes = 0
        self._dropped_lines = 0

    @property
    def consumed(self) -> int:
        """The offset after the last whole record: where a new reader can take over."""
        return self._position.offset

    def feed(self, data: bytes, now: float) -> Reading[EntryT]:
        """`now` is when the bytes were written at the latest: the wall clock, or a saved file's mtime."""
        reading: Reading[EntryT] = Reading()
        start = 0
        while start < len(data):
            # With no more than the limit in hand, what is too long does not depend on the split.
            end = start + self.longest_record - len(self._pending)
            self._pending += data[start:end]
            self._take(reading, now)
            start = end
        return reading

    def finish(self, now: float) -> Reading[EntryT]:
        """The end of a file ends its last line; a record that is still unfinished was cut."""
        open_line = self._pending and not self._pending.endswith(b"\n")
        reading = self.feed(b"\n" if open_line else b"", now)
        if self._pending.strip() or self._dropped_bytes:
            reading.skipped += 1
        self._advance(len(self._pending), self._pending.count(b"\n"), reading)
        return reading

    def whole(self, data: bytes) -> int:
        """How many bytes lie up to the end of the last record; `data` may start anywhere."""
        return max((end.end() for end in self.record_end.finditer(data)), default=0)

    @abstractmethod
    def _parse(self, block: bytes, position: Position, now: float, reading: Reading[EntryT]) -> int:
        """Add to `reading` what a block of whole records holds, but for its lines: return their number."""

    def _take(self, reading: Reading[EntryT], now: float) -> None:
        if self._dropped_bytes and (end := self.record_end.search(self._pending)):
            reading.skipped += 1
            self._advance(end.end(), self._pending.count(b"\n", 0, end.end()), reading)
        if not self._dropped_bytes and (length := self.whole(self._pending)):
            reading.blocks.append(self._pending[:length])
            lines = self._parse(reading.blocks[-1], self._position, now, reading)
            self._advance(length, lines, reading)
        if self._dropped_bytes or len(self._pending) >= self.longest_record:
            dropped, self._pending = self._pending[:-_LONGEST_END], self._pending[-_LONGEST_END:]
            self._dropped_bytes += len(dropped)
            self._dropped_lines += dropped.count(b"\n")

    def _advance(self, length: int, lines: int, reading: Reading[EntryT]) -> None:
        lines += self._dropped_lines
        path, line, offset = self._position
        self._position = Position(path, line and line + lines, offset + self._dropped_bytes + length)
        self._pending = self._pending[length:]
        self._dropped_bytes = self._dropped_lines = 0
        reading.lines += lines
