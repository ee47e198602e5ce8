"""Findings: what is wrong, with the detail that a label cannot hold, such as the job, the hook or the reason.

A finding rests either on events or on a state.

- Events, such as a line in a log: call `note` for each. The finding is over once its kind's `quiet` time has
  passed without another, or when `end` says that the cause is gone.
- A state, such as a held job: declare the kind `lasting`. At each poll call `note` for all that is so, and
  then `end_unseen`. A poll that fails ends nothing, since losing sight of a fault does not mend it.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from dataclasses import KW_ONLY, dataclass
from enum import IntEnum

from htcondor_exporter.formats import text
from htcondor_exporter.formats.reader import Position

KEPT_OF_EACH_KIND = 20
QUIET_TIME = 300
HOLD_ADVICE = "{hold_advice}"
"""Stands for the advice that fits the hold code which the field `code` names."""


class Severity(IntEnum):
    NOTICE = 1
    """Worth knowing. The verdict stays `healthy`."""
    WARNING = 2
    CRITICAL = 3


@dataclass(frozen=True, eq=False)
class FindingKind:
    """`advice`, `headline`, `commands` and `cause` may name a finding's fields, as in `{job}`."""

    name: str
    severity: Severity
    summary: str
    advice: str
    """What to try, in a sentence or two. A sentence is left out if a field that it names is missing."""
    lasting: bool = False
    """A state that each poll sees anew, so that seeing it again does not count."""
    _: KW_ONLY
    headline: str = ""
    """The summary with the names in it, as in "Job {job} is held". Without its fields, the summary stands."""
    commands: tuple[str, ...] = ()
    """To be copied into a shell. Values are quoted for it, and a command that lacks one is left out."""
    cause: str = ""
    """Findings of any kind that give the same text here are shown as one, as with "hook {path}"."""
    details: tuple[str, ...] = ()
    """Fields that may change while the finding stays the same one, such as a duration. The latest stand."""
    quiet: float = QUIET_TIME
    """Seconds without an event after which the finding is over."""
    trouble_from: int = 1
    """Fewer events than this are only a notice, because healthy pools have a few."""
    alert: str = ""
    """The alert whose runbook applies."""


@dataclass
class Finding:
    kind: FindingKind
    fields: Mapping[str, str]
    """Made by `printable`, and so without secrets. They are users' text: show them as text."""
    first: float | None
    last: float | None
    place: Position | None
    """Where it first showed."""
    count: int = 1
    ended: float | None = None
    """When a collector saw that its cause was gone."""
    earlier: int = 0
    """How many of `count` came before it was last over."""

    def is_active(self, now: float | None) -> bool:
        if self.ended is not None:
            return False
        return self.kind.lasting or now is None or self.last is None or now - self.last < self.kind.quiet


