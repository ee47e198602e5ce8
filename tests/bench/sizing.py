"""The series and memory of a central manager's exporter, with as many jobs as slots."""

from bench.measure import Figure, megabytes, our_exporter, same, steady_cycle_of

SIZE, UNIT = 100_000, "slots"


def measure(pools, size):
    pool, truth = pools.varied(size)
    with our_exporter(pool) as exporter:
        cycle = steady_cycle_of(exporter, "slots")
        page, pss = exporter.scrape(), megabytes(exporter.pid, "Pss")
    same("jobs", page.by("htcondor_jobs", "status"), truth["jobs_by_status"])
    same("CPUs by user", page.by("htcondor_user_slot_cpus", "user"), truth["cpus_by_user"])
    return [
        Figure("machines", page.sum("htcondor_machines")),
        Figure("series", len(page.samples)),
        Figure("MB, the page", len(page.text) / 1e6),
        Figure("MB, PSS after a cycle", pss),
        Figure("peak MB", cycle.peak_mb),
    ]
