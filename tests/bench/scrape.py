"""Scrapes of a large page, with the collector frozen and a log storm running, beside `generate_latest`."""

import gzip
import http.client
import multiprocessing
import time
from contextlib import closing, contextmanager
from statistics import median, quantiles
from types import SimpleNamespace

from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from bench import log_text
from bench.measure import LINEAR, Figure, cpu_seconds, same, series, started
from lab import NEWEST, Page, Pool, wait_until

SIZE, UNIT = 50_000, "series"

# Counters that the exporter keeps itself stay on the page while the collector is silent, and are saved.
_BULK = "htcondor_custom_bulk_total"
_CONFIG = """
collector:
  custom:
    metrics:
      bulk_total:
        log: MasterLog
        pattern: 'bulk (?P<node>\\S+) (?P<outcome>\\w+)'
        max_series: 1000000
"""
_EVENTS = "htcondor_log_events_total"
_SCRAPES, _PAUSE = 500, 0.04
_STORM_BYTES_A_SECOND, _WRITES_A_SECOND = 4_000_000, 20
_AS_PROMETHEUS = {"Accept": "application/openmetrics-text; version=1.0.0", "Accept-Encoding": "gzip"}


def measure(_pools, size):
    config = "DAEMON_LIST = MASTER COLLECTOR SCHEDD\nMAX_SCHEDD_LOG = 0\nMAX_MASTER_LOG = 0"
    with Pool(NEWEST, config) as pool, started(pool, config=_CONFIG, interval=None) as exporter:
        with (pool.log_dir / "MasterLog").open("a") as log:
            log.writelines(f"bulk node{n // 5:05d}.pool.test outcome{n % 5}\n" for n in range(size))
        wait_until(lambda: exporter.get("/metrics")[1].count(f"\n{_BULK}") == size, timeout=900, interval=1)
        with pool.frozen("collector"):
            exporter.wait_for_log("gave no answer", timeout=120)
            with _storm(pool.log_dir / "SchedLog") as written:
                cpu, began = cpu_seconds(exporter.pid), time.monotonic()
                seconds, body = _scrapes(exporter)
                share = (cpu_seconds(exporter.pid) - cpu) / (time.monotonic() - began)
            wait_until(
                lambda: series(exporter, _EVENTS).sum(_EVENTS, event="permission_denied"),
                lambda counted: counted == written.value > 0,
                what="each line of the storm to be counted",
                timeout=900,
            )

    text = gzip.decompress(body).decode()
    theirs, their_text = _generate_latest(text)
    same("samples", _samples(text), _samples(their_text))
    assert Page(text).sum(_BULK) == size
    p99 = quantiles(seconds, n=100)[-1]
    return [
        Figure("ms a scrape, median", median(seconds) * 1000, growth=LINEAR),
        Figure("ms a scrape, p99", p99 * 1000),
        Figure("CPU ms, generate_latest", theirs * 1000),
        Figure("ratio of p99", p99 / theirs, at_most=0.05),
        Figure("% of a core meanwhile, ours", share * 100),
    ]


def _scrapes(exporter):
    seconds = []
    with closing(http.client.HTTPConnection(exporter.address)) as connection:
        for _ in range(_SCRAPES):
            time.sleep(_PAUSE)
            began = time.perf_counter()
            connection.request("GET", "/metrics", headers=_AS_PROMETHEUS)
            body = connection.getresponse().read()
            seconds.append(time.perf_counter() - began)
    return seconds, body


@contextmanager
def _storm(path):
    """Gives the count of the lines written. The writer is a process, so that it delays no scrape here."""
    context = multiprocessing.get_context("fork")
    written, calm = context.Value("q"), context.Event()
    text = log_text.denials(_STORM_BYTES_A_SECOND // _WRITES_A_SECOND)["SchedLog"]

    def write():
        with path.open("ab", buffering=0) as log:
            while not calm.wait(1 / _WRITES_A_SECOND):
                log.write(text)
                written.value += text.count(b"\n")

    writer = context.Process(target=write, daemon=True)
    writer.start()
    try:
        yield written
    finally:
        calm.set()
        writer.join()


def _generate_latest(text):
    """Its CPU seconds over families that are built already, without compression or HTTP."""
    families = list(text_string_to_metric_families(text))
    registry, costs = SimpleNamespace(collect=lambda: families), []
    for _ in range(5):
        began = time.process_time()
        output = generate_latest(registry)
        costs.append(time.process_time() - began)
    return median(costs), output.decode()


def _samples(text):
    return {(each.name, *sorted(each.labels.items())): each.value for each in Page(text).samples}
