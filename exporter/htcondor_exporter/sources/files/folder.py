"""The logs in one folder, each with its rotated siblings."""

import os
import time
from collections.abc import Mapping

from htcondor_exporter.sources.files.names import Rotation, rotation_of

_SETTLING_SECONDS = 2
"""A change this soon after the last may leave the folder's ctime as it was."""
_LISTING_LIFETIME = 30

Listing = Mapping[str, Mapping[str, Rotation]]
"""By the name that a log is written under, which may be absent just now: its rotated files."""


class Folder:
    """Lists the names that start with `stem`, and lists again only when the folder has changed."""

    def __init__(self, path: str, stem: str, per_slot: bool) -> None:
        self.path = path
        self._stem = stem
        self._slot_stem = stem if per_slot else None
        self._listing: Listing = {}
        self._version: tuple[int, int] | None = None
        self._expires = 0.0

    def listing(self, *, hurried: bool = False) -> Listing:
        """When `hurried`, the last listing stands unless a change shows, even in an unsettled folder."""
        status = os.stat(self.path)
        version = (status.st_ino, status.st_ctime_ns)
        if version != self._version or (time.monotonic() > self._expires and not hurried):
            settled = abs(time.time() - status.st_ctime) > _SETTLING_SECONDS
            self._listing = self._list()
            self._version, self._expires = version, time.monotonic() + settled * _LISTING_LIFETIME
        return self._listing

    def _list(self) -> Listing:
        listing: dict[str, dict[str, Rotation]] = {}
        with os.scandir(self.path) as entries:
            for entry in entries:
                if entry.name.startswith(self._stem) and entry.is_file():
                    rotation = None if entry.name == self._stem else rotation_of(entry.name, self._slot_stem)
                    siblings = listing.setdefault(rotation.base if rotation else entry.name, {})
                    if rotation:
                        siblings[entry.name] = rotation
        return listing
