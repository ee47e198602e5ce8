"""Machines that die, shut down and outlive a collector's restart; and the discovery of their hosts."""

import json
import os
import signal
import time

from lab import NEWEST, wait_until

PRESENT = "htcondor_daemon_present"
SHUTDOWN = "htcondor_daemon_shutdown_timestamp_seconds"
QUICK = """
    CLASSAD_LIFETIME = 10
    UPDATE_INTERVAL = 1
    MASTER_UPDATE_INTERVAL = 1
    NEGOTIATOR_UPDATE_INTERVAL = 1
    SCHEDD_INTERVAL = 2
    MASTER_BACKOFF_CONSTANT = 1
"""


def hosts(exporter, query=""):
    status, text = exporter.get(f"/sd{query}")
    assert status == 200, text
    return {group["targets"][0]: group["labels"]["__meta_htcondor_roles"] for group in json.loads(text)}


def having(page, value):
    return {
        (each.labels["daemon"], each.labels["name"]) for each in page.series(PRESENT) if each.value == value
    }


def test_only_a_machine_that_dies_goes_missing(make_pool, make_exporter, make_prometheus):
    pool = make_pool(NEWEST, f"{QUICK}\nNETWORK_HOSTNAME = localhost")
    joined = f"{QUICK}\nDAEMON_LIST = MASTER STARTD\nCOLLECTOR_HOST = {pool.address}\nNETWORK_HOSTNAME = "
    dying, rebooted, glidein = (
        make_pool(NEWEST, f"{joined}{name}.localhost") for name in ("dying", "rebooted", "glidein")
    )
    flags = ("--collector.disable-defaults", "--collector.daemons", "--collector.daemons.ephemeral=glide*")
    exporter = make_exporter(None, f"--htcondor.pool={pool.address}", *flags)
    exporter.wait_for(
        lambda page: page.sum(PRESENT, daemon="startd") + page.sum(PRESENT, daemon="master") == 8
    )

    job = {
        "job_name": "htcondor",
        "http_sd_configs": [
            {"url": f"{exporter.url}/sd?role=access_point&port={exporter.port}", "refresh_interval": "1s"}
        ],
        "relabel_configs": [{"source_labels": ["__meta_htcondor_roles"], "target_label": "roles"}],
    }
    prometheus = make_prometheus(scrape_configs=[job])

    dying.stop()
    page = exporter.wait_for_value(
        "htcondor_daemon_missed_updates", lambda n: n >= 3, name="dying.localhost", daemon="startd"
    )
    assert page.value(PRESENT, daemon="startd", name="dying.localhost") == 1
    glidein.stop()
    os.kill(rebooted.pid("master"), signal.SIGTERM)

    dead = {("startd", "dying.localhost"), ("master", "dying.localhost")}
    page = exporter.wait_for(
        lambda page: having(page, 0) >= dead and not page.series(PRESENT, name="glidein.localhost")
    )
    assert having(page, 0) == dead
    assert page.by(SHUTDOWN, "machine").keys() == {"rebooted.localhost"}
    assert page.by(SHUTDOWN, "daemon").keys() == {"master", "startd"}
    assert not page.series(PRESENT, name="rebooted.localhost")
    assert page.value("htcondor_daemon_info", daemon="startd", machine="dying.localhost") == 1
    assert page.value("htcondor_scrape_collector_success", collector="daemons") == 1

    ((found, _),) = wait_until(lambda: prometheus.query("htcondor_schedd_up == 1"), what="a scrape")
    assert found["instance"] == f"localhost:{exporter.port}"
    assert "access_point" in found["roles"].split(",")
    assert [exporter.get(f"/sd?{query}")[0] for query in ("role=worker", "port=0", "port=1/x")] == [400] * 3

    assert having(exporter.restart().scrape(), 0) == dead
    assert hosts(exporter, "?role=execute_point&port=9") == {
        "dying.localhost:9": "execute_point",
        "localhost:9": "access_point,central_manager,execute_point",
        "rebooted.localhost:9": "execute_point",
    }

    # A frozen startd stands for one whose next update is minutes away.
    def nobody_else_is_missing_until(condition):
        def look(page):
            assert having(page, 0) <= dead
            return condition(page)

        return exporter.wait_for(look, interval=0.1)

    with pool.frozen("startd"):
        os.kill(pool.pid("collector"), signal.SIGKILL)
        page = nobody_else_is_missing_until(
            lambda page: (
                ("schedd", "localhost") in having(page, 1) and ("startd", "localhost") not in having(page, 1)
            )
        )
        assert not page.series(SHUTDOWN, name="localhost")
        assert having(page, 0) == dead
        assert "localhost:10618" in hosts(exporter, "?role=execute_point")
    nobody_else_is_missing_until(lambda page: ("startd", "localhost") in having(page, 1))

    pool.stop()
    page = nobody_else_is_missing_until(lambda page: page.value("htcondor_source_up", source="pool") == 0)
    assert not page.series(PRESENT)
    assert exporter.get("/sd")[0] == 503


