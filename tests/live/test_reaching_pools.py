"""Several central managers, a frozen schedd among others, and a pool that requires tokens."""

from lab import NEWEST

SUCCESS = "htcondor_scrape_collector_success"


def test_a_frozen_collector_or_schedd_takes_only_its_own_series(make_pool, make_exporter):
    daemons = "DAEMON_LIST = MASTER COLLECTOR SCHEDD\nSCHEDD_INTERVAL = 2\nCOLLECTOR_UPDATE_INTERVAL = 2"
    first, second = (make_pool(NEWEST, daemons, start=False) for _ in range(2))
    for pool, other, name in ((first, second, "first"), (second, first, "second")):
        pool.configure(
            f"COLLECTOR_HOST = {pool.address} {other.address}\nNETWORK_HOSTNAME = {name}.localhost"
        )
        pool.start(wait=False)
    # The names differ from those in the collectors' own ads.
    addresses = [f"localhost:{pool.port}" for pool in (first, second)]
    exporter = make_exporter(None, *(f"--htcondor.pool={each}" for each in addresses), "--collect.timeout=3s")
    page = exporter.wait_for(
        lambda page: (
            page.sum("htcondor_schedd_up") == page.sum("htcondor_daemon_present", daemon="collector") == 2
            and page.sum("htcondor_daemon_build_info", daemon="collector") == 2
        )
    )
    machines = {
        each.labels["address"]: each.labels["machine"]
        for each in page.series("htcondor_central_manager_info")
    }
    assert machines == dict(zip(addresses, ("first.localhost", "second.localhost"), strict=True))

    with first.frozen("schedd"):
        page = exporter.wait_for_value("htcondor_daemon_responding", 0, name="first.localhost")
        assert page.value("htcondor_daemon_present", daemon="schedd", name="first.localhost") == 1
        assert page.value("htcondor_daemon_info", daemon="schedd", machine="first.localhost") == 1
        assert not page.series("htcondor_schedd_shadows", schedd="first.localhost")
        second.submit({"executable": "/bin/true"}, 3)
        exporter.wait_for_value("htcondor_schedd_jobs_submitted_total", 3, schedd="second.localhost")
        exporter.wait_for_value("htcondor_jobs", 3, schedd="second.localhost", status="idle")

    # Whichever is in use, it is frozen in one of the two turns. Rounds are told apart by their durations.
    for pool, address in zip((first, second), addresses, strict=True):
        exporter.wait_for(
            lambda page: (
                page.sum("htcondor_central_manager_up") == 2 and page.value(SUCCESS, collector="slots")
            )
        )
        failed, succeeded = set(), set()

        def look(page, address=address, failed=failed, succeeded=succeeded):
            duration = page.value("htcondor_scrape_collector_duration_seconds", collector="slots")
            if not page.value("htcondor_source_up", source="pool"):
                failed.add(duration)
                succeeded.clear()
            elif not page.value("htcondor_central_manager_up", address=address):
                succeeded.add(duration)
            return len(succeeded) >= 3

        with pool.frozen("collector"):
            page = exporter.wait_for(look, interval=0.1)
        assert len(failed) <= 1
        assert page.value("htcondor_up") == 1
        assert page.by("htcondor_daemon_present", "name", daemon="schedd") == {
            "first.localhost": 1,
            "second.localhost": 1,
        }
        assert page.value("htcondor_central_manager_info", address=address) == 1


def test_a_token_opens_a_pool_that_requires_authentication(version, make_pool, make_exporter, folder):
    pool = make_pool(
        version,
        """
        DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD
        TRUST_DOMAIN = pool.test
        SEC_DEFAULT_AUTHENTICATION_METHODS = FS, IDTOKENS
        SEC_DEFAULT_AUTHENTICATION = REQUIRED
        SEC_DEFAULT_ENCRYPTION = REQUIRED
        SEC_READ_AUTHENTICATION = REQUIRED
        SEC_READ_ENCRYPTION = REQUIRED
        SEC_TOKEN_POOL_SIGNING_KEY_FILE = $(LOCAL_DIR)/spool/signing_key
        ALLOW_READ = exporter@pool.test, root@*, condor@*
        ALLOW_WRITE = alice@*, root@*, condor@*
        ALLOW_DAEMON = root@*, condor@*
        ALLOW_NEGOTIATOR = root@*, condor@*
        ALLOW_ADMINISTRATOR = root@*, condor@*
        """,
    )
    pool.submit({"executable": "/bin/true"}, 2)
    token = folder / "exporter"
    token.write_text(
        pool.run("condor_token_create", "-identity", "exporter@pool.test", "-authz", "READ").stdout
    )
    # Root's, and readable by others, as a mounted secret is: the bindings alone would ignore it.
    token.chmod(0o444)
    exporter = make_exporter(None, f"--htcondor.pool={pool.address}", start=False)
    del exporter.env["CONDOR_CONFIG"]

    assert exporter.once().value("htcondor_up") == 0
    page = exporter.once(f"--htcondor.token-dir={folder}")
    assert page.value("htcondor_jobs", status="idle") == 2
    assert page.value("htcondor_daemon_responding", daemon="negotiator") == 1
    assert {name for name, value in page.by(SUCCESS, "collector").items() if not value} == set()

    def check_says():
        return exporter.run("check", *exporter.flags, f"--htcondor.token-dir={folder}").stdout

    brief = pool.run("condor_token_create", "-identity", "exporter@pool.test", "-lifetime", 1).stdout
    token.write_text("")
    assert "holds no token" in " ".join(check_says().split())
    token.write_text(brief)
    pool.wait_for(
        lambda: "token expired on" in " ".join(check_says().split()), what="check to name the expiry"
    )
