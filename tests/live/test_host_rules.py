"""Faults and planned work on separate hosts, under `promtool`, through every change of their signs.

Each story lasts long enough for ads to expire. An alert must fire in time, stay open without a break
until the repair, and end after it. No other alert may fire.
"""

from typing import NamedTuple

import pytest

from lab import NEWEST, witnesses
from lab.scraping import PLAIN, Scraping
from lab.symptoms import hook_fails
from lab.timeline import FAULT, Timeline, check_rules, during, expect, grows, turns

REPAIR = FAULT + 1500
END = REPAIR + 720
STORIES = {}


class Page(NamedTuple):
    alert: str
    """Its name, severity and machine."""
    minutes: int
    """After FAULT, by when it fires."""
    repair: int = REPAIR


def story(*pages):
    def register(tell):
        STORIES[tell.__name__] = (tell, pages)

    return register


@story(Page("HostUnreachable critical node0", 8))
def execute_point_unplugged(pool):
    witnesses.unplugged(pool, "node0", end=REPAIR)


@story(Page("HostUnreachable critical ap", 4))
def access_point_unplugged(pool):
    witnesses.unplugged(pool, "ap", end=REPAIR)


@story(Page("ExporterDown critical node0", 8))
def exporter_alone_down(pool):
    pool.stop_exporters(["node0"], end=REPAIR)


@story(Page("DaemonSilent critical node0", 18))
def dead_machine_without_an_exporter(pool):
    pool.remove(lambda host, *_: host == "node0", start=0)
    witnesses.sends_no_updates(pool, "node0", end=REPAIR)


@story(Page("HostUnreachable critical node0", 8))
def dead_machine_retired(pool):
    """Its target stays, as one under static_configs does."""
    witnesses.unplugged(pool, "node0")
    pool.remove(lambda host, _, labels: host == "cm" and labels.get("name") == "node0", REPAIR)
    pool.set("cm", "machine_retired_timestamp_seconds", turns(None, REPAIR, REPAIR), machine="node0")


@story(Page("DaemonNotInPool critical node0", 9))
def token_revoked(pool):
    witnesses.awaited(pool, "node0", end=REPAIR)
    witnesses.logs_refusals(pool, "node0", "token_refused", FAULT + 400, REPAIR)


@story(Page("DaemonNotInPool critical node0", 12))
def collector_behind_a_new_firewall(pool):
    witnesses.sends_no_updates(pool, "node0", end=REPAIR)
    witnesses.in_detail(pool)
    witnesses.logs_refusals(pool, "node0", "unreachable", FAULT + 330, REPAIR)


@story(Page("DaemonNotInPool critical node0", 3), Page("CollectorDown critical cm", 9, FAULT + 1200))
def open_page_outlasts_the_central_manager(pool):
    witnesses.locked_out(pool, "node0", end=REPAIR)
    witnesses.sends_no_updates(pool, "ap", FAULT + 300, FAULT + 1200 + 300)
    witnesses.central_manager_lost(pool, FAULT + 300, FAULT + 1200)


@story(Page("HookFailing critical node0", 4, FAULT + 1200), Page("HostUnreachable critical node0", 13))
def open_page_outlasts_its_host(pool):
    hook_fails(pool, "node0", "fetch_work", turns(grows(3), 0, REPAIR))
    witnesses.unplugged(pool, "node0", FAULT + 300, REPAIR)


