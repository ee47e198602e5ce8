"""One cycle over a queue, beside `condor_q -af` of the same attributes."""

from collections import Counter
from statistics import median

from bench.measure import LINEAR, Figure, cpu_of_children, our_cycle, same

SIZE, UNIT = 100_000, "jobs"

_ATTRIBUTES = (
    *("JobStatus", "AccountingGroup", "RequestCpus", "User", "HoldReasonCode", "RequestGPUs", "JobUniverse"),
    *("WantParallelScheduling", "Managed", "DeferralTime", "JobCoolDownExpiration", "EnteredCurrentStatus"),
    *("NumHolds", "NumJobStarts", "NumShadowStarts"),
)
_STATUSES = {"1": "idle", "5": "held"}


def measure(pools, size):
    pool, truth = pools.varied(size)
    ours, page = our_cycle(pool, "jobs")
    theirs, listing = condor_q(pool)

    jobs, cpus = Counter(), Counter()
    for status, account, requested, *_ in map(str.split, listing.splitlines()):
        jobs[f"{account}@pool.test", _STATUSES[status]] += 1
        cpus[_STATUSES[status]] += int(requested)
    served = page.series("htcondor_submitter_jobs")
    same("jobs", {(each.labels["submitter"], each.labels["status"]): each.value for each in served}, jobs)
    same("requested CPUs", page.by("htcondor_requested_cpus", "status"), cpus)
    same("jobs by user", page.by("htcondor_user_jobs", "user"), truth["jobs_by_user"])
    same("jobs by age", page.by("htcondor_jobs_by_age", "status"), truth["jobs_by_status"])
    return [
        Figure("CPU seconds, ours with `jobs` alone", ours.cpu, growth=LINEAR),
        Figure("CPU seconds, condor_q", theirs),
        Figure("ratio of CPU", ours.cpu / theirs, at_most=0.15),
    ]


def condor_q(pool):
    """The median CPU seconds of three runs, and what the first printed."""
    costs, listings = zip(*(_one_condor_q(pool) for _ in range(3)), strict=True)
    return median(costs), listings[0]


def _one_condor_q(pool):
    """Its CPU seconds, less those of entering the pool's tree, and what it printed."""
    start = cpu_of_children()
    pool.run("true")
    entered = cpu_of_children()
    listing = pool.run("condor_q", "-allusers", "-af", *_ATTRIBUTES, timeout=900).stdout
    return (cpu_of_children() - entered) - (entered - start), listing