def test_an_ad_that_outlives_its_lifetime_is_missing_in_a_quiet_pool_too(make_pool, make_exporter):
    """With no update coming in, the time in the collector's own ad stands still."""
    pool = make_pool(NEWEST, "DAEMON_LIST = MASTER COLLECTOR")
    exporter = make_exporter(pool, "--collector.disable-defaults", "--collector.daemons")
    ad = 'MyType = "DaemonMaster"\nName = "dead"\nClassAdLifetime = 1\n'
    pool.run("condor_advertise", "UPDATE_MASTER_AD", stdin=ad)
    page = exporter.wait_for_value(PRESENT, 1, name="dead")
    heard = page.value("htcondor_daemon_last_heard_timestamp_seconds", name="dead")
    wait_until(lambda: time.time() > heard + 2, what="the ad's lifetime to pass")
    query = 'MyType = "Query"\nTargetType = "DaemonMaster"\nName = "dead"\n'
    pool.run("condor_advertise", "INVALIDATE_MASTER_ADS", stdin=query)
    exporter.wait_for_value(PRESENT, 0, name="dead")


def test_an_excluded_schedd_never_goes_missing(make_pool, make_exporter):
    pool = make_pool(NEWEST, f"{QUICK}\nDAEMON_LIST = MASTER COLLECTOR\nNETWORK_HOSTNAME = localhost")
    joined = f"{QUICK}\nDAEMON_LIST = MASTER SCHEDD\nCOLLECTOR_HOST = {pool.address}\nNETWORK_HOSTNAME = "
    access_points = [make_pool(NEWEST, f"{joined}{name}.localhost") for name in ("excluded", "watched")]
    pool.wait_for(lambda: len(pool.ads("condor_status", "-schedd")) == 2, what="both schedds")
    flags = ("--collector.disable-defaults", "--collector.daemons", "--htcondor.exclude-schedd=excluded.*")
    exporter = make_exporter(None, f"--htcondor.pool={pool.address}", *flags)
    exporter.wait_for_value(PRESENT, 1, daemon="schedd")

    with access_points[0].frozen("schedd"), access_points[1].frozen("schedd"):
        pool.wait_for(lambda: not pool.ads("condor_status", "-schedd"), what="their ads to expire")
        page = exporter.wait_for_value(PRESENT, 0, daemon="schedd", name="watched.localhost")
    assert page.by(PRESENT, "name", daemon="schedd") == {"watched.localhost": 0}
    assert page.by("htcondor_daemon_info", "name", daemon="schedd").keys() == {"watched.localhost"}


def test_a_renamed_schedd_has_shut_down_and_its_jobs_count_once(make_pool, make_exporter):
    """CLASSAD_LIFETIME is not set, as in most pools, and the port is 0, as in personal ones."""
    config = """
        DAEMON_LIST = MASTER COLLECTOR SCHEDD
        COLLECTOR_HOST = 127.0.0.1:0
        NETWORK_HOSTNAME = localhost
    """
    pool = make_pool(NEWEST, config)
    pool.submit({"executable": "/bin/true"}, 3)
    flags = ("--collector.disable-defaults", "--collector.daemons", "--collector.jobs")
    exporter = make_exporter(pool, *flags)
    exporter.wait_for_value(PRESENT, 1, daemon="schedd")

    # The restart falls between two rounds.
    os.kill(exporter.pid, signal.SIGSTOP)
    pool.configure("SCHEDD_NAME = new")
    pool.run("condor_restart", "-schedd")
    pool.wait_for(lambda: "new@" in pool.run("condor_status", "-schedd", "-af", "Name").stdout)
    os.kill(exporter.pid, signal.SIGCONT)

    exporter.wait_for_value(SHUTDOWN, bool, daemon="schedd", name="localhost")
    page = exporter.wait_for(lambda page: page.by("htcondor_schedd_up", "schedd") == {"new@localhost": 1})
    assert page.by("htcondor_jobs", "schedd", status="idle") == {"new@localhost": 3}
    assert not having(page, 0)

    address = pool.log(".collector_address").split()[0]
    afar = make_exporter(None, f"--htcondor.pool={address}", *flags, start=False)
    assert afar.once("--limit.schedd=0").by("htcondor_jobs", "schedd", status="idle") == {"__other__": 3}
