"""The Hours dashboard's totals under `promtool test rules`, whatever happens to the exporter meanwhile."""

import pytest

from lab import NEWEST
from lab.dashboards import filled, panels
from lab.prometheus import RULE_FILES
from lab.scraping import PLAIN, Scraping
from lab.timeline import SCHEDD, Timeline, check_rules, during, expect, turns

HOUR, END = 3600, 1800
HOURS_RULES = [path for path in RULE_FILES if path.stem == "hours"]


def shown(title, pool, column=0):
    (panel,) = (each for each in panels("hours") if each["title"] == title)
    return filled("hours", panel["targets"][column]["expr"], seconds=END, pool=pool)


def count(pool, host, *, before):
    """After `before` hours of each kind, alice's run of 3 core-hours succeeds and one of bob's fails."""
    pool.set(host, "runs_total", turns(9, 10, 600), **SCHEDD, outcome="success")
    for user, outcome, hours, at in (("alice", "success", 3, 600), ("bob", "failed", 1, 900)):
        ended = (before + hours) * HOUR
        pool.set(host, "run_core_seconds_total", turns(before * HOUR, ended, at), **SCHEDD, outcome=outcome)
        theirs = turns(before * HOUR or None, ended, at)
        pool.set(host, "user_run_core_seconds_total", theirs, **SCHEDD, user=user, outcome=outcome)


def timelines():
    pools = {name: Timeline(nodes=0) for name in ("new", "old", "down", "off", "reset", "two", "joined")}
    for name, pool in pools.items():
        count(pool, "ap", before=0 if name in ("new", "joined") else 500)
    pools["down"].stop_exporters(["ap"], 300, 1200)
    pools["off"].remove(lambda _, name, __: "run" in name, 300, 1200)
    pools["reset"].change(
        lambda _, name, __: "core_seconds" in name,
        lambda value: turns(value, lambda time: value(time) - 500 * HOUR, 300),
    )
    count(pools["two"], "cm", before=0)
    pools["two"].stop_exporters(["ap"], 300, 1200)
    count(pools["joined"], "cm", before=500)
    pools["joined"].remove(lambda host, *_: host == "cm", 0, 300)
    return pools


def check_totals(version, pools, scraping):
    checks = []
    for name in pools:
        checks += [
            expect(shown("Core-hours", name), END, [({}, 4)]),
            expect(shown("Users' waste", name), END, [({}, 0.25)]),
            expect(shown("Users behind the most waste", name), END, [({"pool": name, "user": "bob"}, 1)]),
            expect(shown("Users behind the most waste", name, 1), END, [({"pool": name, "user": "bob"}, 1)]),
        ]
    check_rules(version, pools, checks, step=60, rule_files=HOURS_RULES, scraping=scraping)


def test_each_run_counts_once_and_old_counts_never(version):
    check_totals(version, timelines(), PLAIN)


@pytest.mark.parametrize("change", ["relabelled_at", "replaced_at"])
def test_so_it_is_when_scraped_twice_as_a_target_that_changes(change):
    pools = {name: pool for name, pool in timelines().items() if name in ("new", "old")}
    check_totals(NEWEST, pools, Scraping(interval=60, listed_twice=True, **{change: 720}))


def test_time_in_which_runs_were_not_counted_is_shown():
    pools = timelines()
    unreadable = during(300, 1200, 0, 1)
    pools["old"].set("ap", "source_up", unreadable, source="epoch_history", target="epoch_history")
    shares = {"new": 1, "down": 0.5, "off": 0.5, "old": 0.5}
    checks = [expect(shown("Time recorded", name), END, [({}, share)]) for name, share in shares.items()]
    for scraping in (PLAIN, Scraping(interval=60, listed_twice=True, relabelled_at=720)):
        check_rules(NEWEST, pools, checks, step=60, rule_files=HOURS_RULES, scraping=scraping)


@pytest.mark.parametrize("scraping", [PLAIN, Scraping(interval=60, listed_twice=True, relabelled_at=720)])
def test_unused_cores_include_a_user_who_used_none(scraping):
    pool = Timeline(nodes=0)
    count(pool, "ap", before=0)
    for user, used in (("alice", 3), ("bob", 0), ("carol", 4)):
        for side, hours in (("used", used), ("allocated", 4)):
            pool.set(
                "ap", f"user_run_cpu_{side}_seconds_total", turns(0, hours * HOUR, 600), **SCHEDD, user=user
            )
    checks = [
        expect(shown("Unused cores", ""), END, [({"user": "alice"}, 1), ({"user": "bob"}, 4)]),
        expect(shown("Unused cores", "", 1), END, [({"user": "alice"}, 0.75), ({"user": "bob"}, 0)]),
        expect(shown("CPU used", ""), END, [({}, 7 / 12)]),
    ]
    check_rules(NEWEST, {"": pool}, checks, step=60, rule_files=HOURS_RULES, scraping=scraping)
