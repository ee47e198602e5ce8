"""All that the runtime is told, as plain values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path

from msgspec import Struct

from htcondor_exporter.runtime.hub import Selection
from htcondor_exporter.sources.ads.schedule import Timing

_SLOW_INTERVAL = 300
_REST_FACTOR = 20
_INTERVAL_A_JOB = 0.0012
"""The queries that it paces cost a schedd about 9 µs a job, so they take under 1% of a core."""


@dataclass(frozen=True, kw_only=True)
class RuntimeOptions:
    selection: Selection
    caps: Mapping[str, int]
    state_dir: Path
    interval: float | None = None
    """In place of every source's own."""
    timeout: float = 30
    pool: Sequence[str] = ()
    """Central managers to watch, in place of those configured."""
    exclude_schedds: Sequence[str] = ()
    token_dir: Path | None = None
    log_dir: Path | None = None
    user_logs: Sequence[Path] = ()
    timezone: tzinfo | None = None
    procfs: Path | None = None

    def timing(self, default_interval: float) -> Timing:
        if self.interval is None:
            return Timing(default_interval, _SLOW_INTERVAL, self.timeout, _REST_FACTOR, _INTERVAL_A_JOB)
        return Timing(self.interval, self.interval, self.timeout, rest_factor=0)


class ShownSetting(Struct, frozen=True):
    """A setting in force, as the status page and `check` show it."""

    key: str
    value: str
    is_default: bool
