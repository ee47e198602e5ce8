"""Run a command so that neither it nor anything that it starts can outlive the lab.

The keeper is this file, run as a process of its own. It adopts every orphan below it, and kills
them all when its standard input closes, which also happens when the test run is killed.
"""

import contextlib
import ctypes
import os
import select
import signal
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

_PR_SET_CHILD_SUBREAPER = 36


class Process(NamedTuple):
    started: int
    pid: int
    parent: int
    state: str
    argv: list[str]


def process(pid):
    """A living process, or None."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].decode().split()
        argv = os.fsdecode(Path(f"/proc/{pid}/cmdline").read_bytes()).rstrip("\0").split("\0")
    except OSError:
        return None
    return None if fields[0] in "ZX" else Process(int(fields[19]), pid, int(fields[1]), fields[0], argv)


def descendants(ancestor):
    """The living processes below a pid, oldest first."""
    children = defaultdict(list)
    for name in os.listdir("/proc"):
        if name.isdigit() and (child := process(int(name))):
            children[child.parent].append(child)
    found = children.pop(ancestor, [])
    for each in found:
        found.extend(children.pop(each.pid, []))
    return sorted(found)


class Keeper:
    """A command under a keeper, with its output in `log`."""

    def __init__(self, command, log):
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                [sys.executable, "-IS", __file__, *map(str, command)],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                cwd="/",
                umask=0o022,
                start_new_session=True,
            )

    @property
    def running(self):
        return self._process.poll() is None

    def processes(self):
        return descendants(self._process.pid) if self.running else []

    def stop(self):
        # The byte is for when a fork of this process holds the pipe open too.
        if not self._process.stdin.closed:
            self._process.communicate(b"\n", timeout=60)


def _reap():
    """Collect the children that have ended, and say whether any are left."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _keep(command):
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        _child = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        while _reap() and not select.select([sys.stdin], [], [], 0.2)[0]:
            pass
    finally:
        while _reap():
            for each in descendants(os.getpid()):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(each.pid, signal.SIGKILL)
            select.select([], [], [], 0.02)


if __name__ == "__main__":
    _keep(sys.argv[1:])
