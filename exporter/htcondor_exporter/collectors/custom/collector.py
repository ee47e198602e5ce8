"""Serves the metrics that a site defines in its YAML file."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Annotated, Any

import msgspec

from htcondor_exporter.collectors.custom.definitions import (
    PREFIX,
    VALUE_GROUP,
    OverAds,
    OverLog,
    read_definitions,
)
from htcondor_exporter.formats.line_pattern import LinePattern
from htcondor_exporter.formats.table import Query, Row, Special
from htcondor_exporter.model.collector import Collector, Context, Options, Subscription
from htcondor_exporter.model.metrics import OTHER, UNKNOWN, Counter, Gauge, Labels, Metric, Sample
from htcondor_exporter.model.readings import MOST_EXACT
from htcondor_exporter.sources.files.needs import Batch, LogText
from htcondor_exporter.sources.needs import Answer, Pace, PoolAds, QueueAds

SUCCESS = Gauge(
    "htcondor_exporter_custom_success",
    "1 if the site's own metric could be read from all of its sources.",
    ("metric",),
    merge=min,
)
BAD_NUMBERS = Counter(
    "htcondor_exporter_custom_bad_numbers_total",
    "Log lines that were left out of the site's own metric because their value was no number of 0 or more.",
    ("metric",),
)

_MERGES: dict[str, Callable[[float, float], float]] = {
    "count": operator.add,
    "sum": operator.add,
    "min": min,
    "max": max,
}
_TRUTH: dict[object, bool] = {Special.TRUE: True, Special.FALSE: False}

_Matches = Batch[tuple[Labels, int]]


class CustomOptions(Options, frozen=True):
    metrics: Annotated[
        dict[str, Any], msgspec.Meta(description="The site's own metrics by name; see custom-metrics.md.")
    ] = msgspec.field(default_factory=dict)

    def __post_init__(self) -> None:
        read_definitions(self.metrics)


class _Memory(msgspec.Struct):
    meanings: dict[str, tuple[str, Labels]] = {}
    """The log and the groups from which each saved counter was counted."""


class Custom(Collector):
    """The site's own metrics over ads, the queue or a log, declared in the YAML file."""

    name = "custom"
    metrics: tuple[Metric, ...] = (SUCCESS, BAD_NUMBERS)
    options_type = CustomOptions

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._subscriptions: list[Subscription[Any]] = []
        self._meanings: dict[str, tuple[str, Labels]] = {}
        for name, definition in read_definitions(context.settings(CustomOptions).metrics).items():
            if isinstance(definition, OverAds):
                self._declare_over_ads(PREFIX + name, definition)
            else:
                self._declare_over_log(PREFIX + name, definition)
        self._drop_redefined_counters(context.remember(_Memory), context.started)

    def subscriptions(self) -> Iterable[Subscription[Any]]:
        return self._subscriptions

    def _declare_over_ads(self, name: str, definition: OverAds) -> None:
        gauge = Gauge(
            name,
            definition.help or f"The site's own {definition.aggregate} over {definition.ads} ads.",
            (*(["schedd"] if definition.is_queue else []), *definition.labels),
            _MERGES[definition.aggregate],
        )
        query = Query(definition.ads, definition.expressions, str(definition.constraint))
        need = (QueueAds if definition.is_queue else PoolAds)((query,), Pace.APART)
        handle = partial(_over_ads, gauge, definition)
        self._declare(gauge, Subscription(need, handle, _failure_of(gauge), name=name.removeprefix(PREFIX)))

    def _declare_over_log(self, name: str, definition: OverLog) -> None:
        pattern = LinePattern(definition.pattern)
        groups = tuple(pattern.groups)
        counter = Counter(
            name,
            definition.help or f"The site's own count over {definition.log}.",
            tuple(group for group in groups if group != VALUE_GROUP),
        )
        self._meanings[name] = (definition.log, groups)
        handle = partial(self._on_matches, counter, groups, definition.max_series)
        self._declare(
            counter, Subscription(LogText(definition.log, pattern.count), handle, _failure_of(counter))
        )

    def _declare(self, metric: Metric, subscription: Subscription[Any]) -> None:
        self.metrics += (metric,)
        self._subscriptions.append(subscription)

    def _drop_redefined_counters(self, memory: _Memory, now: float) -> None:
        """Counts that were saved under other labels would be served under the new ones."""
        if memory.meanings == self._meanings:
            return
        kept = {
            metric: self.tally.values(metric)
            for metric in self.metrics
            if isinstance(metric, Counter)
            and memory.meanings.get(metric.name) == self._meanings.get(metric.name)
        }
        self.tally.expire(math.inf)
        self.tally.now, memory.meanings = now, self._meanings
        for counter, series in kept.items():
            for labels, value in series.items():
                assert isinstance(value, int | float)
                self.tally.add(counter, *labels, amount=value)

    def _on_matches(self, counter: Counter, groups: Labels, most: int, batch: _Matches) -> Iterator[Sample]:
        if not counter.labels:
            self.tally.pin(counter)
        folded = (OTHER,) * len(counter.labels)
        named = set(self.tally.values(counter)) - {folded} if batch.entries else set()
        for captures, lines in batch.entries:
            texts = dict(zip(groups, captures, strict=True))
            value = _logged_number(texts.pop(VALUE_GROUP, "1"))
            if value is None:
                self.tally.add(BAD_NUMBERS, counter.name, amount=lines)
                continue
            labels = counter.checked(tuple(texts.values()))
            if value and len(named) < most:
                named.add(labels)
            self.tally.add(counter, *(labels if labels in named else folded), amount=value * lines)
        yield SUCCESS(1, counter.name)


def _failure_of(metric: Metric) -> Callable[[object], Iterable[Sample]]:
    return lambda _: [SUCCESS(0, metric.name)]


def _over_ads(gauge: Gauge, definition: OverAds, answer: Answer) -> Iterator[Sample]:
    merge = _MERGES[definition.aggregate]
    is_additive = merge is operator.add
    series: dict[Labels, float] = {(): 0} if is_additive and not (definition.labels or answer.table) else {}
    for row in answer.table:
        value = 1 if definition.value is None else _number(row, str(definition.value))
        if value is not None:
            labels = tuple(_label(row, str(expression)) for expression in definition.labels.values())
            value *= row.count if is_additive else 1
            series[labels] = merge(series[labels], value) if labels in series else value

    schedd = (answer.name,) if definition.is_queue else ()
    sign = 1 if merge is min else -1
    for rank, labels in enumerate(sorted(series, key=lambda labels: (sign * series[labels], labels))):
        shown = labels if rank < definition.max_series else (OTHER,) * len(labels)
        yield gauge(series[labels], *schedd, *shown)
    yield SUCCESS(1, gauge.name)


def _number(row: Row, expression: str) -> float | None:
    if row.cell(expression) in _TRUTH:
        return _TRUTH[row.cell(expression)]
    value = row.number(expression)
    if value is None or abs(value) <= MOST_EXACT:
        return value
    row.reject(expression)
    return None


def _label(row: Row, expression: str) -> str:
    cell = row.cell(expression)
    if cell in _TRUTH:
        return str(_TRUTH[cell]).lower()
    if isinstance(cell, int | float):
        # A table counts 1 and 1.0 together, so they must not differ by which came first.
        return str(cell).removesuffix(".0")
    text = row.text(expression)
    return UNKNOWN if text is None else text


def _logged_number(text: str) -> float | None:
    try:
        value = float(text)
    except ValueError:
        return None
    return value if 0 <= value <= MOST_EXACT else None
