"""Late shadows. No daemon log shows the wait, and `history` has lost its start: only a run's ad has it."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec

from htcondor_exporter.collectors.shadows.run_sampler import RunSampler
from htcondor_exporter.formats.codes import UNIVERSES_WITHOUT_SHADOW
from htcondor_exporter.formats.history import HistoryRecord
from htcondor_exporter.formats.table import Query, Row
from htcondor_exporter.model.collector import Collector, Context, Subscription
from htcondor_exporter.model.findings import FindingKind, Severity
from htcondor_exporter.model.metrics import UNKNOWN, Gauge, Histogram, Sample
from htcondor_exporter.sources.base import SourceKey
from htcondor_exporter.sources.files.needs import Batch, FileKind, HistoryRecords
from htcondor_exporter.sources.needs import Answer, DaemonAd, QueueAds

_BOUNDS = (1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600)

SPAWN_LATENCY = Histogram(
    "htcondor_shadow_spawn_latency_seconds",
    "From a job being marked running to its shadow's fork (JobCurrentStartDate - EnteredCurrentStatus), "
    "once a run, in whole seconds. A reused shadow counts as 0.",
    ("schedd",),
    bounds=_BOUNDS,
)
STARTUP = Histogram(
    "htcondor_shadow_startup_seconds",
    "From a shadow's fork to its activating the claim (JobCurrentStartExecutingDate - "
    "ActivationSetupDuration - JobCurrentStartDate), once for each run that executes, in whole seconds.",
    ("schedd",),
    bounds=_BOUNDS,
)
WAITING = Gauge(
    "htcondor_shadow_waiting_jobs", "Jobs that are marked running and have no shadow, right now.", ("schedd",)
)
OLDEST_WAIT = Gauge(
    "htcondor_shadow_oldest_wait_seconds",
    "The longest that one of those jobs has waited for its shadow; 0 when none waits.",
    ("schedd",),
    merge=max,
)

_THROTTLES = (
    "Look at JOB_START_DELAY and JOB_START_COUNT, and for next_job_start_delay in users' submit files."
)
STILL_WAITING = FindingKind(
    "shadow_waiting",
    Severity.WARNING,
    "A job is marked running but has no shadow",
    _THROTTLES,
    lasting=True,
    headline="Job {job} shows as running, but has had no shadow for {seconds} s",
    commands=("condor_config_val -verbose -name {schedd} -schedd JOB_START_DELAY JOB_START_COUNT",),
    cause="shadows of {schedd}",
    details=("job", "seconds"),
    alert="HTCondorShadowStartDelayed",
)
STARTED_LATE = replace(
    STILL_WAITING,
    name="shadow_start_delayed",
    summary="A shadow started late",
    lasting=False,
    headline="Job {job} waited {waited} for its shadow",
    details=(),
)
# A site that throttles its starts on purpose has short waits all day.
_BRIEFLY_WAITING, _WAIT_HAS_ENDED = (
    replace(kind, severity=Severity.NOTICE) for kind in (STILL_WAITING, STARTED_LATE)
)
_OFTEN_STARTED_LATE = replace(STARTED_LATE, trouble_from=3)
# Whole-second stamps and a busy moment explain anything shorter.
_NOTEWORTHY_WAIT = 5
TROUBLING_WAIT = 60

_HAS_SHADOW_UNIVERSE = " && ".join(f"JobUniverse != {universe}" for universe in UNIVERSES_WITHOUT_SHADOW)
# A reconnecting job keeps its RemoteHost, and only the first proc of a parallel job ever has a shadow.
_IS_WAITING = (
    "JobStatus == 2 && ShadowBday =?= undefined && RemoteHost =?= undefined"
    ' && (JobUniverse != 11 || ProcId == 0) && Managed =!= "External"'
)
_RUN_ATTRIBUTES = (
    "ClusterId",
    "ProcId",
    "QDate",
    "EnteredCurrentStatus",
    "JobCurrentStartDate",
    "JobCurrentStartExecutingDate",
    "ActivationSetupDuration",
)
_CLOCK_SKEW = 5
# The samplers look far enough back for a smaller step.
_CLOCK_STEP = 30
_MOST_DEPARTED = 2000

_Numbers = Callable[[str], float | None]


class _ScheddMemory(msgspec.Struct):
    forks: RunSampler = msgspec.field(default_factory=RunSampler)
    executions: RunSampler = msgspec.field(default_factory=RunSampler)
    has_epoch_history: bool = False
    clock_set_back: tuple[float, float] | None = None
    """From when to when, the last time that it was."""

    def at_latest(self, start: float) -> float:
        """A start that was taken before the clock was set back must not lie in its future."""
        return min(start, self.clock_set_back[1]) if self.clock_set_back else start


class _Memory(msgspec.Struct):
    watching_since: float | None = None
    schedds: dict[str, _ScheddMemory] = {}
    departed: dict[str, None] = {}
    """Those that are no longer asked, earliest first."""


class Shadows(Collector):
    """How long jobs wait for their shadows."""

    name = "shadows"
    metrics = (SPAWN_LATENCY, STARTUP, WAITING, OLDEST_WAIT)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._memory = context.remember(_Memory)
        if self._memory.watching_since is None:
            self._memory.watching_since = math.floor(context.started)
        self._since = self._memory.watching_since
        # After a long absence, catching up would mean fetching every running job.
        self._earliest_poll = max(self._since, context.started - 3600)
        self._replaying = context.replaying
        self._history_read_to: dict[str, float] = {}

    def subscriptions(self) -> Iterable[Subscription[Any]]:
        # A wait shows only while it lasts, and its alert wants two readings.
        waiting_or_new = QueueAds(self._waiting_or_new, urgent=True)
        yield Subscription(waiting_or_new, self._on_queue, handle_end=self._on_departure)
        yield Subscription(HistoryRecords(FileKind.EPOCH_HISTORY), self._on_epochs)
        if not self._replaying:
            yield Subscription(DaemonAd("schedd", ("MyCurrentTime",)), self._on_clock)

    def _waiting_or_new(self, schedd: str) -> list[Query]:
        memory = self._of(schedd)
        forked = int(max(memory.forks.poll_from, memory.at_latest(self._earliest_poll)))
        executed = int(max(memory.executions.poll_from, memory.at_latest(self._earliest_poll)))
        is_new = f"(JobCurrentStartDate >= {forked} || JobCurrentStartExecutingDate >= {executed})"
        constraint = (
            f"(JobStatus == 2 || JobStatus == 7) && {_HAS_SHADOW_UNIVERSE}"
            f" && (({_IS_WAITING}) || (ShadowBday =!= undefined && {is_new}))"
        )
        attributes = (*_RUN_ATTRIBUTES, "ServerTime", "ShadowBday", _IS_WAITING)
        return [Query("Job", attributes, constraint, grouped=False)]

    def _on_clock(self, answer: Answer) -> None:
        """The queue cannot show a clock that was set back: it is asked only for what lies ahead of it."""
        memory = self._of(answer.name)
        latest = max(memory.forks.polled_at, memory.at_latest(self._since))
        for row in answer.table:
            if (now := row.number("MyCurrentTime")) and now < latest - _CLOCK_STEP:
                memory.clock_set_back = (latest, now)
                memory.forks.start_over(now)
                memory.executions.start_over(now)

    def _on_queue(self, answer: Answer) -> Iterator[Sample]:
        schedd = answer.name
        self._memory.departed.pop(schedd, None)
        self.tally.pin(SPAWN_LATENCY, schedd)
        self.tally.pin(STARTUP, schedd)
        polled_at = max((row.number("ServerTime", 0) or 0 for row in answer.table), default=0)
        now = polled_at or answer.time
        waiting = [row for row in answer.table if row.flag(_IS_WAITING)]
        yield WAITING(sum(row.count for row in waiting), schedd)
        waits = [(wait, row) for row in waiting if (wait := _wait(row, now)) is not None]
        if waits:
            longest, row = max(waits, key=lambda entry: entry[0])
            yield OLDEST_WAIT(longest, schedd)
            if longest >= _NOTEWORTHY_WAIT:
                # A saved queue cannot show how much longer the wait went on.
                kind = STILL_WAITING if longest >= TROUBLING_WAIT or self._replaying else _BRIEFLY_WAITING
                job = _job_id(row.number)
                self.findings.note(kind, answer.time, schedd=schedd, job=job, seconds=int(longest))
        elif not waiting:
            yield OLDEST_WAIT(0, schedd)
        self.findings.end_unseen(answer.time, STILL_WAITING, _BRIEFLY_WAITING, schedd=schedd)

        for row in answer.table:
            if row.has("ShadowBday"):
                self._sample(schedd, partial(row.number, optional=True), now)
                _pass_over_if_ahead(self._of(schedd), partial(row.number, optional=True), now)
        # A saved queue may be a part of the whole, and so settles nothing.
        if polled_at and not self._replaying:
            memory = self._of(schedd)
            read_to = self._history_read_to.get(schedd, 0) if memory.has_epoch_history else polled_at
            memory.forks.settle(polled_at, read_to)
            memory.executions.settle(polled_at, read_to)

    def _on_departure(self, key: SourceKey) -> None:
        """One that returns must not have its runs counted again, but a pod's name may never return."""
        self.tally.unpin(SPAWN_LATENCY, key.target)
        self.tally.unpin(STARTUP, key.target)
        self.findings.end(self.tally.now, STILL_WAITING, _BRIEFLY_WAITING, schedd=key.target)
        departed = self._memory.departed
        departed[key.target] = None
        if len(departed) > _MOST_DEPARTED:
            earliest = next(iter(departed))
            del departed[earliest]
            self._memory.schedds.pop(earliest, None)

    def _on_epochs(self, batch: Batch[HistoryRecord]) -> None:
        for record in batch.entries:
            if record.type == "EPOCH" and record.number("JobUniverse") not in UNIVERSES_WITHOUT_SHADOW:
                schedd = batch.file.schedd or (record.text("GlobalJobId") or UNKNOWN).partition("#")[0]
                self._sample(schedd, record.number, record.time or batch.time, record)
        if batch.file.schedd:
            self._of(batch.file.schedd).has_epoch_history = True
            if batch.caught_up:
                self._history_read_to[batch.file.schedd] = batch.time

    def _sample(self, schedd: str, number: _Numbers, now: float, epoch: HistoryRecord | None = None) -> None:
        forked, job = _stamp(number, "JobCurrentStartDate", now), _job_id(number)
        if not forked or not job or forked < self._of(schedd).at_latest(self._since):
            return
        memory, run, ended_at = self._of(schedd), _run_id(job, forked), now if epoch else None

        marked = _stamp(number, "EnteredCurrentStatus", now)
        # The two stamps of a reused shadow may be a second out of order.
        if marked and forked - marked >= -1 and memory.forks.is_new(run, forked, ended_at=ended_at):
            latency = max(0, forked - marked)
            self.tally.observe(SPAWN_LATENCY, latency, schedd)
            if latency >= _NOTEWORTHY_WAIT:
                place = epoch.position if epoch else None
                kind = STARTED_LATE if latency >= TROUBLING_WAIT else _OFTEN_STARTED_LATE
                # Live, the wait was trouble while it lasted, and has now ended.
                kind = kind if self._replaying else _WAIT_HAS_ENDED
                self.findings.note(kind, forked, place, schedd=schedd, job=job, waited=f"{latency:.0f} s")

        # Until this run executes, the ad holds these two from the run before.
        executed, setup = (
            _stamp(number, "JobCurrentStartExecutingDate", now),
            number("ActivationSetupDuration"),
        )
        if executed is None or setup is None or executed < forked or setup < 0:
            return
        if memory.executions.is_new(run, executed, ended_at=ended_at):
            self.tally.observe(STARTUP, max(0, executed - setup - forked), schedd)

    def _of(self, schedd: str) -> _ScheddMemory:
        if schedd not in self._memory.schedds:
            self._memory.schedds[schedd] = _ScheddMemory()
        return self._memory.schedds[schedd]


