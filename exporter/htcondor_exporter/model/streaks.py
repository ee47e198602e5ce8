"""Findings that are a notice at first, and trouble once their collector has seen enough of them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from htcondor_exporter.formats.reader import Position
from htcondor_exporter.model.findings import Finding, FindingKind, Findings, Severity, printable

_MOST_STREAKS = 1000


@dataclass
class Streak:
    """The sightings of one finding since it last rested."""

    finding: Finding
    is_trouble: bool = False

    @property
    def count(self) -> int:
        return self.finding.count

    @property
    def seconds(self) -> float:
        return (self.finding.last or 0) - (self.finding.first or 0)


class Streaks:
    """`kind` describes the trouble. A pause of more than `rest` seconds starts a streak anew."""

    def __init__(
        self, findings: Findings, kind: FindingKind, *, rest: float = float("inf"), notices: bool = True
    ) -> None:
        self._findings = findings
        self._trouble = kind
        self._notice = replace(kind, severity=Severity.NOTICE)
        self._shows_notices = notices
        self._rest = rest
        self._streaks: dict[object, Streak] = {}

    def note(self, time: float | None, place: Position | None, /, **fields: object) -> Streak:
        return self.add(Finding(self._trouble, printable(fields), time, time, place))

    def add(self, sighting: Finding) -> Streak:
        key = tuple(self._identity(sighting.fields).items())
        streak = self._streaks.pop(key, None)
        if streak and (sighting.first or 0) - (streak.finding.last or 0) <= self._rest:
            total = streak.finding
            total.count, total.fields = total.count + sighting.count, sighting.fields
            total.last = sighting.last or total.last
        else:
            streak = Streak(replace(sighting))
        self._streaks[key] = streak
        if len(self._streaks) > _MOST_STREAKS:
            del self._streaks[next(iter(self._streaks))]
        self._show(sighting, streak)
        return streak

    def judge(self, streak: Streak, *, is_trouble: bool) -> None:
        """Shows all of the streak as trouble from now on, or as a notice again."""
        if streak.is_trouble != is_trouble:
            shown_as = self._trouble if streak.is_trouble else self._notice
            self._findings.withdraw(shown_as, **self._identity(streak.finding.fields))
            streak.is_trouble = is_trouble
            self._show(streak.finding, streak)

    def end(self, time: float | None, **scope: object) -> None:
        self._findings.end(time or 0, self._trouble, self._notice, **scope)

    def _show(self, finding: Finding, streak: Streak) -> None:
        if streak.is_trouble or self._shows_notices:
            kind = self._trouble if streak.is_trouble else self._notice
            self._findings.note_all(kind, [replace(finding, kind=kind)])

    def _identity(self, fields: Mapping[str, str]) -> dict[str, str]:
        return {name: value for name, value in fields.items() if name not in self._trouble.details}
