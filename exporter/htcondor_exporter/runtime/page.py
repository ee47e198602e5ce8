"""The published page: immutable, and rendered family by family so that only what changed costs anything."""

import gzip
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

from prometheus_client import exposition, metrics_core
from prometheus_client.openmetrics import exposition as openmetrics

from htcondor_exporter.collectors.metrics import Distribution, Histogram, Labels, Metric, Value

_OPENMETRICS_END = b"# EOF\n"


@dataclass(frozen=True, eq=False)
class Family:
    collector: str
    """Empty for the exporter's own families."""
    metric: Metric
    series: Mapping[Labels, Value]

    def samples(self) -> Iterator[tuple[str, dict[str, str], float]]:
        """Name, labels and value of each line."""
        name = self.metric.name
        for values, value in sorted(self.series.items()):
            labels = dict(zip(self.metric.labels, values, strict=True))
            if not isinstance(value, Distribution):
                yield name, labels, value
                continue
            assert isinstance(self.metric, Histogram)
            bounds = [*(str(float(bound)) for bound in self.metric.bounds), "+Inf"]
            for bound, count in zip(bounds, accumulate(value.counts), strict=True):
                yield f"{name}_bucket", labels | {"le": bound}, count
            if value.total is not None:
                yield f"{name}_count", labels, sum(value.counts)
                yield f"{name}_sum", labels, value.total

    def collect(self) -> Iterable[metrics_core.Metric]:
        """What `prometheus_client` asks of a registry."""
        family = metrics_core.Metric(
            self.metric.name.removesuffix("_total"), self.metric.help, self.metric.kind
        )
        for sample in self.samples():
            family.add_sample(*sample)
        return [family]

    @cached_property
    def text(self) -> bytes:
        return exposition.generate_latest(self)

    @cached_property
    def openmetrics(self) -> bytes:
        """The two formats differ only in the lines that name the family."""
        empty = Family(self.collector, self.metric, {})
        heading: bytes = openmetrics.generate_latest(empty)  # type: ignore[no-untyped-call]
        return heading.removesuffix(_OPENMETRICS_END) + self.text.removeprefix(empty.text)


@dataclass(frozen=True, eq=False)
class Page:
    families: Sequence[Family] = ()
    _bodies: dict[tuple[bool, bool], bytes] = field(default_factory=dict)

    def render(self) -> None:
        """Do the costly part now, so that a scrape has only to join bytes."""
        for family in self.families:
            _ = family.text

    def only(self, collectors: Set[str]) -> "Page":
        """These collectors' families, and the exporter's own, less what those say of other collectors."""
        families = []
        for family in self.families:
            if not family.collector and "collector" in family.metric.labels:
                at = family.metric.labels.index("collector")
                series = {
                    labels: value for labels, value in family.series.items() if labels[at] in collectors
                }
                families += [Family("", family.metric, series)] if series else []
            elif not family.collector or family.collector in collectors:
                families.append(family)
        return Page(families)

    def body(self, *, as_openmetrics: bool = False, gzipped: bool = False) -> bytes:
        form = (as_openmetrics, gzipped)
        if form not in self._bodies:
            if gzipped:
                body = gzip.compress(self.body(as_openmetrics=as_openmetrics), compresslevel=1)
            elif as_openmetrics:
                body = b"".join([family.openmetrics for family in self.families]) + _OPENMETRICS_END
            else:
                body = b"".join([family.text for family in self.families])
            self._bodies[form] = body
        return self._bodies[form]
