"""Says, round after round, why one schedd's jobs are idle."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from htcondor_exporter.formats.matchmaking.circumstances import Growth
from htcondor_exporter.formats.matchmaking.reasons import IdleJobs
from htcondor_exporter.sources.ads.daemon import Target
from htcondor_exporter.sources.ads.schedule import Timing
from htcondor_exporter.sources.base import Delivery, Need, Saved, Source, SourceKey
from htcondor_exporter.sources.bindings.client import Client
from htcondor_exporter.sources.idle.requests import Effort
from htcondor_exporter.sources.idle.survey import PoolView, QueueSurvey

INTERVAL_A_JOB = 0.008
"""To group jobs by their requirements costs a schedd about 40 µs a job, so this takes 0.5% of a core."""
_SHARE_OF_TIMEOUT = 1 / 3
_MOST_REQUESTS = 8


@dataclass(frozen=True, eq=False)
class IdleReasons(Need[IdleJobs]):
    """From every schedd, where there is pool scope."""

    growth: Growth = "auto"


class IdleSource(Source):
    may_hang = False

    def __init__(
        self,
        need: IdleReasons,
        schedd: Target,
        pool: PoolView,
        client: Client,
        timing: Timing,
        saved: Callable[[SourceKey], Saved | None],
    ) -> None:
        self.key = SourceKey("idle", schedd.name)
        if last := saved(self.key):
            with suppress(msgspec.DecodeError):
                pool.grew_at = max(pool.grew_at, msgspec.json.decode(last.checkpoint, type=float))
        self._pool = pool
        self.needs = (need,)
        self.interval = timing.interval
        self.longest_step = _MOST_REQUESTS * timing.timeout
        self._survey = QueueSurvey(schedd, pool, client, timing.timeout, need.growth)
        self._timing = timing

    def poll(self) -> Iterator[Delivery]:
        timing = self._timing
        idle = self._survey.run(Effort(timing.timeout * _SHARE_OF_TIMEOUT))
        if timing.interval_a_job:
            self.interval = max(timing.interval, self._survey.queue_length * INTERVAL_A_JOB)
        checkpoint = msgspec.json.encode(self._pool.grew_at) if self._pool.grew_at else None
        yield Delivery(dict.fromkeys(self.needs, idle), checkpoint, next_in=self.interval)
