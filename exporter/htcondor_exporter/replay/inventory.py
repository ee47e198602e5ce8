"""Records what a replay read, what it left out and why, and how far it has come."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple


class Remark(NamedTuple):
    file: str
    text: str


@dataclass
class FileRead:
    name: str
    content: str
    """What it turned out to be: `SchedLog`, `event log`, `job ads`, ..."""
    unit: str
    """What `count` counts, in the singular."""
    count: int = 0
    first: float | None = None
    last: float | None = None

    def cover(self, *times: float | None) -> None:
        known = [time for time in (self.first, self.last, *times) if time is not None]
        self.first, self.last = min(known, default=None), max(known, default=None)


@dataclass
class Inventory:
    on_progress: Callable[["Inventory"], None] = lambda account: None
    read: list[FileRead] = field(default_factory=list)
    left_out: list[Remark] = field(default_factory=list)
    """What was understood and on purpose not counted."""
    warnings: list[Remark] = field(default_factory=list)
    stage: str = ""
    stage_bytes: int = 0
    done_bytes: int = 0
    notes: list[Remark] = field(default_factory=list)
    """What had to be assumed, such as a year."""

    def leave_out(self, file: str, why: str) -> None:
        self.left_out.append(Remark(file, why))

    def warn(self, file: str, text: str) -> None:
        self.warnings.append(Remark(file, text))

    def warn_of_skipped(self, file: str, count: int, unit: str) -> None:
        if count:
            self.warn(file, f"skipped {counted(count, unit)}: cut off, too long or unreadable")

    def begin(self, stage: str, size: int) -> None:
        self.stage, self.stage_bytes, self.done_bytes = stage, size, 0
        self.on_progress(self)

    def note_progress(self, size: int) -> None:
        self.done_bytes += size
        self.on_progress(self)


def counted(count: int, unit: str) -> str:
    return f"{count:,} {unit}{'' if count == 1 else 's'}"
