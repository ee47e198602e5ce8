"""`htcondor-exporter-fds`, and the reading of the file that it writes.

Before Linux 6.2, counting another user's descriptors takes CAP_DAC_READ_SEARCH, which opens every file.
So a process of its own holds it: one with no network and no input, and nothing but the standard library.
"""

import json
import sys
import time
from contextlib import suppress
from pathlib import Path

from htcondor_exporter.sources.proc.procfs import ProcessStat, Procfs

COUNTS_FILE = Path("/run/htcondor-exporter-fds/counts.json")

_INTERVAL = 10
_FRESH_FOR = 3 * _INTERVAL
# There may be tens of thousands of these, and no metric has their descriptors.
_OF_JOBS = ("condor_shadow", "condor_starter", "condor_exec", "condor_dagman", "condor_scheduni")


def write_counts(procfs: Procfs, file: Path) -> None:
    taken, counts = time.clock_gettime(time.CLOCK_BOOTTIME), {}
    for stat in procfs.processes():
        if stat.command.startswith("condor_") and not stat.command.startswith(_OF_JOBS):
            counts[_identity(stat)] = procfs.listed_fds(stat.pid)
    draft = file.with_suffix(".new")
    draft.write_text(json.dumps({"taken": taken, "counts": counts}))
    draft.replace(file)


def counted_fds(stat: ProcessStat, file: Path = COUNTS_FILE) -> int | None:
    """None unless a fresh count of this very process is there."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        written = json.loads(file.read_bytes())
        if 0 <= time.clock_gettime(time.CLOCK_BOOTTIME) - written["taken"] <= _FRESH_FOR:
            return int(written["counts"][_identity(stat)])
    return None


def _identity(stat: ProcessStat) -> str:
    """A pid is given out again, but never with the same start."""
    return f"{stat.pid}@{stat.started:.2f}"


def main() -> str:
    """Returns only to say what is wrong."""
    if sys.argv[1:]:
        return f"htcondor-exporter-fds takes no arguments. It writes descriptor counts to {COUNTS_FILE}."
    try:
        while True:
            write_counts(Procfs(Path("/proc")), COUNTS_FILE)
            time.sleep(_INTERVAL)
    except OSError as error:
        return f"htcondor-exporter-fds: {error.filename}: {error.strerror}"
