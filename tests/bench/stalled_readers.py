"""Clients that ask for a large page and never read it, with and without a filter."""

import select
import socket
from contextlib import ExitStack

from bench.measure import Figure, megabytes, started
from lab import wait_until

SIZE, UNIT = 100_000, "slots and jobs"

_READERS = 200


def measure(pools, size):
    pool, _ = pools.varied(size)
    with started(pool, "--collect.timeout=10m", interval="1h") as exporter:
        filtered, plain = (_with_readers(exporter, query) for query in ("?exclude[]=efficiency", ""))
    return [
        Figure(f"MB with {_READERS} readers of the plain page", plain),
        Figure(f"MB with {_READERS} readers of a filtered page", filtered),
        Figure("ratio", filtered / plain, at_most=1.05),
    ]


def _with_readers(exporter, query):
    with ExitStack() as stack:
        readers = [stack.enter_context(socket.socket()) for _ in range(_READERS)]
        for reader in readers:
            reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            reader.connect(("127.0.0.1", exporter.port))
            reader.sendall(f"GET /metrics{query} HTTP/1.1\r\n\r\n".encode())
        wait_until(lambda: len(select.select(readers, [], [], 0)[0]) == _READERS, what="each answer to begin")
        return megabytes(exporter.pid, "Pss")
