"""SIGHUP on a large pool, or on one in trouble: the page stays whole, and the exporter does not grow."""

import re
import socket
import time

from lab import NEWEST, wait_until
from lab.load import load_slots

SLOTS = 100_000
# A new cap makes every collector anew, and the same settings keep them.
SETTINGS = ("limit: {user: 3000}", "limit: {user: 3000}", "limit: {user: 4000}", "", "")
LEEWAY_MIB = 10
TIMEOUT = 5
AGE = re.compile(r'^htcondor_exporter_answer_age_seconds{query="slots\.slots".*} (\S+)', re.MULTILINE)
STEADY = re.compile(
    r"^(htcondor_(?:up|\w+_up|slot\w+|machine_\w+|user_\w+|daemon_present|exporter_info)\b(?:{.*})?) ",
    re.MULTILINE,
)


def test_reloads_keep_the_page_and_the_memory(make_pool, make_exporter):
    pool = make_pool(NEWEST, "CLASSAD_LIFETIME = 7200")
    load_slots(pool, SLOTS)
    exporter = make_exporter(pool, "--collect.timeout=5m", interval=None, config="", start=False)
    exporter.start(wait=False)
    wait_until(lambda: exporter.get("/-/ready")[0] == 200, timeout=900)

    def scrape():
        """Parsing so large a page would miss a short dip."""
        text = exporter.get("/metrics")[1]
        return set(STEADY.findall(text)), float(AGE.search(text)[1])

    whole, memory = scrape()[0], []
    assert len(whole) > SLOTS / 20
    for settings in SETTINGS:
        last_age = wait_until(lambda: scrape()[1], lambda age: age >= 15, timeout=300, interval=1)
        memory.append(exporter.memory("RssAnon"))
        exporter.reload(settings)

        def answered_anew():
            nonlocal last_age
            series, age = scrape()
            assert whole - series == set()
            is_new, last_age = age < last_age, age
            return is_new

        wait_until(answered_anew, timeout=600, interval=0.5)
    print(f"{len(whole)} series stayed. MiB before each reload:", *map(round, memory))
    assert memory[-1] <= memory[1] + LEEWAY_MIB
    assert "Traceback" not in exporter.log


def reload_and_keep(exporter, metric):
    """`metric` must be on every page, until the new sources have had the time to fail more than once."""
    exporter.reload()
    reloaded = time.time()

    def seconds_of_answers(page):
        assert page.series(metric)
        assert page.series("htcondor_schedd_up")
        answered = page.value("htcondor_scrape_collector_last_success_timestamp_seconds", collector="jobs")
        return answered - reloaded

    exporter.wait_for(seconds_of_answers, lambda seconds: seconds > 3 * TIMEOUT, timeout=120)


def test_a_reload_loses_nothing_while_a_central_manager_is_down(make_pool, make_exporter):
    pool = make_pool(NEWEST)
    pool.submit({"executable": "/bin/true", "hold": True}, 3)
    # The kernel takes the connections and nothing reads them, as for a frozen collector.
    with socket.create_server(("127.0.0.1", 0)) as listener:
        first = f"127.0.0.1:{listener.getsockname()[1]}"
        managers = f"--htcondor.pool={first}", f"--htcondor.pool={pool.address}"
        exporter = make_exporter(None, *managers, f"--collect.timeout={TIMEOUT}s")
        exporter.wait_for(lambda page: page.series("htcondor_slots") and page.sum("htcondor_jobs"))
        reload_and_keep(exporter, "htcondor_slots")

        with pool.frozen("collector"):
            exporter.wait_for_value("htcondor_source_up", 0, source="pool")
            reload_and_keep(exporter, "htcondor_jobs")
