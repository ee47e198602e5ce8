"""Counts each schedd's idle jobs by the reason for which they wait."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any

import msgspec

from htcondor_exporter.formats.matchmaking.circumstances import Growth
from htcondor_exporter.formats.matchmaking.reasons import UNRUNNABLE, Explanation, IdleJobs, Reason
from htcondor_exporter.model.collector import Collector, Context, Options, Subscription
from htcondor_exporter.model.findings import FindingKind, Severity
from htcondor_exporter.model.metrics import UNKNOWN, Gauge, Sample
from htcondor_exporter.sources.base import SourceKey
from htcondor_exporter.sources.idle.source import IdleReasons

IDLE_JOBS = Gauge(
    "htcondor_idle_jobs",
    "Idle jobs by the reason for which they wait. Each job has one reason. A long queue is read less often.",
    ("schedd", "reason"),
)
USER_IDLE_JOBS = Gauge(
    "htcondor_user_idle_jobs", "The jobs of htcondor_idle_jobs, by User.", ("schedd", "user", "reason")
)

_LONG_WAIT = 3600


def _finding(name: str, severity: Severity, summary: str) -> FindingKind:
    return FindingKind(
        name,
        severity,
        summary,
        "Job {job} is one of them. Ask its owner to change it as the command below advises, or bring back "
        "the machines that it needs.",
        lasting=True,
        headline="Jobs of {user} fit no machine in the pool",
        commands=("htcondor-exporter why {job} --schedd {schedd}",),
        cause="unrunnable jobs of {user}",
        details=("job", "jobs", "reason"),
        alert="HTCondorJobsUnrunnable",
    )


FIT_NO_MACHINE = _finding("jobs_fit_no_machine", Severity.NOTICE, "Idle jobs fit no machine in the pool.")
UNRUNNABLE_JOBS = _finding(
    "jobs_unrunnable",
    Severity.WARNING,
    "Jobs have waited over an hour for a machine that the pool does not have.",
)


class IdleOptions(Options, frozen=True):
    pool_grows: Annotated[
        Growth,
        msgspec.Meta(
            description="Whether the pool gets machines on demand, so that no job is called unrunnable. "
            "With auto, it does for a week after a glidein or a cloud machine was seen."
        ),
    ] = "auto"


class Idle(Collector):
    """Why each idle job waits, from matching the jobs against the pool's slots."""

    name = "idle"
    metrics = (IDLE_JOBS, USER_IDLE_JOBS)
    options_type = IdleOptions

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._need = IdleReasons(context.settings(IdleOptions).pool_grows)
        self._unrunnable_since: dict[str, dict[str, float]] = {}
        """By schedd and user."""

    def subscriptions(self) -> Iterable[Subscription[Any]]:
        yield Subscription(self._need, self._on_reasons, handle_end=self._on_end)

    def _on_reasons(self, idle: IdleJobs) -> Iterator[Sample]:
        self._note_findings(idle)
        yield from (IDLE_JOBS(0, idle.schedd, reason.value) for reason in Reason)
        for (user, reason), jobs in idle.counts.items():
            yield IDLE_JOBS(jobs, idle.schedd, reason.value)
            yield USER_IDLE_JOBS(jobs, idle.schedd, user or UNKNOWN, reason.value)

    def _on_end(self, key: SourceKey) -> None:
        self._unrunnable_since.pop(key.target, None)
        self.findings.end(self.tally.now, FIT_NO_MACHINE, UNRUNNABLE_JOBS, schedd=key.target)

    def _note_findings(self, idle: IdleJobs) -> None:
        """One for each user, with the explanation that stands for most of their jobs."""
        before = self._unrunnable_since.get(idle.schedd, {})
        since = {user: before.get(user, idle.time) for user, reason in idle.counts if reason in UNRUNNABLE}
        self._unrunnable_since[idle.schedd] = since
        examples: dict[str, Explanation] = {}
        for explanation in idle.explanations:
            examples.setdefault(explanation.user, explanation)
        for user, example in examples.items():
            waited = idle.time - (example.idle_since or since[user])
            self.findings.note(
                UNRUNNABLE_JOBS if waited >= _LONG_WAIT else FIT_NO_MACHINE,
                idle.time,
                schedd=idle.schedd,
                user=user or UNKNOWN,
                job=example.job,
                jobs=sum(idle.counts[user, reason] for reason in UNRUNNABLE),
                reason=" ".join(example.sentences),
            )
        self.findings.end_unseen(idle.time, FIT_NO_MACHINE, UNRUNNABLE_JOBS, schedd=idle.schedd)
