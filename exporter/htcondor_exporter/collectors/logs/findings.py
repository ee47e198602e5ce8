"""Turns log messages into findings, at a cost that a flood of them can bear."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import compress

from htcondor_exporter.formats.catalog.fatal import advice_for
from htcondor_exporter.formats.catalog.unknown import UNKNOWN_ERROR, is_fatal, shape_of
from htcondor_exporter.formats.daemon_log import Flood, LogMessage
from htcondor_exporter.formats.message import Message
from htcondor_exporter.formats.text import redact
from htcondor_exporter.model.findings import (
    KEPT_OF_EACH_KIND,
    Finding,
    FindingKind,
    Findings,
    Severity,
    printable,
)
from htcondor_exporter.model.streaks import Streaks

_UNKNOWN = FindingKind(
    "unknown_error",
    Severity.WARNING,
    "A log has an error that the exporter does not know.",
    "Read the lines around it, and judge whether it matters. HTCondor's manual and the archive of its users' "
    "list explain most errors.",
    headline="{log} has an error that the exporter does not know",
    commands=("grep -F -m3 -C5 {reason} {file}",),
    details=("reason",),
)
_STORM = FindingKind(
    "log_storm",
    Severity.CRITICAL,
    "A log rotates so fast that it destroys the evidence.",
    "Find the message that repeats, and stop its cause. To keep more meanwhile, raise the log's MAX_*_LOG "
    "and MAX_NUM_*_LOG.",
    headline="{log} is flooded, and rotates again and again",
    commands=("tail -n 20 {file}",),
    alert="HTCondorLogRotationStorm",
    quiet=120,
)

_PARTLY_HARMLESS = ("run_held", "reconnect")
_REPEATS = 3
_REST_OF_UNKNOWN_ERRORS = 3600
_REST_OF_KNOWN_ERRORS = 420
"""A little more than the five minutes after which a daemon sends its ad again."""
_ROTATIONS_OF_A_STORM, _REST_OF_A_STORM = 10, 30
_SHARE_WORTH_A_LIST, _EXAMPLES = 0.1, 5
"""Where a full list would account for less of a flood than this, a few examples say as much."""
_LONGEST_COMPARED = 1000
_DIGITS_AS_ZERO = str.maketrans("123456789", "0" * 9)


class MessageFindings:
    """Remembers enough of each message's past to tell a few lines from a fault that goes on."""

    def __init__(self, findings: Findings, *, replaying: bool) -> None:
        self._findings = findings
        self._replaying = replaying
        self._unknown = Streaks(findings, _UNKNOWN, rest=_REST_OF_UNKNOWN_ERRORS)
        self._storms = Streaks(findings, _STORM, rest=_REST_OF_A_STORM, notices=False)
        self._persisting: dict[Message, Streaks] = {}

    def note(self, messages: Sequence[LogMessage], log: str, *, of_one_job: bool) -> None:
        """`messages` are of one event, in the order of the file."""
        if messages[0].event in _PARTLY_HARMLESS:
            messages = [message for message in messages if message.entry.concern]
        if not messages:
            return
        entry = messages[0].entry
        if entry is UNKNOWN_ERROR:
            self._note_unknown(messages, log)
        elif entry.concern and entry.concern.warning_after:
            self._note_persisting(messages, log, entry.concern.warning_after)
        else:
            note_messages(self._findings, messages, log, of_one_job=of_one_job, replaying=self._replaying)
        if entry.event == "log_rotated":
            for message in messages:
                streak = self._storms.note(message.time, message.position, log=log)
                self._storms.judge(streak, is_trouble=streak.count >= _ROTATIONS_OF_A_STORM)

    def note_flood(self, flood: Flood, log: str) -> None:
        """Of more cases than the list could hold, only the most frequent and latest are named."""
        kind = _finding_kind(flood.entry, False, self._replaying)
        assert kind
        cases = flood.cases()
        counts = Counter(reversed(cases))
        named = sorted(counts, key=counts.__getitem__, reverse=True)[:KEPT_OF_EACH_KIND]
        if sum(map(counts.__getitem__, named)) < len(cases) * _SHARE_WORTH_A_LIST:
            del named[_EXAMPLES:]
        lines: dict[bytes, list[int]] = {case: [] for case in reversed(named)}
        for index in compress(range(len(cases)), map(lines.__contains__, cases)):
            lines[cases[index]].append(index)
        sightings = []
        for indexes in lines.values():
            first, last = flood.line(indexes[0]), flood.line(indexes[-1])
            sightings.append(
                Finding(kind, _fields(last, log), first.time, last.time, first.position, len(indexes))
            )
        others = len(flood) - sum(sighting.count for sighting in sightings)
        rest = Finding(kind, {}, flood.time, flood.line(-1).time, flood.position, others) if others else None
        self._findings.note_all(kind, sightings, rest)

    def _note_unknown(self, messages: Sequence[LogMessage], log: str) -> None:
        for shape, alike in _grouped(messages, _shape).items():
            for burst in _bursts(alike, _REST_OF_UNKNOWN_ERRORS):
                example = burst[-1].text
                fields = printable({"log": log, "shape": shape, "reason": example})
                streak = self._unknown.add(_finding(_UNKNOWN, burst, fields))
                if streak.count >= _REPEATS or is_fatal(example):
                    self._unknown.judge(streak, is_trouble=True)

    def _note_persisting(self, messages: Sequence[LogMessage], log: str, patience: float) -> None:
        entry = messages[0].entry
        kind = _persisting_kind(entry)
        if entry not in self._persisting:
            self._persisting[entry] = Streaks(self._findings, kind, rest=_REST_OF_KNOWN_ERRORS)
        streaks = self._persisting[entry]
        for alike in _grouped(messages, LogMessage.case).values():
            for burst in _bursts(alike, _REST_OF_KNOWN_ERRORS):
                streak = streaks.add(_finding(kind, burst, _fields(burst[-1], log)))
                streaks.judge(streak, is_trouble=streak.seconds >= patience)


