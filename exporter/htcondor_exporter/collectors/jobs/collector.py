"""Counts each schedd's jobs by status, user and hold reason."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any

import msgspec

from htcondor_exporter.collectors.jobs.held import HeldJobs
from htcondor_exporter.collectors.jobs.unrequested import Unrequested
from htcondor_exporter.formats.codes import JOB_STATUSES, USUAL_HOLDS, hold_reason
from htcondor_exporter.formats.table import Query, Row
from htcondor_exporter.model.collector import Collector, Context, Options, Subscription
from htcondor_exporter.model.metrics import UNKNOWN, Gauge, Sample
from htcondor_exporter.model.readings import MOST_CPUS, MOST_GPUS, amount, choice
from htcondor_exporter.sources.needs import Answer, Pace, QueueAds

_STATUS = ("schedd", "status")
_USER_STATUS = ("schedd", "user", "status")

JOBS = Gauge("htcondor_jobs", "Jobs in the queue, by JobStatus.", _STATUS)
USER_JOBS = Gauge("htcondor_user_jobs", "Jobs in the queue, by User and JobStatus.", _USER_STATUS)
SUBMITTER_JOBS = Gauge(
    "htcondor_submitter_jobs",
    "Jobs in the queue, by the account that the negotiator charges: AccountingGroup, else User.",
    ("schedd", "submitter", "status"),
)
HELD = Gauge("htcondor_held_jobs", "Held jobs, by the name of their HoldReasonCode.", ("schedd", "reason"))
USER_HELD = Gauge(
    "htcondor_user_held_jobs",
    "Held jobs, by User and the name of their HoldReasonCode.",
    ("schedd", "user", "reason"),
)
CPUS = Gauge("htcondor_requested_cpus", "RequestCpus of the jobs in the queue.", _STATUS)
GPUS = Gauge("htcondor_requested_gpus", "RequestGPUs of the jobs in the queue.", _STATUS)
USER_CPUS = Gauge("htcondor_user_requested_cpus", "RequestCpus of each User's jobs.", _USER_STATUS)
USER_GPUS = Gauge("htcondor_user_requested_gpus", "RequestGPUs of each User's jobs.", _USER_STATUS)
_NEEDING_MATCH = (
    "that the schedd should offer to the negotiator now: not of the scheduler, local, grid or parallel "
    "JobUniverse, not routed elsewhere, and not before their DeferralTime or JobCoolDownExpiration."
)
NEEDING_MATCH = Gauge("htcondor_jobs_needing_match", f"Idle jobs {_NEEDING_MATCH}", ("schedd",))
SUBMITTER_NEEDING_MATCH = Gauge(
    "htcondor_submitter_jobs_needing_match",
    f"Each submitter's idle jobs {_NEEDING_MATCH}",
    ("schedd", "submitter"),
)
BY_AGE = Gauge(
    "htcondor_jobs_by_age",
    "Idle and held jobs by the time since EnteredCurrentStatus, each in one band. From a slower query.",
    ("schedd", "status", "age"),
)
OLDEST = Gauge(
    "htcondor_user_oldest_job_timestamp_seconds",
    "The earliest EnteredCurrentStatus of each User's idle and held jobs. From a slower query.",
    _USER_STATUS,
    merge=min,
)
LOOPING = Gauge(
    "htcondor_looping_jobs",
    "Unfinished jobs that were held many times (NumHolds), or else restarted many times "
    "(NumJobStarts or NumShadowStarts). From a slower query.",
    ("schedd", "cause"),
)
USER_LOOPING = Gauge(
    "htcondor_user_looping_jobs",
    "The jobs of htcondor_looping_jobs, by User. From a slower query.",
    ("schedd", "user", "cause"),
)

# Few schedds know the last three, so they have a series only while a job is in them.
_STATUSES = JOB_STATUSES | {8: "failed", 9: "blocked", 10: "preparing"}
_UNMATCHED_UNIVERSES = {7: "scheduler", 9: "grid", 11: "parallel", 12: "local"}
_NOT_BEFORE = ("DeferralTime", "JobCoolDownExpiration")
_OF_MATCHING = ("JobUniverse", "WantParallelScheduling", "Managed", *_NOT_BEFORE)
_AGE_BOUNDS = (600, 3600, 6 * 3600, 24 * 3600, 7 * 24 * 3600)
_AGE_BANDS = ("0-10m", "10m-1h", "1h-6h", "6h-1d", "1d-7d", "7d+")
_MOST_CLOCK_SKEW = 24 * 3600
_STARTS = ("NumJobStarts", "NumShadowStarts")

# The schedd makes a group of each distinct tuple, so nothing here may differ from job to job.
# The two times do, but few jobs have them. RequestMemory often is an expression over a job's own usage.
_CENSUS = Query(
    "Job",
    (
        *("JobStatus", "User", "AccountingGroup", "HoldReasonCode", "RequestCpus", "RequestGPUs"),
        *_OF_MATCHING,
    ),
)
# GroupBy cannot group by an expression, so this has a group for each second in which a user's jobs came.
_WAITING = Query("Job", ("JobStatus", "User", "EnteredCurrentStatus"), "JobStatus == 1 || JobStatus == 5")
_IDLE = Query("Job", ("EnteredCurrentStatus", *_OF_MATCHING), "JobStatus == 1")


class JobOptions(Options, frozen=True):
    looping_holds: Annotated[
        int, msgspec.Meta(ge=2, description="A job loops once it has been held this many times.")
    ] = 5
    looping_starts: Annotated[
        int, msgspec.Meta(ge=2, description="A job loops once it has been started this many times.")
    ] = 10


@dataclass(slots=True)
class _Load:
    """One submitter's jobs of one status."""

    jobs: int = 0
    cpus: float = 0
    gpus: float = 0
    needing_match: int = 0
    held: defaultdict[str, int] = field(default_factory=lambda: defaultdict(int))

    def samples(self, schedd: str, status: str, user: str, submitter: str) -> Iterator[Sample]:
        yield SUBMITTER_JOBS(self.jobs, schedd, submitter, status)
        amounts = (self.jobs, JOBS, USER_JOBS), (self.cpus, CPUS, USER_CPUS), (self.gpus, GPUS, USER_GPUS)
        for value, of_schedd, of_user in amounts:
            if value:
                yield of_schedd(value, schedd, status)
                yield of_user(value, schedd, user, status)
        for reason, count in self.held.items():
            yield HELD(count, schedd, reason)
            yield USER_HELD(count, schedd, user, reason)
        if self.needing_match:
            yield NEEDING_MATCH(self.needing_match, schedd)
            yield SUBMITTER_NEEDING_MATCH(self.needing_match, schedd, submitter)


