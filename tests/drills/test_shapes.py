"""Pools of other shapes page nobody. Each drill also checks that its pool did take that shape.

The daemons of other hosts run on loopback under host names of their own.
"""

import time

import pytest

from lab import NEWEST, wait_until
from lab.alertmanager import Alertmanager
from lab.prometheus import RULE_FILES

SLEEPER = {"executable": "/bin/sleep", "arguments": 3600}
# Longer than any alert about these takes to fire.
MINUTES = 10
# Or a dead daemon's ad would outlast the drill.
SHORT_LIVED_ADS = """
ClassAdLifetime = 60
MASTER_ATTRS = ClassAdLifetime
SCHEDD_ATTRS = ClassAdLifetime
STARTD_ATTRS = ClassAdLifetime
MASTER_UPDATE_INTERVAL = 15
SCHEDD_INTERVAL = 15
UPDATE_INTERVAL = 15
"""
# A collector looks for expired ads only this often.
SWEEPS_SOONER = "CLASSAD_LIFETIME = 600"
SECOND_NEGOTIATOR = """
BOB = $(NEGOTIATOR)
BOB_ARGS = -local-name BOB
BOB.SPOOL = $(LOCAL_DIR)/lock
BOB.NEGOTIATOR_SUBMITTER_CONSTRAINT = Name == "bob@pool.test"
NEGOTIATOR_SUBMITTER_CONSTRAINT = Name != "bob@pool.test"
DAEMON_LIST = $(DAEMON_LIST) BOB
DC_DAEMON_LIST = + BOB
"""


def fired(prometheus):
    found = prometheus.query('max_over_time(ALERTS{alertstate="firing"}[2h])')
    return {(labels["alertname"], labels["severity"]) for labels, _ in found}


def watch(prometheus, minutes=MINUTES, *, tickets=()):
    allowed, end = {(name, "warning") for name in tickets}, time.monotonic() + minutes * 60
    while time.monotonic() < end:
        time.sleep(20)
        assert fired(prometheus) <= allowed, prometheus.query("ALERTS")
    assert fired(prometheus) == allowed
    assert prometheus.broken_rules() == {}


def watch_them_expire(site, daemon):
    """Until the ads of far.test have expired, and then for longer than a missing daemon takes to page."""
    wait_until(
        lambda: [ad["Name"] for ad in site.pool.ads("condor_status", daemon) if "far.test" in ad["Machine"]],
        lambda listed: not listed,
        what="the dead daemons' ads to expire",
        timeout=1300,
        interval=20,
    )
    watch(site.prometheus, 5)


def running_and_idle(pool):
    return len(pool.jobs("JobStatus == 2")), len(pool.jobs("JobStatus == 1"))


@pytest.fixture
def make_host(make_pool):
    def make(name, daemons, collector, config=""):
        own = (
            f"NETWORK_HOSTNAME = {name}\nDAEMON_LIST = MASTER {daemons}\nCOLLECTOR_HOST = {collector.address}"
        )
        return make_pool(NEWEST, f"{own}\n{config}")

    return make


@pytest.fixture
def monitor(request, make_prometheus):
    """For a pool that `make_site` cannot build."""

    def start(*exporters):
        alertmanager = Alertmanager()
        request.addfinalizer(alertmanager.close)
        options = {"rule_files": RULE_FILES, "alertmanager": alertmanager.start(), "interval": "1m"}
        return make_prometheus(*exporters, **options)

    return start


def test_long_cycles(make_site, report):
    site = make_site("NUM_CPUS = 2")
    site.pool.reconfig("INSERT_NEGOTIATOR_CYCLE_TEST_DURATION = 270")
    site.pool.submit(SLEEPER | {"requirements": "TARGET.HasUnicorn =?= true"}, 3)
    watch(site.prometheus, 13)

    longest = site.prometheus.value("max_over_time(htcondor_negotiator_running_cycle_seconds[1h])")
    report(f"nothing fired; a cycle was seen to run for {longest:.0f} s")
    assert longest > 200
    assert site.prometheus.value('min_over_time(htcondor_daemon_responding{daemon="negotiator"}[1h])') == 0


def test_no_negotiator(make_pool, make_exporter, monitor, report):
    pool = make_pool(config="DAEMON_LIST = MASTER COLLECTOR SCHEDD")
    prometheus = monitor(make_exporter(pool, interval=None))
    pool.submit(SLEEPER, 3)
    watch(prometheus)
    report("nothing fired")
    assert prometheus.value("htcondor_jobs_needing_match") == 3


