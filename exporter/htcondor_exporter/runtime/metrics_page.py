"""Renders the body of /metrics family by family, so that only what has changed costs anything."""

import struct
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import accumulate

from prometheus_client import exposition, metrics_core
from prometheus_client.openmetrics import exposition as openmetrics

from htcondor_exporter.model.metrics import Distribution, Histogram, Labels, Metric, Value

_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"
_LAST_DEFLATE_BLOCK = b"\x03\0"


@dataclass(frozen=True, eq=False)
class _Piece:
    """A part of a page, which is compressed once for all the pages that it is in."""

    text: bytes

    @cached_property
    def deflated(self) -> bytes:
        """Whole deflate blocks that refer to nothing before them, so pieces can be joined in any order."""
        compressor = zlib.compressobj(level=1, wbits=-zlib.MAX_WBITS)
        return compressor.compress(self.text) + compressor.flush(zlib.Z_SYNC_FLUSH)


_END = _Piece(b"# EOF\n")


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

    @property
    def openmetrics(self) -> bytes:
        return self._as_openmetrics.text

    @cached_property
    def _as_text(self) -> _Piece:
        return _Piece(exposition.generate_latest(self))

    @cached_property
    def _as_openmetrics(self) -> _Piece:
        as_text, as_openmetrics = _headings(self.metric)
        return _Piece(as_openmetrics + self._as_text.text.removeprefix(as_text))


@dataclass(frozen=True, eq=False)
class MetricsPage:
    families: Sequence[Family] = ()
    _bodies: dict[tuple[bool, bool], bytes] = field(default_factory=dict)

    def render(self) -> None:
        """Make the body that Prometheus asks for now, so that its scrape has only to send it."""
        self.body(as_openmetrics=True, gzipped=True)

    def only(self, collectors: Set[str]) -> "MetricsPage":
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
        return MetricsPage(families)

    def body(self, *, as_openmetrics: bool = False, gzipped: bool = False) -> bytes:
        form = (as_openmetrics, gzipped)
        if form not in self._bodies:
            self._bodies[form] = b"".join(self.parts(as_openmetrics=as_openmetrics, gzipped=gzipped))
        return self._bodies[form]

    def parts(self, *, as_openmetrics: bool = False, gzipped: bool = False) -> list[bytes]:
        """The body as the families' own bytes, which all pages share: a slow reader then holds no copy."""
        pieces = [each._as_openmetrics if as_openmetrics else each._as_text for each in self.families]
        pieces += [_END] if as_openmetrics else []
        return _gzipped(pieces) if gzipped else [piece.text for piece in pieces]


@lru_cache(maxsize=1024)
def _headings(metric: Metric) -> tuple[bytes, bytes]:
    """The two formats differ only in these lines, which name the family."""
    empty = Family("", metric, {})
    as_openmetrics: bytes = openmetrics.generate_latest(empty)  # type: ignore[no-untyped-call]
    return exposition.generate_latest(empty), as_openmetrics.removesuffix(_END.text)


def _gzipped(pieces: Sequence[_Piece]) -> list[bytes]:
    """As one gzip member: some clients stop at the end of the first."""
    checksum = 0
    for piece in pieces:
        checksum = zlib.crc32(piece.text, checksum)
    trailer = struct.pack("<II", checksum, sum(len(piece.text) for piece in pieces))
    return [_GZIP_HEADER, *(piece.deflated for piece in pieces), _LAST_DEFLATE_BLOCK, trailer]
