"""The room left under HTCondor's folders. Each has a source of its own, since a mount can hang."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from htcondor_exporter.sources.base import Delivery, Need, Source, SourceKey
from htcondor_exporter.sources.fixes import unreadable
from htcondor_exporter.sources.layout import Layout

_KNOBS = ("LOG", "SPOOL", "EXECUTE")


@dataclass(frozen=True)
class Room:
    directory: str
    size_bytes: int
    free_bytes: int
    """For others than root, as the daemons and jobs are when they write."""
    free_inodes: int | None
    """`None` on a file system that has no fixed number of them."""


@dataclass(frozen=True, eq=False)
class DirectoryRoom(Need[Room]):
    """The file system under each of the local daemons' folders."""


def configured_directories(layout: Layout) -> dict[str, str]:
    """Paths by their `directory` label. A second daemon's own folder is `spool.LOCAL_NAME` or the like."""
    paths: dict[str, str] = {}
    for local in sorted(layout.daemons, key=lambda local: local.local_name):
        for knob in _KNOBS:
            if (path := local.settings.get(knob)) and paths.setdefault(knob.lower(), path) != path:
                paths[f"{knob}.{local.local_name or local.daemon}".lower()] = path
    return paths


class DiskSource(Source):
    def __init__(self, directory: str, path: str, needs: Sequence[DirectoryRoom], interval: float) -> None:
        self.key = SourceKey("disk", directory)
        self.needs = needs
        self.interval = interval
        self._path = path

    def poll(self) -> Iterator[Delivery]:
        try:
            found = os.statvfs(self._path)
        except OSError as error:
            raise unreadable(f"cannot measure {self._path}: {error.strerror}", self._path, error) from error
        size, free = found.f_blocks * found.f_frsize, found.f_bavail * found.f_frsize
        room = Room(self.key.target, size, free, found.f_favail if found.f_files else None)
        yield Delivery(dict.fromkeys(self.needs, room))
