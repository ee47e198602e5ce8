"""A replay as timestamped OpenMetrics, which `promtool tsdb create-blocks-from openmetrics` loads."""

import dataclasses
import math
import sqlite3
from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import Any

from htcondor_exporter.model.metrics import Histogram, Labels, Metric, Value
from htcondor_exporter.replay.timeline import TimedDelivery
from htcondor_exporter.runtime.hub import Hub
from htcondor_exporter.runtime.metrics_page import Family
from htcondor_exporter.sources.base import Need, SourceKey
from htcondor_exporter.sources.needs import Answer

_LONGEST_SILENCE = 6 * 3600
"""Where the files say nothing for longer than this, there are no samples."""
_SNAPSHOT_LIFETIME = 300
_STEPS_AFTER_THE_END = 2
"""So that `rate` has two samples of the last value."""


class Backfill:
    """Samples a hub at every step, as a Prometheus would have.

    OpenMetrics wants each series whole before the next, so the changes wait in a temporary file.
    """

    def __init__(self, hub: Hub, interval: float, target_labels: Mapping[str, str]) -> None:
        self._hub = hub
        self.interval = interval
        self._target_labels = target_labels
        self._spans: list[range] = []
        """The steps that have samples. Each is numbered by its time over the step's length."""
        self._standing: dict[SourceKey, tuple[float, list[Need[Any]]]] = {}
        self._families: dict[Metric, Family] = {}
        self._series: dict[Metric, dict[Labels, int]] = {}
        self._changes = sqlite3.connect("")
        self._changes.execute(
            "CREATE TABLE changes (series, step, lines, PRIMARY KEY (series, step)) WITHOUT ROWID"
        )

    def before(self, delivery: TimedDelivery) -> None:
        """Take the samples that are due before a delivery."""
        # A snapshot of ads tells of a moment, so its values do not stand for the rest of the night.
        for key, (end, needs) in list(
            takewhile(lambda each: each[1][0] < delivery.time, self._standing.items())
        ):
            self._advance(end)
            self._hub.forget(key, needs)
            del self._standing[key]
        self._advance(delivery.time)
        if answered := [need for need, record in delivery.records.items() if isinstance(record, Answer)]:
            self._standing.pop(delivery.key, None)
            self._standing[delivery.key] = (delivery.time + _SNAPSHOT_LIFETIME, answered)

    def finish(self) -> Iterator[bytes]:
        if self._spans:
            last = self._spans.pop()
            self._sample(last.stop)
            self._spans.append(range(last.start, last.stop + 1 + _STEPS_AFTER_THE_END))
        for hosted in self._hub.collectors:
            for metric in filter(self._series.__contains__, hosted.collector.metrics):
                counted_here = hosted.collector.tally.values(metric)
                yield Family("", metric, {}).openmetrics
                for labels in sorted(self._series[metric]):
                    yield from self._samples(metric, labels, from_zero=labels in counted_here)
        yield b"# EOF\n"
        self._changes.close()

    def _advance(self, time: float) -> None:
        """A record that comes late counts now."""
        step = math.ceil(time / self.interval)
        if not self._spans:
            self._spans.append(range(step - 1, step))
        elif step > (pending := self._spans[-1].stop):
            self._sample(pending)
            end = pending + 1 + _STEPS_AFTER_THE_END
            if (step - end) * self.interval > max(_LONGEST_SILENCE, self.interval):
                self._spans[-1:] = [range(self._spans[-1].start, end), range(step - 1, step)]
            else:
                self._spans[-1] = range(self._spans[-1].start, step)

    def _sample(self, step: int) -> None:
        families = {family.metric: family for family in self._hub.families()}
        for metric in families.keys() | self._families.keys():
            now, before = families.get(metric), self._families.get(metric)
            if now is not before:
                self._note_changes(metric, step, now.series if now else {}, before.series if before else {})
        self._families = families

    def _note_changes(
        self, metric: Metric, step: int, now: Mapping[Labels, Value], before: Mapping[Labels, Value]
    ) -> None:
        numbers = self._series.setdefault(metric, {})
        for labels in now.keys() | before.keys():
            if (value := now.get(labels)) != before.get(labels):
                if labels not in numbers:
                    numbers[labels] = sum(map(len, self._series.values()))
                lines = b"" if value is None else self._lines(metric, labels, value)
                self._changes.execute("INSERT INTO changes VALUES (?, ?, ?)", (numbers[labels], step, lines))

    def _samples(self, metric: Metric, labels: Labels, *, from_zero: bool) -> Iterator[bytes]:
        """What was counted from the files starts at 0, or `rate` would miss its first event."""
        zero = metric.empty() if isinstance(metric, Histogram) else 0
        lines = self._lines(metric, labels, zero) if from_zero else b""
        changes = self._changes.execute(
            "SELECT step, lines FROM changes WHERE series = ? ORDER BY step", (self._series[metric][labels],)
        )
        change = next(changes, None)
        for span in self._spans:
            for step in span:
                if change and change[0] == step:
                    lines, change = change[1], next(changes, None)
                if lines:
                    yield lines.replace(b"\n", b" %.15g\n" % (step * self.interval))

    def _lines(self, metric: Metric, labels: Labels, value: Value) -> bytes:
        added = {name: text for name, text in self._target_labels.items() if name not in metric.labels}
        labelled = dataclasses.replace(metric, labels=(*metric.labels, *added))
        text = Family("", labelled, {(*labels, *added.values()): value}).openmetrics
        return b"".join(line + b"\n" for line in text.split(b"\n") if line and not line.startswith(b"#"))
