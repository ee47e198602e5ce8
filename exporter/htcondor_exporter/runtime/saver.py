"""Loads and saves the state, without ever letting the disk keep the page from being served."""

import logging
import threading
from collections.abc import Callable
from typing import TypeVar

from htcondor_exporter.runtime.state import State, StateError, StateFile, empty_state
from htcondor_exporter.sources.background import in_background

_log = logging.getLogger(__name__)

_PATIENCE = 1
_LOADING_PATIENCE = 30

_T = TypeVar("_T")


class Saver:
    def __init__(self, file: StateFile) -> None:
        self._file = file
        self._saved: State | None = None
        self._writer: threading.Thread | None = None
        self._error: str | None = None
        self._may_write = True

    def resume(self, build: Callable[[State], _T]) -> _T:
        """Build from the saved state or, if that cannot be done, from none."""
        try:
            try:
                return build(self._load())
            except StateError as error:
                kept = self._file.set_aside()
                _log.error("the state file is corrupt (%s): kept as %s; counters start from 0", error, kept)
        except OSError as error:
            # What could not be read or set aside may be whole, so it must not be overwritten.
            self._may_write = False
            _log.error("no state is kept: cannot use %s: %s", self._file.path, error.strerror or error)
        return build(empty_state())

    def save(self, state: State, patience: float = _PATIENCE) -> bool:
        """True if `state` is on disk. A slow write goes on in the background."""
        if state != self._saved:
            self._start_writing(self._file.save, state, patience)
        return state == self._saved

    def close(self, state: State, patience: float) -> None:
        if self._writer:
            self._writer.join(patience)
        self.save(state, patience)  # A disk that is nearly full may still take a change.
        self._start_writing(self._file.save_whole, state, patience)
        self._file.close()

    def _load(self) -> State:
        try:
            return in_background(self._file.load, "state").result(_LOADING_PATIENCE)
        except TimeoutError:
            raise OSError(f"it was not read in {_LOADING_PATIENCE} s; is its file system hung?") from None

    def _start_writing(self, save: Callable[[State], None], state: State, patience: float) -> None:
        if self._may_write and not (self._writer and self._writer.is_alive()):
            self._writer = threading.Thread(target=self._write, args=(save, state), name="state", daemon=True)
            self._writer.start()
            self._writer.join(patience)

    def _write(self, save: Callable[[State], None], state: State) -> None:
        try:
            save(state)
        except OSError as error:
            if str(error) != self._error:
                _log.error("cannot save %s: %s", self._file.path, error.strerror or error)
            self._error = str(error)
            return
        if self._error:
            _log.info("%s is being saved again", self._file.path)
        self._saved, self._error = state, None
