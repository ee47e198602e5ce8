"""The shape of an entry in the catalog of log messages."""

from typing import Literal, NamedTuple

JOB = r"(?P<job>\d{1,10}\.\d{1,10})"
SIGNAL = r"(?:signal (?P<signal>\d{1,3}))?"
"""Optional, since Windows writes `exception` and a code in its place."""
ADDRESS = r"<(?P<address>[^?>\s]{1,100})"
"""The host and port at the start of a daemon's address."""
LONGER_THAN_A_RESTART = 600


class Wording:
    """One way in which some version of HTCondor puts a message."""

    def __init__(self, pattern: str, example: str, *, bare: bool = False, **fixed: str) -> None:
        self.pattern = pattern
        """Matches from the start of the message, within its line. A group is named or captures nothing."""
        self.example = example
        self.bare = bare
        """The line has no header."""
        self.fixed = fixed
        """Fields that follow from the wording itself. `detail` is fit to be a label."""


class Concern(NamedTuple):
    """What makes a message worth a finding. The texts may name its fields, and `log`, as in `{host}`."""

    severity: Literal["notice", "warning", "critical", "job"]
    """`job` is one job's trouble: a warning in saved files, and a notice on a pool, which always has some."""
    advice: str
    headline: str = ""
    commands: tuple[str, ...] = ()
    cause: str = ""
    """Findings with the same text here are shown as one."""
    alert: str = ""
    warning_after: float | None = None
    """Seconds after which a notice that keeps coming is a warning. A restart causes a short burst of many."""


class Message:
    def __init__(
        self,
        event: str,
        meaning: str,
        *wordings: Wording,
        logs: tuple[str, ...] = (),
        concern: Concern | None = None,
        counted: bool = True,
        echo: str = "",
    ) -> None:
        self.event = event
        self.meaning = meaning
        self.wordings = wordings
        self.logs = logs
        """Where it counts; empty for every log. Elsewhere it is a copy or a forgery."""
        self.concern = concern
        self.counted = counted
        """False for a line that has a metric of its own, or only explains another."""
        self.echo = echo
        """For a message that comes in floods: the whole line that HTCondor writes after it, as a pattern."""
