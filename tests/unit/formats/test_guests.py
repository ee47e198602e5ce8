"""Which daemons are glideins, and which schedds belong to another pool."""

import classad2
import pytest

from htcondor_exporter.formats.guests import IS_EPHEMERAL, HomePool, ListedSchedd
from htcondor_exporter.formats.table import Query
from htcondor_exporter.formats.tabulate import tabulate


@pytest.mark.parametrize(
    ("ad", "expected"),
    [
        ('Name = "slot1@glidein_4711_99@wn3"', True),
        ('Name = "glidein_4711_99@wn3"', True),
        ('Name = "slot1@wn3"; GLIDEIN_ToDie = 1793311390', True),
        ('Name = "slot1@wn3"; IsAnnex = true', True),
        ('Name = "wn3"; DaemonShutdownFast = STARTD_StartTime == 0', True),
        ('Name = "slot1@wn3"; DaemonShutdown = false', False),
        ('Name = "slot1@wn3"; GLIDEIN_Site = "Campus"', False),
        ('Name = "slot1@not-a-glidein_host"', False),
        ("Name = 3", False),
    ],
)
def test_a_glidein_is_known_by_its_ad(ad, expected):
    (row,) = tabulate([classad2.ClassAd(f"[{ad}]")], Query("Machine", (IS_EPHEMERAL,)))
    assert row.flag(IS_EPHEMERAL) is expected


@pytest.mark.parametrize(
    ("collector_host", "is_stranger"),
    [
        ("CM1.example.org:9618", False),
        ("view.example.org, cm2.example.org", False),
        ("cm1.example.org?sock=collector7", False),
        ("<[2001:db8::1]:9620>", False),
        ("", False),
        ("cm1.example.org:9619", True),
        ("cm.elsewhere.org", True),
        ("[broken", True),
    ],
)
def test_a_schedd_is_ours_if_it_names_one_of_our_collectors(collector_host, is_stranger):
    home = HomePool(["cm1.example.org", "cm2.example.org:9618", "[2001:db8::1]:9620"])
    assert bool(home.strangers([ListedSchedd("ap", "ap", collector_host)])) is is_stranger


def test_a_master_shows_that_a_name_is_an_alias_of_our_collector():
    home = HomePool(["localhost"])
    first, second = (ListedSchedd(name, name, "cm.example.org") for name in ("ap1", "ap2"))
    guest = ListedSchedd("far", "far", "cm.elsewhere.org")
    home.learn_aliases([first, second, guest], with_master={"ap1"})
    # A collector that has just restarted may have no master's ad yet.
    home.learn_aliases([first, second, guest], with_master=())
    assert home.strangers([first, second, guest]) == [guest]
