"""Names the jobs that are held now, with their owners and reasons, and tells a storm of new holds.

Each query scans the whole queue, so the details are asked for only when the counts have changed.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from htcondor_exporter.formats.codes import ASKED_FOR_HOLDS, HELD, hold_code, hold_reason
from htcondor_exporter.formats.table import Query, Row, Table
from htcondor_exporter.model.collector import Subscription
from htcondor_exporter.model.findings import HOLD_ADVICE, KEPT_OF_EACH_KIND, FindingKind, Findings, Severity
from htcondor_exporter.sources.base import SourceKey
from htcondor_exporter.sources.needs import Answer, QueueAds

JOBS_HELD = FindingKind(
    "jobs_held",
    Severity.NOTICE,
    "Jobs are held for a reason that their owner did not ask for.",
    HOLD_ADVICE,
    lasting=True,
    headline="Jobs of {user} are held ({code})",
    commands=("condor_q -name {schedd} -hold {user}", "condor_release -name {schedd} {job}"),
    cause="held jobs",
    details=("jobs", "job", "reason"),
)
HOLD_STORM = FindingKind(
    "hold_storm",
    Severity.CRITICAL,
    "Many jobs have gone on hold",
    "A reason that several owners share is usually the site's to mend: a file system, a server or a hook. "
    "Release the jobs once it is gone.",
    lasting=True,
    headline="{jobs} jobs of {owners} have gone on hold ({code})",
    commands=(
        "condor_q -name {schedd} -allusers -hold",
        "condor_release -name {schedd} -constraint {constraint}",
    ),
    cause="held jobs",
    details=("jobs", "owners", "code", "constraint"),
    alert="HTCondorHoldStorm",
)
_STORM_OF_ONE_OWNER = replace(
    HOLD_STORM,
    severity=Severity.WARNING,
    advice="Tell the owner the reason, or release them once it is gone.",
)
_KINDS = (JOBS_HELD, HOLD_STORM, _STORM_OF_ONE_OWNER)

STORM_JOBS, _STORM_SECONDS = 50, 900
_STORM_JOBS_OF_A_SMALL_QUEUE = 5
"""So many are a storm if they are nearly the whole queue."""
_NEARLY_ALL = 0.9
_MOST_EXAMPLES = 200
_REFRESH = 60
_REST_FOR_EACH_JOB, _LONGEST_REST = 0.005, 300

_UNASKED = f"JobStatus == {HELD}" + "".join(
    f" && HoldReasonCode =!= {hold_code(reason)}" for reason in ASKED_FOR_HOLDS
)
# The collector's own census has this shape, so the two are one query.
_CENSUS = Query("Job", ("JobStatus", "User", "HoldReasonCode"))
_EXAMPLES = Query(
    "Job",
    ("User", "HoldReasonCode", "ClusterId", "ProcId", "HoldReason"),
    _UNASKED,
    grouped=False,
    limit=_MOST_EXAMPLES,
)
# A job's own periodic_hold is no storm.
_MAY_BE_A_STORM = f"{_UNASKED} && HoldReasonCode =!= {hold_code('job_policy')}"
_RECENT = Query(
    "Job",
    ("User", "HoldReasonCode"),
    f"{_MAY_BE_A_STORM} && time() - EnteredCurrentStatus < {_STORM_SECONDS}",
)
_OF_A_SAVED_QUEUE = (_CENSUS, _EXAMPLES, replace(_RECENT, constraint=_MAY_BE_A_STORM))


class _Group(NamedTuple):
    user: str
    code: int


@dataclass
class _Queue:
    time: float = 0
    jobs: int = 0
    held: Counter[_Group] = field(default_factory=Counter)
    recent: Counter[_Group] = field(default_factory=Counter)
    examples: dict[_Group, tuple[str, str]] = field(default_factory=dict)
    """A job's id and its HoldReason."""
    asked_at: float = -math.inf
    held_when_asked: Counter[_Group] = field(default_factory=Counter)
    was_cut_short: bool = False

    @property
    def crowded_out(self) -> list[_Group]:
        """Those that the last answer had no room for."""
        largest = (group for group, _ in self.held.most_common(KEPT_OF_EACH_KIND))
        return [group for group in largest if group not in self.examples] if self.was_cut_short else []


