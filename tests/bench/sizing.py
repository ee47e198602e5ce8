"""All default collectors on a pool with as many jobs as slots, with every query in each cycle."""

import threading
from contextlib import contextmanager

from bench.jobs import condor_q
from bench.measure import LINEAR, Figure, megabytes, our_exporter, same, steady_cycle_of

SIZE, UNIT = 100_000, "slots and jobs"

_SAMPLING_SECONDS = 0.05


def measure(pools, size):
    pool, truth = pools.varied(size)
    with our_exporter(pool) as exporter:
        with _pss_samples(exporter.pid) as samples:
            cycle = steady_cycle_of(exporter, "slots")
        page = exporter.scrape()
    theirs, _ = condor_q(pool)
    same("jobs", page.by("htcondor_jobs", "status"), truth["jobs_by_status"])
    same("CPUs by user", page.by("htcondor_user_slot_cpus", "user"), truth["cpus_by_user"])
    assert all(each.value for each in page.series("htcondor_scrape_collector_success"))
    return [
        Figure("CPU seconds, ours", cycle.cpu, growth=LINEAR),
        Figure("CPU seconds, condor_q", theirs),
        Figure("ratio of CPU", cycle.cpu / theirs, at_most=1.5),
        Figure("peak MB, the sum of PSS", max(samples), at_most=250),
        Figure("least MB, the sum of PSS", min(samples)),
        Figure("machines", page.sum("htcondor_machines")),
        Figure("series", len(page.samples)),
        Figure("MB, the page", len(page.text) / 1e6),
    ]


@contextmanager
def _pss_samples(pid):
    """The kernel keeps no peak of PSS."""
    samples, done = [], threading.Event()

    def sample():
        while not done.wait(_SAMPLING_SECONDS):
            samples.append(megabytes(pid, "Pss"))

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()
