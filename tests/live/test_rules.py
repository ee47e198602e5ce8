"""The shipped rules under `promtool test rules`, of Prometheus 3 (with 25.14) and 2 (with 23.9).

Each case is a pool of its own, and all run side by side: a failure names the case in its query.
"""

import pytest

from lab import NEWEST, promtool, witnesses
from lab.prometheus import RULE_FILES
from lab.scraping import PLAIN, Scraping
from lab.symptoms import hook_fails
from lab.timeline import FAULT, SCHEDD, Timeline, check_rules, during, expect, grows, turns
from lab.troubles import CASES, SLOW_CASES

FIRING = 'ALERTS{{alertstate="firing", pool="{}"}}'
EACH = "group by (alertname, severity, machine) ({})"
END = FAULT + 720
ONE_FOR_EACH_ALERT = set(
    {alert[0]: name for name in reversed(CASES) for alert in CASES[name].alerts}.values()
)
MIDWAY = FAULT + 90
"""While most alerts wait, and old counts are in every window."""
AWKWARD = Scraping(interval=60, listed_twice=True, relabelled_at=MIDWAY)
each_scraping = pytest.mark.parametrize("scraping", [PLAIN, AWKWARD], ids=["plain", "awkward"])


@pytest.fixture
def scraping():
    """For the costly tests, which tests/faults/test_rules_scraped_awkwardly.py repeats."""
    return PLAIN


def timeline(name, *variations):
    pool = Timeline()
    for change in (CASES[name].apply, *variations):
        change(pool)
    return pool


def samples(alerts):
    return [(dict(zip(("alertname", "severity", "machine"), alert, strict=True)), 1) for alert in alerts]


def checks(pool, case, slack=0):
    """The alerts fire in time and then stay, without starting again; no other ever fires."""
    firing, due = FIRING.format(pool), FAULT + int(case.minutes * 60) + slack
    yield expect(EACH.format(f"max_over_time({firing}[1h])"), END, samples(case.alerts))
    if case.alerts:
        yield expect(EACH.format(firing), due, samples(case.alerts))
        steady = f"count_over_time({firing}[149s]) == 5"
        yield expect(EACH.format(steady), due + 120, samples(case.alerts))


def check_cases(version, names, *variations, slack=0, scraping=PLAIN):
    pools = {name: timeline(name, *variations) for name in names}
    slack += scraping.interval - PLAIN.interval
    wanted = [each for name in names for each in checks(name, CASES[name], slack)]
    check_rules(version, pools, wanted, scraping=scraping)


def test_the_rules_pass_the_linter(version, folder):
    for path in RULE_FILES:
        (folder / path.name).write_bytes(path.read_bytes())
    promtool("check", "rules", "--lint-fatal", *folder.iterdir(), version=version)


def test_each_trouble_raises_its_alerts_and_no_other(version):
    check_cases(version, CASES)


def test_so_it_does_when_scraped_twice_and_only_each_minute_under_labels_that_change():
    check_cases(NEWEST, CASES, scraping=AWKWARD)


def test_alerts_fire_and_stay_when_every_third_poll_fails(scraping):
    names = [name for name in CASES if name != "short_outages"]
    check_cases(NEWEST, names, Timeline.fail_every_third_poll, slack=60, scraping=scraping)


def test_alerts_fire_and_stay_when_every_third_scrape_fails(scraping):
    check_cases(NEWEST, ONE_FOR_EACH_ALERT, Timeline.fail_every_third_scrape, slack=60, scraping=scraping)


def test_two_central_managers_raise_each_alert_once(scraping):
    # The second is a copy of the first, so in these its own exporter would be down too.
    # test_rules_in_failover.py loses each of two managers that are hosts of their own.
    names = ONE_FOR_EACH_ALERT - {"exporter_of_the_pool_down", "central_manager_unplugged"}
    pools = {name: timeline(name, Timeline.add_second_manager) for name in names}
    counted = 'count by (pool, alertname, severity, machine) (max_over_time(ALERTS{alertstate="firing"}[1h]))'
    expected = [({"pool": name, **labels}, 1) for name in names for labels, _ in samples(CASES[name].alerts)]
    check_rules(NEWEST, pools, [expect(counted, END, expected)], scraping=scraping)


TOGETHER = {
    "hosts": (
        *("failing_fetch_hook", "hung_hook", "hung_startd", "dead_master", "crash_loop", "late_shadow"),
        *("no_shadow_starts", "shadow_exceptions", "many_descriptors", "full_disk", "saturated_schedd"),
        *("hold_storm", "killed_dagman", "stuck_work", "log_storm", "overrun_schedd", "bad_machines"),
        *("unreadable_log", "negotiator_off", "one_of_two_collectors"),
    ),
    "unwatched": ("exporter_of_the_pool_down",),
    "quiet": ("just_under_every_threshold", "group_at_its_quota", "clean_shutdown"),
}


