"""A schedd's queue as `why` asks it, and how that command finds the schedds."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Protocol

from htcondor_exporter.formats.matchmaking.circumstances import Growth
from htcondor_exporter.formats.matchmaking.reasons import IdleJobs
from htcondor_exporter.formats.table import Query, Table
from htcondor_exporter.sources.ads.daemon import Target
from htcondor_exporter.sources.ads.schedule import Timing
from htcondor_exporter.sources.base import SourceError
from htcondor_exporter.sources.bindings.client import Budget, Client
from htcondor_exporter.sources.bindings.requests import (
    QueryCollector,
    QueryQueue,
    ReadConfiguration,
    ReadKnob,
)
from htcondor_exporter.sources.bindings.tokens import Tokens
from htcondor_exporter.sources.bindings.workers import Workers
from htcondor_exporter.sources.idle.requests import Effort, QueryHistory
from htcondor_exporter.sources.idle.survey import PoolView, QueueSurvey

_HISTORY_TIMEOUT = 5
"""To look for a job that never was, the schedd reads its whole history."""
_SCHEDDS = Query("Scheduler", ("Name", "MyAddress"))


class JobQueue(Protocol):
    """A live schedd, or its saved ads."""

    schedd: str
    is_default: bool
    """HTCondor's tools need no `-name` for it."""

    def table(self, query: Query) -> Table: ...

    def history(self, query: Query) -> Table | None:
        """The latest job that has left the queue and matches; `None` if the history cannot be read."""

    def idle_jobs(self, constraint: str, effort: Effort) -> IdleJobs: ...


class LiveQueue:
    def __init__(self, target: Target, survey: QueueSurvey, client: Client) -> None:
        self.schedd = target.name
        self.is_default = target.local_name is not None
        self._locate = target.locate
        self._survey = survey
        self._client = client

    def table(self, query: Query) -> Table:
        return self._survey.ask(lambda address: QueryQueue(address, query))

    def history(self, query: Query) -> Table | None:
        with suppress(SourceError):
            return self._client.call(QueryHistory(self._locate(), query), Budget(_HISTORY_TIMEOUT))
        return None

    def idle_jobs(self, constraint: str, effort: Effort) -> IdleJobs:
        return self._survey.run(effort, constraint)


@contextmanager
def live_queues(
    pool: Sequence[str], schedd: str | None, token_dir: Path | None, timing: Timing, growth: Growth
) -> Iterator[list[JobQueue]]:
    """Those that `schedd` names; else the one that `condor_q` would ask; else all of the pool's."""
    tokens = Tokens(token_dir) if token_dir else None
    try:
        with closing(Workers(tokens.environment if tokens else dict)) as workers:
            client = Client(workers, lambda _: None)
            layout = None if pool else client.call(ReadConfiguration(), Budget(timing.timeout))
            if not (managers := pool or (layout.collector_hosts if layout else ())):
                raise SourceError("HTCondor is not configured here: give --htcondor.pool, or saved ads")
            local = (
                next((each for each in layout.of_kind("schedd") if not each.local_name), None)
                if layout
                else None
            )
            usual = client.call(ReadKnob("SCHEDD_HOST"), Budget(timing.timeout)) if layout else ""
            if local and not usual and schedd in (None, local.name):
                targets = [Target("schedd", local.name, local.address, "")]
            else:
                targets = _listed(client, managers, schedd or usual or "*", timing.timeout)
            view = PoolView(client, lambda: managers, timing)
            yield [
                LiveQueue(each, QueueSurvey(each, view, client, timing.timeout, growth), client)
                for each in targets
            ]
    finally:
        if tokens:
            tokens.close()


def _listed(client: Client, managers: Sequence[str], pattern: str, timeout: float) -> list[Target]:
    try:
        table = client.call(QueryCollector(managers[0], _SCHEDDS), Budget(timeout))
    except SourceError:
        if len(managers) == 1:
            raise
        return _listed(client, managers[1:], pattern, timeout)
    addresses = {row.text("Name") or "": row.text("MyAddress") for row in table}
    names = sorted(name for name in addresses if fnmatchcase(name.lower(), pattern.lower()))
    if not names:
        known = f"; it has {', '.join(sorted(addresses)[:10])}" if addresses else ""
        raise SourceError(f"the pool has no schedd{'' if pattern == '*' else f' called {pattern}'}{known}")
    return [Target("schedd", name, partial(str, addresses[name])) for name in names]
