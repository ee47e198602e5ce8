"""The verdict: joins findings by their cause, tells which are over, and fills in their advice.

The status page, `check` and `replay` all show what this gives.
"""

import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import StrEnum

from msgspec import Struct

from htcondor_exporter.diagnosis.holds import hold_advice
from htcondor_exporter.diagnosis.wording import some_of
from htcondor_exporter.formats.reader import Position
from htcondor_exporter.formats.text import is_verbatim, printable
from htcondor_exporter.model.findings import HOLD_ADVICE, Finding, FindingKind, Severity

EXIT_STATUS_FOR_TROUBLE = 3

_FIELD = re.compile(r"(?<!\$)\{([a-z_]+)\}")
_SENTENCE_BREAK = re.compile(r"(?<=[.!?]) +")
_CASES_WITH_COMMANDS = 3
GOING_ON = 60
"""Events that stopped longer ago than this are not over yet, but give way to what is happening now."""


class Verdict(StrEnum):
    HEALTHY = "healthy"
    TROUBLE = "trouble"


class Sighting(Struct, frozen=True):
    """One case of a finding: one job, hook or machine."""

    fields: dict[str, str]
    """Empty in the one that sums up those that are not listed."""
    count: int
    first: float | None
    last: float | None
    place: str
    kind: str = ""
    summary: str = ""
    active: bool = True
    file: str | None = None
    line: int | None = None


class FindingGroup(Struct, frozen=True):
    """The findings of one cause. The leading case gives it its kind, its headline and its fields."""

    name: str
    severity: str
    summary: str
    advice: str
    sightings: list[Sighting]
    """The leading one first."""
    kind: str = ""
    """The same as `name`."""
    active: bool = True
    headline: str = ""
    count: int = 1
    first: float | None = None
    last: float | None = None
    fields: dict[str, str] = {}
    place: str = ""
    commands: list[str] = []
    alert: str = ""
    over_at: float | None = None
    """When it will be over if nothing more happens. None where it rests on a state, or is over."""

    @property
    def is_notice(self) -> bool:
        return self.severity == Severity.NOTICE.name.lower()


def live_groups(findings: Iterable[Finding], now: float) -> list[FindingGroup]:
    """What is wrong now comes first. What is over comes last, and has no advice."""

    def rank(finding: Finding, severity: Severity) -> tuple[float, ...]:
        if not finding.is_active(now):
            return (0, severity > Severity.NOTICE, finding.ended or finding.last or 0)
        going_on = finding.kind.lasting or now - (finding.last or now) < GOING_ON
        began = now if finding.first is None else finding.first
        # What has a runbook is more likely the cause than an error that came with it.
        says_more = finding.kind.lasting, bool(finding.kind.alert)
        return (1, severity > Severity.NOTICE, going_on, severity, *says_more, began)

    return _groups(findings, now, rank, live=True)


def past_groups(findings: Iterable[Finding], end: float | None) -> list[FindingGroup]:
    """For saved files, in which trouble counts even if it was over by their `end`. Worst first."""

    def rank(finding: Finding, severity: Severity) -> tuple[float, ...]:
        return (severity, finding.kind.lasting, finding.count)

    return _groups(findings, end, rank, live=False)


def verdict_of(groups: Iterable[FindingGroup]) -> Verdict:
    return Verdict.HEALTHY if all(group.is_notice for group in groups) else Verdict.TROUBLE


def _groups(
    findings: Iterable[Finding],
    now: float | None,
    rank: Callable[[Finding, Severity], tuple[float, ...]],
    *,
    live: bool,
) -> list[FindingGroup]:
    findings = list(findings)
    severities = _severities(findings, now if live else None)

    def severity(finding: Finding) -> Severity:
        return severities[finding.kind, not live or finding.is_active(now)]

    def order(finding: Finding) -> tuple[float, ...]:
        return rank(finding, severity(finding))

    ranked = []
    for cases in _joined(findings):
        cases.sort(key=order, reverse=True)
        # The entry that sums up the unlisted has no names to lead with.
        leader = next((case for case in cases if case.fields and case.kind is cases[0].kind), cases[0])
        if leader.is_active(now) < cases[0].is_active(now) and live:
            leader = cases[0]
        position = order(cases[0])
        cases.sort(key=lambda case: (case is not leader, not case.fields))
        advised = [case for case in cases if not live or case.is_active(now)]
        ranked.append((position, _group(cases, advised, severity(leader), now)))
    ranked.sort(key=lambda each: each[0], reverse=True)
    return [group for _, group in ranked]


def _severities(findings: Sequence[Finding], now: float | None) -> dict[tuple[FindingKind, bool], Severity]:
    """By kind, and whether active. With no `now`, all count together, as active."""
    counts: defaultdict[tuple[FindingKind, bool], int] = defaultdict(int)
    for finding in findings:
        if now is None:
            counts[finding.kind, True] += finding.count
        elif finding.is_active(now):
            counts[finding.kind, True] += max(1, finding.count - finding.earlier)
        else:
            counts[finding.kind, False] += finding.count
    return {
        (kind, active): kind.severity if count >= kind.trouble_from else Severity.NOTICE
        for (kind, active), count in counts.items()
    }