@pytest.mark.parametrize("names", TOGETHER.values(), ids=TOGETHER)
def test_without_a_pool_label(names, scraping):
    pool = timeline(names[0], *(CASES[name].apply for name in names[1:]))
    alerts = {alert for name in names for alert in CASES[name].alerts}
    ever = EACH.format(f"max_over_time({FIRING.format('')}[1h])")
    check_rules(NEWEST, {"": pool}, [expect(ever, END, samples(alerts))], scraping=scraping)


def one_of_each(pool):
    hook_fails(pool, "node0", "fetch_work", grows(3))
    pool.stop_exporters(["node1"], FAULT, FAULT + 360)
    pool.set("cm", "machines", turns(0, 1), state="draining")
    pool.set("ap", "dagman_deaths_total", grows(1), **SCHEDD, signal="9")
    # A standby runs no negotiator, and so has no ad. One with an ad would be stuck, which is a page.
    pool.set("cm", "daemon_info", 1, daemon="negotiator", name="standby", machine="standby")
    pool.set("cm", "daemon_responding", 0, daemon="negotiator", name="standby")


TENTH = [f"node{n}" for n in range(100)]


def rolling_upgrade(pool):
    """The exporters stop with HTCondor, which the collector's exporter notices a minute later."""
    back = FAULT + 480
    pool.stop_exporters(TENTH, FAULT, back)
    pool.remove(lambda host, _, labels: host == "cm" and labels.get("name") in TENTH, FAULT + 60, back + 60)
    for name in TENTH:
        left = during(FAULT + 60, back + 60, FAULT + 60, None)
        pool.set("cm", "daemon_shutdown_timestamp_seconds", left, daemon="startd", name=name, machine=name)


