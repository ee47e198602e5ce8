"""`report` over an epoch history, beside `condor_history` printing the same attributes."""

import json
import os
import re
import shutil
import subprocess
import sys
from itertools import cycle, islice

from bench.measure import LINEAR, Figure
from htcondor_exporter.collectors.runs.ended_run import RUN_ATTRIBUTES
from lab import NEWEST, Tree, public_folder
from lab.machine import CHECKOUT

SIZE, UNIT = 1_000_000, "runs"

_RECORDING = CHECKOUT / "tests/data/recordings/run-outcomes-25.14"
_RUNS_A_FILE = 50_000
_USERS, _MACHINES, _PROGRAMS = 2000, 5000, 3
_WEEK = 7 * 24 * 3600
_RECORD = re.compile(r".*?\n\*\*\* (\w+) ClusterId=(\d+) [^\n]*\n", re.DOTALL)


def measure(_pools, size):
    folder = public_folder("report")
    try:
        core_seconds = _write_history(folder, size)
        ours = _usage(
            [sys.executable, "-m", "htcondor_exporter", "report", "--format=json", folder / "spool"],
            folder / "ours",
        )
        tool = [
            "condor_history",
            "-epochs",
            "-search",
            folder / "spool/epoch_history",
            "-af",
            *sorted(RUN_ATTRIBUTES.names),
        ]
        theirs = _usage(Tree(NEWEST).command(tool, env={"CONDOR_CONFIG": "ONLY_ENV"}), folder / "theirs")
        total = json.loads((folder / "ours").read_text())["total"]
        with (folder / "theirs").open("rb") as printed:
            assert (total["runs"], sum(1 for _ in printed)) == (size, size)
        assert round(total["core_hours"] * 3600) == core_seconds
    finally:
        shutil.rmtree(folder)
    our_cpu, their_cpu = (each.ru_utime + each.ru_stime for each in (ours, theirs))
    return [
        Figure("CPU seconds, ours", our_cpu, growth=LINEAR),
        Figure("CPU seconds, condor_history", their_cpu),
        Figure("ratio", our_cpu / their_cpu, at_most=1),
        Figure("peak MB, ours", ours.ru_maxrss * 1024 / 1e6, at_most=200),
    ]


def _usage(command, output):
    with output.open("wb") as file, subprocess.Popen(command, stdout=file) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return usage


def _write_history(folder, size):
    """A real pool's runs over and over, as other jobs of many users. Returns their core-seconds."""
    (folder / "spool").mkdir()
    runs, core_seconds = enumerate(islice(cycle(_recorded_runs()), size)), 0
    for left in reversed(range(-(-size // _RUNS_A_FILE))):
        name = f"epoch_history.20270101T00{59 - left}00" if left else "epoch_history"
        with (folder / "spool" / name).open("w") as file:
            for number, (text, dates, weight) in islice(runs, _RUNS_A_FILE):
                later, core_seconds = number * _WEEK // size, core_seconds + weight
                names = {
                    "user": number % _USERS,
                    "machine": number % _MACHINES,
                    "program": number % _PROGRAMS,
                }
                file.write(text.format(*(date + later for date in dates), job=number + 1, **names))
    return core_seconds


def _recorded_runs():
    """Each as a template of all its records, with its dates and its core-seconds."""
    files = [*_RECORDING.glob("epoch_history.*"), _RECORDING / "epoch_history"]
    runs, begun = [], {}
    for record in _RECORD.finditer("".join(path.read_text() for path in files)):
        kind, job = record.groups()
        begun[job] = record[0] if kind == "SPAWN" else begun.get(job, "") + record[0]
        if kind == "EPOCH":
            runs.append(_template(begun.pop(job), record[0]))
    return runs


def _template(text, epoch):
    ad = dict(line.partition(" = ")[::2] for line in epoch.splitlines())
    weight = int(ad["CpusProvisioned"]) * (int(ad["EpochWriteDate"]) - int(ad["JobCurrentStartDate"]))
    dates = sorted({int(date) for date in re.findall(r"\b1[78]\d{8}\b", text)})
    text = text.replace("{", "{{").replace("}", "}}")
    for position, date in enumerate(dates):
        text = text.replace(str(date), f"{{{position}}}")
    for pattern, replacement in (
        (r"(ClusterId ?= ?)\d+", r"\1{job}"),
        (r'"(?:alice|bob)\b', '"user{user}'),
        (r'(RemoteHost = "\w+@)[^"]+', r"\1node{machine}"),
        (r'(\nCmd = ")[^"]+', r"\1/home/work/program{program}"),
    ):
        text = re.sub(pattern, replacement, text)
    return text, dates, weight
