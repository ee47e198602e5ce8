"""The parent's end of one worker process."""

import os
import socket
import struct
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import cast

from htcondor_exporter.sources.base import Fix, Reason, SourceError
from htcondor_exporter.sources.bindings.requests import ReplyT, Request
from htcondor_exporter.sources.fixes import MEND_CONFIGURATION

_START_TIMEOUT = 30
# The bindings would give up after 20 s, however long a call is allowed. The parent keeps the deadline.
_NO_DEADLINE_OF_ITS_OWN = {"_CONDOR_TOOL_TIMEOUT_MULTIPLIER": "100"}
_TRANSFER_TIMEOUT = 15
_EXIT_TIMEOUT = 2


class NoAnswerError(SourceError):
    """The deadline passed."""

    def __init__(self, text: str, fix: Fix = ()) -> None:
        super().__init__(text, fix, reason=Reason.NO_ANSWER)


class WorkerProcess:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self.calls = 0
        self._was_killed = False
        self._connection, theirs = Pipe()
        _limit_transfers(self._connection)
        with theirs:
            self._process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    "htcondor_exporter.sources.bindings.worker",
                    str(theirs.fileno()),
                ],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env={**_NO_DEADLINE_OF_ITS_OWN, **os.environ, **environment},
                start_new_session=True,  # Ctrl-C is the parent's business.
            )
        assert self._process.stderr
        self._stderr = self._process.stderr
        os.set_blocking(self._stderr.fileno(), False)

    @property
    def alive(self) -> bool:
        return not self._was_killed and self._process.poll() is None

    def wait_until_ready(self) -> None:
        try:
            self._receive(_START_TIMEOUT)
        except NoAnswerError:
            text = f"a worker process did not start in {_START_TIMEOUT} s"
            raise SourceError(text, reason=Reason.NO_WORKER) from None

    def call(self, request: Request[ReplyT], timeout: float) -> ReplyT:
        self.calls += 1
        self._stderr.read()  # A full pipe would block the worker.
        try:
            self._connection.send(request)
        except OSError as error:
            raise self._death() from error
        reply = self._receive(timeout)
        if isinstance(reply, SourceError):
            raise reply
        return cast("ReplyT", reply)

    def interrupt(self) -> None:
        """Kill it without waiting for its end. Safe while another thread is in `call`."""
        self._was_killed = True
        self._process.kill()

    def kill(self) -> None:
        self.interrupt()
        # A process inside a hung mount outlives SIGKILL. `subprocess` reaps it later.
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_TIMEOUT)

    def close(self) -> None:
        self.kill()
        assert self._process.stdin
        for stream in (self._connection, self._process.stdin, self._stderr):
            stream.close()

    def _receive(self, timeout: float) -> object:
        try:
            if self._connection.poll(timeout):
                return self._connection.recv()
        except (EOFError, OSError) as error:
            raise self._death() from error
        self.kill()
        raise NoAnswerError("no answer in time")

    def _death(self) -> SourceError:
        self.kill()
        status = self._process.returncode
        last_words = (self._stderr.read() or b"").decode(errors="replace").strip().splitlines()
        if status is None or status < 0 or not last_words:
            return SourceError(f"the worker process ended with status {status}", reason=Reason.NO_WORKER)
        if last_words[0].startswith("Traceback"):
            return SourceError(f"HTCondor's bindings failed: {last_words[-1]}")
        return SourceError(
            "HTCondor cannot load its configuration: " + " ".join(" ".join(last_words).split()),
            MEND_CONFIGURATION,
        )


def _limit_transfers(connection: Connection) -> None:
    """A worker that freezes halfway through a message would block its reader or writer for ever."""
    with socket.socket(fileno=os.dup(connection.fileno())) as end:
        for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
            end.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", _TRANSFER_TIMEOUT, 0))
