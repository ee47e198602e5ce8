"""The verdict on an ad that has left the collector, over spans of time that no live test could wait for."""

import json
import os
import threading
import time

import classad2
import pytest

from htcondor_exporter.collectors.daemons.collector import DaemonOptions, Daemons
from htcondor_exporter.collectors.disks import DiskOptions, Disks
from htcondor_exporter.formats.table import Query
from htcondor_exporter.formats.tabulate import matching, tabulate
from htcondor_exporter.model.caps import DEFAULT_CAPS
from htcondor_exporter.runtime.hub import BAD_VALUES, Hub
from htcondor_exporter.runtime.metrics_page import MetricsPage
from htcondor_exporter.runtime.runner import Runner
from htcondor_exporter.sources.base import Delivery, SourceKey
from htcondor_exporter.sources.disks import DirectoryRoom, DiskSource, configured_directories
from htcondor_exporter.sources.layout import Layout, LocalDaemon
from htcondor_exporter.sources.needs import KNOBS, OWN_AD_MARK, Answer, DaemonAd, PoolAds
from htcondor_exporter.web.discovery import HostsUnknownError, target_groups
from lab import Page, wait_until

T0 = 1_800_000_000
PRESENT = "htcondor_daemon_present"
SHUTDOWN = "htcondor_daemon_shutdown_timestamp_seconds"


def answer_from(hub, ads, now, foreign=frozenset()):
    ads = [classad2.ClassAd(ad) for ad in ads]
    for need in hub.needs:
        if isinstance(need, PoolAds):
            tables = [
                tabulate(matching(ads, f'MyType == "{query.ad_type}" && ({query.constraint})'), query)
                for query in need.queries
            ]
            hub.deliver(
                SourceKey("pool"), Delivery({need: Answer("cm", now, tables, foreign_schedds=foreign)}), now
            )
    return page_of(hub)


def page_of(hub):
    assert hub.collectors[0].error is None
    return Page(MetricsPage(hub.families()).body().decode())


def slot(machine="node", heard=0, number=1, **more):
    name = f"slot{number}@{machine}"
    return {"MyType": "Machine", "Name": name, "Machine": machine, "LastHeardFrom": T0 + heard} | more


class Watched:
    """Times are seconds after T0, by the collector's clock; the exporter's is an hour ahead."""

    def __init__(self, lifetime=900, **options):
        self.selection = {Daemons: DaemonOptions(**options)}
        self.hub = Hub(self.selection, DEFAULT_CAPS, started=T0)
        self.knobs = {"MyType": KNOBS} | ({"CLASSAD_LIFETIME": lifetime} if lifetime else {})

    def restart(self):
        self.hub = Hub(self.selection, DEFAULT_CAPS, started=T0, state=self.hub.state())

    def at(self, now, *ads, collector_started=-10_000):
        own = {"MyType": "Collector", "Name": "cm", "Machine": "cm", "LastHeardFrom": T0, OWN_AD_MARK: 0}
        own |= {"StatsLastUpdateTime": T0 + now, "StatsLifetime": now - collector_started}
        return answer_from(self.hub, [own, self.knobs, *ads], T0 + now + 3600)


def verdict(page):
    present, shut_down = page.value(PRESENT, daemon="startd"), page.value(SHUTDOWN, daemon="startd")
    if present is not None:
        return "present" if present else "missing"
    return (
        "shut down"
        if shut_down
        else "awaited"
        if page.value("htcondor_daemon_info", daemon="startd")
        else None
    )


@pytest.mark.parametrize(
    ("lifetime", "ad", "gone_at", "collector_started", "expected"),
    [
        (900, slot(), 360, -10_000, "shut down"),
        (900, slot(), 901, -10_000, "missing"),
        (120, slot(), 360, -10_000, "missing"),
        (900, slot(ClassAdLifetime=120), 360, -10_000, "missing"),
        (None, slot(), 360, -10_000, "missing"),
        (900, slot(), 360, 100, "awaited"),
        (900, slot(), 1001, 100, "missing"),
        (900, slot(), 360, -5, "shut down"),
        (120, slot(), 130, -5, "missing"),
    ],
)
def test_why_an_ad_is_gone(lifetime, ad, gone_at, collector_started, expected):
    watched = Watched(lifetime)
    assert verdict(watched.at(10, ad)) == "present"
    watched.restart()
    assert verdict(watched.at(gone_at, collector_started=collector_started)) == expected


def test_a_missing_daemon_gets_no_grace_and_is_forgotten_in_time():
    watched = Watched(forget_after=3600)
    watched.at(10, slot())
    assert watched.at(1000).value("htcondor_daemon_last_heard_timestamp_seconds", daemon="startd") == T0
    assert verdict(watched.at(2000, collector_started=1990)) == "missing"
    assert verdict(watched.at(4600)) == "missing"
    assert verdict(watched.at(4601)) is None


def test_a_collector_with_no_ad_of_its_own_is_taken_for_new_only_at_first():
    watched = Watched()
    watched.at(10, slot())
    assert verdict(answer_from(watched.hub, [watched.knobs], T0 + 1000)) == "awaited"
    assert verdict(answer_from(watched.hub, [watched.knobs], T0 + 1060)) == "missing"


