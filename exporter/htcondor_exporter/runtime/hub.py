"""Hands each source's records to the collectors that want them, for the daemon and for a replay."""

import logging
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from htcondor_exporter.formats.table import Query
from htcondor_exporter.model.collector import Collector, Context, Options
from htcondor_exporter.model.findings import Findings
from htcondor_exporter.model.tally import Tally
from htcondor_exporter.runtime.hosted import HostedCollector
from htcondor_exporter.runtime.metrics_page import Family
from htcondor_exporter.runtime.own_metrics import BAD_VALUES as BAD_VALUES
from htcondor_exporter.runtime.own_metrics import COLLECTOR_FAULTS, OWN_COUNTERS
from htcondor_exporter.runtime.restore import restored_collector, restored_tally
from htcondor_exporter.runtime.state import (
    FORMAT_VERSION,
    CollectorState,
    SourceState,
    State,
    empty_state,
)
from htcondor_exporter.sources.base import Delivery, Fix, Need, Reason, Saved, SourceError, SourceKey
from htcondor_exporter.sources.files.needs import Batch, FileActivity
from htcondor_exporter.sources.needs import AdNeed, Answer

_log = logging.getLogger(__name__)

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
    reason: Reason | None = None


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
        state = state or empty_state()
        self.lock = threading.RLock()
        self.findings = findings or Findings()
        self.sources: dict[SourceKey, SourceStatus] = {}
        """The sources that have finished a round."""
        self.last_failures: dict[SourceKey | Need[Any], Failure] = {}
        self.tally = restored_tally(
            _OWN_STATE, state.collectors.get(_OWN_STATE, CollectorState()), caps, OWN_COUNTERS
        )
        """The exporter's own counters."""
        self.collectors: list[HostedCollector] = []
        self._hosts: dict[Need[Any], HostedCollector] = {}
        self._idle_collectors = state.collectors
        """The saved states of those that are off."""
        self._checkpoints = dict(state.sources)
        self.reconfigure(selection, caps, started)

    def reconfigure(self, selection: Selection, caps: Mapping[str, int], now: float) -> None:
        """Stop the sources first. A collector whose settings have not changed goes on untouched."""
        with self.lock:
            saved = self.state().collectors
            running = {type(hosted.collector): hosted for hosted in self.collectors}
            collectors = []
            for collector_type, options in selection.items():
                hosted = before = running.get(collector_type)
                if not (hosted and hosted.runs_with(options, caps)):
                    state = saved.get(collector_type.name, CollectorState())
                    hosted = self._host(collector_type, options, caps, state, now)
                    if before:
                        hosted.take_over(before)
                collectors.append(hosted)
            names = {hosted.collector.name for hosted in collectors}
            self._idle_collectors = {name: state for name, state in saved.items() if name not in names}
            self._hosts = {need: hosted for hosted in collectors for need in hosted.subscriptions}
            self.collectors = collectors
            self.sources.clear()
            self.last_failures.clear()

    @property
    def needs(self) -> Sequence[Need[Any]]:
        return list(self._hosts)

    def queries(self, need: AdNeed, daemon_name: str) -> Sequence[Query]:
        with self.lock:
            return need.queries(daemon_name) if callable(need.queries) else need.queries

    def deliver(
        self,
        key: SourceKey,
        delivery: Delivery,
        now: float,
        age_limit: float | None = None,
        asked_at: float | None = None,
    ) -> None:
        """`drop_old_answers` removes the values `age_limit` seconds after the monotonic `asked_at`."""
        with self.lock:
            self.tally.now = now
            lost = None
            for need, record in delivery.records.items():
                hosted = self._hosts[need]
                if not hosted.handle(need, key, record, now, age_limit, asked_at):
                    self.tally.add(COLLECTOR_FAULTS, hosted.collector.name)
                    if isinstance(record, Batch) and (record.entries or record.lines):
                        lost = record
                if isinstance(record, SourceError):
                    self.last_failures[need] = Failure(now, key, str(record), record.fix)
                for table in record.tables if isinstance(record, Answer) else ():
                    for attribute, count in table.bad_values.items():
                        self.tally.add(BAD_VALUES, hosted.collector.name, attribute, amount=count)
            if lost:
                self._report_gap(key, lost, delivery.records, now)
            if delivery.checkpoint is not None:
                self._checkpoints[str(key)] = SourceState(now, msgspec.Raw(delivery.checkpoint))

    def drop_old_answers(self, now: float) -> bool:
        """Fail each answer that is past its age limit, whatever its source is doing. True if any was."""
        with self.lock:
            old = [answer for hosted in self.collectors for answer in hosted.too_old()]
            for (need, key), limit in old:
                error = SourceError(f"its last answer is over {limit:g} s old", reason=Reason.TOO_OLD)
                self.deliver(key, Delivery({need: error}), now)
            for key in {key for (_, key), _ in old}:
                _log.error("%s: an answer has grown too old, and its values have left the page", key)
            return bool(old)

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

    def forget_all_but(self, asked: Mapping[SourceKey, Sequence[Need[Any]]]) -> None:
        """Drop what remains of the sources that a reload has not started again."""
        with self.lock:
            for hosted in self.collectors:
                for need, key in list(hosted.errors):
                    if need not in asked.get(key, ()):
                        hosted.forget(need, key)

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

    def _host(
        self,
        collector_type: type[Collector],
        options: Options,
        caps: Mapping[str, int],
        saved: CollectorState,
        started: float,
    ) -> HostedCollector:
        def context(tally: Tally, memory: bytes | None) -> Context:
            return Context(options, tally, self.findings, started, memory)

        return HostedCollector(*restored_collector(collector_type, saved, caps, context), caps)

    def _report_gap(self, key: SourceKey, lost: Batch[Any], needs: Iterable[Need[Any]], now: float) -> None:
        """The checkpoint moves past lines that a collector failed on, since the others have counted them."""
        for need in needs:
            if isinstance(need, FileActivity) and (need, key) not in self._hosts[need].reasons:
                self._hosts[need].handle(need, key, Batch(lost.file, lost.path, lost.time, gaps=1), now)
