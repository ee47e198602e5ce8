"""An idle execute point with the default settings, scraped as Prometheus would."""

import time

from bench.measure import Figure, cpu_seconds, family, megabytes, started
from lab import NEWEST, Pool

SIZE, UNIT = 100, "slots' logs"
MOSTLY_WAITS = True

_SCRAPES, _SCRAPE_INTERVAL = 20, 15


def measure(_pools, size):
    with Pool(NEWEST, "DAEMON_LIST = MASTER COLLECTOR") as manager:
        config = f"DAEMON_LIST = MASTER STARTD\nCOLLECTOR_HOST = {manager.address}\nUPDATE_INTERVAL = 300"
        with Pool(NEWEST, config) as point:
            for slot in range(size):
                (point.log_dir / f"StarterLog.slot1_{slot + 1}").write_text("A job ran here.\n")
            return _figures(point)


def _figures(point):
    with started(point, interval=None) as exporter:
        time.sleep(_SCRAPE_INTERVAL)
        cpu, began = cpu_seconds(exporter.pid), time.monotonic()
        for _ in range(_SCRAPES):
            time.sleep(_SCRAPE_INTERVAL)
            page = exporter.scrape()
        share = (cpu_seconds(exporter.pid) - cpu) / (time.monotonic() - began)
        assert page.value("htcondor_daemon_responding", daemon="startd") == 1
        assert all(each.value for each in page.series("htcondor_source_up"))
        return [
            Figure("MB, PSS", megabytes(exporter.pid, "Pss"), at_most=80),
            Figure("MB, sum of RSS", megabytes(exporter.pid, "Rss")),
            Figure("processes", len(family(exporter.pid))),
            Figure("% of a core", share * 100, at_most=0.5),
            Figure("series", len(page.samples), at_most=400),
        ]
