"""The state file: offsets, counters and memories, saved as one, so that they always agree."""

import fcntl
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

import msgspec

from htcondor_exporter.runtime.journal import Journal, private_file

FORMAT_VERSION = 1
_NOTHING = msgspec.Raw(b"{}")


class StateError(Exception):
    """The state cannot be used; the text says why."""


class CollectorState(msgspec.Struct, frozen=True):
    counters: msgspec.Raw = _NOTHING
    memory: msgspec.Raw = _NOTHING


class SourceState(msgspec.Struct, frozen=True):
    ran_at: float
    checkpoint: msgspec.Raw


class State(msgspec.Struct, frozen=True):
    """Its parts stay encoded, so those of a collector or source that is off are carried along whole."""

    version: int
    collectors: dict[str, CollectorState] = {}
    sources: dict[str, SourceState] = {}


class _Versioned(msgspec.Struct):
    version: int


def empty_state() -> State:
    return State(FORMAT_VERSION)


def _sync_folder(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network file systems cannot.
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


class StateFile:
    """`state.json` is a whole state, and its journal holds the changes since."""

    def __init__(self, directory: Path) -> None:
        self.path = directory / "state.json"
        self._journal = Journal(directory / "state.journal")
        self._lock: IO[bytes] | None = None
        self._taken = False

    def load(self) -> State:
        """Raises `StateError` for a file that is no state, and `OSError` for one that is out of reach."""
        try:
            self._claim()
        except OSError:
            # A full or read-only disk still has a state to read; another exporter's is not ours to read.
            if self._taken:
                raise
        try:
            content = self._journal.replay(self.path.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return empty_state()
        try:
            version = msgspec.json.decode(content, type=_Versioned).version
            if version != FORMAT_VERSION:
                raise StateError(f"it has format {version}, and this release reads format {FORMAT_VERSION}")
            return msgspec.json.decode(content, type=State)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise StateError(str(error)) from error

    def set_aside(self) -> Path:
        suffix = f".corrupt-{time.time_ns()}"
        with suppress(FileNotFoundError):
            self._journal.path.rename(f"{self._journal.path}{suffix}")
        return self.path.rename(f"{self.path}{suffix}")

    def save(self, state: State) -> None:
        self._claim()
        content = msgspec.json.encode(state)
        # A folder that could not take the next whole state is reported now, and not in an hour.
        is_sound = self.path.exists() and os.access(self.path.parent, os.W_OK)
        if not (is_sound and self._journal.append(content)):
            self._write_whole(content)

    def save_whole(self, state: State) -> None:
        """Leaves no journal, so that `state.json` can be copied alone, or read by an earlier release."""
        self._claim()
        self._write_whole(msgspec.json.encode(state))

    def close(self) -> None:
        if self._lock:
            self._lock.close()

    def _write_whole(self, content: bytes) -> None:
        self._journal.stop()
        draft = self.path.with_suffix(".new")
        with open(draft, "wb", opener=private_file) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.path)
        # Or a power cut could bring back the last whole state, without its journal.
        _sync_folder(self.path.parent)
        self._journal.start_after(content)

    def _claim(self) -> None:
        if self._lock and not os.fstat(self._lock.fileno()).st_nlink:
            # The folder was deleted or emptied, and the lock with it.
            self._lock.close()
            self._lock = None
        # Once refused, always refused: to take over later would overwrite the other exporter's counts.
        if self._lock is None and not self._taken:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            lock = self.path.with_name("lock").open("ab")
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                self._lock = lock
            except BlockingIOError:
                lock.close()
                self._taken = True
        if self._taken:
            raise OSError("another exporter uses this folder; give each its own --state.dir, and restart")
