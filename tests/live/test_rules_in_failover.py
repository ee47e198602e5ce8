"""Two central managers under condor_had, each with a collector and an exporter. One runs the negotiator."""

from math import inf

from lab import NEWEST, witnesses
from lab.scraping import Scraping
from lab.timeline import FAULT, Timeline, check_rules, during, expect, turns

BACK = FAULT + 300
EXPIRY = FAULT + 1500
"""Of the lost negotiator's ad in the other collector: 900 s, and then the next sweep."""


def pair():
    pool = Timeline(nodes=1)
    witnesses.in_detail(pool)
    pool.set("cm", "central_manager_up", 1, address="cm2:9618")
    pool.set("cm", "central_manager_info", 1, address="cm2:9618", machine="cm2")
    pool.set("ap", "source_up", 1, source="collector_probe", target="cm2:9618")
    for machine in ("cm", "cm2"):
        for daemon in ("master", "collector"):
            pool.add_daemon(daemon, machine)
    return pool


def set_cycles(pool, negotiator, latest):
    for edge in ("cycle_start", "last_cycle_end"):
        pool.set("cm", f"negotiator_{edge}_timestamp_seconds", latest, negotiator=negotiator)


def lose(pool, machines, end=inf):
    """Apply it last, since it gives the second manager its exporter."""
    for machine in machines:
        address, answers = f"{machine}:9618", during(FAULT, end, 0, 1)
        pool.set("cm", "central_manager_up", answers, address=address)
        pool.set("ap", "source_up", answers, source="collector_probe", target=address)
    pool.add_second_manager()
    pool.stop_exporters(machines, end=end)
    return pool


def failover(end=inf, *, answers_again=False):
    """cm2 takes over. Unless cm's negotiator answers again, cm comes back as the standby."""
    pool, taken = pair(), FAULT + 120
    old, new = ({"daemon": "negotiator", "name": name} for name in ("cm", "cm2"))
    for metric, more in (("present", {}), ("responding", {}), ("info", {"machine": "cm2"})):
        pool.set("cm", f"daemon_{metric}", turns(None, 1, taken), **new, **more)
    set_cycles(pool, "cm2", turns(None, lambda time: time, taken))
    expiry = inf if answers_again else EXPIRY
    pool.set("cm", "daemon_present", turns(1, 0, expiry), **old)
    answers = during(FAULT, end, 0, 1) if answers_again else turns(1, turns(0, None, expiry))
    pool.set("cm", "daemon_responding", answers, **old)
    set_cycles(pool, "cm", turns(lambda time: time, turns(FAULT, None, expiry)))
    return lose(pool, ["cm"], end)


def test_a_lost_manager_is_one_page_and_its_return_as_the_standby_is_none():
    pools = {
        "standby lost": lose(pair(), ["cm2"]),
        "both lost": lose(pair(), ["cm", "cm2"]),
        "active one lost": failover(),
        "back as the standby": failover(BACK),
        "back with a stuck negotiator": failover(BACK, answers_again=True),
    }
    pages = [
        ("standby lost", "CollectorDown", "cm2"),
        ("both lost", "CollectorDown", "cm"),
        ("both lost", "CollectorDown", "cm2"),
        ("active one lost", "CollectorDown", "cm"),
        ("back as the standby", "CollectorDown", "cm"),
        ("back with a stuck negotiator", "CollectorDown", "cm"),
        ("back with a stuck negotiator", "NegotiatorStalled", "cm"),
    ]
    ever = 'max_over_time(ALERTS{alertstate="firing", severity="critical"}[1h])'
    wanted = [
        ({"pool": pool, "alertname": f"HTCondor{alert}", "machine": machine}, 1)
        for pool, alert, machine in pages
    ]
    check = expect(f"count by (pool, alertname, machine) ({ever})", BACK + 1980, wanted)
    scraping = Scraping(interval=60, listed_twice=True, relabelled_at=FAULT + 780)
    check_rules(NEWEST, pools, [check], step=60, scraping=scraping)
