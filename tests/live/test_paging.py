"""The way from a fault to the webhook, and the shipped routes and inhibit rules in a real Alertmanager."""

import json
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from lab import faults, wait_until
from lab.alertmanager import Alertmanager
from lab.machine import http_get
from lab.prometheus import RULE_FILES


@pytest.fixture(scope="module")
def alertmanager():
    with Alertmanager(timers={"group_wait": "2s"}) as started:
        yield started


def test_a_killed_dagman_reaches_the_webhook(
    alertmanager, make_pool, make_exporter, make_prometheus, tmp_path
):
    """Only the clocks differ from a site's. `make drill` runs with the real ones."""
    for path in RULE_FILES:
        (tmp_path / path.name).write_text(path.read_text().replace("interval: 30s", "interval: 3s"))
    pool = make_pool()
    exporter = make_exporter(pool, interval="2s")
    prometheus = make_prometheus(exporter, rule_files=tmp_path.glob("*.yml"), alertmanager=alertmanager)
    wait_until(lambda: prometheus.query("htcondor_dagman_deaths_total"), what="the first scrape")

    with faults.killed_dagman(pool):
        notice = alertmanager.wait_for_notice("HTCondorDagmanKilled", timeout=120)

    machine = pool.param("FULL_HOSTNAME")
    assert notice.receiver == "htcondor-ticket"
    assert (
        f"Signal 9 has killed 1 DAGMan process(es) of {machine} on {machine}"
        in notice.annotations["description"]
    )
    assert notice.annotations["findings_url"] == f"{exporter.url}/#findings"
    assert http_get(exporter.url)[0] == 200
    page, _, anchor = notice.annotations["runbook_url"].partition("#")
    assert (page, anchor) == (f"{exporter.url}/runbooks", "htcondordagmankilled")
    assert f'id="{anchor}"' in http_get(page)[1]


def alert(name, severity="critical", **labels):
    return {"alertname": f"HTCondor{name}", "severity": severity, **labels}


NODES = [f"node{n}" for n in range(100)]
# The alerts that must get through, and those that they mute.
OUTAGES = {
    "dead collector": (
        [
            alert("CollectorDown", machine="cm", extent="pool"),
            alert("DiskFilling", machine="cm"),
            alert("DaemonSilent", machine="ap", daemon="schedd"),
        ],
        [
            alert("DaemonSilent", machine="cm", daemon="negotiator"),
            alert("DaemonSilent", extent="pool"),
            alert("NegotiatorStalled", machine="cm"),
            alert("JobsNotNegotiated", machine="ap"),
            *(alert("DaemonMissing", "warning", machine=node, daemon="startd") for node in NODES),
        ],
    ),
    "one of two collectors": (
        [alert("CollectorDown", machine="spare"), alert("JobsNotNegotiated", machine="ap")],
        [alert("ExporterDown", machine="spare")],
    ),
    "power loss": (
        [alert("DaemonSilent", extent="pool"), alert("DaemonMissing", machine="ap", daemon="schedd")],
        [
            alert(name, "warning", machine=node)
            for node in NODES
            for name in ("DaemonSilent", "DaemonMissing", "ExporterDown")
        ],
    ),
    "crash loop": (
        [
            alert("DaemonCrashLooping", machine="ap", daemon="schedd"),
            alert("DaemonCrashed", machine="ap", daemon="startd"),
        ],
        [
            alert("DaemonCrashed", machine="ap", daemon="schedd"),
            alert("FatalLogMessage", "warning", machine="ap"),
        ],
    ),
    "hung negotiator": (
        [alert("DaemonSilent", machine="cm", daemon="negotiator")],
        [alert("NegotiatorStalled", machine="cm"), alert("JobsNotNegotiated", machine="ap")],
    ),
    "standby negotiator": (
        [alert("DaemonSilent", "warning", machine="spare", daemon="negotiator"), alert("NegotiatorStalled")],
        [],
    ),
}


def test_a_cause_mutes_its_symptoms_in_its_own_pool_and_leaves_other_alerts_alone(alertmanager):
    foreign = {"alertname": "NodeDown", "severity": "warning", "machine": "node0", "pool": "power loss"}
    expected = [(foreign, False)] + [
        (labels | {"pool": pool}, muted)
        for pool, outage in OUTAGES.items()
        for alerts, muted in zip(outage, (False, True), strict=True)
        for labels in alerts
    ]
    body = json.dumps([{"labels": labels} for labels, _ in expected]).encode()
    request = Request(f"{alertmanager.url}/api/v2/alerts", body, {"Content-Type": "application/json"})
    build_opener(ProxyHandler({})).open(request).close()

    def as_set(pairs):
        return {(frozenset(labels.items()), state) for labels, state in pairs if "pool" in labels}

    receivers = {"critical": "htcondor-page", "warning": "htcondor-ticket"}
    delivered = [(labels, receivers[labels["severity"]]) for labels, muted in expected[1:] if not muted]
    wanted = as_set([*delivered, (foreign, "default")])
    wait_until(
        lambda: as_set((each.labels, each.receiver) for each in alertmanager.notices),
        lambda arrived: arrived >= wanted,
        what="every unmuted alert to arrive",
    )
    assert as_set(alertmanager.alerts()) == as_set(expected)
