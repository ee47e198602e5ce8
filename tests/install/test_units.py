"""The two units under a real systemd."""

import pytest

from lab.site import Site

HELPER, COUNTS = "htcondor-exporter-fds", "/run/htcondor-exporter-fds"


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
