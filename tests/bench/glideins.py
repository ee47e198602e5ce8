"""A pool of glideins that are all replaced every minute, with the default settings."""

import subprocess
import time
from contextlib import contextmanager

from bench.measure import Figure, cpu_seconds, started
from lab import NEWEST, Pool
from lab.ordinary import python_as_ordinary

SIZE, UNIT = 3000, "glideins"
MOSTLY_WAITS = True

_SETTLING, _WINDOW = 300, 180
_DEAD = "dead.pool.test"
_MOST_MISCOUNTED = 0.05
"""One batch comes a moment before another leaves."""


def measure(_pools, size):
    with (
        Pool(NEWEST, "DAEMON_LIST = MASTER COLLECTOR SCHEDD STARTD") as pool,
        _churning(pool, size),
        started(pool, interval=None) as exporter,
    ):
        _lose_a_machine(pool, exporter)
        time.sleep(_SETTLING)
        before = cpu_seconds(exporter.pid)
        time.sleep(_WINDOW)
        share = (cpu_seconds(exporter.pid) - before) / _WINDOW
        page = exporter.scrape()
    assert abs(page.sum("htcondor_slots") - 1 - size) <= size * _MOST_MISCOUNTED, page.sum("htcondor_slots")
    assert page.value("htcondor_daemon_present", daemon="master", name=_DEAD) == 0, "it left the page"
    return [
        Figure("series", len(page.samples), at_most=10_000),
        Figure("% of a core", share * 100, at_most=5),
    ]


def _lose_a_machine(pool, exporter):
    """One of the site's own, whose ad then leaves as at its expiry: later than its lifetime allows."""
    ad = f'MyType = "DaemonMaster"\nName = "{_DEAD}"\nMachine = "{_DEAD}"\nClassAdLifetime = 1\n'
    pool.run("condor_advertise", "UPDATE_MASTER_AD", stdin=ad)
    exporter.wait_for_value("htcondor_daemon_present", 1, name=_DEAD, timeout=180)
    query = f'MyType = "Query"\nTargetType = "DaemonMaster"\nName = "{_DEAD}"\n'
    pool.run("condor_advertise", "INVALIDATE_MASTER_ADS", stdin=query)


@contextmanager
def _churning(pool, size):
    command = python_as_ordinary(["-m", "lab.glidein_ads", size], pool.env, pool.folder)
    with subprocess.Popen(command, cwd=pool.work_dir) as churn:
        try:
            yield
            assert churn.poll() is None, "the glideins stopped coming"
        finally:
            churn.kill()
