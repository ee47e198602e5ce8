"""What a scrape's headers and filters ask for."""

import gzip
from contextlib import closing
from email.message import Message

import pytest

from htcondor_exporter.collectors.efficiency import CPUS_USED
from htcondor_exporter.collectors.slots import MACHINES
from htcondor_exporter.runtime.exporter import Exporter
from htcondor_exporter.runtime.metrics_page import Family, MetricsPage
from htcondor_exporter.settings.loading import load_settings
from htcondor_exporter.web import routes

PROMETHEUS = (
    "application/openmetrics-text;version=1.0.0;escaping=allow-utf-8;q=0.6,"
    "application/openmetrics-text;version=0.0.1;q=0.5,text/plain;version=0.0.4;q=0.3,*/*;q=0.2"
)


@pytest.fixture
def get():
    with closing(Exporter(load_settings(None, {}).for_runtime(), None, repeat=False)) as exporter:
        families = Family("slots", MACHINES, {("idle",): 3}), Family("efficiency", CPUS_USED, {("a",): 1})
        exporter.page = MetricsPage(families)
        answer = routes.Routes(exporter, "/metrics")

        def get(path="/metrics", exclude=(), **headers):
            message = Message()
            for name, value in headers.items():
                message[name.replace("_", "-")] = value
            return answer(routes.Request(path, {"exclude[]": exclude} if exclude else {}, message))

        yield get


@pytest.mark.parametrize(
    ("accept", "as_openmetrics"),
    [
        (PROMETHEUS, True),
        ("application/openmetrics-text", True),
        ("application/openmetrics-text; q=0, text/plain", False),
        ("application/openmetrics-text;Q=0.000", False),
        ("text/plain;q=0.5,application/openmetrics-text;q=0.4", False),
        ("*/*", False),
    ],
)
def test_the_format_follows_the_quality_values(get, accept, as_openmetrics):
    assert get(Accept=accept).body.endswith(b"# EOF\n") == as_openmetrics


@pytest.mark.parametrize(("offer", "gzipped"), [("br, gzip;q=0.1", True), ("gzip;q=0", False), ("", False)])
def test_so_does_compression(get, offer, gzipped):
    assert ("Content-Encoding" in get(Accept_Encoding=offer).headers) == gzipped


def test_readers_of_a_filtered_page_share_its_bytes(get):
    (first,), (second,) = (get(exclude=["efficiency"]).parts for _ in range(2))
    assert first is second
    assert b'htcondor_machines{state="idle"} 3' in first
    assert gzip.decompress(b"".join(get(exclude=["efficiency"], Accept_Encoding="gzip").parts)) == first


def test_an_unknown_name_to_exclude_is_warned_of_once(get, caplog):
    assert [get(exclude=["eficiency", "canary"]).status for _ in range(2)] == [200, 200]
    assert caplog.messages == ["a scrape's exclude[] names 'eficiency', which is no collector"]


def test_the_list_of_hosts_is_compressed_on_request(get, monkeypatch):
    monkeypatch.setattr(routes, "target_groups", lambda *_: b"[]")
    assert gzip.decompress(get("/sd", Accept_Encoding="gzip").body) == get("/sd").body == b"[]"


@pytest.mark.parametrize("path", ["/metrics", "/-/healthy", "/", "/status.json", "/sd"])
def test_a_stalled_loop_serves_no_old_value(get, monkeypatch, path):
    monkeypatch.setattr(routes, "target_groups", lambda *_: b"[]")
    assert get(path).status == 200
    monkeypatch.setattr(Exporter, "is_stalled", True)
    assert get(path).status == 503
    assert get("/runbooks").status == 200
