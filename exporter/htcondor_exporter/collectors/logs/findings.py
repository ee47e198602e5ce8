"""The catalog's messages as findings, at a cost that a flood of them can bear."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cache

from htcondor_exporter.formats.daemon_log import LogMessage
from htcondor_exporter.formats.message import Message
from htcondor_exporter.model.findings import (
    KEPT_OF_EACH_KIND,
    Finding,
    FindingKind,
    Findings,
    Severity,
    printable,
)


def note_messages(findings: Findings, messages: Sequence[LogMessage], log: str, *, of_one_job: bool) -> None:
    """`messages` are of one event. Only the latest few cases can be listed, so only they are read in full."""
    entry = messages[0].entry
    kind = _finding_kind(entry, of_one_job and not entry.logs)
    if kind is None:
        return
    cases: dict[Hashable, list[LogMessage]] = {}
    rest: list[LogMessage] = []
    for message in reversed(messages):
        case = message.case()
        if case in cases or len(cases) < KEPT_OF_EACH_KIND:
            cases.setdefault(case, []).append(message)
        else:
            rest.append(message)
    sightings = [_finding(kind, alike, _fields(alike[0], log)) for alike in reversed(cases.values())]
    findings.note_all(kind, sightings, _finding(kind, rest, {}) if rest else None)


def _fields(message: LogMessage, log: str) -> dict[str, str]:
    return printable({"log": log, "job": message.job, "slot": message.slot, **message.fields, "pid": None})


def _finding(kind: FindingKind, latest_first: Sequence[LogMessage], fields: Mapping[str, str]) -> Finding:
    first, last = latest_first[-1], latest_first[0]
    return Finding(kind, fields, first.time, last.time, first.position, len(latest_first))


@cache
def _finding_kind(entry: Message, of_one_job: bool) -> FindingKind | None:
    if entry.concern is None:
        return None
    severity = Severity[entry.concern.severity.upper()]
    if not of_one_job:
        return FindingKind(entry.event, severity, entry.meaning, entry.concern.advice)
    if severity is not Severity.CRITICAL:
        return _finding_kind(entry, False)
    # What would take a daemon down costs a shadow or a starter one run of one job.
    return FindingKind(f"job_{entry.event}", Severity.WARNING, entry.meaning, entry.concern.advice)
