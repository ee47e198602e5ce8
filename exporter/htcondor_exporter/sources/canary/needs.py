"""What the canary is asked to do, and what it reports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from htcondor_exporter.sources.base import Need


class Mode(StrEnum):
    TRANSFER = "transfer"
    SHARED_FS = "shared_fs"


class Result(StrEnum):
    SUCCESS = "success"
    EMPTY_OUTPUT = "empty_output"
    WRONG_OUTPUT = "wrong_output"
    EXIT_NONZERO = "exit_nonzero"
    SIGNAL = "signal"
    HELD = "held"
    NOT_RUN = "not_run"

    @property
    def is_verdict(self) -> bool:
        return self not in (Result.HELD, Result.NOT_RUN)


class Target(NamedTuple):
    machine: str
    mode: Mode


class Verdict(NamedTuple):
    passed: bool
    time: float


class Ending(NamedTuple):
    target: Target
    result: Result
    hold_code: int | None = None


@dataclass(frozen=True)
class Report:
    time: float
    verdicts: Mapping[Target, Verdict | None]
    """For all that is to be tested."""
    endings: Sequence[Ending]
    """Of the canaries that have ended since the last report."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Canaries(Need[Report]):
    interval: float
    """From one submission to the next, at the least."""
    timeout: float
    modes: Sequence[Mode]
    constraint: str
    """On slot ads."""
    directory: Path | None
    commands: Mapping[str, str]
    """The site's additions to the submit description."""
