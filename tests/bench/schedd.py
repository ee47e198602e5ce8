"""The load that the default settings put on a schedd and a collector, and the age of the slot numbers."""

import time
from contextlib import contextmanager

from bench.measure import LINEAR, Figure, cpu_seconds, same, series, started
from lab import wait_until

SIZE, UNIT = 100_000, "slots and jobs"
MOSTLY_WAITS = True

_WINDOW = 600
"""Whole turns of the slow queries, and of a queue that is read every 30 or 120 s."""
_BETWEEN_ROUNDS = 15
_AGE = "htcondor_exporter_answer_age_seconds"
_UNASKED_WINDOW = 300
"""One `SCHEDD_INTERVAL`, in which a schedd walks its queue for its own ends."""


def measure(pools, size):
    pool, truth = pools.varied(size)
    daemons = {name: pool.pid(name) for name in ("schedd", "collector")}
    # The exporter paces itself by this count, which a schedd renews only every few minutes.
    wait_until(lambda: _own_ad(pool)["TotalJobAds"] == size, timeout=_WINDOW, interval=5)
    with started(pool, interval=None) as exporter:
        time.sleep(_BETWEEN_ROUNDS)
        forks = _queries(pool)
        with _shares(daemons | {"exporter": exporter.pid}) as asked:
            oldest = _oldest_slots(exporter)
        forks = _queries(pool) - forks
        page = exporter.scrape()
    same("jobs", page.by("htcondor_jobs", "status"), truth["jobs_by_status"])
    same("CPUs by user", page.by("htcondor_user_slot_cpus", "user"), truth["cpus_by_user"])
    time.sleep(_BETWEEN_ROUNDS)  # For the last query's worker to end.
    with _shares(daemons) as unasked:
        time.sleep(_UNASKED_WINDOW)
    figures = []
    for name in daemons:
        figures += [
            Figure(f"% of a core, the {name} and its workers", asked[name]),
            Figure(f"% of a core, the {name} with no exporter", unasked[name]),
            Figure(
                f"% of a core, our load on the {name}", asked[name] - unasked[name], at_most=2, growth=LINEAR
            ),
        ]
    return [
        *figures,
        Figure("forks of the schedd a minute", forks / _WINDOW * 60),
        Figure("seconds, the greatest age of the slot numbers", oldest, at_most=120),
        Figure("% of a core, the exporter", asked["exporter"]),
    ]


@contextmanager
def _shares(pids):
    """Afterwards it holds the percentage of a core that each process took meanwhile."""
    shares, began, before = {}, time.monotonic(), {name: cpu_seconds(pid) for name, pid in pids.items()}
    yield shares
    seconds = time.monotonic() - began
    shares |= {name: (cpu_seconds(pid) - before[name]) / seconds * 100 for name, pid in pids.items()}


def _oldest_slots(exporter):
    end, ages = time.monotonic() + _WINDOW, []
    while time.monotonic() < end:
        ages.append(series(exporter, _AGE).value(_AGE, query="slots.slots"))
        time.sleep(2)
    return max(ages)


def _queries(pool):
    """The schedd's own count of queries over its queue, for each of which it forks."""
    ad = _own_ad(pool)
    return sum(ad.get(f"DCCommand_QUERY_JOB_ADS{variant}", 0) for variant in ("", "_WITH_AUTH"))


def _own_ad(pool):
    (listed,) = pool.ads("condor_status", "-schedd")
    (ad,) = pool.ads("condor_status", "-schedd", "-direct", listed["MyAddress"], "-statistics", "All:2")
    return ad
