"""The files that can be followed, and the needs that are answered from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Generic, TypeVar

from htcondor_exporter.formats.daemon_log import LogMessage
from htcondor_exporter.formats.events import JobEvent
from htcondor_exporter.formats.history import HistoryRecord
from htcondor_exporter.sources.base import Need

EntryT = TypeVar("EntryT")


class FileKind(StrEnum):
    DAEMON_LOG = "log"
    EVENT_LOG = "event_log"
    USER_LOG = "user_log"
    HISTORY = "history"
    EPOCH_HISTORY = "epoch_history"


@dataclass(frozen=True)
class FileSpec:
    """One log, with its rotated siblings."""

    kind: FileKind
    path: str
    log: str
    """The `log` label: the default base name, such as `SchedLog`, whatever the file is called here."""
    daemon: str = ""
    """The subsystem that writes it, in lower case."""
    local_name: str = ""
    schedd: str = ""
    """The name of the schedd whose jobs it tells of, where that is known."""
    per_slot: bool = False
    """The path is also the stem of one file for each slot or job: `StarterLog.slot1_2`."""
    time_format: str | None = None
    """The writer's `DEBUG_TIME_FORMAT`, where a site has set its own."""
    presumed: bool = False
    """Only a default name, which nothing may ever write: it displaces no other file until it exists."""


@dataclass(frozen=True)
class Batch(Generic[EntryT]):
    """What was read of one file since the last batch. Every poll ends with one, however empty."""

    file: FileSpec
    path: str
    """The file that was read, which tells one slot's log from another's."""
    time: float
    entries: Sequence[EntryT] = ()
    lines: int = 0
    rotations: int = 0
    gaps: int = 0
    """Times that lines were, or may have been, lost."""
    skipped: int = 0
    """Lines or records that were too long, cut or unreadable."""
    caught_up: bool = True
    """All that was written before `time` has now been delivered."""


@dataclass(frozen=True, eq=False, kw_only=True)
class FileNeed(Need[Batch[EntryT]]):
    unless: FileKind | None = None
    """Stand down where a file of this kind tells of the same jobs, so that none counts twice."""


@dataclass(frozen=True, eq=False)
class FileActivity(FileNeed[None]):
    """Lines, rotations and gaps of every daemon log, and of the other files that some need follows."""


@dataclass(frozen=True, eq=False)
class LogMessages(FileNeed[LogMessage]):
    """The lines of daemon logs that the catalog knows."""

    logs: frozenset[str] | None = None
    """Only these logs, by their `log` label."""


@dataclass(frozen=True, eq=False)
class LogText(FileNeed[EntryT]):
    """What a search finds in all the lines of one daemon log."""

    log: str
    search: Callable[[Sequence[bytes]], Sequence[EntryT]]
    """Is given blocks of whole lines in the file's own thread, where it delays no collector."""


@dataclass(frozen=True, eq=False)
class HistoryRecords(FileNeed[HistoryRecord]):
    """Finished jobs (`HISTORY`) or finished runs (`EPOCH_HISTORY`)."""

    kind: FileKind


@dataclass(frozen=True, eq=False)
class JobEvents(FileNeed[JobEvent]):
    """The events of the global event log, or where there is none, of the user logs that were named."""
