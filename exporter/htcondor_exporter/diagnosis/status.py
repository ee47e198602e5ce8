"""What the status page and `check` both show, as plain values: the verdict, and how the exporter fares."""

from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct

from htcondor_exporter.diagnosis.verdict import FindingGroup, Verdict
from htcondor_exporter.runtime.options import ShownSetting
from htcondor_exporter.sources.base import Fix


class Health(StrEnum):
    """Worst first."""

    FAILING = "failing"
    WAITING = "waiting"
    """Its first round has not ended."""
    OK = "ok"
    IDLE = "idle"
    """A collector that has nothing to do on this machine."""
    OFF = "off"


class Part(Struct, frozen=True):
    """A source or a collector."""

    name: str
    target: str
    state: Health
    last_success: float | None = None
    duration: float | None = None
    last_error: str | None = None
    """It stays after a recovery."""
    last_error_time: float | None = None

    @property
    def title(self) -> str:
        return self.name if self.target in ("", self.name) else f"{self.name} {self.target}"


class File(Struct, frozen=True):
    log: str
    path: str
    state: Health
    size: int | None
    modified: float | None


class Symptom(Struct, frozen=True):
    subjects: list[str]
    text: str


class Problem(Struct, frozen=True):
    """All that one fix cures."""

    is_failure: bool
    """Else a warning: every source may work, yet something is missing or wrong."""
    symptoms: list[Symptom]
    fix: Fix


class Suggestion(Struct, frozen=True):
    gain: str
    how: Fix


class Figure(Struct, frozen=True):
    name: str
    value: int
    among: str
    """What it is a part of, as in "of 96"."""


class IdleJobs(Struct, frozen=True):
    reason: str
    meaning: str
    jobs: int


class Status(Struct, frozen=True, kw_only=True):
    ok: bool
    """Every source that is on has answered, and no collector fails."""
    verdict: Verdict = Verdict.HEALTHY
    """Trouble if it is not `ok`, or if an active finding is more than a notice."""
    headline: str
    """The most pressing trouble, by name."""
    sources_summary: str = ""
    version: str
    machine: str
    user: str
    scopes: list[str]
    time: float
    problems: list[Problem]
    suggestions: list[Suggestion]
    findings: list[FindingGroup]
    figures: list[Figure] = []
    idle_jobs: list[IdleJobs] = []
    sources: list[Part]
    collectors: list[Part]
    files: list[File]
    settings: list[ShownSetting]


def by_kind(sources: Iterable[Part]) -> dict[tuple[str, Health], list[Part]]:
    """Sources of one name and state together, so that hundreds of schedds can be folded into a row."""
    groups: dict[tuple[str, Health], list[Part]] = {}
    for source in sources:
        groups.setdefault((source.name, source.state), []).append(source)
    return groups
