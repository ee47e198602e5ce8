"""A replay of many small user logs, one for each job, a hundred to a folder."""

import os
import shutil
import subprocess
import sys
import time

from bench.measure import LINEAR, Figure
from lab import Page, public_folder

SIZE, UNIT = 20_000, "user logs"

_START = 1_790_000_000
_FAILING = 50


def measure(_pools, size):
    folder = public_folder("user-logs")
    try:
        write_logs(folder, size)
        command = [sys.executable, "-m", "htcondor_exporter", "replay", "--format=metrics", folder]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            page = Page(process.stdout.read())
            _, status, usage = os.wait4(process.pid, 0)
    finally:
        shutil.rmtree(folder)
    assert status == 0
    outcomes = page.by("htcondor_job_terminations_total", "outcome")
    assert (outcomes["success"], outcomes["exit_nonzero"]) == (size - size // _FAILING, size // _FAILING)
    return [
        Figure("CPU seconds", usage.ru_utime + usage.ru_stime, growth=LINEAR),
        Figure("peak MB", usage.ru_maxrss / 1000, growth=LINEAR),
    ]


def write_logs(folder, count):
    """Model-written jobs, submitted a second apart, that run for an hour and so overlap."""
    for job in range(1, count + 1):
        events = (
            ("000", 0, "Job submitted from host: <192.0.2.10:9618?alias=ap1.example.org>"),
            ("001", 30, f"Job executing on host: <192.0.2.20:9618?alias=node{job % 200}.example.org>"),
            ("006", 40, "Image size of job updated: 1024\n\t1  -  MemoryUsage of job (MB)"),
            (
                "005",
                3600,
                f"Job terminated.\n\t(1) Normal termination (return value {int(job % _FAILING == 0)})",
            ),
        )
        path = folder / f"run{job // 100}" / f"job{job}.log"
        path.parent.mkdir(exist_ok=True)
        path.write_text(
            "".join(
                f"{code} ({job:03}.000.000) {_stamp(job + after)} {text}\n...\n"
                for code, after, text in events
            )
        )


def _stamp(seconds):
    return time.strftime("%F %T", time.gmtime(_START + seconds))
