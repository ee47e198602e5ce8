"""Whatever is stuck, its values leave within their limit, a series says why, and the others stay fresh."""

import os
import time

import pytest

from lab import NEWEST
from lab.blocking import blocked, make_blockable
from lab.incidents import canary_flags

AGE = "htcondor_exporter_answer_age_seconds"
LIMIT = "htcondor_exporter_answer_age_limit_seconds"
MISSING = "htcondor_exporter_answer_missing"
PUBLISHING = 5
"""Seconds that a busy machine may take to publish a page."""

POOL = """
    EVENT_LOG = $(LOG)/EventLog
    JOB_EPOCH_HISTORY = $(SPOOL)/epoch_history
"""
SETTINGS = """
collector:
  custom:
    metrics:
      cores: {ads: Machine, aggregate: sum, value: Cpus}
      queued: {ads: Job, aggregate: sum, value: RequestCpus}
"""
# For each kind of source that values are copied from, one of them.
COPIED = {
    "procfs": ("htcondor_process_open_fds", {}),
    "disk": ("htcondor_directory_free_bytes", {}),
    "pool": ("htcondor_slots", {}),
    "collector": ("htcondor_daemon_duty_cycle_ratio", {"daemon": "collector"}),
    "negotiator": ("htcondor_daemon_responding", {"daemon": "negotiator"}),
    "startd": ("htcondor_daemon_responding", {"daemon": "startd"}),
    "schedd": ("htcondor_jobs", {}),
    "idle": ("htcondor_idle_jobs", {}),
    "canary": ("htcondor_canary_machines", {}),
    "custom_pool": ("htcondor_custom_cores", {}),
    "custom_schedd": ("htcondor_custom_queued", {}),
}


@pytest.fixture(scope="module")
def pool(make_module_pool):
    pool = make_module_pool(NEWEST, POOL)
    pool.submit({"executable": "/bin/true", "hold": True}, 3)
    return pool


def test_each_kind_of_source_blocked_in_turn(pool, make_exporter):
    flags = "--collect.timeout=15s", *canary_flags(pool)
    exporter = make_blockable(make_exporter(pool, *flags, config=SETTINGS, start=False))
    exporter.start()

    def lacking(page):
        absent = [kind for kind, (metric, labels) in COPIED.items() if not page.series(metric, **labels)]
        return [
            *absent,
            *page.series(MISSING),
            *(s for s in page.series("htcondor_source_up") if not s.value),
        ]

    def wait_until_all_is_there():
        return exporter.wait_for(lacking, lambda found: not found, timeout=120)

    kinds = wait_until_all_is_there().by("htcondor_source_up", "source")
    assert kinds.keys() >= {*COPIED, "config", "log", "event_log", "history", "epoch_history"}
    for kind in kinds:
        before = wait_until_all_is_there()
        limit = max((each.value for each in before.series(LIMIT, source=kind)), default=0)
        with blocked(exporter, kind):
            began = time.monotonic()
            if limit:
                page = exporter.wait_for(
                    lambda page, kind=kind: len(page.series(MISSING, source=kind)),
                    len(before.series(LIMIT, source=kind)).__le__,
                    timeout=limit + 60,
                )
                assert min(each.value for each in page.series(AGE, source=kind)) <= limit + PUBLISHING, kind
                assert page.by(MISSING, "reason", source=kind).keys() <= {"too_old", "stuck"}
                if kind in COPIED:
                    metric, labels = COPIED[kind]
                    assert not page.series(metric, **labels)
                print(f"{kind}: left after {time.monotonic() - began:.0f} s, with a limit of {limit:g} s")
            page = exporter.wait_for(
                lambda page, kind=kind: not page.sum("htcondor_source_up", source=kind), timeout=limit + 120
            )
            assert {each.labels["source"] for each in page.series(MISSING)} <= {kind}
            for other, (metric, labels) in COPIED.items():
                assert other == kind or page.series(metric, **labels), f"{other} while {kind} is blocked"
            # The exporter could not ask, which is no reason to page for a daemon.
            for sign in ("htcondor_daemon_responding", "htcondor_schedd_up", "htcondor_central_manager_up"):
                assert all(each.value for each in page.series(sign))
            assert exporter.get("/-/healthy")[0] == 200
    wait_until_all_is_there()
    assert "Traceback" not in exporter.log


def test_a_frozen_schedd_whose_address_file_is_a_fifo(pool, make_exporter):
    exporter = make_exporter(pool, "--collect.timeout=5s")
    exporter.wait_for_value("htcondor_daemon_responding", 1, daemon="schedd")
    path = pool.param("SCHEDD_ADDRESS_FILE")
    with pool.frozen("schedd"):
        os.rename(path, f"{path}.kept")
        os.mkfifo(path, 0o644)
        exporter.wait_for_log("holds no address")
        page = exporter.wait_for_value("htcondor_daemon_responding", 0, daemon="schedd")
        assert page.value(MISSING, source="schedd", query="jobs.census") == 1
        assert not page.series("htcondor_jobs")
        os.replace(f"{path}.kept", path)
    exporter.wait_for_value("htcondor_daemon_responding", 1, daemon="schedd")