class Jobs(Collector):
    """Jobs by status, user, hold reason and age, live from every schedd's queue."""

    name = "jobs"
    metrics = (
        *(JOBS, USER_JOBS, SUBMITTER_JOBS, HELD, USER_HELD, CPUS, GPUS, USER_CPUS, USER_GPUS),
        *(NEEDING_MATCH, SUBMITTER_NEEDING_MATCH, BY_AGE, OLDEST, LOOPING, USER_LOOPING),
    )
    options_type = JobOptions

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        options = context.settings(JobOptions)
        self._loop_limits = {"NumHolds": options.looping_holds} | dict.fromkeys(
            _STARTS, options.looping_starts
        )
        self._replaying = context.replaying
        self._unrequested = Unrequested(self.findings)

    def subscriptions(self) -> Iterable[Subscription[Any]]:
        # A value that is no count passes too, so that it is counted as bad.
        often = " || ".join(
            f"({name} =!= undefined && !(isInteger({name}) && {name} >= 0 && {name} < {limit}))"
            for name, limit in self._loop_limits.items()
        )
        looping = Query(
            "Job",
            ("User", "DeferralTime", *self._loop_limits),
            f"JobStatus != 3 && JobStatus != 4 && ({often})",
        )
        yield Subscription(QueueAds((_CENSUS,)), self._on_census)
        yield Subscription(QueueAds((_WAITING,), Pace.SLOW), self._on_waiting)
        yield Subscription(QueueAds((looping,), Pace.SLOW), self._on_looping)
        yield HeldJobs(self.findings, replaying=self._replaying).subscription()
        if self._replaying:
            yield Subscription(QueueAds((_IDLE,)), self._on_idle)
            yield Subscription(Unrequested.need, self._unrequested.on_schedd_ad)

    def _on_census(self, answer: Answer) -> Iterator[Sample]:
        loads: defaultdict[tuple[str, str, str], _Load] = defaultdict(_Load)
        for row in answer.table:
            status, user = choice(row, "JobStatus", _STATUSES), _user(row)
            load = loads[status, user, _submitter(row, user)]
            load.jobs += row.count
            load.cpus += (amount(row, "RequestCpus", MOST_CPUS) or 0) * row.count
            load.gpus += (amount(row, "RequestGPUs", MOST_GPUS, default=0) or 0) * row.count
            if status == "held":
                load.held[_hold_reason(row)] += row.count
            elif status == "idle" and _needs_match(row, answer.time):
                load.needing_match += row.count
        yield from _zeros(answer.name)
        for labels, load in loads.items():
            yield from load.samples(answer.name, *labels)

    def _on_waiting(self, answer: Answer) -> Iterator[Sample]:
        jobs = Counter({(status, band): 0 for status in ("idle", "held") for band in _AGE_BANDS})
        oldest: dict[tuple[str, str], float] = {}
        for row in answer.table:
            status = choice(row, "JobStatus", _STATUSES)
            since = amount(row, "EnteredCurrentStatus", answer.time + _MOST_CLOCK_SKEW)
            if not since:
                jobs[status, UNKNOWN] += row.count
                continue
            jobs[status, _AGE_BANDS[bisect_right(_AGE_BOUNDS, answer.time - since)]] += row.count
            key = (_user(row), status)
            oldest[key] = min(since, oldest.get(key, since))
        yield from (BY_AGE(count, answer.name, *labels) for labels, count in jobs.items())
        yield from (OLDEST(since, answer.name, *labels) for labels, since in oldest.items())

    def _on_idle(self, answer: Answer) -> None:
        times = [
            row.number("EnteredCurrentStatus", 0) for row in answer.table if _needs_match(row, answer.time)
        ]
        self._unrequested.on_queue(answer.name, min(filter(None, times), default=None), answer.time)

    def _on_looping(self, answer: Answer) -> Iterator[Sample]:
        yield from (LOOPING(0, answer.name, cause) for cause in ("held", "restarted"))
        looping: defaultdict[tuple[str, str], int] = defaultdict(int)
        for row in answer.table:
            if cause := self._loop_cause(row):
                looping[_user(row), cause] += row.count
        for (user, cause), count in looping.items():
            yield LOOPING(count, answer.name, cause)
            yield USER_LOOPING(count, answer.name, user, cause)

    def _loop_cause(self, row: Row) -> str | None:
        often = {
            name for name, limit in self._loop_limits.items() if (amount(row, name, default=0) or 0) >= limit
        }
        if "NumHolds" in often:
            return "held"
        # A job with a cron schedule is meant to start again and again.
        return "restarted" if often and not row.has("DeferralTime") else None


