"""Samples to the series of one family: merged where their labels agree, and folded beyond the caps."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from htcondor_exporter.model.metrics import OTHER, Distribution, Labels, Metric, Value


def merged(metric: Metric, samples: Iterable[tuple[Labels, Value]]) -> dict[Labels, Value]:
    series: dict[Labels, Value] = {}
    for labels, value in samples:
        known = series.get(labels)
        if known is None:
            series[labels] = value
        elif metric.merge and not isinstance(known, Distribution) and not isinstance(value, Distribution):
            series[labels] = metric.merge(known, value)
    return series


def folded(
    metric: Metric, series: dict[Labels, Value], caps: Mapping[str, int]
) -> tuple[dict[Labels, Value], dict[str, int]]:
    """The series within the caps, and how many values of each label lost their name."""
    lost: dict[str, int] = {}
    for position, label in enumerate(metric.labels):
        if label not in caps or len(series) <= caps[label]:
            continue
        if nameless := set(_ranked(metric, series, position)[caps[label] :]):
            lost[label] = len(nameless)
            series = merged(metric, _renamed(metric, series, position, nameless))
    return series, lost


def _ranked(metric: Metric, series: Mapping[Labels, Value], position: int) -> list[str]:
    """The largest first; the smallest where a merge would keep those."""
    sizes: defaultdict[str, float] = defaultdict(float)
    for labels, value in series.items():
        sizes[labels[position]] += sum(value.counts) if isinstance(value, Distribution) else value
    sign = 1 if metric.merge is min else -1
    return sorted(sizes, key=lambda name: (sign * sizes[name], name))


def _renamed(
    metric: Metric, series: Mapping[Labels, Value], position: int, nameless: set[str]
) -> Iterable[tuple[Labels, Value]]:
    for labels, value in series.items():
        if labels[position] not in nameless:
            yield labels, value
        elif metric.merge:
            yield (*labels[:position], OTHER, *labels[position + 1 :]), value
