"""Writes the exporter's own log from a thread of its own, so that a full pipe holds nothing else up."""

import io
import os
import queue
import select
import threading

_MOST_WAITING = 1000
_CLOSING_PATIENCE = 2


class LogStream(io.TextIOBase):
    """A write never waits. One that finds no room is dropped, and counted."""

    def __init__(self, descriptor: int) -> None:
        self.dropped = 0
        self._descriptor = descriptor
        self._waiting: queue.Queue[str | threading.Event] = queue.Queue(_MOST_WAITING)
        threading.Thread(target=self._drain, name="log", daemon=True).start()

    def write(self, text: str) -> int:
        try:
            self._waiting.put_nowait(text)
        except queue.Full:
            self.dropped += 1
        return len(text)

    def finish(self) -> None:
        """Wait a moment for the last lines to be written."""
        written = threading.Event()
        try:
            self._waiting.put(written, timeout=_CLOSING_PATIENCE)
        except queue.Full:
            return
        written.wait(_CLOSING_PATIENCE)

    def _drain(self) -> None:
        while True:
            text = self._waiting.get()
            if isinstance(text, threading.Event):
                text.set()
                continue
            # Not through `sys.stderr`, whose lock the interpreter needs in order to exit.
            data = text.encode(errors="backslashreplace")
            while data:
                try:
                    data = data[os.write(self._descriptor, data) :]
                except BlockingIOError:
                    select.select([], [self._descriptor], [])
                except OSError:
                    self.dropped += 1
                    break