def test_a_clean_shutdown_can_count_as_missing_and_ends_with_the_return():
    watched = Watched(keep_shut_down=True)
    watched.at(10, slot())
    assert verdict(watched.at(70)) == "missing"
    assert watched.at(130, slot(heard=120)).value(SHUTDOWN) is None


def test_a_hibernating_machine_has_shut_down():
    watched = Watched()
    watched.at(10, slot())
    assert verdict(watched.at(70, slot(heard=60, Offline=True))) == "shut down"


def test_a_startd_is_one_series_and_its_newest_slot_speaks_for_it():
    page = Watched().at(1000, slot(number=1), slot(number=2, heard=990), slot(number=3, heard=5))
    assert page.by(PRESENT, "name", daemon="startd") == {"node": 1}
    assert page.series("htcondor_daemon_missed_updates") == []


def test_missed_updates_go_by_the_longer_of_the_configured_and_the_seen_interval():
    slow = slot("slow", DaemonStartTime=T0 - 4500, UpdateSequenceNumber=10)
    busy = slot("busy", DaemonStartTime=T0 - 4500, UpdateSequenceNumber=1000)
    assert Watched().at(910, slow, busy).by("htcondor_daemon_missed_updates", "name") == {
        "slow": 2,
        "busy": 3,
    }


def test_an_ephemeral_daemon_misses_no_updates_while_its_ad_lingers():
    page = Watched(ephemeral=("glide*",)).at(910, slot("glidein7"), slot("node"))
    assert page.by("htcondor_daemon_missed_updates", "name") == {"node": 3}


def master(machine="node", heard=0, **more):
    return {"MyType": "DaemonMaster", "Name": machine, "Machine": machine, "LastHeardFrom": T0 + heard} | more


def discovered(watched):
    groups = json.loads(target_groups(watched.hub, {}))
    return {group["labels"].pop("__meta_htcondor_machine"): group["labels"] for group in groups}


def test_an_update_is_overdue_long_before_two_are_missed():
    page = Watched().at(330, slot("late"), slot("due", heard=25))
    assert page.by("htcondor_daemon_update_overdue_seconds", "name") == {"late": 30}


def test_a_host_that_left_in_order_stays_a_target_and_its_cores_stay_known():
    watched = Watched()
    natted = slot("natted", TotalCpus=2, MyAddress="<10.0.0.1:9618?CCBID=192.0.2.1:9618#7>")
    watched.at(10, slot(TotalCpus=8), slot(number=2, TotalCpus=8), natted)
    page = watched.at(70, natted)
    assert page.by("htcondor_pool_known_cpus", "standing") == {"present": 2, "shut_down": 8}
    hosts = discovered(watched)
    assert [name for name in hosts if hosts[name]["__meta_htcondor_shut_down"] == "true"] == ["node"]
    assert [name for name in hosts if hosts[name]["__meta_htcondor_behind_ccb"] == "true"] == ["natted"]


def test_the_pool_is_incomplete_until_all_have_reported_or_had_two_tries():
    def incomplete(now, *ads):
        return watched.at(now, *ads, collector_started=100).value("htcondor_pool_incomplete")

    watched = Watched()
    watched.at(10, slot())
    assert [incomplete(110), incomplete(690), incomplete(730)] == [1, 1, 0]
    watched.restart()
    assert watched.at(1100, collector_started=100).by("htcondor_daemon_unreported", "name") == {"node": 1}

    watched = Watched()
    watched.at(10, slot())
    assert [incomplete(110), incomplete(200, slot(heard=190))] == [1, 0]


def test_glideins_have_no_series_and_cannot_push_a_dead_machine_off_the_page():
    watched = Watched()
    watched.at(10, slot("dead"))
    for minute in range(3):
        names = [f"pilot{minute}-{n}@grid" for n in range(50)]
        slots = [slot(name, heard=1000, GLIDEIN_ToDie=T0, TotalCpus=1) for name in names]
        masters = [master(name, heard=1000) for name in names]
        assert watched.at(1000, *slots, *masters).value("htcondor_pool_known_cpus", standing="present") == 50
        page = watched.at(1010, *masters)
        assert page.by("htcondor_daemon_info", "name").keys() == {"cm", "dead"}
    assert (verdict(page), page.series(SHUTDOWN)) == ("missing", [])
    assert discovered(watched).keys() == {"cm", "dead"}


def test_a_retired_machine_is_forgotten_until_it_reports_again():
    watched = Watched()
    watched.at(10, slot(), master())
    page = watched.at(400, slot(), master(heard=390, Retired=True))
    assert page.by("htcondor_machine_retired_timestamp_seconds", "machine") == {"node": T0 + 390}
    watched.restart()
    assert verdict(watched.at(2000)) is None
    assert discovered(watched).keys() == {"cm"}

    page = watched.at(3000, slot(heard=2990))
    assert (verdict(page), page.series("htcondor_machine_retired_timestamp_seconds")) == ("present", [])