def test_two_negotiators(make_site, report):
    site = make_site(SECOND_NEGOTIATOR)
    for user in ("alice", "bob"):
        site.pool.submit(SLEEPER, 2, user=user)
        site.pool.submit(SLEEPER | {"requirements": "TARGET.HasUnicorn =?= true"}, user=user)
    watch(site.prometheus)
    report("nothing fired")
    assert running_and_idle(site.pool) == (4, 2)
    assert site.prometheus.value("count(negotiator:htcondor_negotiating:info)") == 2


def test_one_of_two_negotiators_stops(make_site, report):
    """It still answers, and the other one keeps the schedd's requests flowing."""
    site = make_site(SECOND_NEGOTIATOR)
    wait_until(lambda: site.prometheus.value("count(negotiator:htcondor_negotiating:info)") == 2, timeout=400)
    site.pool.submit(SLEEPER | {"requirements": "TARGET.HasUnicorn =?= true"})
    site.pool.reconfig("BOB.NEGOTIATOR_MIN_INTERVAL = 7200")
    began = time.monotonic()
    ((labels, _),) = wait_until(
        lambda: site.prometheus.query('ALERTS{alertstate="firing"}'), what="an alert", timeout=600, interval=5
    )
    report(f"{labels['alertname']} fired after {time.monotonic() - began:.0f} s")
    assert (labels["alertname"], labels["negotiator"]) == (
        "HTCondorNegotiatorStalled",
        f"BOB@{labels['machine']}",
    )


def test_a_schedd_flocks_in_and_dies(make_site, make_pool, report):
    site = make_site(f"NUM_CPUS = 2\n{SWEEPS_SOONER}")
    theirs = "NETWORK_HOSTNAME = ap.far.test\nDAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD"
    guest = make_pool(config=f"{theirs}\nFLOCK_TO = {site.pool.address}\n{SHORT_LIVED_ADS}")
    guest.submit(SLEEPER, 50)
    guest.wait_for(lambda: guest.jobs("JobStatus == 2"), what="a flocked job", timeout=400, interval=5)
    watch(site.prometheus, 2)
    assert len(site.pool.ads("condor_status", "-schedd")) == 2
    guest.stop()
    watch_them_expire(site, "-schedd")

    report("nothing fired")
    assert site.prometheus.value("max(max_over_time(htcondor_jobs[1h]))") == 0


def test_glideins_behind_a_tree_of_collectors(make_site, make_pool, make_host, report):
    """As under glideinWMS: they report to a child collector, which brokers their connections too."""
    site = make_site(f"NUM_CPUS = 1\n{SWEEPS_SOONER}")
    child = make_pool(
        config=f"""
        NETWORK_HOSTNAME = child.pool.test
        DAEMON_LIST = MASTER COLLECTOR
        CONDOR_VIEW_HOST = {site.pool.address}
        CONDOR_VIEW_CLASSAD_TYPES = Machine, DaemonMaster, Collector
        UPDATE_VIEW_COLLECTOR_WITH_TCP = true
        """
    )
    site.pool.submit(SLEEPER | {"arguments": 20, "requirements": "TARGET.GLIDEIN_ToDie > 0"}, 40)
    for number in range(3):
        pilot = f"""
            STARTD_NAME = pilot{number}
            MASTER_NAME = pilot{number}
            GLIDEIN_ToDie = {int(time.time()) + 3600}
            STARTD_ATTRS = $(STARTD_ATTRS) GLIDEIN_ToDie
            CCB_ADDRESS = $(COLLECTOR_HOST)
            NUM_CPUS = 1
        """
        glidein = make_host(f"wn{number}.far.test", "STARTD", child, SHORT_LIVED_ADS + pilot)
        watch(site.prometheus, 2)
        glidein.stop()
    watch_them_expire(site, "-startd")

    runs = site.prometheus.value('sum(htcondor_machine_runs_total{machine=~".*far.test"})')
    report(f"nothing fired; the glideins ran {runs:.0f} jobs")
    assert runs > 0


