"""Bounds on connections, bytes and time, so that no client can keep another waiting."""

import io
import resource
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.client import HTTPException
from typing import Any


def _most_connections() -> int:
    """Idle clients must not take the descriptors that the logs and the state need."""
    return min(512, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 4)


@dataclass(frozen=True)
class Limits:
    connections: int = field(default_factory=_most_connections)
    request_bytes: int = 16_384
    request_seconds: float = 10
    """For a whole request, however it drips; the first one's include the TLS handshake."""
    response_seconds: float = 60
    idle_seconds: float = 150
    """Between requests: longer than a usual scrape interval, which saves a handshake each time."""


class Connections:
    """The open connections. When there is no room, the one that has gone longest without a request goes."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._lock = threading.Lock()
        self._by_age: dict[socket.socket, None] = {}

    def add(self, connection: socket.socket) -> None:
        with self._lock:
            if len(self._by_age) >= self._most:
                oldest = next(iter(self._by_age))
                del self._by_age[oldest]
                # This wakes its thread. An SSLSocket's own method would drop the TLS layer under it.
                with suppress(OSError):
                    socket.socket.shutdown(oldest, socket.SHUT_RDWR)
            self._by_age[connection] = None

    def note_request(self, connection: socket.socket) -> None:
        with self._lock:
            if connection in self._by_age:
                self._by_age[connection] = self._by_age.pop(connection)

    def remove(self, connection: socket.socket) -> None:
        """Call it before closing, or a descriptor that has been given out again could be shut down."""
        with self._lock:
            self._by_age.pop(connection, None)


class RequestTooLongError(HTTPException):
    pass


class BoundedStream(io.RawIOBase):
    """A socket under one deadline for many calls, where its own timeout would start anew with each."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._deadline = 0.0
        self.bytes_left = 0

    def allow(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self.bytes_left:
            raise RequestTooLongError("the request is too long")
        self._wind_timeout()
        count = self._connection.recv_into(buffer, min(len(buffer), self.bytes_left))
        self.bytes_left -= count
        return count

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        while rest:
            self._wind_timeout()
            rest = rest[self._connection.send(rest) :]
        return len(data)

    def _wind_timeout(self) -> None:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        self._connection.settimeout(left)
