"""Answers "why does my job not run?" for a job, a cluster, a user or a whole queue."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct

from htcondor_exporter.diagnosis.holds import hold_fix
from htcondor_exporter.formats import codes
from htcondor_exporter.formats.matchmaking.reasons import MEANINGS, Explanation, Reason
from htcondor_exporter.formats.table import Query, Row
from htcondor_exporter.formats.text import is_verbatim, printable, quote, redact
from htcondor_exporter.sources.idle.queues import JobQueue
from htcondor_exporter.sources.idle.requests import Effort

JOB_ID = re.compile(r"(\d{1,9})(?:\.(\d{1,9}))?")

_MOST_CASES = 10
_MOST_HELD_JOBS_READ = 1000
_ID = ("ClusterId", "ProcId")
_REQUESTS = ("RequestMemory", "RequestDisk")
_OF_A_HOLD = (*_ID, "User", "HoldReasonCode", "HoldReasonSubCode", "HoldReason", *_REQUESTS)
_OF_AN_END = (*_ID, "JobStatus", "RemoteHost", "ExitCode", "ExitSignal", "ExitBySignal")


class Subject(NamedTuple):
    name: str
    """As a sentence starts with it."""
    constraint: str
    is_one_job: bool = False
    has_id: bool = False


def subject_of(job_id: str | None, user: str | None) -> Subject:
    # A JSON string is also a ClassAd string.
    quoted = json.dumps(user, ensure_ascii=False)
    of_user = f"(Owner == {quoted} || User == {quoted})" if user else "true"
    if not (job_id and (match := JOB_ID.fullmatch(job_id))):
        return Subject(f"User {user}" if user else "The queue", of_user)
    cluster, suffix = f"ClusterId == {int(match[1])}", f" of {user}" if user else ""
    if match[2] is None:
        return Subject(f"Cluster {job_id}{suffix}", f"{cluster} && {of_user}", has_id=True)
    constraint = f"{cluster} && ProcId == {int(match[2])} && {of_user}"
    return Subject(f"Job {job_id}{suffix}", constraint, is_one_job=True, has_id=True)


class Case(Struct, frozen=True):
    """A user's jobs that wait for one reason, told through one of them."""

    job: str
    user: str
    status: str
    reason: str
    """The `reason` label of htcondor_idle_jobs or of htcondor_held_jobs."""
    jobs: int
    headline: str
    sentences: list[str]
    commands: list[str]


class Answer(Struct, frozen=True):
    schedd: str
    subject: str
    summary: str
    jobs: dict[str, int]
    """By status."""
    idle_jobs: dict[str, int]
    """By reason."""
    cases: list[Case]
    """Of the idle and of the held jobs, the first few."""


def answer(queue: JobQueue, subject: Subject, seconds: float) -> Answer:
    statuses, held = Counter[str](), Counter[tuple[object, object]]()
    for row in queue.table(Query("Job", ("JobStatus", "User", "HoldReasonCode"), subject.constraint)):
        statuses[status := codes.JOB_STATUSES.get(int(row.number("JobStatus") or 0), "unknown")] += row.count
        if status == "held":
            held[row.cell("User"), row.cell("HoldReasonCode")] += row.count

    reasons, cases = Counter[Reason](), list[Case]()
    if statuses["idle"]:
        idle = queue.idle_jobs(subject.constraint, Effort(seconds, tuple(Reason), _MOST_CASES))
        for (_, reason), jobs in idle.counts.items():
            reasons[reason] += jobs
        cases += [_idle_case(queue, each) for each in idle.explanations]
    if held:
        cases += _held_cases(queue, subject, held)
    by_reason = {reason.value: reasons[reason] for reason in Reason if reasons[reason]}
    summary = cases[0].headline if subject.is_one_job and cases else _summary(queue, subject, +statuses)
    return Answer(
        queue.schedd, printable(subject.name), printable(summary), dict(+statuses), by_reason, cases
    )


