"""Planned work on a site of separate hosts pages nobody. Silence has no condition to wait for."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import VERSIONS
from lab.site import Host, faults

SHORT_JOB = faults.SLEEPER | {"arguments": 60}


def watch(site, minutes):
    time.sleep(minutes * 60)
    assert [each for each in site.alertmanager.notices if each.receiver == "htcondor-page"] == []
    assert site.prometheus.broken_rules() == {}


def listed(site, kind):
    return set(site.cm.run("condor_status", f"-{kind}", "-af", "Machine", check=False).stdout.split())


@pytest.mark.parametrize("release", VERSIONS)
def test_central_manager_restarts(release, make_hosts, report):
    """It does so just after the schedd's update, which is then unknown to the pool for longest."""
    site = make_hosts("cm ap ep1", release)
    site.submit(SHORT_JOB, 200)

    def heard():
        return site.cm.run("condor_status", "-schedd", "-af", "LastHeardFrom").stdout

    site.wait_for(lambda: site.jobs("JobStatus == 2"), what="a running job", interval=5)
    before = heard()
    site.wait_for(heard, before.__ne__, what="the schedd's next update", timeout=400, interval=3)
    began = time.time()
    faults.restart_htcondor(site.cm)
    site.wait_for(lambda: listed(site, "schedd"), what="the schedd to return", timeout=700, interval=10)
    report(f"the schedd was back after {time.time() - began:.0f} s")

    watch(site, max(3, 15 - (time.time() - began) / 60))
    assert site.alertmanager.notices == []
    assert site.prometheus.value("max_over_time(pool:htcondor_incomplete:info[1h])") == 1
    assert site.prometheus.value("pool:htcondor_incomplete:info") is None


def test_powered_off_after_that_restart(make_hosts, report):
    """The withdrawal goes to the old connection, so only the last scrape tells this from a crash."""
    site = make_hosts("cm ep1")
    faults.restart_htcondor(site.cm)
    site.wait_for(lambda: listed(site, "negotiator"), what="the new collector")
    site.ep1.power_off()
    watch(site, 20)

    report("nothing was sent")
    assert site.alertmanager.notices == []


def test_a_withdrawal_is_lost(make_hosts, report):
    """The collector keeps the ads, as after a crash. Only the machine's own log says that it stopped."""
    site = make_hosts("cm ep1")
    with site.ep1.cut_off_from(site.cm):
        site.ep1.run("systemctl", "stop", "condor", timeout=300)
        watch(site, 2)
        site.ep1.power_off()
        assert site.ep1.machine in listed(site, "startd") & listed(site, "master")
        watch(site, 17)

    report("nothing was sent")
    assert site.alertmanager.notices == []


def test_routine_work(make_hosts, report):
    """The steps of docs/guides/maintenance.md."""
    site = make_hosts("cm ap ep1")
    site.submit(SHORT_JOB, 200)
    site.wait_for(lambda: site.jobs("JobStatus == 2"), what="a running job", interval=5)

    site.cm.run("condor_drain", site.ep1.machine)
    watch(site, 2)
    site.cm.run("condor_drain", "-cancel", site.ep1.machine)
    site.ep1.run("condor_off", "-peaceful", "-startd")
    site.wait_for(lambda: not listed(site, "startd"), what="the startd to leave", interval=5)
    watch(site, 2)
    for host in (site.ep1, site.ap):
        host.reboot()
    site.cm.run("systemctl", "restart", "htcondor-exporter")
    watch(site, 9)

    report("nothing was sent")
    assert site.alertmanager.notices == []
    assert site.jobs("JobStatus == 2")


def test_patch_day_in_the_worst_order(make_hosts, report):
    """The central manager goes first and returns last, so the collector sees no withdrawal and no start."""
    site = make_hosts("cm ap ep1 ep2")
    site.submit(SHORT_JOB, 200)
    site.wait_for(lambda: site.jobs("JobStatus == 2"), what="a running job", interval=5)

    site.cm.power_off()
    site.ep2.run("systemctl", "stop", "condor", timeout=300)
    with ThreadPoolExecutor() as together:
        list(together.map(Host.power_off, (site.ap, site.ep1)))
    watch(site, 5)
    site.ep2.run("systemctl", "start", "condor")
    for host in (site.ep1, site.ap, site.cm):
        host.power_on()
        host.wait_until_booted()
    watch(site, 13)

    report("nothing was sent")
    assert site.alertmanager.notices == []
    assert listed(site, "master") == site.machines
    assert site.jobs("JobStatus == 2")
