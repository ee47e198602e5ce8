"""From one file's bytes to the batches of the needs that want them. The daemon and a replay share this."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any

from htcondor_exporter.formats.daemon_log import DaemonLogReader
from htcondor_exporter.formats.events import EventReader
from htcondor_exporter.formats.history import HistoryReader
from htcondor_exporter.formats.reader import Reader, Reading
from htcondor_exporter.formats.stamps import Clock
from htcondor_exporter.sources.base import Need
from htcondor_exporter.sources.files.needs import (
    Batch,
    FileActivity,
    FileKind,
    FileNeed,
    FileSpec,
    HistoryRecords,
    JobEvents,
    LogMessages,
    LogText,
)

_READERS: Mapping[FileKind, Callable[[FileSpec, str, int, Clock], Reader[Any]]] = {
    FileKind.DAEMON_LOG: lambda spec, path, offset, clock: DaemonLogReader(
        path, offset, spec.log, clock, joins_floods=True
    ),
    FileKind.EVENT_LOG: lambda spec, path, offset, clock: EventReader(path, offset, clock),
    FileKind.USER_LOG: lambda spec, path, offset, clock: EventReader(path, offset, clock),
    FileKind.HISTORY: lambda spec, path, offset, clock: HistoryReader(path, offset),
    FileKind.EPOCH_HISTORY: lambda spec, path, offset, clock: HistoryReader(path, offset),
}


@dataclass(frozen=True)
class Feed:
    spec: FileSpec
    needs: Sequence[FileNeed[Any]]
    timezone: tzinfo | None

    def clock(self) -> Clock:
        return Clock(self.timezone, self.spec.time_format)

    def reader(self, path: str, offset: int = 0, clock: Clock | None = None) -> Reader[Any]:
        """Give the generations of one log the same `clock`, and each is dated after the one before."""
        return _READERS[self.spec.kind](self.spec, path, offset, clock or self.clock())

    def batches(
        self,
        path: str,
        reading: Reading[Any],
        time: float,
        *,
        new_files: int = 0,
        gaps: int = 0,
        caught_up: bool = True,
        resting: Collection[Need[Any]] = (),
    ) -> dict[Need[Any], object]:
        """The records of one `Delivery`.

        `new_files` is how often a rotated file gave way to the next. `resting` needs get no entries.
        """
        # A daemon log says when it rotates, which stays true of an excerpt or of several files joined.
        rotations = reading.rotations if self.spec.kind is FileKind.DAEMON_LOG else new_files
        counts = (reading.lines, rotations, gaps, reading.skipped)
        return {
            need: Batch(
                self.spec,
                path,
                time,
                () if need in resting else _entries(need, reading),
                *counts,
                caught_up,
            )
            for need in self.needs
        }


def feed_for(
    spec: FileSpec, needs: Iterable[Need[Any]], beside: Sequence[FileSpec], timezone: tzinfo | None
) -> Feed | None:
    """`None` if no need wants the file. `beside` are all the files that are known to be written."""
    file_needs = [need for need in needs if isinstance(need, FileNeed)]
    wanting = [need for need in file_needs if _wants(need, spec) and not preferred_files(need, spec, beside)]
    if wanting or spec.kind is FileKind.DAEMON_LOG:
        wanting += [need for need in file_needs if isinstance(need, FileActivity)]
    return Feed(spec, wanting, timezone) if wanting and spec.kind in _READERS else None


def preferred_files(need: FileNeed[Any], spec: FileSpec, beside: Iterable[FileSpec]) -> list[FileSpec]:
    """The files for whose sake the need leaves `spec` alone."""
    # The schedd copies every event of a user log to its global event log.
    kinds = (need.unless, FileKind.EVENT_LOG if spec.kind is FileKind.USER_LOG else None)
    return [
        other
        for other in beside
        if other.kind in kinds and (other.schedd == spec.schedd or not (other.schedd and spec.schedd))
    ]


def _entries(need: FileNeed[Any], reading: Reading[Any]) -> Sequence[Any]:
    if isinstance(need, LogText):
        return need.search(reading.blocks)
    return () if isinstance(need, FileActivity) else reading.entries


def _wants(need: FileNeed[Any], spec: FileSpec) -> bool:
    match need:
        case LogMessages():
            return spec.kind is FileKind.DAEMON_LOG and (need.logs is None or spec.log in need.logs)
        case LogText():
            return spec.kind is FileKind.DAEMON_LOG and spec.log == need.log
        case HistoryRecords():
            return spec.kind is need.kind
        case JobEvents():
            return spec.kind in (FileKind.EVENT_LOG, FileKind.USER_LOG)
    return False
