"""Every panel's query, in a real Prometheus with the shipped rules."""

import re
import shlex
import socket
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from lab import NEWEST, Tree, free_port, wait_until
from lab.dashboards import DASHBOARDS, answers, drawn, panels
from lab.keeper import Keeper
from lab.machine import CHECKOUT, run
from lab.prometheus import RULE_FILES
from lab.timeline import check_rules, expect
from lab.waiting import tail

CONFIG = """
    EVENT_LOG = $(LOG)/EventLog
    JOB_EPOCH_HISTORY = $(SPOOL)/epoch_history
    GROUP_NAMES = physics
    GROUP_QUOTA_physics = 4
    NEGOTIATOR_INTERVAL = 2
    NEGOTIATOR_UPDATE_INTERVAL = 2
    SCHEDD_INTERVAL = 2
    UPDATE_INTERVAL = 2
    STARTER_UPDATE_INTERVAL = 2
    STARTER_INITIAL_UPDATE_INTERVAL = 2
"""
NO_CANARY, NO_GPU = "the canary is off by default", "the pool has no GPU"
EMPTY = {
    ("pool", "GPUs in use"): NO_GPU,
    ("capacity", "GPUs in use"): NO_GPU,
    ("capacity", "Largest users of GPUs"): NO_GPU,
    **{
        ("hours", title): NO_GPU
        for title in ("GPU used", "Unused GPUs", "GPU jobs: median wait", "GPU jobs: 9 in 10 within")
    },
    ("execute-points", "Canaries failing"): NO_CANARY,
    ("execute-points", "Where the canary fails"): NO_CANARY,
    ("execute-points", "Machines that the canary has judged"): NO_CANARY,
}
WINDOW = {"seconds": 300, "step": 10}
BACKFILL = CHECKOUT / "deploy/prometheus/backfill"


def show(prometheus, name, kind, title, **chosen):
    """The answer to a panel's first query, now."""
    (panel,) = (each for each in panels(name) if (each["type"], each["title"]) == (kind, title))
    return answers(prometheus, name, panel, time.time(), **WINDOW, **chosen)[0]


def stat(prometheus, name, title, **chosen):
    return [value for _, value in show(prometheus, name, "stat", title, **chosen)]


def color(panel, value):
    steps = panel["fieldConfig"]["defaults"]["thresholds"]["steps"]
    return [step["color"] for step in steps if step["value"] is None or value >= step["value"]][-1]


def verdicts(name):
    return [each for each in panels(name) if each["options"].get("colorMode") == "background_solid"]


@pytest.fixture(scope="module")
def pool(make_module_pool):
    return make_module_pool(NEWEST, CONFIG)


@pytest.fixture(scope="module")
def exporter(make_module_exporter, pool):
    return make_module_exporter(pool, "--collector.efficiency.least-run-seconds=1", interval="2s")


@pytest.fixture(scope="module")
def prometheus(make_module_prometheus, pool, exporter, tmp_path_factory):
    """It scrapes the exporter twice: without a `pool` label, and as the pool `named`."""
    rules = [tmp_path_factory.mktemp("rules") / path.name for path in RULE_FILES]
    for shipped, quick in zip(RULE_FILES, rules, strict=True):
        quick.write_text(re.sub(r"(?m)^  interval: .*", "  interval: 2s", shipped.read_text()))
    targets = [{"targets": [exporter.address], "labels": labels} for labels in ({}, {"pool": "named"})]
    job = {"job_name": "htcondor", "static_configs": targets}
    prometheus = make_module_prometheus(scrape_configs=[job], rule_files=rules, interval="2s")
    wait_until(lambda: len(prometheus.query("htcondor_shadow_spawn_latency_seconds_count")) == 2)
    # The hours count only runs that end after the rules have first seen the counters.
    wait_until(
        lambda: len(prometheus.query("count by (pool) (instance:htcondor_job_wait_seconds_bucket:max)")) == 2
    )

    pool.submit({"executable": "/bin/sleep", "arguments": 3600, "accounting_group": "physics"}, 2)
    pool.submit({"executable": "/bin/true", "requirements": "TARGET.HasUnicorn"}, 3, user="bob")
    pool.submit({"executable": "/bin/sleep", "arguments": 6})
    return prometheus