@pytest.mark.parametrize("can_call_back", [True, False], ids=["behind_ccb", "behind_ccb_and_a_firewall"])
def test_a_schedd_behind_ccb(can_call_back, make_pool, make_host, make_exporter, monitor, report):
    pool = make_pool(config="DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR STARTD\nNEGOTIATOR_INTERVAL = 60")
    inside = make_host(
        "ap.inside.test", "SCHEDD", pool, "CCB_ADDRESS = $(COLLECTOR_HOST)\nPRIVATE_NETWORK_NAME = in"
    )
    inside.submit(SLEEPER, 2)
    # Nothing listens at the address that the exporter then asks to be called at.
    env = {} if can_call_back else {"_CONDOR_TCP_FORWARDING_HOST": "127.0.0.2"}
    prometheus = monitor(make_exporter(pool, interval=None, env=env))
    watch(prometheus)

    report("nothing fired")
    assert running_and_idle(inside) == (2, 0)
    assert prometheus.value('htcondor_jobs{status="running"}') == (2 if can_call_back else None)
    assert bool(prometheus.query('htcondor_exporter_answer_missing{reason="behind_ccb"}')) != can_call_back


def test_two_schedds_in_failover(make_pool, make_host, make_exporter, monitor, report):
    """Both hosts' exporters read the one history, and ask the one schedd."""
    pool = make_pool(config="DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR STARTD\nNEGOTIATOR_INTERVAL = 60")
    pool.daemon_folder("shared")
    failover = f"""
        MASTER_HA_LIST = SCHEDD
        SPOOL = {pool.folder}/shared
        HA_LOCK_URL = file:$(SPOOL)
        VALID_SPOOL_FILES = $(VALID_SPOOL_FILES) SCHEDD.lock
        SCHEDD_NAME = either@
    """
    active, standby = (make_host(f"ap{n}.pool.test", "SCHEDD", pool, failover) for n in (1, 2))
    prometheus = monitor(*(make_exporter(each, interval=None) for each in (pool, active, standby)))
    # A schedd that starts before its shared port has port 0 at first, where only root reaches it.
    active.wait_for(
        lambda: active.run("condor_q", user="alice", check=False).returncode == 0, timeout=300, interval=3
    )
    active.submit(SLEEPER, 2)
    active.submit(SLEEPER | {"arguments": 1}, 3)
    watch(prometheus)

    report("nothing fired")
    assert (len(active.pids("schedd")), standby.pids("schedd")) == (1, [])
    assert prometheus.value('sum(schedd:htcondor_jobs:max{status="running"})') == 2
    assert prometheus.value("sum(max by (schedd, machine, outcome) (htcondor_machine_runs_total))") == 3


def limit_in_the_schedd(pool):
    pool.submit(SLEEPER | {"hold": "true"})
    pool.run("condor_qusers", "-edit", "alice@pool.test", "MaxJobsRunning=2")


def ceiling_in_the_negotiator(pool):
    """No other ceiling is ever reached: the negotiator books her running jobs to alice@pool.test."""
    pool.run("condor_userprio", "-setceiling", "alice@accounts.test", 0)


OTHER_DOMAIN = """
ACCOUNTING_DOMAIN = accounts.test
NUM_SLOTS_TYPE_1 = 8
SLOT_TYPE_1 = cpus=1
SLOT_TYPE_1_PARTITIONABLE = false
NEGOTIATOR_PREFETCH_REQUESTS = false
"""
# Configuration, what sets the limit, how many of five jobs then run, and the tickets.
LIMITS = {
    "schedd_curbs_itself": ("CURB_MATCHMAKING = true", lambda pool: None, 0, ["HTCondorMatchmakingCurbed"]),
    "user_at_the_schedds_limit": ("", limit_in_the_schedd, 2, []),
    "ceiling_in_another_domain": (OTHER_DOMAIN, ceiling_in_the_negotiator, 0, []),
}


@pytest.mark.parametrize(("config", "limit", "running", "tickets"), LIMITS.values(), ids=LIMITS)
def test_a_limit_holds_jobs_back(config, limit, running, tickets, make_site, report):
    site = make_site(config)
    limit(site.pool)
    site.pool.submit(SLEEPER, 5)
    watch(site.prometheus, MINUTES + 1, tickets=tickets)
    report(f"no page; tickets: {tickets}")
    assert running_and_idle(site.pool) == (running, 5 - running)
    assert site.prometheus.value("schedd:htcondor_unrequested_jobs:max") == 5 - running
