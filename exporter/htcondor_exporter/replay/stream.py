"""One saved log with its rotated siblings, as a stream of batches."""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from htcondor_exporter.formats.events import JobEvent
from htcondor_exporter.formats.reader import Reader, Reading
from htcondor_exporter.replay.duplicate_events import Repeats
from htcondor_exporter.replay.duplicate_jobs import EndedJobs
from htcondor_exporter.replay.inventory import FileRead, Inventory, counted
from htcondor_exporter.replay.saved_log import SavedLog
from htcondor_exporter.replay.timeline import Stream, TimedDelivery
from htcondor_exporter.sources.base import Need, SourceKey
from htcondor_exporter.sources.files.feed import Feed
from htcondor_exporter.sources.files.needs import Batch, FileKind

_CONTENTS = {
    FileKind.EVENT_LOG: ("event log", "event"),
    FileKind.USER_LOG: ("user log", "event"),
    FileKind.HISTORY: ("history", "job"),
    FileKind.EPOCH_HISTORY: ("epoch history", "record"),
}
# In the usual forms, lines that agree in their first 16 bytes were written within a minute.
_LINES_OF_ONE_TIME = re.compile(rb"(.{16}).*\n(?:\1.*\n)*|.*\n|.+")
_A_FEW_RECORDS = re.compile(rb".{1,1024}", re.DOTALL)


@dataclass
class _Piece:
    log: SavedLog
    reading: Reading[Any]
    new_files: int = 0
    gaps: int = 0
    taken: int = 0


def _renumber(reading: Reading[Any], added: Sequence[int]) -> None:
    """Gives each event the number of its line in the user's own file."""
    for event in reading.entries:
        if isinstance(event, JobEvent) and (line := event.position.line):
            event.position = event.position._replace(line=line - bisect_left(added, line))


