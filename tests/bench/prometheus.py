"""The shipped rules and dashboards in a Prometheus that scrapes every host of a large site each minute."""

import functools
import json
import re
import sys
import time
from collections import defaultdict
from contextlib import contextmanager

import yaml

from bench import remote_write
from bench.host_pages import PLACEHOLDER, large_site, serving
from bench.measure import Figure, cpu_seconds, megabytes
from lab import wait_until
from lab.dashboards import DASHBOARDS, filled, panels
from lab.prometheus import RULE_FILES, Prometheus

SIZE, UNIT = 5000, "hosts"

_SLOTS_OF_A_HOST = 20
_SCRAPE = 60
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_POINTS = 1000
"""What Grafana asks of a graph, which is its width in pixels."""
_READ_BY_RULES = 35 * 60
"""How far back a rule reads the series of a host."""
_GROUPS = [group for path in RULE_FILES for group in yaml.safe_load(path.read_text())["groups"]]


def measure(pools, size):
    pool, truth = pools.varied(size * _SLOTS_OF_A_HOST)
    site = large_site(pool, since=time.time() - max(map(_range, DASHBOARDS)))
    with loaded(site) as prometheus, serving(site) as address:
        scrape(prometheus, site, address)
        began, cpu_before = time.time(), cpu_seconds(prometheus.pid)
        groups = slowest_evaluations(prometheus)
        cores = (cpu_seconds(prometheus.pid) - cpu_before) / (time.time() - began)
        _check_answers(prometheus, site, truth)
        one_machine = site[-1].machines[-1]
        dashboards = {name: _slowest_panel(prometheus, name, one_machine) for name in DASHBOARDS}
        return [
            Figure("series", prometheus.api("status/tsdb")["headStats"]["numSeries"]),
            Figure("series of an execute point", len(site[-1].page)),
            Figure("GB of memory (PSS)", megabytes(prometheus.pid, "Pss") / 1000),
            Figure("cores for scrapes and rules", cores),
            *(Figure(f"share of interval, {name}", share, at_most=0.25) for name, share in groups.items()),
            *(Figure(f"s, slowest panel of {name}", took, at_most=2) for name, took in dashboards.items()),
        ]


@contextmanager
def loaded(site):
    """A Prometheus that has each series, scraped or recorded, for as long as a panel or a rule looks back."""
    with Prometheus(flags=remote_write.FLAGS) as prometheus:
        now = int(time.time())
        remote_write.write(prometheus, _scraped_past(site, now))
        record_past(prometheus, _GROUPS, now)
        yield prometheus


def record_past(prometheus, groups, now):
    """Each recorded series has always had the value that its rule gives now, or a counter's pace."""

    @functools.lru_cache(maxsize=100)
    def line(value, slope, times):
        return remote_write.samples(
            times, [value - slope * (now - each) for each in times] if slope else value
        )

    written = set()
    # A rule may read one of a later group.
    for group in groups * 2:
        for rule in filter(lambda rule: "record" in rule, group["rules"]):
            times = _past(rule["record"], now, _seconds(group["interval"]))
            is_counter = re.search(r"_(total|bucket){[^}]*}(?!\[)", rule["expr"])
            new = []
            for labels, points in prometheus.query_range(
                rule["expr"], now - _SCRAPE * bool(is_counter), now, _SCRAPE
            ):
                named = labels | rule.get("labels", {}) | {"__name__": rule["record"]}
                if (key := frozenset(named.items())) not in written:
                    written.add(key)
                    first, last = points[0][1], points[-1][1]
                    new.append((named, last, (last - first) / _SCRAPE))
            remote_write.write(prometheus, ((named, line(*course, times)) for named, *course in new))


def scrape(prometheus, site, address):
    """Turns on the scrapes and the rules, and waits until every host has been scraped twice."""
    machines = [machine for hosts in site for machine in hosts.machines]
    targets = [
        {"targets": [address], "labels": {"instance": f"{machine}:10618", "__metrics_path__": f"/{machine}"}}
        for machine in machines
    ]
    job = {"job_name": "htcondor", "static_configs": targets}
    prometheus.reconfigure(scrape_configs=[job], rule_files=RULE_FILES, interval=f"{_SCRAPE}s")
    began = time.time()
    wait_until(
        lambda: prometheus.value(f"count(up == 1 and timestamp(up) > {began + _SCRAPE})"),
        lambda count: count == len(machines),
        timeout=600,
        interval=10,
    )


