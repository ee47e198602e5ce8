"""Reads the end of a file to learn how it is written, without moving an offset or counting a line."""

import os
from collections import Counter
from dataclasses import replace
from datetime import tzinfo
from typing import Any, BinaryIO, NamedTuple

from htcondor_exporter.formats.reader import Reading
from htcondor_exporter.formats.runs import Outcome, run_of
from htcondor_exporter.sources.files.feed import Feed
from htcondor_exporter.sources.files.needs import FileKind, FileSpec

_HISTORIES = (FileKind.HISTORY, FileKind.EPOCH_HISTORY)
_END_OF_A_LOG = 8192
_END_OF_HISTORY = 1 << 20
_PIECE = 32 << 10
_ZONE_STEP = 15 * 60
_WIDEST_ZONES = 26 * 3600
_TOLERANCE = 10


class FileSample(NamedTuple):
    size: int
    modified: float
    shift: int | None = None
    """Seconds by which the stamps run ahead because of their zone: 0 if it fits, `None` if unknown."""
    outcomes: Counter[Outcome] | None = None
    """Of the latest runs in a history file."""


class FileEnd(NamedTuple):
    status: os.stat_result
    reading: Reading[Any]


def read_end(spec: FileSpec, zone: tzinfo | None, size: int) -> FileEnd | None:
    """The whole records in a file's last `size` bytes. `None` if it is absent or closed."""
    try:
        with _open(spec) as file:
            status = os.fstat(file.fileno())
            start = file.seek(max(0, status.st_size - size))
            data = file.read(status.st_size - start)
    except OSError:
        return None
    if start and spec.kind is FileKind.DAEMON_LOG:
        # The rest of a cut line could pass for a stamp in a format of the site's own.
        rest, newline, data = data.partition(b"\n")
        start += len(rest + newline)
    reading: Reading[Any] = Feed(spec, (), zone).reader(spec.path, start).feed(data, status.st_mtime)
    if start and spec.kind in _HISTORIES:
        reading = replace(reading, entries=reading.entries[1:])
    return FileEnd(status, reading)


def sample_file(spec: FileSpec, zone: tzinfo | None) -> FileSample | None:
    """`None` for a file that is absent or closed, which its source reports."""
    if spec.kind in _HISTORIES:
        return _sample_history(spec, zone)
    if not (end := read_end(spec, zone, _END_OF_A_LOG)):
        return None
    status, reading = end
    return FileSample(status.st_size, status.st_mtime, _shift(reading.last, status.st_mtime))


def _sample_history(spec: FileSpec, zone: tzinfo | None) -> FileSample | None:
    """In pieces: read at once, the sample takes 4 MiB at each view of the status page, and 2 MiB stay."""
    try:
        with _open(spec) as file:
            status = os.fstat(file.fileno())
            start = file.seek(max(0, status.st_size - _END_OF_HISTORY))
            reader = Feed(spec, (), zone).reader(spec.path, start)
            pieces = (file.read(_PIECE) for _ in range(start, status.st_size, _PIECE))
            records = (record for piece in pieces for record in reader.feed(piece, status.st_mtime).entries)
            if start:
                next(records, None)  # It was cut.
            outcomes = Counter(run.outcome for run in map(run_of, records) if run)
    except OSError:
        return None
    return FileSample(status.st_size, status.st_mtime, outcomes=outcomes)


def _open(spec: FileSpec) -> BinaryIO:
    return open(spec.path, "rb", opener=lambda path, flags: os.open(path, flags | os.O_NONBLOCK))


def _shift(last_stamp: float | None, modified: float) -> int | None:
    """The last line was written when the file last changed. Zones differ by quarters of an hour."""
    if last_stamp is None:
        return None
    ahead = last_stamp - modified
    shift = round(ahead / _ZONE_STEP) * _ZONE_STEP
    return shift if abs(ahead - shift) <= _TOLERANCE and abs(shift) <= _WIDEST_ZONES else None