def _pass_over_if_ahead(memory: _ScheddMemory, number: _Numbers, now: float) -> None:
    """A run from before the clock was set back must not count again when the clock comes by."""
    forked, job = number("JobCurrentStartDate"), _job_id(number)
    if not memory.clock_set_back or not forked or not job:
        return
    for sampler, moment in (
        (memory.forks, forked),
        (memory.executions, number("JobCurrentStartExecutingDate")),
    ):
        if moment and max(now + _CLOCK_SKEW, forked - 1) < moment <= memory.clock_set_back[0]:
            sampler.is_new(_run_id(job, forked), moment)


def _run_id(job: str, forked: float) -> str:
    return f"{job}@{forked:.0f}"


def _stamp(number: _Numbers, attribute: str, now: float) -> float | None:
    """A job's owner may edit its stamps, so one counts only if it lies within the job's life."""
    stamp = number(attribute)
    return stamp if stamp and (number("QDate") or 0) - _CLOCK_SKEW <= stamp <= now + _CLOCK_SKEW else None


def _wait(row: Row, now: float) -> float | None:
    marked = _stamp(partial(row.number, optional=True), "EnteredCurrentStatus", now)
    if marked is None:
        row.reject("EnteredCurrentStatus")
        return None
    return max(0, now - marked)


def _job_id(number: _Numbers) -> str | None:
    cluster, proc = number("ClusterId"), number("ProcId")
    return None if cluster is None or proc is None else f"{cluster:.0f}.{proc:.0f}"
