"""Wait for a condition, and explain a time-out."""

import time


def wait_until(probe, accept=bool, *, what=None, timeout=60, interval=0.2, explain=None):
    """Call `probe` until `accept` likes its value, and return that value. None is never accepted.

    A time-out fails with the last value, and with the text that `explain` returns.
    """
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while True:
        value = probe()
        if value is not None and accept(value):
            return value
        if time.monotonic() > deadline:
            problem = f"waited {timeout} s for {what or 'a condition'}; last value: {value!r}"
            raise AssertionError(f"{problem}\n{explain()}" if explain else problem)
        time.sleep(interval)


def tail(path, lines=40):
    """The end of a log under its name, for a failure's message."""
    text = path.read_text(errors="replace") if path.exists() else "(missing)"
    return "\n".join([f"--- {path}", *text.splitlines()[-lines:]])
