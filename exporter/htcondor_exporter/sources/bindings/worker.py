"""A worker process: answers one request after another, until its parent kills it or dies."""

import ctypes
import fcntl
import gc
import os
import signal
import sys
from multiprocessing.connection import Connection

from htcondor_exporter.sources.base import SourceError

_LIBC = ctypes.CDLL(None)


def _die_with_parent() -> None:
    """Have the kernel kill us when the parent's end of standard input closes, even inside a blocked call."""
    fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(0, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)


def _give_back_memory() -> None:
    """Or the worker would stay as large as its largest reply. The bindings need glibc anyway."""
    gc.collect()
    _LIBC.malloc_trim(0)


def _serve(connection: Connection) -> None:
    # A broken configuration ends the process in this import, with a message on standard error.
    from htcondor_exporter.sources.bindings.handlers import answer

    # A reply is one burst of objects, among which the collector of cycles would search in vain.
    gc.freeze()
    gc.disable()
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
        _give_back_memory()


if __name__ == "__main__":
    _die_with_parent()
    _serve(Connection(int(sys.argv[1])))
