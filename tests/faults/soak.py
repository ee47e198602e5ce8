"""`make soak`: on a busy pool and through reloads, nothing grows and every job is counted once."""

import itertools
import os
import statistics
import time
from collections import Counter
from pathlib import Path

from lab import NEWEST

MINUTES = float(os.environ.get("MINUTES", 30))

CONFIG = """
    EVENT_LOG = $(LOG)/EventLog
    EVENT_LOG_MAX_SIZE = 100000
    JOB_EPOCH_HISTORY = $(SPOOL)/epoch_history
    MAX_EPOCH_HISTORY_LOG = 300000
    MAX_DEFAULT_LOG = 50000
    BROKEN_HOOK_PREPARE_JOB = $(LOCAL_DIR)/bin/prepare
    SYSTEM_PERIODIC_REMOVE = JobStatus == 5 && time() - EnteredCurrentStatus > 20
    PERIODIC_EXPR_INTERVAL = 10
    SCHEDD_INTERVAL = 5
"""
# Owner, how the jobs end, description.
BATCHES = (
    ("alice", "success", {"executable": "/bin/sleep", "arguments": "$RANDOM_INTEGER(1, 8)"}),
    ("bob", "exit_nonzero", {"executable": "/bin/false"}),
    ("bob", "success", {"executable": "/bin/true"}),
    ("alice", "held", {"executable": "/bin/true", "MY.HookKeyword": '"BROKEN"'}),
)
BATCH_SIZE = 3
SECONDS_A_BATCH = 6
LONGEST_QUEUE = 30
SECONDS_A_RELOAD = 200
# A new cap makes every collector anew; the same settings keep them.
SETTINGS = ("limit: {user: 500}", "limit: {user: 500}", "limit: {user: 600}")

# How far the last quarter may lie above the second. The first is the warm-up.
LEEWAY = {
    "main process, MiB": 1,
    "oldest worker, MiB": 1,
    "other descriptors": 1,
    "threads": 1,
    "processes": 1,
}
# These come and go with the jobs, so the last quarter's median is held to the first half's peak.
FLUCTUATING = ("series", "state file, kB")
DESCRIPTORS_A_WORKER = 3


def measure(exporter, pool):
    """Memory is RssAnon: unlike PSS, it does not move with other processes that map the same libraries."""
    workers = exporter.workers()
    held = [
        os.readlink(link) for pid in (exporter.pid, workers[0]) for link in Path(f"/proc/{pid}/fd").iterdir()
    ]
    # A file that was deleted, or is open twice, is not among these.
    files = {path for path in held if path.startswith(str(pool.folder)) and os.path.exists(path)}
    return {
        "main process, MiB": exporter.memory("RssAnon"),
        "oldest worker, MiB": exporter.memory("RssAnon", workers[0]),
        "followed files": len(files),
        "other descriptors": len(held) - len(files) - DESCRIPTORS_A_WORKER * len(workers),
        "threads": len(os.listdir(f"/proc/{exporter.pid}/task")),
        "processes": 1 + len(workers),
        "series": len(exporter.scrape().samples),
        "state file, kB": (exporter.state_dir / "state.json").stat().st_size / 1000,
    }


def quarters(samples, name):
    edges = [len(samples) * n // 4 for n in range(5)]
    return [statistics.median(each[name] for each in samples[a:b]) for a, b in itertools.pairwise(edges)]


def test_nothing_grows_and_every_job_counts_once(make_pool, make_exporter):
    pool = make_pool(NEWEST, CONFIG, scripts={"prepare": "exit 3"})
    exporter = make_exporter(pool, config="")
    settings, next_reload = itertools.cycle(SETTINGS), time.monotonic() + SECONDS_A_RELOAD
    batches, submitted, samples = itertools.cycle(BATCHES), Counter(), []
    end, next_batch = time.monotonic() + MINUTES * 60, 0
    while time.monotonic() < end:
        if time.monotonic() >= next_batch:
            next_batch = time.monotonic() + SECONDS_A_BATCH
            assert exporter.get("/")[0] == 200
            if exporter.scrape().sum("htcondor_jobs") < LONGEST_QUEUE:
                user, outcome, description = next(batches)
                submitted[outcome] += len(pool.submit(description, BATCH_SIZE, user=user))
        if time.monotonic() >= next_reload:
            next_reload = time.monotonic() + SECONDS_A_RELOAD
            print(*(f"{name}: {value:.1f};" for name, value in samples[-1].items()), flush=True)
            exporter.reload(next(settings))
        try:
            samples.append(measure(exporter, pool))
        except (FileNotFoundError, ProcessLookupError, IndexError):
            assert exporter.process.poll() is None, exporter.log  # Only a worker or a descriptor has gone.
        time.sleep(1)

    page = exporter.scrape()
    print(f"\n{MINUTES:g} minutes, {submitted.total()} jobs, {len(samples)} samples")
    for name in ("lines", "rotations", "gaps"):
        print(f"log {name}: {page.sum(f'htcondor_log_{name}_total'):.0f}")
    print(f"reloads: {exporter.log.count('reloaded the settings')}")
    levels = {name: quarters(samples, name) for name in samples[0]}
    for name, values in levels.items():
        print(f"{name:24}", *(f"{value:8.1f}" for value in values))

    pool.wait_for(lambda: not pool.jobs(), what="the queue to drain", timeout=600, interval=2)
    for outcome in ("success", "exit_nonzero"):
        exporter.wait_for_value("htcondor_job_terminations_total", submitted[outcome], outcome=outcome)
    exporter.wait_for_value(
        "htcondor_hook_failures_total", submitted["held"], hook="prepare_job", reason="exit"
    )
    page = exporter.wait_for_value("htcondor_job_events_total", submitted.total(), event="submit")
    assert page.sum("htcondor_log_gaps_total") == 0
    assert "Traceback" not in exporter.log
    limits = {name: levels[name][1] + leeway for name, leeway in LEEWAY.items()}
    limits |= {name: max(each[name] for each in samples[: len(samples) // 2]) for name in FLUCTUATING}
    assert {name: limit for name, limit in limits.items() if levels[name][3] > limit} == {}