def power_loss(pool):
    """The ads age for 16 minutes, and then expire."""
    expiry = FAULT + 960
    pool.stop_exporters(TENTH)
    for name in TENTH:
        startd = {"daemon": "startd", "name": name}
        missed = during(FAULT + 600, expiry, lambda time: (time - FAULT) // 300, None)
        pool.set("cm", "daemon_last_heard_timestamp_seconds", turns(lambda time: time, FAULT), **startd)
        pool.set("cm", "daemon_missed_updates", missed, **startd)
        late = during(FAULT + 320, expiry, lambda time: time - FAULT - 300, None)
        pool.set("cm", "daemon_update_overdue_seconds", late, **startd)
        pool.set("cm", "daemon_present", turns(1, 0, expiry), **startd)


def broken_rollout(pool):
    pool.stop_exporters(TENTH)
    for name in TENTH:
        pool.set(
            "cm", "daemon_last_heard_timestamp_seconds", lambda t: t // 300 * 300, daemon="startd", name=name
        )
    for n in range(100, 150):
        pool.set(
            "ap", "machine_suspect_runs", turns(None, 9), **SCHEDD, machine=f"node{n}", symptom="failing"
        )


# The trouble, for how many minutes to watch it, its pages, and its warnings if they are few.
AT_SCALE = (
    (one_of_each, 6, [], ["HookFailing", "ExporterDown", "DagmanKilled", "DaemonSilent"]),
    (rolling_upgrade, 12, [], []),
    (power_loss, 22, ["DaemonSilent"], None),
    (broken_rollout, 10, ["ExporterDown", "MachineBlackHole"], None),
)


@pytest.mark.parametrize(
    ("trouble", "minutes", "pages", "warnings"), AT_SCALE, ids=[each[0].__name__ for each in AT_SCALE]
)
def test_in_a_pool_of_1000_machines_only_a_share_of_them_is_a_page(
    trouble, minutes, pages, warnings, scraping
):
    pool, end = Timeline(nodes=1000, exporters=100), FAULT + minutes * 60
    trouble(pool)

    def once_each(severity, names):
        ever = (
            f'count by (alertname) (max_over_time(ALERTS{{alertstate="firing", severity="{severity}"}}[1h]))'
        )
        return expect(ever, end, [({"alertname": f"HTCondor{name}"}, 1) for name in names])

    wanted = [once_each("critical", pages)] + ([] if warnings is None else [once_each("warning", warnings)])
    if trouble is power_loss:
        unbroken = 'sum(count_over_time(ALERTS{alertstate="firing", severity="critical"}[659s]))'
        wanted.append(expect(unbroken, end, [({}, 11)]))
    check_rules(NEWEST, {"": pool}, wanted, step=60, scraping=scraping)


@each_scraping
def test_two_exporters_do_not_double_rates_or_hours(version, scraping):
    pool = Timeline()
    pool.set("cm", "group_slot_cpus", 120, group="physics")
    pool.set("ap", "schedd_jobs_started_total", lambda time: time, **SCHEDD)
    pool.set("cm", "schedd_jobs_started_total", lambda time: 5000 + 2 * time, **SCHEDD)
    pool.add_second_manager()
    check_rules(
        version,
        {"": pool},
        [
            expect("sum(schedd:htcondor_schedd_jobs_started:rate5m)", 600, [({}, 1)]),
            expect("sum(sum_over_time(group:htcondor_core_hours:increase1m[599s]))", 600, [({}, 20)]),
        ],
        step=60,
        scraping=scraping,
    )


@each_scraping
def test_jobs_that_show_a_stalled_negotiator_first_are_its_one_page(version, scraping):
    def page(pool, hint=""):
        return {
            "exp_labels": {"severity": "critical", "pool": pool, "machine": "ap", **SCHEDD},
            "exp_annotations": {
                "summary": "Idle jobs are never considered by the negotiator.",
                "description": "5 idle job(s) of ap on ap need a match, but no negotiator has asked for any "
                f"of them in over 4 minutes.{hint}",
                "runbook_url": "http://cm:10618/runbooks#htcondorjobsnotnegotiated",
                "dashboard_url": "http://localhost:3000/d/htcondor-central-manager"
                f"?var-pool={pool}&var-schedd=ap&var-machine=ap&from=now-3h",
            },
        }

    stalled = timeline("negotiator_answers_but_runs_no_cycle")
    stalled.of_schedd("schedd_resource_requests_total", 0)
    stalled.of_schedd("jobs_needing_match", turns(0, 5))
    pools = {"stalled": stalled, "working": timeline("overlooked_beside_free_slots")}
    ever = f"group by (alertname) (max_over_time({FIRING.format('stalled')}[1h]))"
    no_other = expect(ever, END, [({"alertname": "HTCondorJobsNotNegotiated"}, 1)])
    hint = " The last cycle ended 9m 0s ago, so look at the negotiator first."
    pages = [page("stalled", hint), page("working")]
    test = {"eval_time": f"{FAULT + 540}s", "alertname": "HTCondorJobsNotNegotiated", "exp_alerts": pages}
    check_rules(version, pools, [no_other], alerts=[test], scraping=scraping)


def test_a_page_for_jobs_that_may_be_muted_does_not_hide_a_stall():
    pools = {name: timeline("negotiator_answers_but_runs_no_cycle") for name in ("lasting", "locked_out")}
    for pool in pools.values():
        pool.of_schedd("schedd_resource_requests_total", 0)
        pool.of_schedd("jobs_needing_match", turns(0, 5))
    witnesses.in_detail(pools["locked_out"])
    witnesses.locked_out(pools["locked_out"], "ap")
    stalled = 'count by (pool) (ALERTS{alertname="HTCondorNegotiatorStalled", alertstate="firing"})'
    soon = expect(stalled, FAULT + 600, [({"pool": "locked_out"}, 1)])
    later = expect(stalled, FAULT + 2400, [({"pool": name}, 1) for name in pools])
    check_rules(NEWEST, pools, [soon, later])


@each_scraping
def test_an_alert_names_the_place_and_the_number_and_links_onward(version, scraping):
    alert = {
        "exp_labels": {"severity": "critical", "pool": "a&b", "machine": "node1"},
        "exp_annotations": {
            "summary": "Jobs fail on one machine, and succeed on its peers.",
            "description": "9 runs in a row have failed, or could not start, on node1, while like jobs did "
            "well elsewhere.",
            "runbook_url": "http://cm:10618/runbooks#htcondormachineblackhole",
            "dashboard_url": "http://localhost:3000/d/htcondor-execute-points"
            "?var-pool=a%26b&var-machine=node1&from=now-3h",
            "findings_url": "http://ap:10618/#findings",
        },
    }
    test = {"eval_time": f"{MIDWAY + 60}s", "alertname": "HTCondorMachineBlackHole", "exp_alerts": [alert]}
    check_rules(version, {"a&b": timeline("bad_machines")}, [], alerts=[test], scraping=scraping)


def test_only_jobs_that_fit_no_machine_for_an_hour_raise_a_warning(version, scraping):
    pool, case = Timeline(), SLOW_CASES["unrunnable_jobs"]
    for change in (case.apply, Timeline.add_second_manager, Timeline.fail_every_third_poll):
        change(pool)
    due, ever = FAULT + case.minutes * 60, f"max_over_time({FIRING.format('')}[2h])"
    wanted = [
        expect(ever, FAULT + 3540, []),
        expect(EACH.format(ever), due, samples(case.alerts)),
        expect(f"count by (user) ({ever})", due, [({"user": "alice"}, 1)]),
        expect("sum(last_over_time(user:htcondor_unrunnable_jobs:sum[2m]))", due, [({}, 7)]),
    ]
    check_rules(version, {"": pool}, wanted, step=60, scraping=scraping)
