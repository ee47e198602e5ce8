"""A pool with HTCondor's own timers, watched as a site would watch it, and the table of measured times."""

import contextlib
import fcntl
import os
import re
from typing import NamedTuple

import pytest

import lab.site
from lab import NEWEST, Exporter, Pool, Prometheus, faults, wait_until
from lab.alertmanager import Alertmanager
from lab.machine import CHECKOUT
from lab.prometheus import RULE_FILES

_SHORTENED_TIMER = re.compile(r"^\w+_(INTERVAL|CYCLE_DELAY) = .*\n", re.MULTILINE)
_TABLE = CHECKOUT / "build/drills.txt"
_HOSTS = pytest.StashKey()
_WITNESSES = '{__name__=~"ALERTS|(address|daemon|instance|machine|pool):.*:(info|timestamp)"}'


class Site(NamedTuple):
    pool: Pool
    exporter: Exporter
    prometheus: Prometheus
    alertmanager: Alertmanager

    def broken_rules(self):
        return self.prometheus.broken_rules()

    def ever_fired(self):
        return [
            labels for labels, _ in self.prometheus.query('max_over_time(ALERTS{alertstate="firing"}[2h])')
        ]


@contextlib.contextmanager
def _turn():
    """Pools start one at a time, since starting is what takes CPU."""
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _restore_default_timers(pool):
    """Only now that it is up: a first update that a busy machine loses would not be repeated for minutes."""
    pool.config_file.write_text(_SHORTENED_TIMER.sub("", pool.config_file.read_text()))
    pool.reconfig()
    for asked, default in (
        (("-negotiator", "NEGOTIATOR_INTERVAL"), "60"),
        (("-schedd", "UPDATE_INTERVAL"), "300"),
    ):
        pool.wait_for(
            lambda asked=asked: pool.run("condor_config_val", *asked, check=False).stdout.strip(),
            default.__eq__,
            what=f"the default of {asked}",
            timeout=180,
            interval=2,
        )


@pytest.fixture
def make_site(request, make_exporter, make_prometheus):
    def started(service):
        request.addfinalizer(service.close)
        return service.start()

    def make(config="", *, kind=Pool, flags=()):
        with _turn():
            pool = started(kind(NEWEST, config, scripts=faults.SCRIPTS))
        if faults.FETCH_HOOK in config:
            pool.wait_for((pool.work_dir / "fetched").exists, what="a first fetch", timeout=180)
        _restore_default_timers(pool)
        exporter = make_exporter(pool, *flags, interval=None)
        alertmanager = started(Alertmanager())
        prometheus = make_prometheus(
            exporter, rule_files=RULE_FILES, alertmanager=alertmanager, interval="1m"
        )
        wait_until(
            lambda: prometheus.query("pool:htcondor_machines:max and on () pool:htcondor_negotiating:info"),
            what="the rules to see a working pool",
            timeout=400,
            interval=3,
        )
        return Site(pool, exporter, prometheus, alertmanager)

    return make


@pytest.fixture
def make_hosts(request):
    """A watched site of separate hosts. These drills are the longest, so they start out of turn."""

    def make(hosts, version=NEWEST, **options):
        site = lab.site.Site(version, hosts.split(), **options)
        request.addfinalizer(site.close)
        site.start().monitor()
        request.node.stash[_HOSTS] = site
        wait_until(
            lambda: site.prometheus.query("machine:htcondor_key:info"),
            lambda found: len(found) == len(site.hosts),
            what="the rules to see every host",
            timeout=400,
            interval=3,
        )
        return site

    return make


@pytest.fixture
def report(record_property):
    """Adds a line to the table at the end of the run, with the machine's load over five minutes."""

    def add(text):
        line = f"{text}  (load {os.getloadavg()[1]:.0f})"
        print(line, flush=True)
        record_property("drill", line)

    return add


def pytest_collection_modifyitems(items):
    """The longest start first. They are also the lightest, since their hosts run few jobs."""
    items.sort(key=lambda item: item.path.stem not in ("test_hosts", "test_maintenance"))


def pytest_terminal_summary(terminalreporter):
    ended = [
        each for outcome in ("passed", "failed", "error") for each in terminalreporter.stats.get(outcome, [])
    ]
    if not ended:
        return
    lines = list(map(_table_row, sorted(ended, key=lambda each: each.nodeid)))
    _TABLE.parent.mkdir(exist_ok=True)
    _TABLE.write_text("".join(f"{line}\n" for line in lines))
    terminalreporter.section(f"drills, also in {_TABLE}")
    for line in lines:
        terminalreporter.line(line)


def _table_row(result):
    file, test, case = re.search(r"test_(\w+)\.py::test_(\w+)(?:\[(.*)\])?", result.nodeid).groups("")
    name = case if case[:1].isalpha() else f"{test} {case}"
    said = "; ".join(text for key, text in result.user_properties if key == "drill")
    return f"{result.outcome:7}{file:12}{name:38}{result.duration / 60:3.0f} min  {said}"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """A drill takes too long to be run again for a closer look."""
    report = yield
    if report.failed and report.when == "call" and (site := item.stash.get(_HOSTS, None)):
        ends = [
            f"--- {name}: {log}\n{text[-1500:]}"
            for name, host in site.hosts.items()
            for log in ("MasterLog", "StartLog")
            if (text := host.log(log))
        ]
        report.sections.append(("witnesses", "\n".join([site.prometheus.history(_WITNESSES), *ends])))
    return report


def pytest_runtest_logreport(report):
    """Say why at once: the run has many minutes to go."""
    if report.failed:
        sections = [text for _, text in report.sections]
        print("", report.nodeid, report.longreprtext[-2000:], *sections, sep="\n", flush=True)