def slowest_evaluations(prometheus):
    """Each group's longest of three evaluations or more, as a share of its interval."""
    shares = defaultdict(dict)

    def evaluations():
        for group in prometheus.api("rules", exclude_alerts="true")["groups"]:
            failed = {rule["name"]: rule["lastError"] for rule in group["rules"] if rule["health"] == "err"}
            assert not failed, failed
            shares[group["name"]][group["lastEvaluation"]] = group["evaluationTime"] / group["interval"]
        return min(map(len, shares.values()))

    wait_until(evaluations, lambda count: count >= 3, timeout=900, interval=10)
    return {name: max(shares[name].values()) for name in sorted(shares)}


def draw(prometheus, name, panel, end, **chosen):
    """Sends a panel's queries, one after another, over the dashboard's default range."""
    seconds = _range(name)
    step = max(_SCRAPE, _seconds(panel.get("interval", "1s")), seconds // panel.get("maxDataPoints", _POINTS))
    for target in panel["targets"]:
        query = filled(name, target["expr"], seconds=seconds, step=step, **chosen)
        if target.get("instant"):
            prometheus.api("query", query=query, time=end)
        else:
            prometheus.api("query_range", query=query, start=end - seconds, end=end, step=step)


def _slowest_panel(prometheus, name, machine):
    """With all machines and with one. The median of three tries leaves out a wait for a group of rules."""
    took = {}
    for panel in panels(name):
        for chosen in ({}, {"machine": machine}):
            tries = []
            for _ in range(3):
                began = time.time()
                draw(prometheus, name, panel, began, **chosen)
                tries.append(time.time() - began)
            took[f"{panel['title']} {chosen or ''}"] = sorted(tries)[1]
    slowest = max(took, key=took.get)
    print(f"The slowest panel of {name} is: {slowest}", file=sys.stderr)
    return took[slowest]


def _check_answers(prometheus, site, truth):
    def shown(name, title):
        (panel,) = (each for each in panels(name) if (each["type"], each["title"]) == ("stat", title))
        return prometheus.value(filled(name, panel["targets"][0]["expr"], seconds=_range(name)))

    assert shown("exporter", "Exporters") == sum(len(hosts.machines) for hosts in site)
    assert shown("pool", "Held jobs") == truth["jobs_by_status"]["held"]
    assert shown("execute-points", "Hook failures") > 0


def _scraped_past(site, now):
    for hosts in site:
        encoded = {}
        for series in hosts.page:
            times = _past(series.name, now, _SCRAPE)
            if (key := (*series[2:], times)) not in encoded:
                encoded[key] = remote_write.samples(times, map(series.at, times))
            for machine in hosts.machines:
                labels = {
                    key: text.replace(PLACEHOLDER, machine) for key, text in series.labels.items() if text
                }
                yield labels | _target(series.name, machine), encoded[key]
        for name in ("up", "scrape_samples_scraped", "scrape_duration_seconds"):
            ones = remote_write.samples(_past(name, now, _SCRAPE), 1)
            yield from ((_target(name, machine), ones) for machine in hosts.machines)


def _target(name, machine):
    return {"__name__": name, "job": "htcondor", "instance": f"{machine}:10618"}


@functools.cache
def _past(series, now, interval):
    readers = [name for name in DASHBOARDS if re.search(rf"(?<![\w:]){series}{{", _text(name))]
    seconds = max(map(_range, readers), default=0)
    return range(now - max(seconds, _READ_BY_RULES), now + 1, interval)


@functools.cache
def _text(name):
    return json.dumps(panels(name))


def _range(name):
    return _seconds(DASHBOARDS[name]["time"]["from"].removeprefix("now-"))


def _seconds(duration):
    return int(duration[:-1]) * _SECONDS[duration[-1]]
