"""The detail that a label cannot hold: which job, which hook, and where to look."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum

from htcondor_exporter.formats import text
from htcondor_exporter.formats.reader import Position

KEPT_OF_EACH_KIND = 20
_LONGEST_FIELD = 200


class Severity(IntEnum):
    NOTICE = 1
    WARNING = 2
    CRITICAL = 3


@dataclass(frozen=True, eq=False)
class FindingKind:
    name: str
    severity: Severity
    summary: str
    advice: str
    """What to try, in a sentence or two."""
    lasting: bool = False
    """A state that each poll sees anew, so that seeing it again does not count."""


@dataclass
class Finding:
    kind: FindingKind
    fields: Mapping[str, str]
    """Parsed values, never a raw line. They are users' text: show them as text."""
    first: float | None
    last: float | None
    place: Position | None
    """Where it first showed."""
    count: int = 1


class Findings:
    """A short list: of each kind the latest few, and one entry without fields that sums up the rest."""

    def __init__(self, on_new: Callable[[Finding], None] | None = None) -> None:
        self._on_new = on_new
        self._latest: defaultdict[FindingKind, dict[object, Finding]] = defaultdict(dict)
        self._rest: dict[FindingKind, Finding] = {}

    def note(
        self, kind: FindingKind, time: float | None, place: Position | None = None, /, **fields: object
    ) -> None:
        """Sightings of one kind with the same fields are one finding. Empty fields are left out."""
        self.note_all(kind, [Finding(kind, printable(fields), time, time, place)])

    def note_all(self, kind: FindingKind, sightings: Iterable[Finding], rest: Finding | None = None) -> None:
        """The latest last. `rest` sums up those that could not have stayed in the list."""
        latest = self._latest[kind]
        for sighting in sightings:
            key = tuple(sighting.fields.items())
            if known := latest.pop(key, None):
                _absorb(known, sighting)
            elif self._on_new:
                self._on_new(sighting)
            latest[key] = known or sighting
        while len(latest) > KEPT_OF_EACH_KIND:
            self._leave_out(latest.pop(next(iter(latest))))
        if rest:
            self._leave_out(rest)

    def __iter__(self) -> Iterator[Finding]:
        """Worst first."""
        found = [finding for latest in self._latest.values() for finding in latest.values()]
        found.sort(key=lambda finding: -finding.count)
        found += self._rest.values()
        return iter(sorted(found, key=lambda finding: (-finding.kind.severity, finding.kind.name)))

    def _leave_out(self, finding: Finding) -> None:
        kind = finding.kind
        empty = Finding(kind, {}, None, None, finding.place, 1 if kind.lasting else 0)
        _absorb(self._rest.setdefault(kind, empty), finding)


def printable(fields: Mapping[str, object]) -> dict[str, str]:
    """As a finding holds them: short, and without the empty ones."""
    return {
        name: text.printable(str(value)[:_LONGEST_FIELD])
        for name, value in fields.items()
        if value not in (None, "")
    }


def _absorb(finding: Finding, other: Finding) -> None:
    times = [time for time in (finding.first, finding.last, other.first, other.last) if time is not None]
    finding.first, finding.last = min(times, default=None), max(times, default=None)
    if not finding.kind.lasting:
        finding.count += other.count