def note_messages(
    findings: Findings, messages: Sequence[LogMessage], log: str, *, of_one_job: bool, replaying: bool = False
) -> None:
    """`messages` are of one event. Only the latest few cases can be listed, so only they are read in full."""
    entry = messages[0].entry
    kind = _finding_kind(entry, of_one_job and not entry.logs, replaying)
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
    for alike in reversed(cases.values()):
        fields = _fields(alike[0], log)
        its_kind = _with_advice(kind, advice_for(fields["reason"])) if entry.event == "exception" else kind
        findings.note_all(its_kind, [_finding(its_kind, alike[::-1], fields)])
    if rest:
        findings.note_all(kind, [], _finding(kind, rest[::-1], {}))


def _grouped(
    messages: Sequence[LogMessage], key: Callable[[LogMessage], Hashable]
) -> Mapping[Hashable, list[LogMessage]]:
    groups: defaultdict[Hashable, list[LogMessage]] = defaultdict(list)
    for message in messages:
        groups[key(message)].append(message)
    return groups


def _bursts(messages: Sequence[LogMessage], rest: float) -> Iterator[Sequence[LogMessage]]:
    """Parts with no pause longer than `rest`. Halving spares a flood the dating of each line."""
    if (messages[-1].time or 0) - (messages[0].time or 0) <= rest:
        yield messages
    else:
        yield from _bursts(messages[: len(messages) // 2], rest)
        yield from _bursts(messages[len(messages) // 2 :], rest)


def _shape(message: LogMessage) -> str:
    return _remembered_shape(message.text[:_LONGEST_COMPARED].translate(_DIGITS_AS_ZERO))


@lru_cache(maxsize=256)
def _remembered_shape(error: str) -> str:
    """Secrets go first, since masking takes away the marks by which they are known."""
    return shape_of(redact(error))


def _fields(message: LogMessage, log: str) -> dict[str, str]:
    names = {"log": log, "job": message.job, "slot": message.slot}
    return printable({**names, **message.fields, "pid": None, "reason": message.text})


def _finding(kind: FindingKind, messages: Sequence[LogMessage], fields: Mapping[str, str]) -> Finding:
    first, last = messages[0], messages[-1]
    return Finding(kind, fields, first.time, last.time, first.position, len(messages))


@cache
def _finding_kind(entry: Message, of_one_job: bool, replaying: bool) -> FindingKind | None:
    if (concern := entry.concern) is None:
        return None
    if of_one_job and concern.severity != "critical":
        return _finding_kind(entry, False, replaying)
    name = entry.event
    if of_one_job:
        # What would take a daemon down costs a shadow or a starter one run of one job.
        name, severity = f"job_{name}", Severity.WARNING
    elif concern.severity == "job":
        severity = Severity.WARNING if replaying else Severity.NOTICE
    else:
        severity = Severity[concern.severity.upper()]
    return FindingKind(
        name,
        severity,
        entry.meaning,
        concern.advice,
        headline=concern.headline,
        commands=concern.commands,
        cause=concern.cause,
        details=("reason",),
        alert="" if of_one_job else concern.alert,
    )


@cache
def _persisting_kind(entry: Message) -> FindingKind:
    kind = _finding_kind(entry, False, False)
    assert kind
    details = ("reason", "job", "slot")
    return replace(kind, severity=Severity.WARNING, details=details, quiet=_REST_OF_KNOWN_ERRORS)


@cache
def _with_advice(kind: FindingKind, advice: str | None) -> FindingKind:
    return replace(kind, advice=advice) if advice else kind
