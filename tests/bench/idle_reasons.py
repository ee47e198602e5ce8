"""The reasons of idle jobs, 20 of each kind, on a twentieth as many machines; beside `-better-analyze`."""

import time
from contextlib import closing, contextmanager
from statistics import median

from bench.measure import CYCLE_SECONDS, Figure, cpu_of_children, cpu_seconds, series, started, steady_cycle
from bench.pools import QUIET
from htcondor_exporter.sources.idle.source import INTERVAL_A_JOB
from lab import NEWEST, Exporter, Pool, wait_until
from lab.idle_load import JOBS_OF_A_KIND, load_idle_jobs, load_machines

SIZE, UNIT = 100_000, "idle jobs"

_IDLE_JOBS = "htcondor_idle_jobs"
_LAST_SUCCESS = "htcondor_scrape_collector_last_success_timestamp_seconds"
_USUAL_INTERVAL = 60
_MOST_ROUNDS = 10
_SMALL = 250
"""`-better-analyze` takes every job to every slot, so it gets a pool this many times smaller."""


def measure(_pools, size):
    with _loaded(size) as (pool, too_large, example):
        rounds, ours, first, daemons = _rounds(pool, size, too_large)
        one_job = _why_seconds(pool, example)
    with _loaded(size // _SMALL) as (pool, too_large, example):
        small_round = _rounds(pool, size // _SMALL, too_large)[1]
        one_job_of_few = _why_seconds(pool, example)
        analyze, whole_queue = _tools(pool, size // _SMALL)
    interval = max(_USUAL_INTERVAL, size * INTERVAL_A_JOB)
    return [
        Figure("CPU seconds, a steady round", ours.cpu, at_most=2),
        Figure("CPU seconds, the start and a first round, which reuses nothing", first),
        Figure("MB at the peak of a round", ours.peak_mb),
        Figure("rounds until every job has a reason", rounds, at_most=3),
        Figure("seconds between rounds by default", interval),
        *(
            Figure(
                f"% of a core, a round's cost to the {name} over that time", cpu / interval * 100, at_most=2
            )
            for name, cpu in daemons.items()
        ),
        Figure("seconds, `why` for one job", one_job, at_most=2),
        Figure(f"seconds, `why` for one job in a pool {_SMALL} times smaller", one_job_of_few, at_most=1),
        Figure("CPU seconds, `condor_q -better-analyze` of that small queue", analyze),
        Figure("times a steady round there", analyze / small_round.cpu, at_least=100),
        Figure("times `why` of that whole queue, with Python's start", analyze / whole_queue),
    ]


@contextmanager
def _loaded(jobs):
    with Pool(NEWEST, QUIET) as pool:
        machines = jobs // JOBS_OF_A_KIND
        too_large, example = load_idle_jobs(pool, jobs, machines)
        load_machines(pool, machines)
        yield pool, too_large, example


def _rounds(pool, size, too_large):
    """The rounds until no job is unknown, our steady round, our first, and what one costs the daemons."""
    flags = ("--collector.disable-defaults", "--collector.idle")
    with started(pool, *flags, interval=f"{CYCLE_SECONDS}s") as exporter:

        def last_end():
            return series(exporter, _LAST_SUCCESS).value(_LAST_SUCCESS, collector="idle")

        def next_end(end):
            return wait_until(last_end, lambda now: now != end, timeout=300, interval=0.5)

        rounds, end = 1, next_end(None)
        first = cpu_seconds(exporter.pid)
        while series(exporter, _IDLE_JOBS).value(_IDLE_JOBS, reason="unknown") and rounds < _MOST_ROUNDS:
            rounds, end = rounds + 1, next_end(end)
        ours = steady_cycle(exporter.pid, last_end)

        pids = {name: pool.pid(name) for name in ("schedd", "collector")}
        before = {name: cpu_seconds(pid) for name, pid in pids.items()}
        next_end(last_end())
        daemons = {name: cpu_seconds(pid) - before[name] for name, pid in pids.items()}
        reasons = series(exporter, _IDLE_JOBS).by(_IDLE_JOBS, "reason")
    assert (sum(reasons.values()), reasons["no_machine_cpus"] >= too_large > 0) == (size, True), reasons
    return rounds, ours, first, daemons


def _why_seconds(pool, job):
    def once():
        began = time.monotonic()
        assert "It asks for 512 CPUs" in exporter.run("why", job, check=True).stdout
        return time.monotonic() - began

    with closing(Exporter(pool)) as exporter:
        return median(once() for _ in range(5))


def _tools(pool, jobs):
    """The CPU seconds of `-better-analyze` and of `why`, each over the whole queue."""
    start = cpu_of_children()
    analysis = pool.run("condor_q", "-allusers", "-better-analyze", timeout=3600).stdout
    assert analysis.count("Run analysis summary") == jobs
    analysed = cpu_of_children()
    with closing(Exporter(pool)) as exporter:
        assert f"{jobs:,} idle" in exporter.run("why", check=True).stdout
    return analysed - start, cpu_of_children() - analysed
