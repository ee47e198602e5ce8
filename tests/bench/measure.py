"""What a process and all below it have cost, read from /proc, and how a row reports it."""

import os
import re
import resource
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

from lab import Exporter, Page, wait_until
from lab.keeper import descendants

LINEAR, FLAT = 10, 1.05
"""Values of `Figure.growth`. Flat allows for what the allocator happens to keep."""

CYCLE_SECONDS = 20
"""Long enough for every query to have its turn in each cycle."""

_STEADY_CYCLES = 3
_LAST_SUCCESS = "htcondor_scrape_collector_last_success_timestamp_seconds"


class Figure(NamedTuple):
    name: str
    value: float
    at_most: float | None = None
    at_least: float | None = None
    """A target holds for the full size."""
    growth: float | None = None
    """The most that the full size may give, as a multiple of what a tenth gives."""


class Cycle(NamedTuple):
    cpu: float
    peak_mb: float


def cpu_seconds(pid):
    """With every thread and child that it has or had."""
    return sum(_own_cpu_seconds(each) for each in family(pid))


def cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def megabytes(pid, field):
    """`Pss`, `Rss` or the peak, `VmHWM`, summed over its processes. The last two count shared pages twice."""
    file = "status" if field == "VmHWM" else "smaps_rollup"
    found = (re.search(rf"^{field}:\s+(\d+)", _proc(each, file), re.MULTILINE) for each in family(pid))
    return sum(int(kib[1]) for kib in found if kib) * 1024 / 1e6


def family(pid):
    return [pid, *(each.pid for each in descendants(pid))]


def steady_cycle(pid, last_end):
    """The median of a few cycles after the first. `last_end` gives what changes as each one ends."""
    cycles, end = [], None
    cpu_before = 0
    for _ in range(1 + _STEADY_CYCLES):
        end = wait_until(last_end, lambda now, end=end: now != end, timeout=900, interval=0.5)
        cpu = cpu_seconds(pid)
        cycles.append(Cycle(cpu - cpu_before, megabytes(pid, "VmHWM")))
        cpu_before = cpu
        for each in family(pid):
            _reset_peak(each)
    return Cycle(*(median(values) for values in zip(*cycles[1:], strict=True)))


def our_cycle(pool, collector):
    """The daemon's steady cycle with this collector alone, its slow queries included, and its page."""
    with our_exporter(pool, "--collector.disable-defaults", f"--collector.{collector}") as exporter:
        return steady_cycle_of(exporter, collector), exporter.scrape()


def our_exporter(pool, *flags):
    return started(pool, *flags, "--collect.timeout=10m", interval=f"{CYCLE_SECONDS}s")


def steady_cycle_of(exporter, collector):
    return steady_cycle(
        exporter.pid, lambda: series(exporter, _LAST_SUCCESS).value(_LAST_SUCCESS, collector=collector)
    )


@contextmanager
def started(pool, *flags, **options):
    """An exporter that may take longer over its first round than a test's would."""
    with closing(Exporter(pool, *flags, **options)) as exporter:
        exporter.start(wait=False)
        wait_until(lambda: exporter.get("/-/ready")[0] == 200, timeout=900, explain=lambda: exporter.log)
        yield exporter


def series(exporter, metric):
    """One metric of a scrape: to parse a large page would take the CPU from what is measured."""
    lines = re.findall(rf"\n({metric}\b.*)", exporter.get("/metrics")[1])
    return Page("".join(f"{line}\n" for line in lines))


def same(what, ours, theirs):
    """Zeros aside, which one side may leave out."""
    ours, theirs = ({key: value for key, value in side.items() if value} for side in (ours, theirs))
    differing = {key: (ours.get(key), theirs.get(key)) for key, _ in ours.items() ^ theirs.items()}
    assert ours, f"no {what}"
    assert not differing, f"the two sides differ in {what}: {differing}"


def _own_cpu_seconds(pid):
    # The process's CPU clock (see clock_getcpuclockid) counts nanoseconds, and /proc only ticks.
    try:
        own = time.clock_gettime(~pid << 3 | 2)
    except OSError:
        return 0
    of_ended_children = _proc(pid, "stat").rpartition(")")[2].split()[13:15]
    return own + sum(map(int, of_ended_children)) / os.sysconf("SC_CLK_TCK")


def _reset_peak(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        Path(f"/proc/{pid}/clear_refs").write_text("5")


def _proc(pid, file):
    try:
        return Path(f"/proc/{pid}/{file}").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""