def _zeros(schedd: str) -> Iterator[Sample]:
    yield NEEDING_MATCH(0, schedd)
    yield from (
        metric(0, schedd, status) for metric in (JOBS, CPUS, GPUS) for status in JOB_STATUSES.values()
    )
    yield from (HELD(0, schedd, reason) for reason in USUAL_HOLDS)


def _user(row: Row) -> str:
    return row.text("User") or UNKNOWN


def _submitter(row: Row, user: str) -> str:
    """The `Name` of the job's accounting ad."""
    account = row.text("AccountingGroup", "")
    if account == "":
        return user
    if account is None or user == UNKNOWN:
        return UNKNOWN
    return f"{account}@{user.rpartition('@')[2]}"


def _hold_reason(row: Row) -> str:
    code = amount(row, "HoldReasonCode", default=0)
    return UNKNOWN if code is None else hold_reason(code)


def _needs_match(row: Row, now: float) -> bool:
    """In doubt it does not, so that no odd job raises an alarm about the negotiator."""
    universe = row.number("JobUniverse")
    if universe is None or universe in _UNMATCHED_UNIVERSES:
        return False
    if row.flag("WantParallelScheduling") or row.cell("Managed") == "External":
        return False
    times = [row.number(attribute, 0) for attribute in _NOT_BEFORE]
    return all(time is not None and time <= now for time in times)