class Findings:
    """A short list: of each kind the latest few, and one entry without fields that sums up the rest.

    Safe to call from any thread.
    """

    def __init__(self, on_new: Callable[[Finding], None] | None = None) -> None:
        self._on_new = on_new
        self._lock = threading.RLock()
        self._latest: defaultdict[FindingKind, dict[object, Finding]] = defaultdict(dict)
        self._rest: dict[FindingKind, Finding] = {}
        self._seen_in_this_poll: defaultdict[FindingKind, set[object]] = defaultdict(set)
        self._polled: set[FindingKind] = set()

    def note(
        self, kind: FindingKind, time: float | None, place: Position | None = None, /, **fields: object
    ) -> None:
        """Sightings of one kind with the same fields are one finding. Empty fields are left out.

        Pass a reason or an error whole: its secrets are removed here, and it is cut short.
        """
        self.note_all(kind, [Finding(kind, printable(fields), time, time, place)])

    def note_all(self, kind: FindingKind, sightings: Iterable[Finding], rest: Finding | None = None) -> None:
        """The latest last. `rest` sums up those that could not have stayed in the list."""
        with self._lock:
            for sighting in sightings:
                self._add(kind, sighting)
            if rest:
                self._leave_out(rest)

    def end_unseen(self, time: float, /, *kinds: FindingKind, **scope: object) -> None:
        """Closes a poll: ends the findings of these kinds that were not noted since the last such call.

        `scope` keeps it to those with the given fields, as in `schedd=name` after a poll of one schedd.
        """
        with self._lock:
            self._polled.update(kinds)
            for kind in kinds:
                seen = self._seen_in_this_poll[kind]
                for key, finding in self._standing(kind, scope):
                    if key not in seen:
                        finding.ended = time
                    seen.discard(key)
                self._end_the_rest(kind, time)

    def end(self, time: float, /, *kinds: FindingKind, **scope: object) -> None:
        """The cause is gone: ends the findings of these kinds that have the given fields."""
        with self._lock:
            for kind in kinds:
                for _, finding in self._standing(kind, scope):
                    # Files are read side by side, so a repair may be heard of after a later failure.
                    if kind.lasting or (finding.last or 0) <= time:
                        finding.ended = time
                self._end_the_rest(kind, time)

    def end_abandoned(self, before: float) -> None:
        """Ends the states that no poll has looked at since `before`, as when a collector was turned off."""
        with self._lock:
            for kind in self._polled:
                for _, finding in self._standing(kind, {}):
                    if finding.last is not None and finding.last < before:
                        finding.ended = finding.last
                self._end_the_rest(kind, before)

    def withdraw(self, kind: FindingKind, /, **scope: object) -> None:
        """Takes back the findings with the given fields, because later events show them in another light."""
        with self._lock:
            latest, wanted = self._latest[kind], printable(scope).items()
            for key in [key for key, finding in latest.items() if wanted <= finding.fields.items()]:
                del latest[key]

    def __iter__(self) -> Iterator[Finding]:
        """Copies, worst first."""
        with self._lock:
            found = [copy(finding) for latest in self._latest.values() for finding in latest.values()]
            found.sort(key=lambda finding: -finding.count)
            found += map(copy, self._rest.values())
        return iter(sorted(found, key=lambda finding: (-finding.kind.severity, finding.kind.name)))

    def _add(self, kind: FindingKind, sighting: Finding) -> None:
        latest = self._latest[kind]
        key = tuple(field for field in sighting.fields.items() if field[0] not in kind.details)
        known = latest.pop(key, None)
        if not known and len(latest) >= KEPT_OF_EACH_KIND and not self._make_room(kind):
            self._leave_out(sighting)
            return
        is_new = not (known and known.is_active(sighting.first))
        if known:
            _absorb(known, sighting)
            known.fields = sighting.fields
        latest[key] = known or sighting
        if kind.lasting:
            self._seen_in_this_poll[kind].add(key)
        if is_new and self._on_new:
            self._on_new(sighting)

    def _make_room(self, kind: FindingKind) -> bool:
        """What has ended goes first. A state that stands keeps its place, or each poll would renew all."""
        latest = self._latest[kind]
        key = next((key for key, finding in latest.items() if finding.ended is not None), None)
        if key is None and kind.lasting:
            return False
        leaving = latest.pop(next(iter(latest)) if key is None else key)
        self._seen_in_this_poll[kind].discard(key)
        if not kind.lasting:
            self._leave_out(leaving)
        return True

    def _leave_out(self, finding: Finding) -> None:
        if rest := self._rest.get(finding.kind):
            _absorb(rest, finding)
        else:
            self._rest[finding.kind] = rest = copy(finding)
            rest.fields = {}

    def _standing(self, kind: FindingKind, scope: Mapping[str, object]) -> list[tuple[object, Finding]]:
        if not (latest := self._latest.get(kind)):
            return []
        wanted = printable(scope).items()
        return [(key, f) for key, f in latest.items() if f.ended is None and wanted <= f.fields.items()]

    def _end_the_rest(self, kind: FindingKind, time: float) -> None:
        rest = self._rest.get(kind)
        if rest and rest.ended is None and not self._standing(kind, {}):
            rest.ended = time


def printable(fields: Mapping[str, object]) -> dict[str, str]:
    """As a finding holds them: short, without secrets, and without the empty ones."""
    return text.quote_all({name: str(value) for name, value in fields.items() if value not in (None, "")})


def _absorb(finding: Finding, other: Finding) -> None:
    lasting = finding.kind.lasting
    is_past = other.ended is not None or (not lasting and (other.last or 0) < (finding.ended or 0))
    if is_past:
        finding.earlier += other.count
    elif not finding.is_active(other.first):
        finding.ended, finding.earlier = None, 0 if lasting else finding.count
        if lasting:
            finding.first = finding.last = None
    times = [time for time in (finding.first, finding.last, other.first, other.last) if time is not None]
    finding.first, finding.last = min(times, default=None), max(times, default=None)
    if not lasting:
        finding.count += other.count
