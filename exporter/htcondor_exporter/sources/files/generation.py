"""One file of a log, held open, and how to know it again once it has been renamed, copied or let go."""

import errno
import os
import re
import stat
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from htcondor_exporter.formats.events import file_header
from htcondor_exporter.formats.reader import Reader, Reading
from htcondor_exporter.formats.stamps import Clock
from htcondor_exporter.sources.files.birth import born_ns
from htcondor_exporter.sources.files.feed import Feed
from htcondor_exporter.sources.files.needs import FileKind

_CHUNK = 256 << 10
"""Small enough that its messages stay in the processor's cache until they are counted."""
_SEARCHED_FOR_AN_END = 1 << 20
_HEAD = 2048
_TAIL = 256
_SAMPLE = 64 << 10
_FAREWELL = re.compile(rb'Saving log file to "')

Identity = tuple[int, int]
"""Device and inode: unique only while the file is held open."""


class Version(NamedTuple):
    """What a rename leaves alone and a write changes. An inode's number alone is reused at once."""

    inode: int
    size: int
    modified_ns: int

    @classmethod
    def of(cls, status: os.stat_result) -> "Version":
        return cls(status.st_ino, status.st_size, status.st_mtime_ns)


class Mark(msgspec.Struct, frozen=True, array_like=True):
    """An offset, with checksums of the file's first bytes and of those just before it."""

    inode: int
    offset: int
    head: int
    tail: int
    sequence: int | None
    """From an event log's header."""
    born_ns: int | None = None

    def reuses_inode_of(self, earlier: "Mark") -> bool:
        """No proof: overlayfs too gives a file a new birth, when it is first written."""
        return self.inode == earlier.inode and len({self.born_ns, earlier.born_ns} - {None}) == 2


class Generation:
    def __init__(self, path: str, feed: Feed, clock: Clock) -> None:
        self.path = path
        self._feed = feed
        self._clock = clock
        # Without O_NONBLOCK, a FIFO in a log's place would block for ever.
        self._descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            status = self.status()
            if not stat.S_ISREG(status.st_mode):
                raise OSError(errno.EINVAL, "it is not a regular file", path)
            self.identity: Identity = (status.st_dev, status.st_ino)
            self._born_ns = born_ns(self._descriptor)
            self.seek(0)
        except OSError:
            self.close()
            raise
        self.follows_another = False
        """It stands for a rotation that has not been reported yet."""

    def status(self) -> os.stat_result:
        return os.fstat(self._descriptor)

    def close(self) -> None:
        os.close(self._descriptor)

    def seek(self, offset: int) -> None:
        self._go_to(self._mark_at(offset))

    def _go_to(self, mark: Mark) -> None:
        self.mark = mark
        self._reader: Reader[Any] = self._feed.reader(self.path, mark.offset, self._clock)
        self._read_to = mark.offset
        self._drained: Version | None = None

    def seek_record_before(self, size: int) -> None:
        """Go to the end of the last record that is whole within `size` bytes."""
        start = max(0, size - _SEARCHED_FOR_AN_END)
        length = self._reader.whole(self._read(start, size - start))
        self.seek(start + length if length or not start else size)

    def read(self, status: os.stat_result, now: float) -> Iterator[Reading[Any]]:
        """Up to the size in `status`, a chunk at a time; `mark` follows. Stops if the file is truncated."""
        while self._read_to < status.st_size:
            data = self._read(self._read_to, min(_CHUNK, status.st_size - self._read_to))
            if not data:
                return
            reading = self._reader.feed(data, now)
            mark = self._mark_at(self._reader.consumed)
            # Checked last: a mark that was taken after a truncation would not be found in the copy.
            if not self.holds(self.mark) or self._read(self._read_to, min(len(data), _HEAD)) != data[:_HEAD]:
                self._go_to(self.mark)
                return
            self._read_to += len(data)
            self.mark = mark
            yield reading
        self._drained = Version.of(status)

    def finish(self, now: float) -> Reading[Any]:
        return self._reader.finish(now)

    def changed(self) -> bool:
        return Version.of(self.status()) != self._drained

    def intact(self) -> bool:
        """Whether all that was read is still in place: a truncated file may have grown past it again."""
        return not self.changed() or (self.status().st_size >= self._read_to and self.holds(self.mark))

    def holds(self, mark: Mark) -> bool:
        here = self._mark_at(mark.offset)
        return (here.head, here.tail) == (mark.head, mark.tail) and self.status().st_size >= mark.offset

    def begins_like(self, mark: Mark) -> bool:
        return self._mark_at(mark.offset).head == mark.head

    def sequence(self) -> int | None:
        return self._mark_at(_HEAD).sequence

    def said_farewell(self) -> bool:
        """Whether a daemon has rotated it away. In a storm, two such files can be alike to the byte."""
        return bool(_FAREWELL.search(self._read(max(0, self.status().st_size - _HEAD), _HEAD)))

    def lived_a_second(self, now: float) -> bool:
        size = self.status().st_size
        first, last = (
            self._feed.reader(self.path, start).feed(self._read(start, _SAMPLE), now)
            for start in (0, max(0, size - _SAMPLE))
        )
        return first.first is not None and last.last is not None and int(last.last) != int(first.first)

    def _mark_at(self, offset: int) -> Mark:
        head = self._read(0, min(offset, _HEAD))
        start = max(0, offset - _TAIL)
        is_event_log = self._feed.spec.kind is FileKind.EVENT_LOG
        header = file_header(head.decode(errors="replace")) if is_event_log else None
        if header:
            head, start = header.lasting.encode(), min(offset, max(start, _HEAD))
        tail = self._read(start, offset - start)
        sequence = header.sequence if header else None
        return Mark(self.identity[1], offset, zlib.crc32(head), zlib.crc32(tail), sequence, self._born_ns)

    def _read(self, offset: int, length: int) -> bytes:
        return os.pread(self._descriptor, length, offset)