class LogStream(Stream):
    """With `dated_lines`, lines are counted near the time of their writing, which takes longer."""

    def __init__(
        self,
        logs: Sequence[SavedLog],
        feed: Feed,
        account: Inventory,
        repeats: Repeats | None,
        rivals: Mapping[Need[Any], EndedJobs],
        *,
        dated_lines: bool,
    ) -> None:
        self._now = logs[0].first or logs[0].written_by
        self.time = self._now
        self._feed = feed
        self._inventory = account
        self._repeats = repeats
        self._repeated: dict[SavedLog, Counter[SavedLog]] = {log: Counter() for log in logs}
        self._counted_elsewhere = rivals
        self._displaced: dict[SavedLog, Counter[Need[Any]]] = {log: Counter() for log in logs}
        self._clock = feed.clock()
        parts = _LINES_OF_ONE_TIME if feed.spec.kind is FileKind.DAEMON_LOG else _A_FEW_RECORDS
        self._parts = parts if dated_lines else None
        self._pieces = self._read(logs)
        self._piece: _Piece | None = None

    def take(self, before: float) -> Iterator[TimedDelivery]:
        piece = self._piece or next(self._pieces)
        reading, start = piece.reading, piece.taken
        piece.taken = self._first_not_before(reading.entries, start, before)
        entries = reading.entries[start : piece.taken]
        if entries:
            self._now = self._time_of(entries[-1])
        # The counts of lines go with the last of a piece, when its time has come.
        is_last = piece.taken == len(reading.entries) and (not entries or (reading.last or 0) < before)
        if is_last:
            self._now = max(self._now, reading.last or 0)
        part = replace(reading if is_last else Reading(), entries=self._unrepeated(entries, piece.log))
        new_files, gaps = (piece.new_files, piece.gaps) if is_last else (0, 0)
        spec = self._feed.spec
        batches = self._feed.batches(piece.log.file.name, part, self._now, new_files=new_files, gaps=gaps)
        for need, rival in self._counted_elsewhere.items():
            batch = batches[need]
            assert isinstance(batch, Batch)
            batches[need] = replace(batch, entries=(left := rival.leaves(entries)))
            self._displaced[piece.log][need] += len(entries) - len(left)
        self._piece = next(self._pieces, None) if is_last else piece
        self.time = None if self._piece is None else self._next_time(self._piece)
        yield TimedDelivery(self._now, SourceKey(spec.kind, spec.path), batches, is_last=self._piece is None)

    def _next_time(self, piece: _Piece) -> float:
        entries = piece.reading.entries
        return (
            self._time_of(entries[piece.taken])
            if piece.taken < len(entries)
            else piece.reading.last or self._now
        )

    def _time_of(self, entry: Any) -> float:
        return entry.time or self._now

    def _first_not_before(self, entries: Sequence[Any], start: int, before: float) -> int:
        """At least one further than `start`. An entry's time is slow to work out, so look near first."""
        if before == math.inf:
            return len(entries)
        reach = 1
        while start + reach < len(entries) and self._time_of(entries[start + reach]) < before:
            reach *= 4
        end = min(start + reach, len(entries))
        return bisect_left(entries, before, min(start + reach // 4 + 1, end), end, key=self._time_of)

    def _unrepeated(self, entries: list[Any], log: SavedLog) -> list[Any]:
        if self._repeats is None:
            return entries
        sources = [self._repeats.first_seen_in(event, log) for event in entries]
        self._repeated[log].update(source for source in sources if source is not log)
        return [event for event, source in zip(entries, sources, strict=True) if source is log]

    def _read(self, logs: Sequence[SavedLog]) -> Iterator[_Piece]:
        for before, log in zip([None, *logs], logs, strict=False):
            content, unit = _CONTENTS.get(log.what.kind, (log.what.log, "line"))
            read, skipped = FileRead(log.file.name, content, unit), 0
            new_files, gaps = int(before is not None), self._gaps(before, log)
            for reading in self._readings(log):
                read.count += reading.lines if unit == "line" else len(reading.entries)
                read.cover(reading.first, reading.last)
                skipped += reading.skipped
                yield _Piece(log, reading, new_files, gaps)
                new_files = gaps = 0
            self._inventory.warn_of_skipped(log.file.name, skipped, "line" if unit == "line" else "record")
            self._report(log, read)

    def _readings(self, log: SavedLog) -> Iterator[Reading[Any]]:
        reader: Reader[Any] = self._feed.reader(log.file.name, clock=self._clock)
        repeated, preamble = log.repeated, 0 if log.repeated else log.preamble
        for block in log.blocks():
            if repeated:
                reader.feed(block[:repeated], log.written_by)
                block, repeated = block[repeated:], max(repeated - len(block), 0)
            for part in (found[0] for found in self._parts.finditer(block)) if self._parts else [block]:
                reading = reader.feed(part, log.written_by)
                foreign = min(preamble, reading.lines)
                reading.lines, preamble = reading.lines - foreign, preamble - foreign
                reading.skipped += log.starts_cut and foreign > 0 and not preamble
                if added := log.file.added_lines:
                    _renumber(reading, added)
                if reading.lines or reading.skipped:
                    yield reading
        reading = reader.finish(log.written_by)
        reading.skipped += log.cut_ads
        yield reading

    def _gaps(self, before: SavedLog | None, log: SavedLog) -> int:
        if not (before and before.header and log.header) or log.header.sequence <= before.header.sequence + 1:
            return 0
        missing = counted(log.header.sequence - before.header.sequence - 1, "file")
        self._inventory.warn(
            log.file.name, f"a gap of {missing} lies between {before.file.name} and this one"
        )
        return 1

    def _report(self, log: SavedLog, read: FileRead) -> None:
        def share(count: int) -> str:
            return f"all its {read.unit}s" if count == read.count else f"{count:,} of its {read.unit}s"

        displaced = {
            self._counted_elsewhere[need].name: count
            for need, count in self._displaced.pop(log).items()
            if count
        }
        for rival, count in displaced.items():
            self._inventory.leave_out(log.file.name, f"the end of {share(count)}, which counts from {rival}")
        if repeated := self._repeated.pop(log):
            ((source, _),) = repeated.most_common(1)
            self._inventory.leave_out(
                log.file.name, f"{share(repeated.total())}, which {source.file.name} has too"
            )
            read.count -= repeated.total()
        if read.count or not repeated:
            self._inventory.read.append(read)
