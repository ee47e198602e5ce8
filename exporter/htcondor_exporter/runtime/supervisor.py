"""Starts and stops the sources as the plan changes, and fails those that are stuck or behind."""

import logging
import time
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from htcondor_exporter.runtime.hub import Hub
from htcondor_exporter.runtime.options import RuntimeOptions
from htcondor_exporter.runtime.own_metrics import QUERIES
from htcondor_exporter.runtime.plan import POOL, Planner
from htcondor_exporter.runtime.runner import Runner
from htcondor_exporter.sources.base import Need, Source, SourceError, SourceKey
from htcondor_exporter.sources.bindings.client import Client
from htcondor_exporter.sources.bindings.tokens import Tokens
from htcondor_exporter.sources.bindings.workers import Workers
from htcondor_exporter.sources.configuration import ConfigurationSource
from htcondor_exporter.sources.proc.source import ProcessSource

_log = logging.getLogger(__name__)

# A busy machine can keep a healthy thread waiting for longer than a short timeout.
_LEAST_PATIENCE = 10
_DISCOVERY = SourceKey("discovery")


class Supervisor:
    def __init__(
        self,
        options: RuntimeOptions,
        hub: Hub,
        on_progress: Callable[[], None],
        *,
        repeat: bool = True,
        hurried: bool = False,
    ) -> None:
        self.hub = hub
        self._on_progress = on_progress
        self._repeat = repeat
        self._patience = max(options.timeout, _LEAST_PATIENCE)
        self._tokens = Tokens(options.token_dir) if options.token_dir else None
        self._workers = Workers(self._tokens.environment if self._tokens else dict)
        self.client = Client(self._workers, self._count_query, hurry=options.timeout / 2 if hurried else None)
        # A single round could not clear up after itself, so only the daemon writes to the pool.
        self.planner = Planner(options, hub, self.client, may_write=repeat)
        self._basis: object = None
        self._scopes: dict[str, str] = {}
        self._running: dict[SourceKey, tuple[Runner, Hashable]] = {}
        self._without_targets: Sequence[Need[Any]] = ()
        self._has_heard_all = False

    def tend(self) -> bool:
        """Start and stop sources as the plan changes. True if each has finished a round."""
        with self.hub.lock:
            if (basis := self.planner.basis()) != self._basis:
                self._basis = basis
                self._follow_plan()
            for runner, _ in self._running.values():
                runner.fail_if_stuck(self._patience)
            if self._repeat and self.hub.drop_old_answers(time.time()):
                self._on_progress()
            self._fail_needs_without_targets()
            all_heard = self._running.keys() <= self.hub.sources.keys()
            if all_heard and not self._has_heard_all:
                self._has_heard_all = True
                asked = {source.key: source.needs for source in self.sources}
                self.hub.forget_all_but(asked | {_DISCOVERY: self._without_targets})
                self._on_progress()
            return all_heard

    @property
    def sources(self) -> list[Source]:
        """Read it with the hub's lock held."""
        return [runner.source for runner, _ in self._running.values()]

    @property
    def master_runs(self) -> bool | None:
        status = self.hub.sources.get(ProcessSource.key)
        if not status or status.error:
            return None
        source = self._running[ProcessSource.key][0].source
        assert isinstance(source, ProcessSource)
        return source.master_runs

    @property
    def is_blind(self) -> bool:
        """HTCondor's configuration could not be read, and nothing else was named to watch."""
        status = self.hub.sources.get(ConfigurationSource.key)
        return bool(status and status.error) and len(self._running) == 1

    def stop(self) -> None:
        for runner, _ in self._running.values():
            runner.stop()
        for runner, _ in self._running.values():
            runner.source.withdraw()
        self._workers.close()
        if self._tokens:
            self._tokens.close()

    def _follow_plan(self) -> None:
        plan = {planned.source.key: planned for planned in self.planner.plan()}
        for key, (runner, recipe) in list(self._running.items()):
            if key not in plan or plan[key].recipe != recipe:
                runner.stop()
                # What its successor answers too stays until then, or until it is too old.
                kept = plan[key].source.needs if key in plan else ()
                self.hub.forget(key, [need for need in runner.source.needs if need not in kept])
                del self._running[key]
        for key in plan.keys() - self._running.keys():
            runner = Runner(plan[key].source, self.hub, self._on_progress, self._patience)
            self._running[key] = runner, plan[key].recipe
            runner.start(repeat=self._repeat)
        scopes = {
            "daemons": ",".join(local.local_name or local.daemon for local in self.planner.layout.daemons),
            "central_managers": ",".join(self.planner.central_managers),
        }
        if self._repeat and scopes != self._scopes and any(scopes.values()):
            _log.info("watching HTCondor", extra={"fields": scopes})
        self._scopes = scopes

    def _fail_needs_without_targets(self) -> None:
        """With no list of schedds, their collectors would otherwise seem to have nothing to do."""
        status = self.hub.sources.get(POOL)
        needs = self.planner.needs_without_targets() if status and status.error else ()
        if needs and not self._without_targets:
            self.hub.fail(
                _DISCOVERY, needs, SourceError("no central manager has listed the schedds"), time.time()
            )
        elif not needs:
            self.hub.forget(_DISCOVERY, self._without_targets)
        self._without_targets = needs

    def _count_query(self, daemon: str) -> None:
        with self.hub.lock:
            self.hub.tally.now = time.time()
            self.hub.tally.add(QUERIES, daemon)