def _joined(findings: Sequence[Finding]) -> list[list[Finding]]:
    """Causes that show in the same kinds of finding are listed together, so 20 bad machines are one group."""
    by_cause: defaultdict[object, list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.fields:
            by_cause[_filled(finding.kind.cause, finding.fields) or finding.kind].append(finding)
    by_kinds: defaultdict[frozenset[FindingKind], list[Finding]] = defaultdict(list)
    for cases in by_cause.values():
        by_kinds[frozenset(case.kind for case in cases)] += cases
    for rest in (finding for finding in findings if not finding.fields):
        homes = (kinds for kinds in by_kinds if rest.kind in kinds)
        by_kinds[min(homes, key=len, default=frozenset([rest.kind]))].append(rest)
    return list(by_kinds.values())


def _group(
    cases: Sequence[Finding], advised: Sequence[Finding], severity: Severity, now: float | None
) -> FindingGroup:
    leader, kind = cases[0], cases[0].kind
    alike = [case for case in advised or cases if case.kind is kind]
    return FindingGroup(
        name=kind.name,
        kind=kind.name,
        severity=severity.name.lower(),
        summary=kind.summary,
        headline=_headline(alike),
        active=any(case.is_active(now) for case in cases),
        advice=_advice(leader) if advised else "",
        commands=list(dict.fromkeys(_commands([case for case in advised if case.ended is None]))),
        alert=kind.alert,
        over_at=_over_at([case for case in cases if case.is_active(now)]),
        count=sum(case.count for case in cases if case.kind is kind),
        first=min((case.first for case in cases if case.first is not None), default=None),
        last=max((case.last for case in cases if case.last is not None), default=None),
        fields=dict(leader.fields),
        place=_place(leader.place),
        sightings=[_sighting(case, now) for case in cases],
    )


def _over_at(active: Sequence[Finding]) -> float | None:
    if any(case.kind.lasting or case.last is None for case in active):
        return None
    return max(((case.last or 0) + case.kind.quiet for case in active), default=None)


def _headline(alike: Sequence[Finding]) -> str:
    kind = alike[0].kind
    named = list(dict.fromkeys(filter(None, (_filled(kind.headline, case.fields) for case in alike))))
    if not named:
        return kind.summary.rstrip(".")
    others, unlisted = len(named) - 1, any(not case.fields for case in alike)
    if not others:
        return named[0] + _machines(alike)
    return f"{named[0]}, and {'at least ' if unlisted else ''}{others} more like it"


def _machines(alike: Sequence[Finding]) -> str:
    """For a headline that cannot name the machine itself, because a saved log does not tell it."""
    kind = alike[0].kind
    if "machine" in (*kind.details, *_FIELD.findall(kind.headline)):
        return ""
    machines = sorted({case.fields["machine"] for case in alike if "machine" in case.fields})
    return f" on {some_of(machines)}" if machines else ""


def _advice(finding: Finding) -> str:
    if finding.kind.advice == HOLD_ADVICE:
        return hold_advice(finding.fields.get("code", ""))
    sentences = _SENTENCE_BREAK.split(finding.kind.advice)
    return " ".join(filter(None, (_filled(sentence, _values(finding)) for sentence in sentences)))


def _commands(cases: Sequence[Finding]) -> Iterator[str]:
    served: defaultdict[FindingKind, int] = defaultdict(int)
    for case in cases:
        served[case.kind] += 1
        if served[case.kind] <= _CASES_WITH_COMMANDS:
            # No quoting keeps a program from taking a user's text such as "-all" for an option.
            arguments = {
                name: shlex.quote(value)
                for name, value in _values(case).items()
                if is_verbatim(value) and not value.startswith("-")
            }
            yield from filter(None, (_filled(command, arguments) for command in case.kind.commands))


def _values(finding: Finding) -> Mapping[str, str]:
    return {"file": printable(finding.place.path), **finding.fields} if finding.place else finding.fields


def _filled(template: str, values: Mapping[str, str]) -> str:
    """Empty if a field that it names is missing."""
    if not values.keys() >= set(_FIELD.findall(template)):
        return ""
    return _FIELD.sub(lambda field: values[field[1]], template)


def _sighting(finding: Finding, now: float | None) -> Sighting:
    place = finding.place
    return Sighting(
        fields=dict(finding.fields),
        count=finding.count,
        first=finding.first,
        last=finding.last,
        place=_place(place),
        kind=finding.kind.name,
        summary=finding.kind.summary,
        active=finding.is_active(now),
        file=printable(place.path) if place else None,
        line=place.line if place else None,
    )


def _place(place: Position | None) -> str:
    if place is None:
        return ""
    path = printable(place.path)
    if place.line is not None:
        return f"{path}, line {place.line}"
    return f"{path}, byte {place.offset}" if place.offset else path
