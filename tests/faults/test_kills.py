"""The exporter itself is killed or reloaded, again and again, while its logs storm."""

import os
import random
import re
import time

from lab import wait_until
from lab.scribe import Scribe

KILLS = 100
RELOADS = 20


def counters(page):
    """Without those of the exporter's process, which start again with it."""
    saved = (each for each in page.samples if re.fullmatch("htcondor_.*_total", each.name))
    return {(each.name, *each.labels.items()): each.value for each in saved}


def test_a_hundred_kills_at_random_moments(logs, scribe, on_logs):
    """SchedLog keeps every rotated file, so nothing may be lost. StartLog keeps one, so a loss is a gap."""
    forgetful, rng = Scribe(logs / "StartLog"), random.Random(1)
    exporter = on_logs()
    for log in (scribe, forgetful):
        log.wait_until_counted(exporter)
    served, start_took = {}, 1
    with scribe.storm(lambda: time.strftime("%Y%m%dT%H%M%S")), forgetful.storm():
        for _ in range(KILLS):
            exporter.kill()
            began, early = time.monotonic(), rng.random() < 0.4
            exporter.start(wait=not early)
            if not early:
                start_took = time.monotonic() - began
            time.sleep(rng.uniform(0, start_took if early else 1.2))
            if not early:
                before, served = served, counters(exporter.scrape())
                assert {key: value for key, value in before.items() if served.get(key, -1) < value} == {}
    exporter.kill()
    page = scribe.wait_until_counted(exporter.start())
    assert page.value("htcondor_log_rotations_total", log="SchedLog") == scribe.rotations
    page = exporter.wait_for(lambda page: forgetful.gaps(page) or forgetful.counted(page) == forgetful.events)
    assert forgetful.counted(page) <= forgetful.events
    assert "level=ERROR" not in exporter.log
    for log in (scribe, forgetful):
        print(f"{log.log}: {log.counted(page):.0f} of {log.events}, {log.gaps(page)} gaps")


def test_reloads_lose_nothing_and_leave_nothing_behind(scribe, on_logs):
    exporter = on_logs()

    def held():
        return {part: len(os.listdir(f"/proc/{exporter.pid}/{part}")) for part in ("fd", "task")}

    scribe.wait_until_counted(exporter)
    before = held()
    with scribe.storm(lambda: time.strftime("%Y%m%dT%H%M%S")):
        for done in range(RELOADS):
            exporter.reload()
            wait_until(lambda: exporter.log.count("reloaded the settings"), done.__lt__)
    scribe.wait_until_counted(exporter)
    # The two rotated files before the live one may stay open.
    wait_until(held, lambda now: now["fd"] <= before["fd"] + 2 and now["task"] <= before["task"])
    assert len(exporter.workers()) <= 1
