"""Where sources meet collectors. The daemon and a replay both work through it."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from htcondor_exporter.formats.table import Query
from htcondor_exporter.model.collector import Collector, Context, Options
from htcondor_exporter.model.findings import Findings
from htcondor_exporter.model.metrics import Counter
from htcondor_exporter.model.tally import Series, Tally
from htcondor_exporter.runtime.hosted import HostedCollector
from htcondor_exporter.runtime.metrics_page import Family
from htcondor_exporter.runtime.state import (
    FORMAT_VERSION,
    CollectorState,
    SourceState,
    State,
    StateError,
    empty_state,
)
from htcondor_exporter.sources.base import Delivery, Fix, Need, Saved, SourceError, SourceKey
from htcondor_exporter.sources.needs import AdNeed, Answer

BAD_VALUES = Counter(
    "htcondor_exporter_bad_values_total",
    "Times that an ad's attribute was missing, of the wrong type or not UTF-8, and was left out of a metric.",
    ("collector", "attribute"),
)

_OWN_STATE = "exporter"
_CHECKPOINT_LIFETIME = 30 * 24 * 3600

Selection = Mapping[type[Collector], Options]
"""The collectors that are on, each with its settings."""


@dataclass
class SourceStatus:
    """How a source's last round went."""

    needs: Sequence[Need[Any]]
    error: str | None = None
    duration: float = 0
    last_success: float | None = None


class Failure(NamedTuple):
    time: float
    key: SourceKey
    text: str
    fix: Fix


class Hub:
    """Safe to call from any thread. Hold `lock` to make several calls see one moment."""

    def __init__(
        self,
        selection: Selection,
        caps: Mapping[str, int],
        *,
        started: float = 0,
        state: State | None = None,
        findings: Findings | None = None,
    ) -> None:
        """Raises `StateError` if a part of `state` is not what its collector saved."""
        state = state or empty_state()
        self.lock = threading.RLock()
        self.findings = findings or Findings()
        self.sources: dict[SourceKey, SourceStatus] = {}
        """The sources that have finished a round."""
        self.last_failures: dict[SourceKey | Need[Any], Failure] = {}
        self._idle_collectors = state.collectors
        self._checkpoints = dict(state.sources)
        self.collectors: list[HostedCollector] = []
        try:
            self.tally = _tally(caps, state.collectors.get(_OWN_STATE, CollectorState()))
            """The exporter's own counters."""
            for collector_type, options in selection.items():
                saved = state.collectors.get(collector_type.name, CollectorState())
                context = Context(options, _tally(caps, saved), self.findings, started, bytes(saved.memory))
                collector = collector_type(context)
                if misfit := next((m for m in collector.metrics if not context.tally.fits(m)), None):
                    raise StateError(f"{misfit.name} has other labels or buckets there")
                self.collectors.append(HostedCollector(collector, context, caps))
        except msgspec.DecodeError as error:
            raise StateError(str(error)) from error
        self._hosts = {need: hosted for hosted in self.collectors for need in hosted.subscriptions}

    @property
    def needs(self) -> Sequence[Need[Any]]:
        return list(self._hosts)

    def queries(self, need: AdNeed, daemon_name: str) -> Sequence[Query]:
        with self.lock:
            return need.queries(daemon_name) if callable(need.queries) else need.queries

    def deliver(self, key: SourceKey, delivery: Delivery, now: float) -> None:
        with self.lock:
            self.tally.now = now
            for need, record in delivery.records.items():
                hosted = self._hosts[need]
                hosted.handle(need, key, record, now)
                if isinstance(record, SourceError):
                    self.last_failures[need] = Failure(now, key, str(record), record.fix)
                for table in record.tables if isinstance(record, Answer) else ():
                    for attribute, count in table.bad_values.items():
                        self.tally.add(BAD_VALUES, hosted.collector.name, attribute, amount=count)
            if delivery.checkpoint is not None:
                self._checkpoints[str(key)] = SourceState(now, msgspec.Raw(delivery.checkpoint))

    def fail(self, key: SourceKey, needs: Iterable[Need[Any]], error: SourceError, now: float) -> None:
        with self.lock:
            self.deliver(key, Delivery(dict.fromkeys(needs, error)), now)
            self.last_failures[key] = Failure(now, key, str(error), error.fix)

    def finish_round(
        self, key: SourceKey, status: SourceStatus, answered: Iterable[Need[Any]], now: float
    ) -> None:
        """A need that was not due in this round is not `answered`: its values are no newer for it."""
        with self.lock:
            before = self.sources.get(key, status)
            status.last_success = now if status.error is None else before.last_success
            self.sources[key] = status
            for hosted in {self._hosts[need] for need in answered}:
                if hosted.error is None:
                    hosted.last_success = now

    def forget(self, key: SourceKey, needs: Iterable[Need[Any]]) -> None:
        """A source has been turned off, which is no failure."""
        with self.lock:
            self.sources.pop(key, None)
            self.last_failures.pop(key, None)
            for need in needs:
                self._hosts[need].forget(need, key)

    def saved(self, key: SourceKey, now: float) -> Saved | None:
        with self.lock:
            saved = self._checkpoints.get(str(key))
        return Saved(bytes(saved.checkpoint), now - saved.ran_at) if saved else None

    def expire(self, now: float) -> None:
        with self.lock:
            self.tally.expire(now)
            for hosted in self.collectors:
                hosted.expire(now)
            for name, saved in list(self._checkpoints.items()):
                if now - saved.ran_at > _CHECKPOINT_LIFETIME:
                    del self._checkpoints[name]

    def note_running(self, now: float) -> None:
        """Date the checkpoints of the sources that work, so that a quiet file is not taken for an absence."""
        with self.lock:
            for key, status in self.sources.items():
                if status.error is None and (saved := self._checkpoints.get(str(key))):
                    self._checkpoints[str(key)] = SourceState(now, saved.checkpoint)

    def families(self) -> list[Family]:
        """The collectors' families. One that has not changed is the same object as last time."""
        with self.lock:
            return [family for hosted in self.collectors for family in hosted.families()]

    def state(self) -> State:
        with self.lock:
            own = CollectorState(counters=self.tally.to_save())
            running = {hosted.collector.name: hosted.state() for hosted in self.collectors}
            collectors = self._idle_collectors | running | {_OWN_STATE: own}
            return State(FORMAT_VERSION, collectors, dict(self._checkpoints))


def _tally(caps: Mapping[str, int], saved: CollectorState) -> Tally:
    return Tally(caps, msgspec.json.decode(saved.counters, type=dict[str, list[Series]]))
