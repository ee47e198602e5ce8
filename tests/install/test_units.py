"""The two units under a real systemd."""

import time

import pytest

from lab.site import Site

HELPER, COUNTS = "htcondor-exporter-fds", "/run/htcondor-exporter-fds"
UNIT, WATCHDOG = "htcondor-exporter", 120


@pytest.fixture(scope="module")
def site():
    with Site(hosts=("cm",)) as started:
        yield started


def shown(site, unit, setting):
    return site.cm.run("systemctl", "show", "--value", f"--property={setting}", unit).stdout.strip()


def test_the_helpers_folder_outlives_a_restart_and_the_exporter_can_read_it(site):
    def counts_are_readable():
        read = site.cm.run("cat", f"{COUNTS}/counts.json", user="htcondor-exporter", check=False)
        return "@" in read.stdout

    site.cm.run("systemctl", "start", HELPER)
    site.wait_for(counts_are_readable, timeout=60)
    site.cm.run("mv", f"{COUNTS}/counts.json", f"{COUNTS}/earlier")
    site.cm.run("systemctl", "stop", HELPER)
    site.cm.run("systemctl", "start", HELPER)
    site.wait_for(counts_are_readable, timeout=60)
    site.cm.run("test", "-e", f"{COUNTS}/earlier")


def test_systemd_is_told_to_keep_the_daemon_when_a_worker_runs_out_of_memory(site):
    assert shown(site, "htcondor-exporter", "OOMPolicy") == "continue"
    assert shown(site, "htcondor-exporter", "ActiveState") == "active"


def test_the_watchdog_restarts_a_stalled_exporter_and_not_one_whose_source_fails(site):
    def signal(name, pid):
        site.cm.shell(f"kill -{name} {pid}")

    assert shown(site, UNIT, "WatchdogUSec") == "2min"
    pid = shown(site, UNIT, "MainPID")
    collector = site.cm.run("pgrep", "--oldest", "-x", "condor_collecto").stdout.strip()
    signal("STOP", collector)
    site.wait_for(lambda: site.page(site.cm).value("htcondor_up") == 0)
    time.sleep(WATCHDOG + 10)
    assert (shown(site, UNIT, "MainPID"), shown(site, UNIT, "NRestarts")) == (pid, "0")
    assert site.get(site.cm, "/-/healthy")[0] == 200
    signal("CONT", collector)

    signal("STOP", pid)
    site.wait_for(lambda: shown(site, UNIT, "NRestarts") == "1", timeout=WATCHDOG + 60)
    assert "Watchdog timeout" in site.cm.run("journalctl", f"--unit={UNIT}").stdout
    site.wait_for(lambda: site.page(site.cm).value("htcondor_up") == 1)