def overlooked_and_then_stalled(pool, stall):
    pool.of_schedd("schedd_resource_requests_total", turns(0, lambda time: time // 60, REPAIR))
    pool.change(
        lambda _, name, __: name.startswith("htcondor_negotiator_"),
        lambda was: during(stall, REPAIR, stall, was),
    )


@story(Page("JobsNotNegotiated critical ap", 2), Page("NegotiatorStalled critical cm", 15))
def negotiator_stalls_long_after_a_schedd_was_overlooked(pool):
    overlooked_and_then_stalled(pool, FAULT + 360)


@story(Page("JobsNotNegotiated critical ap", 2), Page("NegotiatorStalled critical cm", 10))
def negotiator_stalls_just_before_an_overlooked_schedd_pages(pool):
    overlooked_and_then_stalled(pool, FAULT + 30)


@story(Page("DowntimeOverrun critical ap", 18))
def access_point_stays_off(pool):
    witnesses.powered_off(pool, "ap", end=REPAIR)


@story(Page("HostUnreachable warning node0", 18))
def powered_off_after_a_collector_restart(pool):
    witnesses.awaited(pool, "node0", end=REPAIR)
    pool.stop_exporters(["node0"], FAULT + 60, REPAIR)


@story()
def reboots(pool):
    witnesses.powered_off(pool, "ap", end=FAULT + 600)
    witnesses.powered_off(pool, "node0", end=REPAIR)


@story()
def stopped_with_every_withdrawal_lost(pool):
    witnesses.sends_no_updates(pool, "node0", end=REPAIR)
    witnesses.stops_answering(pool, "node0", end=REPAIR)
    pool.set("node0", "master_up", during(FAULT, REPAIR, 0, 1))
    for daemon in ("master", "startd"):
        pool.set(
            "node0", "daemon_stopped_timestamp_seconds", during(FAULT, REPAIR, FAULT, None), daemon=daemon
        )
    pool.stop_exporters(["node0"], FAULT + 120, REPAIR)


@story()
def powered_off_with_one_withdrawal_lost(pool):
    witnesses.sends_no_updates(pool, "node0")
    witnesses.withdraws(pool, "node0", daemons=["startd"])
    pool.stop_exporters(["node0"])


@story()
def central_manager_stopped_and_rebooted(pool):
    back = FAULT + 600
    pool.set("cm", "daemon_stopped_timestamp_seconds", during(FAULT, back, FAULT, None), daemon="master")
    pool.set("cm", "central_manager_up", during(FAULT, back, 0, 1), address="cm:9618")
    witnesses.awaited(pool, "node0", back, back + 600)
    witnesses.in_detail(pool)
    witnesses.logs_refusals(pool, "node0", "unreachable", FAULT + 300, back + 600)
    witnesses.central_manager_lost(pool, FAULT + 120, back)


@story()
def back_with_its_second_update_which_a_stale_list_does_not_show(pool):
    witnesses.awaited(pool, "ap", end=FAULT + 750)
    witnesses.logs_refusals(pool, "ap", "unreachable", FAULT + 300)
    pool.set("cm", "pool_listing_timestamp_seconds", lambda time: time - 140)


@story()
def whole_site_rebooted(pool):
    back = FAULT + 720
    for host in ("ap", "node0"):
        witnesses.awaited(pool, host, back, back + 360)
    for host in ("cm", "ap", "node0"):
        witnesses.announces_its_shutdown(pool, host, end=back)


@story(Page("CollectorDown critical cm", 18), Page("DowntimeOverrun critical ap", 17))
def whole_site_stays_off(pool):
    for host in ("cm", "ap", "node0"):
        witnesses.announces_its_shutdown(pool, host, end=REPAIR)


def labels(page):
    return dict(zip(("alertname", "severity", "machine"), f"HTCondor{page.alert}".split(), strict=True))


def checks(name, pages):
    firing = f'ALERTS{{alertstate="firing", pool="{name}"}}'
    ever = f"count by (alertname, severity, machine) (max_over_time({firing}[1h]))"
    yield expect(ever, END, [(labels(page), 1) for page in pages])
    yield expect(firing, END, [])
    for page in pages:
        seconds = page.repair - FAULT - page.minutes * 60
        one = firing.replace("{", f'{{alertname="{labels(page)["alertname"]}", ')
        yield expect(f"sum(count_over_time({one}[{seconds + 1}s]))", page.repair, [({}, seconds // 60 + 1)])


@pytest.mark.parametrize(
    "scraping",
    [PLAIN, Scraping(interval=60, listed_twice=True, relabelled_at=FAULT + 780)],
    ids=["plain", "awkward"],
)
def test_each_story_is_told_once_and_to_its_end(scraping):
    pools = {name: Timeline(nodes=1) for name in STORIES}
    for name, (tell, _) in STORIES.items():
        witnesses.in_detail(pools[name])
        tell(pools[name])
    wanted = [check for name, (_, pages) in STORIES.items() for check in checks(name, pages)]
    check_rules(NEWEST, pools, wanted, step=60, scraping=scraping)


def test_a_page_gives_the_latest_cause_of_a_failed_update():
    pool = Timeline()
    witnesses.in_detail(pool)
    witnesses.logs_refusals(pool, "node0", "no_token", FAULT + 1, FAULT + 120)
    witnesses.withdraws(pool, "node0", FAULT, END)
    witnesses.logs_refusals(pool, "node0", "token_refused", FAULT + 120)
    page = {
        "exp_labels": {"severity": "critical", "machine": "node0", "daemon": "startd", "name": "node0"},
        "exp_annotations": {
            "summary": "A daemon runs, but is not in the pool.",
            "description": "The startd node0 on node0 runs, but the collector does not have it. Its log says "
            "that the collector refused its token, which may have expired or been revoked.",
            "runbook_url": "http://cm:10618/runbooks#htcondordaemonnotinpool",
            "dashboard_url": "http://localhost:3000/d/htcondor-pool?var-machine=node0&from=now-3h",
            "findings_url": "http://node0:10618/#findings",
        },
    }
    alerts = [
        {"eval_time": f"{FAULT + after}s", "alertname": "HTCondorDaemonNotInPool", "exp_alerts": [page]}
        for after in (180, 210)
    ]
    check_rules(NEWEST, {"": pool}, [], alerts=alerts)
