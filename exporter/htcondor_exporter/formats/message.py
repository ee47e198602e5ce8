"""The shape of an entry in the catalog of log messages."""

import re
from typing import Literal, NamedTuple


class Wording:
    """One way in which some version of HTCondor puts a message."""

    def __init__(self, pattern: str, example: str, *, bare: bool = False, **fixed: str) -> None:
        self.pattern = pattern
        """Matches from the start of the message, within its line. A group is named or captures nothing."""
        self.example = example
        self.bare = bare
        """The line has no header."""
        self.fixed = fixed
        """Fields that follow from the wording itself."""

    @property
    def compiled(self) -> re.Pattern[bytes]:
        return re.compile(self.pattern.encode())


class Concern(NamedTuple):
    """What makes a message worth a finding."""

    severity: Literal["notice", "warning", "critical"]
    advice: str


class Message:
    def __init__(
        self,
        event: str,
        meaning: str,
        *wordings: Wording,
        logs: tuple[str, ...] = (),
        concern: Concern | None = None,
    ) -> None:
        self.event = event
        self.meaning = meaning
        self.wordings = wordings
        self.logs = logs
        """Where it counts; empty for every log. Elsewhere it is a copy or a forgery."""
        self.concern = concern