class HeldJobs:
    def __init__(self, findings: Findings, *, replaying: bool) -> None:
        self._findings = findings
        self._replaying = replaying
        self._queues: dict[str, _Queue] = {}

    def subscription(self) -> Subscription[Answer]:
        need = QueueAds(_OF_A_SAVED_QUEUE if self._replaying else self._queries)
        return Subscription(need, self._on_held, handle_end=self._on_departure)

    def _queries(self, schedd: str) -> list[Query]:
        if (queue := self._queues.get(schedd)) is None:
            return [_CENSUS, _EXAMPLES, _RECENT]
        has_news = queue.held != queue.held_when_asked or queue.crowded_out
        rest = max(0 if has_news else _REFRESH, min(queue.jobs * _REST_FOR_EACH_JOB, _LONGEST_REST))
        if not queue.held or queue.time - queue.asked_at < rest:
            return [_CENSUS]
        wanted = " || ".join(map(_constraint, queue.crowded_out)) or "true"
        return [_CENSUS, replace(_EXAMPLES, constraint=f"{_UNASKED} && ({wanted})"), _RECENT]

    def _on_held(self, answer: Answer) -> None:
        queue = self._queues.setdefault(answer.name, _Queue())
        census, *details = answer.tables
        held = _counts(row for row in census if row.cell("JobStatus") == HELD)
        # Where some have been released, the example may be one of them.
        queue.examples = {
            group: job for group, job in queue.examples.items() if held[group] >= queue.held[group]
        }
        queue.time, queue.jobs, queue.held = answer.time, sum(row.count for row in census), held
        if details:
            examples, recent = details
            queue.asked_at, queue.held_when_asked = answer.time, held
            queue.was_cut_short = len(examples.counts) >= _MOST_EXAMPLES
            queue.examples |= {group: job for group, job in _examples(examples) if group in held}
            queue.recent = _counts(recent)
        queue.recent &= held

        for group, count in held.most_common(KEPT_OF_EACH_KIND + 1):
            job, reason = queue.examples.get(group, (None, None))
            names = {"schedd": answer.name, "user": group.user, "code": hold_reason(group.code)}
            self._findings.note(JOBS_HELD, answer.time, **names, jobs=count, job=job, reason=reason)
        self._note_storm(answer.name, queue)
        self._findings.end_unseen(answer.time, *_KINDS, schedd=answer.name)

    def _note_storm(self, schedd: str, queue: _Queue) -> None:
        total = queue.recent.total()
        if total < min(STORM_JOBS, max(_STORM_JOBS_OF_A_SMALL_QUEUE, _NEARLY_ALL * queue.jobs)):
            return
        users, codes = Counter[str](), Counter[int]()
        for group, count in queue.recent.items():
            users[group.user] += count
            codes[group.code] += count
        ((user, most),), ((code, _),) = users.most_common(1), codes.most_common(1)
        of_one_owner = most >= _NEARLY_ALL * total
        self._findings.note(
            _STORM_OF_ONE_OWNER if of_one_owner else HOLD_STORM,
            queue.time,
            schedd=schedd,
            jobs=most if of_one_owner else total,
            owners=user if of_one_owner else f"{len(users)} owners",
            code=hold_reason(code),
            constraint=_constraint(_Group(user, code)) if of_one_owner else f"HoldReasonCode == {code}",
        )

    def _on_departure(self, key: SourceKey) -> None:
        if queue := self._queues.pop(key.target, None):
            self._findings.end(queue.time, *_KINDS, schedd=key.target)


def _group(row: Row) -> _Group:
    """Values of the wrong type are counted as bad by the census, and not again here."""
    user, code = row.cell("User"), row.cell("HoldReasonCode")
    return _Group(user if isinstance(user, str) else "", code if isinstance(code, int) else 0)


def _counts(rows: Iterable[Row]) -> Counter[_Group]:
    counts = Counter[_Group]()
    for row in rows:
        if hold_reason((group := _group(row)).code) not in ASKED_FOR_HOLDS:
            counts[group] += row.count
    return counts


def _examples(table: Table) -> Iterator[tuple[_Group, tuple[str, str]]]:
    """The newest job comes last, and so stands for its group."""
    jobs = []
    for row in table:
        cluster, proc, reason = map(row.cell, ("ClusterId", "ProcId", "HoldReason"))
        if isinstance(cluster, int) and isinstance(proc, int):
            jobs.append((cluster, -proc, _group(row), reason if isinstance(reason, str) else ""))
    return ((group, (f"{cluster}.{-proc}", reason)) for cluster, proc, group, reason in sorted(jobs))


def _constraint(group: _Group) -> str:
    user = group.user.replace("\\", "\\\\").replace('"', '\\"')
    return f'(User == "{user}" && HoldReasonCode == {group.code})'