def test_every_panel_has_data_or_a_reason(prometheus):
    waiting = [(name, panel) for name in DASHBOARDS for panel in panels(name)]

    def still_empty():
        waiting[:] = [
            (name, panel)
            for name, panel in waiting
            if not all(
                any(answers(prometheus, name, panel, time.time(), **WINDOW, pool=p)) for p in ("", "named")
            )
        ]
        return {(name, panel["title"]) for name, panel in waiting}

    still_empty()  # on a busy machine, the pass over every panel could use up the whole wait
    wait_until(still_empty, lambda empty: empty == EMPTY.keys(), what="data", timeout=180, interval=2)


def test_the_numbers_are_the_pools_own(prometheus, pool):
    pool.wait_for(lambda: len(pool.jobs()) == 5, what="the short job to end")
    expected = {
        ("pool", "CPUs", "", ""): 8,
        ("pool", "CPUs", ".*", ""): 16,
        ("pool", "CPUs in use", "named", ""): 0.25,
        ("pool", "Running jobs", "named", ""): 2,
        ("pool", "Idle jobs", "", ""): 3,
        ("users", "Idle jobs", "named", "bob@pool.test"): 3,
        ("users", "Idle jobs", "named", "alice@pool.test"): 0,
    }
    wait_until(
        lambda: {key: stat(prometheus, *key[:2], pool=key[2], user=key[3]) for key in expected},
        lambda found: found == {key: [value] for key, value in expected.items()},
    )


def test_the_command_for_a_waiting_user_explains_their_jobs(prometheus, exporter):
    table = ("users", "table", "Who is waiting, and what to run next")
    ((row, jobs),) = wait_until(lambda: show(prometheus, *table, pool="", user="bob@pool.test"))
    assert jobs == 3
    assert "HasUnicorn" in exporter.run(*shlex.split(row["run_there"])[1:]).stdout


def test_the_reasons_of_a_waiting_user_are_shown(prometheus):
    table = ("users", "table", "Why they wait")
    rows = wait_until(lambda: show(prometheus, *table, pool="", user="bob@pool.test"))
    assert [(row["reason"], row["meaning"], jobs) for row, jobs in rows] == [
        ("no_machine_matches", "no machine meets all the requirements", 3)
    ]


def test_a_healthy_pool_is_green(prometheus):
    # These depend on the machine's disk and load, the pool's age, and the canary.
    excused = ("Critical alerts", "Warnings", "Updates lost", "Time recorded", "Canaries failing")

    def not_green():
        shown = {
            (name, panel["title"]): [color(panel, value) for value in stat(prometheus, name, panel["title"])]
            for name in DASHBOARDS
            for panel in verdicts(name)
            if panel["title"] not in excused
        }
        return {key: colors for key, colors in shown.items() if colors != ["green"]}

    wait_until(not_green, lambda found: not found, what="every verdict to be green", interval=2)


def test_an_unreadable_log_is_not_a_healthy_zero(prometheus, pool):
    log = Path(pool.param("LOG")) / "MasterLog"
    assert wait_until(lambda: stat(prometheus, "pool", "Daemon crashes")) == [0]
    log.rename(log.with_name("moved"))
    log.touch(mode=0o600)
    wait_until(
        lambda: [stat(prometheus, "pool", title, pool="") for title in ("Daemon crashes", "Blind spots")],
        lambda found: found == [[], [1]],
    )
    wait_until(lambda: show(prometheus, "pool", "table", "Which daemons crashed"), lambda rows: not rows)


def test_without_its_exporter_nothing_about_a_pool_is_green(prometheus, exporter):
    exporter.stop()

    def green():
        return [
            (name, panel["title"])
            for name in DASHBOARDS.keys() - {"capacity", "hours"}
            for panel in panels(name)
            if panel["type"] != "timeseries"
            and panel["title"] not in ("Critical alerts", "Warnings", "Firing alerts")
            for labels, value in show(prometheus, name, panel["type"], panel["title"])
            if "all_clear" in labels or (panel in verdicts(name) and color(panel, value) == "green")
        ]

    wait_until(green, lambda found: not found, what="nothing to be green", interval=2)
    assert stat(prometheus, "pool", "Blind spots", pool="") == [1]


