import zlib

import pytest

from htcondor_exporter.model.metrics import Counter, Gauge
from htcondor_exporter.runtime.metrics_page import Family, MetricsPage

LARGE = Family("a", Gauge("htcondor_large", "Large.", ("name",)), {(f"node{n}",): n for n in range(5000)})
SMALL = Family("b", Counter("htcondor_small_total", "Small."), {(): 1})


@pytest.mark.parametrize("as_openmetrics", [False, True])
def test_pages_that_share_compressed_families_are_each_one_whole_gzip_member(as_openmetrics):
    for families in ([LARGE, SMALL], [SMALL, LARGE], [SMALL], []):
        page, reader = MetricsPage(families), zlib.decompressobj(wbits=16 + zlib.MAX_WBITS)
        text = reader.decompress(page.body(as_openmetrics=as_openmetrics, gzipped=True))
        assert (reader.eof, reader.unused_data) == (True, b"")
        assert text == page.body(as_openmetrics=as_openmetrics)
        assert text.count(b"\nhtcondor_") == sum(len(family.series) for family in families)
