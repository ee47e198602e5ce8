"""The load that the default settings put on a schedd with a long queue."""

import time

from bench.measure import LINEAR, Figure, cpu_seconds, same, started
from lab import wait_until

SIZE, UNIT = 100_000, "jobs"
MOSTLY_WAITS = True

_WINDOW = 600
"""Whole turns of the slow queries, and of a queue that is read every 30 or 120 s."""
_BETWEEN_ROUNDS = 15
_UNASKED_WINDOW = 300
"""One `SCHEDD_INTERVAL`, in which a schedd walks its queue for its own ends."""


def measure(pools, size):
    pool, truth = pools.varied(size)
    schedd = pool.pid("schedd")
    # The exporter paces itself by this count, which a schedd renews only every few minutes.
    wait_until(lambda: _own_ad(pool)["TotalJobAds"] == size, timeout=_WINDOW, interval=5)
    with started(pool, interval=None) as exporter:
        time.sleep(_BETWEEN_ROUNDS)
        cpu, ours, forks = cpu_seconds(schedd), cpu_seconds(exporter.pid), _queries(pool)
        time.sleep(_WINDOW)
        cpu, ours = cpu_seconds(schedd) - cpu, cpu_seconds(exporter.pid) - ours
        forks = _queries(pool) - forks
        same("jobs", exporter.scrape().by("htcondor_jobs", "status"), truth["jobs_by_status"])
    asked, unasked = cpu / _WINDOW * 100, _unasked_share(schedd) * 100
    return [
        Figure("% of a core, the schedd and its workers", asked),
        Figure("% of a core, the schedd with no exporter", unasked),
        Figure("% of a core, our load", asked - unasked, at_most=2, growth=LINEAR),
        Figure("forks a minute", forks / _WINDOW * 60),
        Figure("% of a core, the exporter", ours / _WINDOW * 100),
    ]


def _unasked_share(schedd):
    time.sleep(_BETWEEN_ROUNDS)  # For the last query's worker to end.
    before = cpu_seconds(schedd)
    time.sleep(_UNASKED_WINDOW)
    return (cpu_seconds(schedd) - before) / _UNASKED_WINDOW


def _queries(pool):
    """The schedd's own count of queries over its queue, for each of which it forks."""
    ad = _own_ad(pool)
    return sum(ad.get(f"DCCommand_QUERY_JOB_ADS{variant}", 0) for variant in ("", "_WITH_AUTH"))


def _own_ad(pool):
    (listed,) = pool.ads("condor_status", "-schedd")
    (ad,) = pool.ads("condor_status", "-schedd", "-direct", listed["MyAddress"], "-statistics", "All:2")
    return ad