@pytest.mark.xdist_group("dashboards-backfill")
def test_a_host_counts_once_while_its_earlier_labels_linger():
    series = {
        'instance:htcondor_host:info{instance="ap", machine="ap"}': "1",
        'instance:htcondor_host:info{instance="ap", machine="ap", server="yes"}': "_ 1",
        'htcondor_scrape_collector_success{job="htcondor", instance="ap", collector="logs"}': "1x4",
    }
    host = SimpleNamespace(inputs=lambda *_: [{"series": s, "values": v} for s, v in series.items()])
    check = expect("sum(pool:htcondor_working_collectors:count)", 120, [({}, 1)])
    check_rules(NEWEST, {"": host}, [check], rule_files=[f for f in RULE_FILES if f.stem == "dashboards"])


@pytest.fixture
def backfill(folder):
    """The command that runs the script, with the lab's prometheus and promtool on its PATH."""
    for program in ("prometheus", "promtool"):
        (folder / program).write_text(f'#!/bin/sh\nexec {shlex.join(Tree().command([program]))} "$@"\n')
        (folder / program).chmod(0o755)
    return ["env", f"PATH={folder}:/usr/bin:/bin", f"TMPDIR={folder}", sys.executable, str(BACKFILL)]


@pytest.mark.xdist_group("dashboards-backfill")
def test_a_backfill_fills_the_access_point_dashboard(backfill, folder, make_prometheus):
    recording = CHECKOUT / "tests/data/recordings/shadow-delay-25.14"
    replay = [sys.executable, "-m", "htcondor_exporter", "replay", str(recording), "--format", "backfill"]
    served, log = make_prometheus(start=False), folder / "output"
    pipeline = f"{shlex.join(replay)} | {shlex.join([*backfill, '--listen', served.address])}"
    keeper = Keeper(["sh", "-c", pipeline], log)
    try:
        wait_until(lambda: "In Grafana" in log.read_text() or not keeper.running, timeout=240)
        assert keeper.running, tail(log)
        start, end = map(int, re.search(r"from=(\d+)000&to=(\d+)000", log.read_text()).groups())
        shown = drawn(served, "access-point", end, seconds=end - start)
        peak = f"max_over_time({{}}[{end - start}s])"
        waiting = served.value(peak.format("schedd:htcondor_shadow_waiting_jobs:max"), end)
        assert waiting == served.value(peak.format("htcondor_shadow_waiting_jobs"), end) == 2
    finally:
        keeper.stop()

    empty = {title for (kind, title), found in shown.items() if kind == "timeseries" and not any(found)}
    from_proc = {
        "Active query workers",
        "Descriptors against their limit",
        "Memory of the daemons",
        "Free disk",
    }
    from_two_direct_ads = {
        "Where the schedd's time goes",
        "Costliest commands and timers",
        "Commonest commands a second",
    }
    assert empty == from_proc | from_two_direct_ads


@pytest.mark.xdist_group("dashboards-backfill")
@pytest.mark.parametrize("text", ["", "# EOF\n", "12/25/26 10:00:00 a line of a log\n"])
def test_what_is_no_backfill_is_refused(backfill, folder, text):
    done = run([*backfill, f"--listen=127.0.0.1:{free_port()}"], stdin=text, check=False)
    assert (done.returncode, "--format backfill" in done.stderr) == (1, True)
    assert not list(folder.glob("backfill-*"))


@pytest.mark.xdist_group("dashboards-backfill")
def test_a_backfill_does_not_take_another_server_for_its_own(backfill):
    with socket.create_server(("127.0.0.1", 0)) as other:
        done = run([*backfill, f"--listen=127.0.0.1:{other.getsockname()[1]}"], check=False)
    assert (done.returncode, "--listen" in done.stderr) == (1, True)
