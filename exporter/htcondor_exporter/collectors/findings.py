"""The detail that a label cannot hold: which job, which hook, and where to look."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum

from htcondor_exporter.formats.reader import Position

_KEPT_OF_EACH_KIND = 20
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
        texts = {name: _printable(str(value)) for name, value in fields.items() if value not in (None, "")}
        sighting = Finding(kind, texts, time, time, place)
        latest, key = self._latest[kind], tuple(texts.items())
        if known := latest.pop(key, None):
            _absorb(known, sighting)
        elif self._on_new:
            self._on_new(sighting)
        latest[key] = known or sighting
        if len(latest) > _KEPT_OF_EACH_KIND:
            oldest = latest.pop(next(iter(latest)))
            _absorb(
                self._rest.setdefault(
                    kind, Finding(kind, {}, None, None, oldest.place, 1 if kind.lasting else 0)
                ),
                oldest,
            )

    def __iter__(self) -> Iterator[Finding]:
        """Worst first."""
        found = [finding for latest in self._latest.values() for finding in latest.values()]
        found.sort(key=lambda finding: -finding.count)
        found += self._rest.values()
        return iter(sorted(found, key=lambda finding: (-finding.kind.severity, finding.kind.name)))


def _absorb(finding: Finding, other: Finding) -> None:
    times = [time for time in (finding.first, finding.last, other.first, other.last) if time is not None]
    finding.first, finding.last = min(times, default=None), max(times, default=None)
    if not finding.kind.lasting:
        finding.count += other.count


def _printable(text: str) -> str:
    text = text[:_LONGEST_FIELD]
    return text if text.isprintable() else "".join(c if c.isprintable() else "\ufffd" for c in text)
