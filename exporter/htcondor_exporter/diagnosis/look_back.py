"""Shows the collectors the end of each file, because a single round of `check` begins after the last line."""

import os
import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import tzinfo

from htcondor_exporter.runtime.hub import Hub
from htcondor_exporter.sources.base import Delivery
from htcondor_exporter.sources.files.feed import Feed, preferred_files
from htcondor_exporter.sources.files.needs import FileNeed
from htcondor_exporter.sources.files.sampling import read_end
from htcondor_exporter.sources.files.source import FileSource

_END_OF_A_FILE = 1 << 20
_STALE = 1800
"""No finding outlasts its last event by more, so a file that has rested this long has nothing to tell."""


def look_back(hub: Hub, sources: Sequence[FileSource], zone: tzinfo | None) -> None:
    """The counters that this raises are never served or saved. The logs of single slots are left out."""
    specs = [source.spec for source in sources]
    for source in sources:
        now, spec = time.time(), source.spec
        end = read_end(spec, zone, _END_OF_A_FILE)
        if end is None or now - end.status.st_mtime > _STALE:
            continue
        feed = Feed(spec, [need for need in source.needs if isinstance(need, FileNeed)], zone)
        resting = [
            need
            for need in feed.needs
            if any(os.path.exists(other.path) for other in preferred_files(need, spec, specs))
        ]
        # The first record is cut by our own doing, and rotations have no times to judge them by.
        reading = replace(end.reading, skipped=0, rotations=0)
        hub.deliver(source.key, Delivery(feed.batches(spec.path, reading, now, resting=resting)), now)
