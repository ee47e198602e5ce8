"""One collector at work: its latest samples from each source, its tally and its families."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import msgspec

from htcondor_exporter.model.collector import Collector, Context, Subscription
from htcondor_exporter.model.metrics import Labels, Metric, Sample, Value
from htcondor_exporter.runtime.metrics_page import Family
from htcondor_exporter.runtime.series import folded, merged
from htcondor_exporter.runtime.state import CollectorState
from htcondor_exporter.sources.base import Need, SourceError, SourceKey

_log = logging.getLogger(__name__)

_Origin = tuple[Need[Any], SourceKey]


class HostedCollector:
    def __init__(self, collector: Collector, context: Context, caps: Mapping[str, int]) -> None:
        self.collector = collector
        self.subscriptions: dict[Need[Any], Subscription[Any]] = {
            s.need: s for s in collector.subscriptions()
        }
        self.errors: dict[_Origin, str | None] = {}
        """The latest outcome of each need at each source that has been heard."""
        self.last_success: float | None = None
        self._context = context
        self._caps = caps
        self._copied: defaultdict[Metric, dict[_Origin, dict[Labels, Value]]] = defaultdict(dict)
        self._origins: set[_Origin] = set()
        """Those that have samples in `_copied`."""
        self._families: dict[Metric, Family] = {}
        self._folded: dict[Metric, dict[str, int]] = {}
        self._state: CollectorState | None = None

    @property
    def error(self) -> str | None:
        return next(filter(None, self.errors.values()), None)

    def handle(self, need: Need[Any], key: SourceKey, record: object, now: float) -> None:
        """Hand over a record, or the `SourceError` that came in its place."""
        subscription, origin = self.subscriptions[need], (need, key)
        self._context.tally.now = now
        self._state = None
        try:
            if isinstance(record, SourceError):
                self._replace(origin, subscription.handle_failure(key) if subscription.handle_failure else ())
                self.errors[origin] = f"{key}: {record}"
            else:
                self._replace(origin, subscription.handle(record) or ())
                self.errors[origin] = None
        except Exception as error:
            self._replace(origin, ())
            fault = f"{key}: a fault in the exporter ({type(error).__name__})"
            if self.errors.get(origin) != fault:
                _log.exception("the %s collector failed on %s", self.collector.name, key)
            self.errors[origin] = fault

    def forget(self, need: Need[Any], key: SourceKey) -> None:
        self._replace((need, key), ())
        self.errors.pop((need, key), None)
        if handle_end := self.subscriptions[need].handle_end:
            handle_end(key)
            self._state = None

    def expire(self, now: float) -> None:
        self._context.tally.expire(now)
        self._state = None

    def families(self) -> list[Family]:
        changed = self._context.tally.changed
        for metric in self.collector.metrics:
            if metric not in self._families or metric.name in changed:
                copied = merged(metric, chain.from_iterable(s.items() for s in self._copied[metric].values()))
                series, self._folded[metric] = folded(metric, copied, self._caps)
                series |= self._context.tally.values(metric)
                self._families[metric] = Family(self.collector.name, metric, series)
        changed.clear()
        return [self._families[metric] for metric in self.collector.metrics if self._families[metric].series]

    def folded_values(self) -> Iterable[tuple[str, int]]:
        for lost in self._folded.values():
            yield from lost.items()
        for label, values in self._context.tally.folded.items():
            yield label, len(values)

    def state(self) -> CollectorState:
        if self._state is None:
            self._state = CollectorState(
                counters=self._context.tally.to_save(),
                memory=msgspec.Raw(msgspec.json.encode(self._context.memory or {})),
            )
        return self._state

    def _replace(self, origin: _Origin, samples: Iterable[Sample]) -> None:
        by_metric: defaultdict[Metric, list[tuple[Labels, Value]]] = defaultdict(list)
        for metric, labels, value in samples:
            by_metric[metric].append((labels, value))
        if not by_metric and origin not in self._origins:
            return  # As after each poll of a log.
        if undeclared := by_metric.keys() - self.collector.metrics:
            raise ValueError(f"{undeclared.pop().name} is not among the collector's metrics")
        if by_metric:
            self._origins.add(origin)
        else:
            self._origins.remove(origin)
        for metric in self.collector.metrics:
            series = merged(metric, by_metric.get(metric, ()))
            if series != self._copied[metric].pop(origin, {}):
                self._families.pop(metric, None)
            if series:
                self._copied[metric][origin] = series