def test_a_schedd_that_is_foreign_or_excluded_never_goes_missing():
    watched = Watched()
    watched.at(10, master("theirs", MyType="Scheduler"))
    answer_from(watched.hub, [master("theirs", MyType="Scheduler")], T0 + 70, frozenset({"theirs"}))
    assert watched.at(2000).series("htcondor_daemon_info", daemon="schedd") == []


def test_the_memory_of_a_large_pool_is_small():
    watched = Watched()
    watched.at(300, *(slot(f"node{n:04}.cluster.example.org", heard=n * 7 % 300) for n in range(5000)))
    assert len(watched.hub.state().collectors["daemons"].memory) < 50_000


def test_discovery_ends_when_a_reload_turns_pool_scope_off():
    watched = Watched()
    watched.at(10, slot())
    assert "node" in discovered(watched)
    watched.hub.reconfigure(watched.selection, DEFAULT_CAPS, T0)
    watched.hub.forget_all_but({})
    with pytest.raises(HostsUnknownError):
        discovered(watched)


def test_discovery_leaves_out_a_machine_that_is_no_host_name():
    watched = Watched()
    watched.at(10, slot("node.example.org"), slot("a/b?c"))
    groups = target_groups(watched.hub, {"role": ["execute_point"]})
    assert b"node.example.org:10618" in groups
    assert b"a/b" not in groups


@pytest.mark.parametrize(
    "fault",
    [
        {"JobsCompletedRuntimes": "1, 2"},
        {"JobsCompletedRuntimes": 7},
        {"JobsRuntimesHistogramBuckets": "1Sec"},
    ],
)
def test_a_histogram_of_another_shape_is_left_out(fault):
    hub = Hub({Daemons: DaemonOptions()}, DEFAULT_CAPS)
    need = next(need for need in hub.needs if isinstance(need, DaemonAd) and need.daemon == "schedd")
    ad = {
        "JobsRuntimesHistogramBuckets": "30Sec, 1Min, 3Min, 10Min, 30Min, 1Hr, 3Hr, 6Hr, 12Hr, "
        "1Day, 2Day, 4Day, 8Day, 16Day",
        "JobsCompletedRuntimes": ", ".join("1" * 15),
        "ShadowsRunning": 3,
    }
    for ads, buckets in ((ad, 15), (ad | fault, 0)):
        table = tabulate([classad2.ClassAd(ads)], Query("Scheduler", need.attributes))
        hub.deliver(SourceKey("schedd", "ap"), Delivery({need: Answer("ap", T0, [table])}), T0)
        assert len(page_of(hub).series("htcondor_schedd_run_duration_seconds_bucket")) == buckets
        assert page_of(hub).value("htcondor_schedd_shadows") == 3
    assert ("daemons", "JobsCompletedRuntimes") in hub.tally.values(BAD_VALUES)


def test_a_machine_is_short_of_disk_only_where_cpus_wait_for_it():
    free = {"State": "Unclaimed", "Cpus": 1}
    ads = [
        slot("short", Disk=1000, **free),
        slot("full", Disk=0, State="Unclaimed", Cpus=0),
        slot("mixed", Disk=1000, **free),
        slot("mixed", number=2, Disk=2**20, **free),
    ]
    page = answer_from(Hub({Disks: DiskOptions()}, DEFAULT_CAPS), ads, T0)
    assert page.value("htcondor_machines_short_of_disk") == 1
    assert page.by("htcondor_machine_disk_offered_bytes", "machine") == {"short": 1_024_000}


def test_a_second_schedd_has_its_own_spool():
    daemons = (
        LocalDaemon("schedd", "TWO", settings={"LOG": "/log", "SPOOL": "/spool2"}),
        LocalDaemon("schedd", settings={"LOG": "/log", "SPOOL": "/spool"}),
    )
    expected = {"log": "/log", "spool": "/spool", "spool.two": "/spool2"}
    assert configured_directories(Layout("ap", daemons=daemons)) == expected


def test_a_hung_mount_fails_alone(tmp_path, monkeypatch):
    released, statvfs = threading.Event(), os.statvfs
    monkeypatch.setattr(
        os, "statvfs", lambda path: statvfs(tmp_path) if path != "hung" or released.wait() else None
    )
    hub = Hub({Disks: DiskOptions()}, DEFAULT_CAPS, started=time.time())
    needs = [need for need in hub.needs if isinstance(need, DirectoryRoom)]
    hung, sound = (
        Runner(DiskSource(directory, path, needs, 1), hub, lambda: None)
        for directory, path in (("spool", "hung"), ("log", "sound"))
    )
    try:
        for runner in (hung, sound):
            runner.start(repeat=False)
        wait_until(lambda: hung.fail_if_stuck(0) or len(hub.sources) == 2, interval=0.01)
        assert "stuck" in hub.sources[SourceKey("disk", "spool")].error
        page = Page(MetricsPage(hub.families()).body().decode())
        assert page.by("htcondor_directory_size_bytes", "directory").keys() == {"log"}
    finally:
        hung.stop()
        released.set()
