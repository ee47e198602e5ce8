"""Runs one collector: keeps its latest samples from each source with their age, and makes its families."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any, NamedTuple

import msgspec

from htcondor_exporter.model.collector import Collector, Context, Options, Subscription
from htcondor_exporter.model.metrics import Labels, Metric, Sample, Value
from htcondor_exporter.runtime.metrics_page import Family
from htcondor_exporter.runtime.series import folded, merged
from htcondor_exporter.runtime.state import CollectorState
from htcondor_exporter.sources.base import Fix, Need, Reason, SourceError, SourceKey
from htcondor_exporter.sources.needs import AdNeed, DaemonAd

_log = logging.getLogger(__name__)

_Origin = tuple[Need[Any], SourceKey]


class AnswerTime(NamedTuple):
    asked_at: float
    """On the monotonic clock."""
    age_limit: float


class HostedCollector:
    def __init__(self, collector: Collector, context: Context, caps: Mapping[str, int]) -> None:
        self.collector = collector
        self.subscriptions: dict[Need[Any], Subscription[Any]] = {
            s.need: s for s in collector.subscriptions()
        }
        self.errors: dict[_Origin, str | None] = {}
        """The latest outcome of each need at each source that has been heard."""
        self.reasons: dict[_Origin, Reason] = {}
        """Of the errors that stand."""
        self.causes: dict[_Origin, tuple[str, Fix]] = {}
        """The text of each of those without its source's name, and its fix."""
        self.answer_times: dict[_Origin, AnswerTime] = {}
        """Of the last good answers, also after their values have left."""
        self.query_names = {need: _query_name(collector, each) for need, each in self.subscriptions.items()}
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

    def runs_with(self, options: Options, caps: Mapping[str, int]) -> bool:
        return (options, caps) == (self._context.options, self._caps)

    def handle(
        self,
        need: Need[Any],
        key: SourceKey,
        record: object,
        now: float,
        age_limit: float | None = None,
        asked_at: float | None = None,
    ) -> bool:
        """Hand over a record, or the `SourceError` that came in its place. False if the collector raised."""
        subscription, origin = self.subscriptions[need], (need, key)
        self._context.tally.now = now
        self._state = None
        try:
            if isinstance(record, SourceError):
                stand_ins = list(subscription.handle_failure(key)) if subscription.handle_failure else []
                # They would blame a daemon that was never asked.
                self._replace(origin, () if record.reason.is_ours else stand_ins)
                self.errors[origin], self.reasons[origin] = f"{key}: {record}", record.reason
                self.causes[origin] = str(record), record.fix
                return True
            self._replace(origin, subscription.handle(record) or ())
        except Exception as error:
            self._replace(origin, ())
            cause = f"a fault in the exporter ({type(error).__name__})"
            self.causes[origin], fault = (cause, ()), f"{key}: {cause}"
            if self.errors.get(origin) != fault:
                _log.exception("the %s collector failed on %s", self.collector.name, key)
            self.errors[origin], self.reasons[origin] = fault, Reason.FAULT
            return False
        self.errors[origin] = None
        self.reasons.pop(origin, None)
        self.causes.pop(origin, None)
        if age_limit is not None:
            self.answer_times[origin] = AnswerTime(asked_at or time.monotonic(), age_limit)
        return True

    def too_old(self) -> list[tuple[_Origin, float]]:
        """The answers that are past their age limit and still on the page, each with that limit."""
        now = time.monotonic()
        return [
            (origin, limit)
            for origin, (asked_at, limit) in self.answer_times.items()
            if now - asked_at > limit and origin not in self.reasons
        ]

    def forget(self, need: Need[Any], key: SourceKey) -> None:
        self._replace((need, key), ())
        for by_origin in (self.errors, self.reasons, self.causes, self.answer_times):
            by_origin.pop((need, key), None)
        if handle_end := self.subscriptions[need].handle_end:
            handle_end(key)
            self._state = None

    def take_over(self, before: "HostedCollector") -> None:
        """Serve the answers of the same collector under its old settings, until new ones replace them."""
        needs = self._needs_by_description()
        successors = {need: needs.get(known) for known, need in before._needs_by_description().items()}
        metrics = {(metric.name, metric.labels): metric for metric in self.collector.metrics}
        self.last_success = before.last_success
        for old, error in before.errors.items():
            if not (need := successors.get(old[0])):
                continue
            origin = (need, old[1])
            self.errors[origin] = error
            if old in before.reasons:
                self.reasons[origin], self.causes[origin] = before.reasons[old], before.causes[old]
            if old in before.answer_times:
                self.answer_times[origin] = before.answer_times[old]
            for old_metric, copied in before._copied.items():
                if old in copied and (metric := metrics.get((old_metric.name, old_metric.labels))):
                    self._copied[metric][origin] = copied[old]
                    self._origins.add(origin)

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

    def _needs_by_description(self) -> dict[tuple[object, ...], Need[Any]]:
        """Needs that are described alike, such as two history files, go by their order."""
        alike: defaultdict[tuple[object, ...], list[Need[Any]]] = defaultdict(list)
        for need, name in self.query_names.items():
            alike[type(need), name, need.daemon if isinstance(need, DaemonAd) else ""].append(need)
        return {(*kind, nth): need for kind, needs in alike.items() for nth, need in enumerate(needs)}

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


def _query_name(collector: Collector, subscription: Subscription[Any]) -> str:
    """Empty for a need that is no query, since its source answers all of them at once."""
    if not isinstance(subscription.need, AdNeed | DaemonAd):
        return ""
    handler = getattr(subscription.handle, "func", subscription.handle)  # Through a `partial`.
    return f"{collector.name}.{subscription.name or handler.__name__.lstrip('_').removeprefix('on_')}"
