"""Pools of other shapes than one central manager with its own machines. tests/drills has their alerts."""

SLEEPER = {"executable": "/bin/sleep", "arguments": 3600}


def test_a_schedd_that_flocks_in_is_not_ours(version, make_pool, make_exporter):
    home = make_pool(version, "DAEMON_LIST = MASTER COLLECTOR SCHEDD")
    under_an_alias = make_pool(
        version,
        f"""
        DAEMON_LIST = MASTER SCHEDD
        NETWORK_HOSTNAME = ap2.pool.test
        COLLECTOR_HOST = localhost:{home.port}
        """,
    )
    guest = make_pool(
        version,
        f"DAEMON_LIST = MASTER COLLECTOR SCHEDD\nNETWORK_HOSTNAME = ap.far.test\nFLOCK_TO = {home.address}",
    )
    for pool, count in ((home, 1), (under_an_alias, 2), (guest, 4)):
        pool.submit(SLEEPER, count)
    home.wait_for(lambda: len(home.ads("condor_status", "-schedd")) == 3, what="three schedds")

    exporter = make_exporter(home)
    page = exporter.wait_for(lambda page: page.sum("htcondor_jobs", status="idle") == 3)
    assert page.value("htcondor_schedd_up", schedd="ap.far.test") is None