def _summary(queue: JobQueue, subject: Subject, statuses: Counter[str]) -> str:
    if statuses and not subject.is_one_job:
        counts = ", ".join(f"{jobs:,} {status.replace('_', ' ')}" for status, jobs in statuses.most_common())
        return f"{subject.name} has {statuses.total():,} job{'s' * (statuses.total() != 1)}: {counts}."
    if not subject.has_id:
        return f"{subject.name} has no jobs."
    query = Query("Job", _OF_AN_END, subject.constraint, grouped=False)
    for row in queue.table(query) if statuses else ():
        return f"{subject.name} {_state(row)}."
    if (history := queue.history(query)) is None:
        return f"{subject.name} is not in the queue. It has ended, or it never existed."
    for row in history:
        which = "It" if subject.is_one_job else f"Its last job, {_job_id(row)},"
        return f"{subject.name} has left the queue. {which} {_state(row)}."
    return f"{subject.name} is neither in the queue nor in its history."


def _state(job: Row) -> str:
    status, where = job.number("JobStatus"), quote(job.text("RemoteHost", "") or "the access point")
    if status == codes.COMPLETED:
        if job.flag("ExitBySignal"):
            return f"was ended by signal {job.cell('ExitSignal')}"
        return "ended" + (
            f" with exit status {code:g}" if (code := job.number("ExitCode")) is not None else ""
        )
    states: Mapping[float | None, str] = {
        codes.RUNNING: f"is running on {where}",
        codes.REMOVED: "was removed",
        codes.TRANSFERRING_OUTPUT: "has run, and its output is being transferred",
        codes.SUSPENDED: f"is suspended on {where}",
    }
    return states.get(status, "has just changed its status, so ask again")


def _idle_case(queue: JobQueue, explanation: Explanation) -> Case:
    job, user, jobs, reason = explanation.job, explanation.user, explanation.jobs, explanation.reason
    return Case(
        printable(job),
        printable(user),
        "idle",
        reason.value,
        jobs,
        f"{_who(job, user, jobs)} idle: {MEANINGS[reason]}.",
        [printable(sentence) for sentence in explanation.sentences],
        list(_edit_commands(queue, job, explanation.edits)),
    )


def _held_cases(queue: JobQueue, subject: Subject, held: Counter[tuple[object, object]]) -> Iterator[Case]:
    constraint = f"JobStatus == {codes.HELD} && {subject.constraint}"
    table = queue.table(Query("Job", _OF_A_HOLD, constraint, grouped=False, limit=_MOST_HELD_JOBS_READ))
    rows = sorted(table, key=lambda row: [row.number(name) or 0 for name in _ID], reverse=True)
    examples: Mapping[object, Row] = {(row.cell("User"), row.cell("HoldReasonCode")): row for row in rows}
    for group in [group for group, _ in held.most_common() if group in examples][:_MOST_CASES]:
        row, jobs = examples[group], held[group]
        job, user, code = _job_id(row), row.text("User") or "", row.number("HoldReasonCode") or 0
        reason = row.text("HoldReason") or "No readable reason is given"
        requests = {name: row.number(name) or 0 for name in _REQUESTS}
        fix = hold_fix(code, row.number("HoldReasonSubCode") or 0, reason, requests)
        commands = list(_edit_commands(queue, job, fix.edits))
        commands += [_command(queue, "condor_release", job)] if fix.needs_release else []
        sentences = [f"{quote(reason).rstrip('.')}.", fix.sentence]
        headline = f"{_who(job, user, jobs)} held."
        yield Case(job, printable(user), "held", codes.hold_reason(code), jobs, headline, sentences, commands)


def _who(job: str, user: str, jobs: int) -> str:
    whose = f" of {user}" if user else ""
    return printable(f"Job {job}{whose} is" if jobs == 1 else f"{jobs:,} jobs{whose}, such as {job}, are")


def _job_id(row: Row) -> str:
    return ".".join(f"{row.number(name) or 0:.0f}" for name in _ID)


def _edit_commands(queue: JobQueue, job: str, edits: Mapping[str, str]) -> Iterator[str]:
    """None if the new requirements hold something secret, since half of a change would not help."""
    if edits and all(is_verbatim(redact(text)) for text in edits.values()):
        yield _command(queue, "condor_qedit", job, *(word for pair in edits.items() for word in pair))


def _command(queue: JobQueue, tool: str, *words: str) -> str:
    return printable(shlex.join([tool, *(() if queue.is_default else ("-name", queue.schedd)), *words]))
