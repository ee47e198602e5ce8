"""A worker process: answers one request after another, until its parent kills it or dies."""

import fcntl
import os
import signal
import sys
from multiprocessing.connection import Connection

from htcondor_exporter.sources.base import SourceError


def _die_with_parent() -> None:
    """Have the kernel kill us when the parent's end of standard input closes, even inside a blocked call."""
    fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(0, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)


def _serve(connection: Connection) -> None:
    # A broken configuration ends the process in this import, with a message on standard error.
    from htcondor_exporter.sources.bindings.handlers import answer

    connection.send(None)
    while True:
        request = connection.recv()
        try:
            reply = answer(request)
        except SourceError as error:
            reply = SourceError(str(error), error.fix)
        except Exception as error:
            reply = SourceError(f"{type(error).__name__}: {error}")
        connection.send(reply)
        del reply


if __name__ == "__main__":
    _die_with_parent()
    _serve(Connection(int(sys.argv[1])))
