"""One number of a daemon's own ad, and the series that it is copied to."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from htcondor_exporter.formats.table import Row
from htcondor_exporter.model.metrics import Labels, Metric, Sample
from htcondor_exporter.model.readings import amount

# Lifetime sums of bytes outgrow the bound that suits other readings.
_MOST = 2**63


class Statistic(NamedTuple):
    attribute: str
    metric: Metric
    labels: Labels = ()
    """Those that follow the daemon's own."""
    scale: float = 1


def by_label(metric: Metric, attributes: Mapping[str, str], template: str = "{}") -> list[Statistic]:
    """`attributes` gives the label value of each attribute, whose name is put into `template`."""
    return [Statistic(template.format(name), metric, (label,)) for name, label in attributes.items()]


def metrics_of(statistics: Iterable[Statistic]) -> tuple[Metric, ...]:
    return tuple(dict.fromkeys(statistic.metric for statistic in statistics))


def copied(statistics: Iterable[Statistic], row: Row, *daemon: str) -> Iterator[Sample]:
    """Versions differ in what they publish, so a statistic that is missing is no fault."""
    for attribute, metric, labels, scale in statistics:
        if (value := amount(row, attribute, _MOST, optional=True)) is not None:
            yield metric(value * scale, *daemon, *labels)
