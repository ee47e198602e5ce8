"""The tables of a report on oversized requests, idle GPUs, waits and transfers."""

import math
from bisect import bisect_left
from collections import Counter
from itertools import accumulate

from htcondor_exporter.collectors.runs.totals import Use
from htcondor_exporter.formats.text import quote
from htcondor_exporter.model.readings import MIB
from htcondor_exporter.report.accounts import SHORTEST_SAMPLED_RUN, Accounts
from htcondor_exporter.report.outcomes import GPU_HOURS, HOUR, RUNS, USER, share
from htcondor_exporter.report.tables import Cell, Column, Table, Unit

_HEADROOM = 1.2
_MEMORY_STEP_MIB, _GIB = 128, 1024
_OVERSIZED_FROM = 2
"""Times the request that would have been enough."""
_LONGEST_ERROR = 200
_PROGRAM = Column("program", "Program")
_DIRECTION = Column("direction", "Direction")
_FAILURES = Column("failures", "Failed", Unit.COUNT)
_NONE_OVERSIZED = (
    "No program asked for twice what it needed. "
    f"Only those with a successful run of {SHORTEST_SAMPLED_RUN} s or more are judged."
)


def oversized_memory(accounts: Accounts) -> Table:
    rows = []
    for (user, program, _, requested), work in accounts.workloads.items():
        step = _GIB if work.peak_mib > 4 * _GIB else _MEMORY_STEP_MIB
        enough = step * math.ceil(work.peak_mib * _HEADROOM / step)
        if (
            requested
            and requested >= _OVERSIZED_FROM * enough
            and work.has_finished
            and not work.hit_memory_limit
        ):
            spare = (requested - enough) / _GIB * work.seconds / HOUR
            sizes = (requested * MIB, work.peak_mib * MIB)
            request = f"{enough}M" if enough % _GIB else f"{enough // _GIB}G"
            rows.append((user, program, work.runs, *sizes, f"request_memory = {request}", spare))
    return Table(
        "oversized_memory",
        "Oversized memory requests",
        "Enough is the highest peak of any of these runs, and a fifth more, rounded up.",
        (
            *(USER, _PROGRAM, RUNS, Column("requested_bytes", "Requested", Unit.BYTES)),
            *(Column("peak_bytes", "Highest peak", Unit.BYTES), Column("enough", "Enough")),
            Column("spare_gib_hours", "Spare GiB-hours", Unit.HOURS),
        ),
        sorted(rows, key=lambda row: row[-1], reverse=True),
        _NONE_OVERSIZED,
    )


def oversized_cpus(accounts: Accounts) -> Table:
    rows = []
    for (user, program, requested, _), work in accounts.workloads.items():
        # A single thread comes to a little over one core with its helpers.
        enough = max(math.ceil(work.busiest_cores - 0.1), 1)
        if requested and requested >= _OVERSIZED_FROM * enough and work.has_finished:
            spare = (requested - enough) * work.seconds / HOUR
            busiest = share(work.busiest_cores, requested)
            rows.append((user, program, work.runs, requested, busiest, f"request_cpus = {enough}", spare))
    return Table(
        "oversized_cpus",
        "Oversized CPU requests",
        "Enough is the average use of the busiest run. A program that is parallel only at times "
        "will then take longer.",
        (
            *(USER, _PROGRAM, RUNS, Column("requested_cores", "Requested", Unit.COUNT)),
            *(Column("busiest_used_share", "Busiest run used", Unit.SHARE), Column("enough", "Enough")),
            Column("spare_core_hours", "Spare core-hours", Unit.HOURS),
        ),
        sorted(rows, key=lambda row: row[-1], reverse=True),
        _NONE_OVERSIZED,
    )


def idle_gpus(accounts: Accounts) -> Table:
    rows = []
    for user, gpus in accounts.gpus.items():
        use = accounts.totals.gpu.get(user, Use())
        idle = (use.allocated - use.used) / HOUR if use.allocated else None
        hours, unmeasured = (use.allocated + gpus.unmeasured_seconds) / HOUR, gpus.unmeasured_seconds / HOUR
        idle_runs = gpus.idle_runs if use.allocated else None
        rows.append((user, hours, idle, share(use.used, use.allocated), idle_runs, unmeasured))
    return Table(
        "gpus",
        "Idle GPUs",
        "Idle is the time that runs were given GPUs and did not use them. Only HTCondor's GPU monitor "
        "measures it.",
        (
            *(USER, GPU_HOURS, Column("idle_gpu_hours", "Idle", Unit.HOURS)),
            Column("gpu_used_share", "GPU used", Unit.SHARE),
            Column("idle_runs", "Runs that used under 1%", Unit.COUNT),
            Column("unmeasured_gpu_hours", "Not measured", Unit.HOURS),
        ),
        sorted(rows, key=lambda row: (-(row[2] or 0), -row[1])),
        "No run had a GPU.",
    )


def waits(accounts: Accounts) -> Table:
    percentiles = {
        "median": ("Median", 0.5),
        "p90": ("9 in 10 within", 0.9),
        "p99": ("99 in 100 within", 0.99),
    }
    percentiles["longest"] = ("Longest", 1)
    return Table(
        "waits",
        "Waits",
        "From entering the queue to the first start, with any time on hold. Jobs that still wait, or are "
        "still in their first run, are not here.",
        (
            *(Column("resource", "Jobs that need"), Column("jobs", "Jobs", Unit.COUNT)),
            *(Column(f"{key}_seconds", heading, Unit.SECONDS) for key, (heading, _) in percentiles.items()),
        ),
        [
            (resource, counts.total(), *(percentile(counts, rank) for _, rank in percentiles.values()))
            for resource, counts in accounts.waits.items()
            if counts
        ],
        "No job's first run ended in this time.",
    )


def percentile(counts: Counter[float], rank: float) -> float:
    """The smallest value that at least this share of them do not exceed."""
    values = sorted(counts)
    return values[bisect_left(list(accumulate(counts[value] for value in values)), rank * counts.total())]


def transfers(accounts: Accounts) -> Table:
    moved = accounts.totals.moved
    rows: list[tuple[Cell, ...]] = []
    for direction, protocol in sorted({key[:2] for key in moved}):
        good, bad = (moved[direction, protocol, succeeded] for succeeded in (True, False))
        rows.append((direction, protocol, good.files, bad.files, good.size + bad.size))
    return Table(
        "transfers",
        "Transfers",
        "The protocol cedar is HTCondor's own.",
        (
            *(_DIRECTION, Column("protocol", "Protocol"), Column("files", "Files delivered", Unit.COUNT)),
            *(_FAILURES, Column("bytes", "Size", Unit.BYTES)),
        ),
        rows,
        "The files tell of no transfer.",
    )


def failing_endpoints(accounts: Accounts) -> Table:
    return Table(
        "failing_transfers",
        "Failing transfers",
        "An endpoint that fails several users is likely to be at fault itself.",
        (
            *(Column("endpoint", "Endpoint"), _DIRECTION, _FAILURES),
            *(Column("users", "Users", Unit.COUNT), Column("error", "Latest error")),
        ),
        [
            (*key, failures.count, len(failures.owners), quote(failures.error, _LONGEST_ERROR))
            for key, failures in sorted(accounts.endpoints.items(), key=lambda each: -each[1].count)
        ],
        "The files tell of no failed transfer.",
    )
