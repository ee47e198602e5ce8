"""One short run on separate hosts, with the .deb and its unit. Only the clocks differ from a site's.

`make drill` runs these faults and more with the real clocks.
"""

import json
import re

import pytest

from lab.site import Site, faults

QUICK_EXPORTER = "collect: {interval: 5s}"


def quickened(text):
    return text.replace("scrape_interval: 1m", "scrape_interval: 5s").replace("interval: 30s", "interval: 5s")


@pytest.fixture(scope="module")
def site():
    with Site(hosts=("cm", "ap", "ep1"), settings={"cm": QUICK_EXPORTER}) as started:
        yield started.monitor(edit=quickened, timers={"group_wait": "1s", "group_interval": "5s"})


def check(host, *flags):
    """Whether `check` passes, and what it says is wrong."""
    words = ("htcondor-exporter", "check", "--format=json", "--check.timeout=100s", *flags)
    status = json.loads(host.run(*words, user="htcondor-exporter", check=False).stdout)
    return status["ok"], [
        symptom["text"] for problem in status["problems"] for symptom in problem["symptoms"]
    ]


def test_each_host_is_one_target_and_only_the_access_point_probes_the_collector(site):
    targets = sorted(labels["instance"] for labels, _ in site.prometheus.query('up{job="htcondor"}'))
    assert targets == sorted(f"{machine}:10618" for machine in site.machines)
    site.wait_for(lambda: site.page(site.ap).value("htcondor_source_up", source="collector_probe"))
    queries = site.wait_for(lambda: site.page(site.ep1).by("htcondor_exporter_queries_total", "daemon"))
    assert "collector" not in queries
    askers = set(re.findall(r"Query info: .* peer=<([\d.]+)", site.cm.log("CollectorLog")))
    assert site.ap.address in askers
    assert site.ep1.address not in askers


def test_check_has_no_warning_before_the_first_start(site):
    site.ep1.shell("""
        systemctl stop htcondor-exporter
        rm -r /var/lib/htcondor-exporter
        /var/lib/dpkg/info/htcondor-exporter.postinst configure
    """)
    try:
        assert check(site.ep1) == (True, [])
    finally:
        site.ep1.run("systemctl", "start", "htcondor-exporter")


def test_check_says_that_the_collector_is_out_of_reach(site):
    site.ep1.configure("TOOL.COLLECTOR_HOST = cm.example.org:9")
    try:
        passes, said = check(site.ep1)
    finally:
        site.ep1.run("truncate", "--size=0", "/etc/condor/config.d/50-lab.config")
    assert not passes
    assert said == ["this machine cannot reach it: cm.example.org:9 refuses connections"]


def test_a_host_without_its_token_is_one_page_that_says_so(site):
    with faults.without_token(site):
        notice = site.alertmanager.wait_for_notice("HTCondorDaemonNotInPool", timeout=200)
        assert (notice.receiver, notice.labels["machine"]) == ("htcondor-page", site.ep1.machine)
        assert notice.annotations["description"] == (
            "The startd ep1.example.org on ep1.example.org runs, but the collector does not have it. "
            "Its log says that it failed to authenticate, and had no token to offer."
        )
        assert site.ep1.machine in site.discovered()
        assert check(site.ep1) == (
            False,
            ["it is locked out of the pool: it has no token that the collector would take"],
        )

        faults.give_new_token(site, site.ep1, "-lifetime", 1)
        cause = "htcondor_daemon_update_failure_timestamp_seconds"
        site.wait_for(lambda: site.page(site.ep1).value(cause, daemon="startd", cause="token_refused"))
        assert "has expired" in check(site.ep1)[1][0]

    site.wait_for(lambda: site.page(site.cm).value("htcondor_daemon_present", daemon="startd"))
    assert {each.name for each in site.alertmanager.notices} == {"HTCondorDaemonNotInPool"}
    assert site.prometheus.broken_rules() == {}


def test_a_host_that_is_powered_off_waits_to_say_so(site):
    announced = "last_over_time(htcondor_exporter_host_shutdown_timestamp_seconds[1h])"
    assert site.prometheus.query(announced) == [], "a mere stop of the unit was taken for a shutdown"

    site.ap.power_off()
    assert [labels["instance"] for labels, _ in site.prometheus.query(announced)] == [
        f"{site.ap.machine}:10618"
    ]


def test_one_command_retires_a_dead_machine(site):
    site.ep1.cut_power()
    faults.retire(site, site.ep1)
    site.wait_for(site.discovered, lambda listed: listed == {site.cm.machine, site.ap.machine})
    site.wait_for(lambda: site.page(site.cm).series("htcondor_machine_retired_timestamp_seconds"))
    assert site.page(site.cm).series("htcondor_daemon_info", machine=site.ep1.machine) == []
