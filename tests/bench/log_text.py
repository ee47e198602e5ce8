"""Daemon logs of any length, in which no stretch repeats another."""

import itertools
import random
import re
import time

from lab.machine import CHECKOUT

_RECORDING = CHECKOUT / "tests/data/recordings/healthy-25.14"
_RECORDED_LOGS = ("SchedLog", "ShadowLog", "NegotiatorLog", "MasterLog")
_STAMP = re.compile(r"^\d\d/\d\d/\d\d \d\d:\d\d:\d\d", re.MULTILINE)
_CLUSTER = re.compile(r"(?<![\w.])\d+(?=\.\d+(?!\.?\d))")
_START = 1_790_000_000
_LINES_A_SECOND = 100


def recorded(size):
    """By log, about `size` bytes in all: a real pool at work, over and over, with new times and job ids."""
    texts = {log: (_RECORDING / log).read_text() for log in _RECORDED_LOGS}
    rounds = range(1, size // sum(map(len, texts.values())) + 2)
    return {
        log: _stamped("".join(str(cluster).join(pieces) for cluster in rounds))
        for log, text in texts.items()
        for pieces in [_CLUSTER.split(text)]
    }


def denials(size, others=0):
    """A model-written SchedLog of about `size` bytes. Each line is a finding, and few are alike.

    `others` is the share of everyday lines between them, which keep them from being read as one flood.
    """
    rng = random.Random(1)

    def line():
        if others and rng.random() < others:
            return "01/01/26 00:00:00 (pid:28234) Rebuilt prioritized runnable job list in 0.000s.\n"
        user, host = rng.randrange(200), f"192.0.2.{rng.randrange(250)}"
        return (
            f"01/01/26 00:00:00 (pid:28234) PERMISSION DENIED to user{user:03d}@pool.test from host {host} "
            "for command 1112 (QMGMT_WRITE_CMD), access level WRITE: reason: cached result for WRITE; "
            "see first case for the full reason\n"
        )

    lines = []
    while size > 0:
        lines.append(line())
        size -= len(lines[-1])
    return {"SchedLog": _stamped("".join(lines))}


def _stamped(text):
    seconds = (time.strftime("%m/%d/%y %H:%M:%S", time.gmtime(each)) for each in itertools.count(_START))
    stamps = (stamp for stamp in seconds for _ in range(_LINES_A_SECOND))
    return _STAMP.sub(lambda _: next(stamps), text).encode()
