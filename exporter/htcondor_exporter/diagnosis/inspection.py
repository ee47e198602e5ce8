"""The part of the status that takes a look at the disk, in a thread of its own: a mount can hang."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from pathlib import Path

from htcondor_exporter.sources.access import fix_for_reading, why_unwritable
from htcondor_exporter.sources.base import Fix, SourceError
from htcondor_exporter.sources.files.needs import FileSpec
from htcondor_exporter.sources.files.sampling import FileSample, sample_file


@dataclass
class Inspection:
    permissions: dict[str, Fix] = field(default_factory=dict)
    """By the error that each cures."""
    files: dict[FileSpec, FileSample] = field(default_factory=dict)
    state_error: SourceError | None = None
    is_complete: bool = False


class Inspector:
    """Looks only when asked, and once at a time however many ask."""

    def __init__(self, state_dir: Path | None) -> None:
        self._state_dir = state_dir
        self._latest = Inspection()
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

    def inspect(
        self,
        files: Sequence[FileSpec],
        errors: Iterable[str],
        zone: tzinfo | None,
        patience: float,
        closed: Mapping[str, str] | None = None,
    ) -> Inspection:
        """The last inspection stands in for one that takes longer than `patience`.

        `closed` gives the path of each of the `errors` that was for lack of a permission.
        """
        paths = {error: closed[error] for error in errors if closed and error in closed}
        with self._lock:
            if not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(
                    target=self._look, args=(files, paths, zone), name="inspection", daemon=True
                )
                self._thread.start()
            thread = self._thread
        thread.join(patience)
        return self._latest

    def _look(self, files: Sequence[FileSpec], closed: Mapping[str, str], zone: tzinfo | None) -> None:
        self._latest = Inspection(
            {error: fix_for_reading(path) for error, path in closed.items()},
            {spec: sample for spec in files if (sample := sample_file(spec, zone))},
            why_unwritable(self._state_dir) if self._state_dir else None,
            is_complete=True,
        )
