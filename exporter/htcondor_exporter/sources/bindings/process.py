"""The parent's end of one worker process."""

import os
import subprocess
import sys
from collections.abc import Mapping
from multiprocessing.connection import Pipe
from typing import cast

from htcondor_exporter.sources.base import SourceError
from htcondor_exporter.sources.bindings.requests import ReplyT, Request

_START_TIMEOUT = 30


class NoAnswerError(SourceError):
    """The deadline passed."""


class WorkerProcess:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self.calls = 0
        self._connection, theirs = Pipe()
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
                env=os.environ | dict(environment),
                start_new_session=True,  # Ctrl-C is the parent's business.
            )
        assert self._process.stderr
        self._stderr = self._process.stderr
        os.set_blocking(self._stderr.fileno(), False)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def wait_until_ready(self) -> None:
        self._receive(_START_TIMEOUT)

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

    def kill(self) -> None:
        """Safe while another thread is in `call`."""
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self._connection.close()
        with self._process:
            self._process.kill()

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
        if status < 0 or not last_words:
            return SourceError(f"the worker process ended with status {status}")
        if last_words[0].startswith("Traceback"):
            return SourceError(f"HTCondor's bindings failed: {last_words[-1]}")
        return SourceError(
            "HTCondor cannot load its configuration: " + " ".join(" ".join(last_words).split())
        )
