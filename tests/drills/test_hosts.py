"""Faults on a site of separate hosts: each is one notification, which stays open until the repair."""

import time
from collections.abc import Callable
from typing import NamedTuple

import pytest

from lab import NEWEST
from lab.site import faults

NOT_IN_POOL, UNREACHABLE = "HTCondorDaemonNotInPool", "HTCondorHostUnreachable"
# Longer than an alert lingers, and than Alertmanager takes to send its end.
LONG_ENOUGH_TO_RESOLVE = 7 * 60


class Drill(NamedTuple):
    hosts: str
    fault: Callable
    alert: str
    about: str | None
    says: str = ""
    minutes: int = 5
    """10 where the evidence must wait for one of HTCondor's updates."""
    allowance: int = 0
    """Minutes for which the fault may still be planned work."""
    lasts: int = 12
    """Minutes from the fault to the repair, or until the notification if that is later."""
    version: str = NEWEST
    config: dict | None = None
    first_sign: str = ""
    """A line of its StartLog, before which the fault looks just like a control. Its time is reported."""


WITHOUT_TOKEN = Drill("cm ep1", faults.without_token, NOT_IN_POOL, "ep1", "had no token")
# A startd offers its token again only with its second update, 5 to 10 minutes after the collector's restart.
# The page takes 2 to 3 more, so this drill misses its 10 minutes unless that update comes early.
REVOKED = WITHOUT_TOKEN._replace(
    fault=faults.revoked_token,
    says="refused its token",
    first_sign="required authentication",
    minutes=10,
    lasts=18,
)
DRILLS = {
    "access_point_never_returns": Drill(
        "cm ap", lambda site: faults.powered_off(site.ap), "HTCondorDowntimeOverrun", "ap", allowance=15
    ),
    "no_cores_left": Drill("cm ap ep1", faults.no_cores_left, "HTCondorPoolCapacityLost", None, allowance=15),
    "without_token": WITHOUT_TOKEN,
    "without_token_23.9": WITHOUT_TOKEN._replace(version="23.9"),
    "revoked_token": REVOKED,
    "revoked_token_23.9": REVOKED._replace(version="23.9"),
    "read_only_execute": Drill(
        "cm ap ep1 ep2", faults.read_only_execute, "HTCondorMachineBlackHole", "ep1", lasts=10
    ),
    "execute_point_unplugged": Drill(
        "cm ep1", lambda site: site.ep1.unplugged(), UNREACHABLE, "ep1", minutes=10, lasts=18
    ),
    "access_point_unplugged": Drill("cm ap", lambda site: site.ap.unplugged(), UNREACHABLE, "ap", lasts=16),
    "dead_machine_retired": Drill("cm ep1", faults.dead_until_retired, UNREACHABLE, "ep1", minutes=10),
    "hung_child_collector": Drill(
        "cm ep1",
        faults.hung_child_collector,
        "HTCondorCollectorDown",
        "cm",
        "Another does",
        lasts=16,
        config=faults.TREE_OF_COLLECTORS,
    ),
    "execute_point_exporter_down": Drill(
        "cm ep1", lambda site: faults.exporter_stopped(site.ep1), "HTCondorExporterDown", "ep1", minutes=10
    ),
    "central_manager_exporter_down": Drill(
        "cm ap", lambda site: faults.exporter_stopped(site.cm), "HTCondorExporterDown", "cm"
    ),
}


def story(site):
    """What Alertmanager has sent, in order."""
    return [(each.name, each.labels.get("machine"), each.status) for each in site.alertmanager.notices]


def wait_for_page(site, alert, began, minutes, report):
    notice = site.alertmanager.wait_for_notice(alert, timeout=minutes * 60 + 240, interval=1)
    report(f"{alert} after {notice.time - began:.0f} s")
    assert notice.receiver == "htcondor-page"
    return notice


def wait_for_the_end(site, alert, report):
    repaired = time.time()
    resolved = site.alertmanager.wait_for_notice(alert, "resolved", timeout=900, interval=1)
    report(f"resolved {resolved.time - repaired:.0f} s after the repair")


@pytest.mark.parametrize("drill", DRILLS.values(), ids=DRILLS)
def test_one_page_until_it_is_mended(drill, make_hosts, report):
    site = make_hosts(drill.hosts, drill.version, config=drill.config)
    machine = site.hosts[drill.about].machine if drill.about else None

    began = time.time()
    with drill.fault(site):
        if drill.first_sign:
            site.wait_for(lambda: drill.first_sign in site.ep1.log("StartLog"), what="a sign", timeout=660)
            report(f"HTCondor showed it after {time.time() - began:.0f} s")
        notice = wait_for_page(site, drill.alert, began, drill.allowance + drill.minutes, report)
        time.sleep(max(0, began + drill.lasts * 60 - time.time()))
        assert story(site) == [(drill.alert, machine, "firing")]
    wait_for_the_end(site, drill.alert, report)

    assert story(site) == [(drill.alert, machine, "firing"), (drill.alert, machine, "resolved")]
    assert drill.says in notice.annotations["description"]
    assert site.prometheus.broken_rules() == {}
    assert drill.allowance * 60 <= notice.time - began <= (drill.allowance + drill.minutes) * 60


def test_central_manager_unplugged(make_hosts, report):
    """A page that rests on the collector's word is open already, and must outlast the outage."""
    site = make_hosts("cm ap ep1")
    lost = "HTCondorCollectorDown"
    opened = [(NOT_IN_POOL, site.ep1.machine, "firing"), (lost, site.cm.machine, "firing")]

    with faults.without_token(site):
        site.alertmanager.wait_for_notice(NOT_IN_POOL, timeout=600, interval=1)
        site.submit(faults.SLEEPER | {"requirements": "false"}, 3)
        began = time.time()
        with site.cm.unplugged():
            notice = wait_for_page(site, lost, began, 5, report)
            time.sleep(max(0, began + LONG_ENOUGH_TO_RESOLVE + 60 - time.time()))
            assert story(site) == opened
        wait_for_the_end(site, lost, report)
        assert story(site) == [*opened, (lost, site.cm.machine, "resolved")]
    site.alertmanager.wait_for_notice(NOT_IN_POOL, "resolved", timeout=900, interval=1)

    assert len(story(site)) == 4
    assert site.prometheus.broken_rules() == {}
    assert notice.time - began <= 5 * 60
