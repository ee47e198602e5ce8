"""What it takes to keep a large state saved while a log grows by a line a second."""

import json
import re
import time
from contextlib import closing
from pathlib import Path

from bench.measure import Figure, cpu_seconds
from lab import Exporter
from lab.ordinary import give
from lab.scribe import Scribe

SIZE, UNIT = 715, "kB of state"

_SECONDS = 120


def measure(_pools, size):
    with closing(Exporter(None, interval=None)) as exporter:
        logs = exporter.folder / "log"
        logs.mkdir()
        scribe, path = Scribe(logs / "SchedLog"), exporter.state_dir / "state.json"
        exporter.flags.append(f"--htcondor.log-dir={logs}")
        path.write_text(_state_of(size * 1000))
        give(path)
        scribe.wait_until_counted(exporter.start())
        state_size = path.stat().st_size
        assert state_size >= size * 1000

        written, cpu = _bytes_written(exporter.pid), cpu_seconds(exporter.pid)
        for _ in range(_SECONDS):
            scribe.write()
            time.sleep(1)
        written, cpu = _bytes_written(exporter.pid) - written, cpu_seconds(exporter.pid) - cpu
        assert written, "the state lies on a file system that does not count what is written"

        # What was served must survive `kill -9` even if the lines cannot be read again.
        served = scribe.counted(scribe.wait_until_counted(exporter))
        exporter.kill()
        scribe.path.write_bytes(b"")
        assert scribe.counted(exporter.start().scrape()) == served
    # At this rate the state is written whole once an hour, which so short a run does not see.
    an_hour = written * 3600 / _SECONDS + state_size
    return [
        Figure("MB written an hour", an_hour / 1e6, at_most=50),
        Figure("% of a core", 100 * cpu / _SECONDS),
    ]


def _state_of(size):
    """Its counters belong to a collector that is off, and are carried along like any other."""
    series = [[[f"node{n:05}.example.org", "success"], n * 7, 1798000000 + n] for n in range(size // 50)]
    return json.dumps({"version": 1, "collectors": {"former": {"counters": {"htcondor_x_total": series}}}})


def _bytes_written(pid):
    """To the disk, in whole pages."""
    return int(re.search(r"^write_bytes: (\d+)", Path(f"/proc/{pid}/io").read_text(), re.MULTILINE)[1])
