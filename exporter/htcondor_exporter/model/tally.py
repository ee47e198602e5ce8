"""What the exporter counts itself. Unlike copied values, it outlives a failed source and a restart."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import msgspec

from htcondor_exporter.model.metrics import (
    OTHER,
    Counter,
    Distribution,
    Histogram,
    Labels,
    Metric,
    Value,
)

_IDLE_LIFETIME = 24 * 3600
_MOST_FOLDED_VALUES = 100_000


class Series(msgspec.Struct, array_like=True):
    labels: Labels
    value: Value
    changed_at: float


class Tally:
    def __init__(self, caps: Mapping[str, int], saved: Mapping[str, Iterable[Series]] | None = None) -> None:
        self.now = 0.0
        """The time of the record in hand."""
        self.changed: set[str] = set()
        """The metrics that have changed since their reader last cleared this."""
        self.folded: defaultdict[str, set[str]] = defaultdict(set)
        """For each label, the values that were counted as `__other__`."""
        self._caps = caps
        self._series: defaultdict[str, dict[Labels, Series]] = defaultdict(dict)
        self._pinned: set[tuple[str, Labels]] = set()
        self._named: dict[tuple[str, int], set[str]] = {}
        self._encoded: dict[str, msgspec.Raw] = {}
        self._all_encoded: msgspec.Raw | None = None
        for name, all_series in (saved or {}).items():
            self._series[name] = {series.labels: series for series in all_series}
            self._note_change(name)

    def pin(self, metric: Counter | Histogram, *labels: str) -> None:
        """Start a series of a small fixed set at 0, and keep it however long it rests."""
        if (metric.name, labels) not in self._pinned:
            self._pinned.add((metric.name, self._find(metric, labels).labels))

    def unpin(self, metric: Counter | Histogram, *labels: str) -> None:
        self._pinned.discard((metric.name, labels))

    def add(self, metric: Counter, *labels: str, amount: float = 1, beyond_cap: int = 0) -> None:
        """For what matters most, `beyond_cap` more values get a name, and keep it."""
        if amount > 0:
            series = self._touch(metric, labels, beyond_cap)
            assert not isinstance(series.value, Distribution)
            series.value += amount

    def add_together(self, labels: Labels, amounts: Mapping[Counter, float]) -> None:
        """For counters that are compared: each gets the series even at 0, so they expire and fold alike."""
        for metric, amount in amounts.items():
            series = self._touch(metric, labels)
            assert not isinstance(series.value, Distribution)
            series.value += amount

    def observe(self, metric: Histogram, value: float, *labels: str) -> None:
        series = self._touch(metric, labels)
        assert isinstance(series.value, Distribution)
        series.value = metric.with_observation(series.value, value)

    def values(self, metric: Metric) -> dict[Labels, Value]:
        return {labels: series.value for labels, series in self._series.get(metric.name, {}).items()}

    def fits(self, metric: Metric) -> bool:
        """Whether what was saved under the metric's name has its shape."""
        buckets = len(metric.empty().counts) if isinstance(metric, Histogram) else None
        return all(
            len(labels) == len(metric.labels)
            and buckets == (len(value.counts) if isinstance(value, Distribution) else None)
            for labels, value in self.values(metric).items()
        )

    def expire(self, now: float) -> None:
        for name, all_series in self._series.items():
            for labels, series in list(all_series.items()):
                if now - series.changed_at > _IDLE_LIFETIME and (name, labels) not in self._pinned:
                    del all_series[labels]
                    self._note_change(name)
                    self._named.clear()
                    self.folded.clear()

    def to_save(self) -> msgspec.Raw:
        """JSON of each metric's list of `Series`. Only the metrics that have changed are encoded again."""
        if self._all_encoded is None:
            for name, series in self._series.items():
                if series and name not in self._encoded:
                    self._encoded[name] = msgspec.Raw(msgspec.json.encode(list(series.values())))
            self._all_encoded = msgspec.Raw(msgspec.json.encode(self._encoded, order="sorted"))
        return self._all_encoded

    def _note_change(self, name: str) -> None:
        self.changed.add(name)
        self._encoded.pop(name, None)
        self._all_encoded = None

    def _touch(self, metric: Metric, labels: Labels, beyond_cap: int = 0) -> Series:
        series = self._find(metric, labels, beyond_cap)
        series.changed_at = int(self.now)
        self._note_change(metric.name)
        return series

    def _find(self, metric: Metric, labels: Labels, beyond_cap: int = 0) -> Series:
        all_series = self._series[metric.name]
        if labels not in all_series:
            checked = enumerate(metric.checked(labels))
            labels = tuple(self._admit(metric, *label, beyond_cap) for label in checked)
        if labels not in all_series:
            zero = metric.empty() if isinstance(metric, Histogram) else 0
            all_series[labels] = Series(labels, zero, int(self.now))
            self._note_change(metric.name)
        return all_series[labels]

    def _admit(self, metric: Metric, position: int, value: str, beyond_cap: int) -> str:
        """First come, first named: a value that lost its name would make its counter step back."""
        label = metric.labels[position]
        if label not in self._caps:
            return value
        key = (metric.name, position)
        if key not in self._named:
            self._named[key] = {labels[position] for labels in self._series[metric.name]} - {OTHER}
        named = self._named[key]
        if value in named or len(named) < self._caps[label] + beyond_cap:
            named.add(value)
            return value
        if len(self.folded[label]) < _MOST_FOLDED_VALUES:
            self.folded[label].add(value)
        return OTHER
