"""What a site's Prometheus and Alertmanager do to the rules: their targets, labels, failures and muting."""

import json
import re
from urllib.request import ProxyHandler, Request, build_opener

import pytest
import yaml

from lab import NEWEST, Tree, wait_until
from lab.alertmanager import CONFIG, Alertmanager
from lab.prometheus import RULE_FILES
from lab.scraping import Scraping
from lab.symptoms import hook_fails, logs
from lab.timeline import FAULT, SCHEDD, Timeline, check_rules, during, expect, turns

FIRED = 'group by (alertname, label) (max_over_time(ALERTS{alertstate="firing"}[1h]))'
CHANGE = FAULT + 150
CHANGES = {
    "none": Scraping(interval=60),
    "listed twice": Scraping(interval=60, listed_twice=True),
    "relabelled": Scraping(interval=60, relabelled_at=CHANGE),
    "replaced": Scraping(interval=60, replaced_at=CHANGE),
}
ALL_AT_ONCE = Scraping(interval=60, listed_twice=True, relabelled_at=150)
each_change = pytest.mark.parametrize("scraping", CHANGES.values(), ids=CHANGES)


@each_change
def test_old_counts_do_not_fire(scraping):
    pool = Timeline()
    pool.set("ap", "daemon_exits_total", 7, daemon="schedd", cause="signal")
    pool.set("ap", "dagman_deaths_total", 7, **SCHEDD, signal="9")
    hook_fails(pool, "node0", "fetch_work", 700)
    logs(pool, "ap", "exception", 700)
    shown = "max_over_time(machine:htcondor_log_events:increase1m[1h])"
    end = CHANGE + 300
    check_rules(NEWEST, {"": pool}, [expect(FIRED, end, []), expect(shown, end, [])], scraping=scraping)


@pytest.mark.parametrize("change", ["none", "listed twice", "relabelled"])
def test_small_counts_are_exact(change):
    """One failure comes before the change of labels, and two after it."""

    def counter(old):
        return turns(old, turns((old or 0) + 1, (old or 0) + 3, CHANGE + 60))

    counters = {
        "from zero": counter(0),
        "from an old count": counter(40),
        "new series": counter(None),
        "across failed scrapes": during(FAULT - 60, FAULT + 60, None, counter(40)),
        "after a lost state": turns(40, counter(0), FAULT - 120),
    }
    pools = {name: Timeline() for name in counters}
    for name, values in counters.items():
        hook_fails(pools[name], "node0", "fetch_work", values)
    pools["across failed scrapes"].stop_exporters(["node0"], FAULT - 60, FAULT + 60)
    in_alerts = "sum by (pool) (machine:htcondor_hook_failures:increase10m)"
    in_panels = "sum by (pool) (sum_over_time(machine:htcondor_hook_failures:increase1m[1h]))"
    three = [({"pool": name}, 3) for name in pools]
    wanted = [expect(query, CHANGE + 150, three) for query in (in_alerts, in_panels)]
    check_rules(NEWEST, pools, wanted, step=60, scraping=CHANGES[change])


def test_each_colliding_target_label_is_named_and_no_rule_fails():
    pool = Timeline()
    pool.set("cm", "user_slot_cpus", 1, user="alice")
    pool.set("cm", "group_slot_cpus", 1, group="physics")
    ours = ("group", "machine", "name", "state", "user")
    pool.target_labels = dict.fromkeys((*ours, "rack"), "of-the-site")
    named = [({"alertname": "HTCondorTargetLabelCollides", "label": label}, 1) for label in ours]
    check_rules(NEWEST, {"": pool}, [expect(FIRED, 300, named)], step=60, scraping=ALL_AT_ONCE)


def test_the_runbooks_link_moves_to_an_exporter_that_is_up():
    pool = Timeline(nodes=1, exporters=1)
    for minute, host in enumerate(("cm", "ap", "node0"), start=1):
        pool.stop_exporters([host], minute * 60)
    serving = "group by (instance) (instance:htcondor_runbooks:info)"
    wanted = [
        expect(serving, minute * 60, [({"instance": f"{host}:10618"}, 1)] if host else [])
        for minute, host in enumerate(("cm", "ap", "node0", None))
    ]
    check_rules(NEWEST, {"": pool}, wanted, step=60, scraping=ALL_AT_ONCE)


def test_a_real_prometheus_reports_our_failing_rule_and_not_another(version, make_prometheus, tmp_path):
    (ours,) = (path for path in RULE_FILES if path.stem == "prometheus")
    quick = re.sub(r"(interval|  for): \w+", r"\1: 1s", ours.read_text()).replace(":30s]", ":1s]")
    rules = yaml.safe_load(quick)
    ambiguous = {"record": "broken", "expr": "up * on (job) prometheus_http_requests_total"}
    rules["groups"] += [{"name": name, "rules": [ambiguous]} for name in ("htcondor-broken", "of-the-site")]
    (tmp_path / "rules.yml").write_text(json.dumps(rules))
    prometheus = make_prometheus(version=version, start=False)
    itself = {"job_name": "prometheus", "static_configs": [{"targets": [prometheus.address]}]}
    prometheus.configure([itself], [tmp_path / "rules.yml"], "1s")
    prometheus.start()
    firing = wait_until(
        lambda: prometheus.query('ALERTS{alertname="HTCondorRuleFailing", alertstate="firing"}')
    )
    assert [labels["rule_group"] for labels, _ in firing] == ["htcondor-broken"]


@pytest.mark.parametrize(
    ("amended", "muted"), [(False, {"NodeDown", "HTCondorDiskFilling"}), (True, {"NodeDown"})]
)
def test_our_advice_keeps_the_example_inhibit_rule_from_hiding_other_machines(amended, muted):
    example = yaml.safe_load((Tree().path / "etc/prometheus/alertmanager.yml").read_text())["inhibit_rules"]
    if amended:
        example[0]["target_matchers"] += re.findall(r"(?m)^#   '(.+)'$", CONFIG.read_text())
    alerts = [
        {"labels": {"alertname": name, "severity": severity, "machine": machine}}
        for name in ("NodeDown", "HTCondorDiskFilling")
        for severity, machine in (("critical", "ap"), ("warning", "node0"))
    ]
    with Alertmanager(timers={"group_wait": "1s"}, inhibit_rules=example) as alertmanager:
        url, body = f"{alertmanager.url}/api/v2/alerts", json.dumps(alerts).encode()
        build_opener(ProxyHandler({})).open(Request(url, body, {"Content-Type": "application/json"})).close()
        alertmanager.wait_for_notice("NodeDown")
        wait_until(
            lambda: {labels["alertname"] for labels, is_muted in alertmanager.alerts() if is_muted},
            lambda found: found == muted,
        )
