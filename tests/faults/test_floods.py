"""Far more than anyone planned for: a stated limit, a visible refusal, and bounded memory."""

import contextlib
import os
import random
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import NEWEST, Page, wait_until
from lab.machine import CHECKOUT
from lab.scribe import Scribe

SKIPPED = "htcondor_log_skipped_records_total"
LINES = "htcondor_log_lines_total"
UP = "htcondor_source_up"

# What ends a record in each kind of file.
ENDS = {
    "SchedLog": b"\n",
    "EventLog": b"\n...\n",
    "history": b'\n*** Offset = 0 ClusterId = 1 ProcId = 0 Owner = "mira"\n',
}


@pytest.mark.parametrize("name", ENDS)
def test_a_line_of_a_gigabyte_is_skipped_alone(logs, scribe, on_logs, name):
    log = Scribe(logs / name)
    exporter = on_logs()
    before = exporter.memory()
    os.truncate(log.path, 1 << 30)
    log.append(ENDS[name])
    page = exporter.wait_for_value(SKIPPED, 1, log=name, timeout=600)
    assert page.value(LINES, log=name) == ENDS[name].count(b"\n")
    scribe.wait_until_counted(exporter)
    print(f"{name}: peak memory grew by {exporter.memory() - before:.0f} MiB")
    assert exporter.memory() - before < 100


def test_the_status_page_takes_no_more_memory_once_the_history_is_long(logs, on_logs):
    ads = (CHECKOUT / "tests/data/recordings/run-outcomes-25.14/history").read_bytes()
    (logs / "history").touch()
    exporter = on_logs()
    for _ in range(3):
        assert exporter.get("/")[0] == 200
    short = exporter.memory()

    exporter.stop()
    (logs / "history").write_bytes(ads * (1 + (2 << 20) // len(ads)))
    (exporter.state_dir / "state.json").unlink()
    exporter.start()
    for _ in range(3):
        assert exporter.get("/")[0] == 200
    print(f"peak memory: {short:.1f} MiB with no history, and {exporter.memory():.1f} MiB with a long one")
    assert exporter.memory() - short < 1.5


def test_binary_junk_in_every_kind_of_file(logs, scribe, on_logs):
    exporter = on_logs()
    before, junk = exporter.memory(), random.Random(1).randbytes(20 << 20)
    for name, end in ENDS.items():
        Scribe(logs / name).append(junk + end)
    for name, end in ENDS.items():
        exporter.wait_for_value(LINES, (junk + end).count(b"\n"), log=name, timeout=300)
    scribe.write(100)
    page = scribe.wait_until_counted(exporter)
    assert page.by(SKIPPED, "log").items() >= {"EventLog": 1, "history": 1}.items()
    assert page.sum("htcondor_log_events_total") == scribe.events
    assert page.sum("htcondor_job_events_total") == 0
    exporter.wait_until_all_works()
    assert exporter.memory() - before < 100


def test_ten_thousand_starter_logs_are_exact_and_over_twenty_thousand_are_refused(logs, scribe, on_logs):
    exporter = on_logs()
    before = exporter.memory()
    slots = [Scribe(logs / f"StarterLog.slot1_{n}", "StarterLog") for n in range(10_000)]

    def write_to_each():
        for slot in slots:
            slot.write()

    def wait_until_exact():
        written = sum(slot.events for slot in slots)
        page = exporter.wait_for(slots[0].counted, lambda count: count >= written, timeout=600)
        assert (slots[0].counted(page), slots[0].gaps(page)) == (written, 0)

    write_to_each()
    wait_until_exact()
    assert len(os.listdir(f"/proc/{exporter.pid}/fd")) < 100
    print(f"peak memory grew by {exporter.memory() - before:.0f} MiB")
    assert exporter.memory() - before < 100

    exporter.kill()
    write_to_each()
    exporter.start(wait=False)
    wait_until(lambda: exporter.get("/-/healthy")[0])
    wait_until_exact()

    surplus = [Scribe(logs / f"StarterLog.slot2_{n}") for n in range(10_001)]
    exporter.wait_for_log("is more than 20000 files", timeout=600)
    exporter.wait_for_value(UP, 0, target="StarterLog")
    scribe.wait_until_counted(exporter)
    slots[0].write()
    for slot in surplus:
        slot.path.unlink()
    wait_until_exact()


def test_a_hundred_thousand_users_fold_and_the_total_stays_true(make_pool, make_exporter):
    users, cap = 100_000, 2500
    pool = make_pool(NEWEST, "DAEMON_LIST = MASTER COLLECTOR\nCLASSAD_LIFETIME = 86400")
    slot = 'MyType = "Machine"\nName = "slot{0}@node"\nMachine = "node"\nMyAddress = "<127.0.0.1:1>"\n'
    slot += 'SlotType = "Static"\nState = "Claimed"\nActivity = "Busy"\nCpus = 1\nMemory = 1\nDisk = 1\n'
    slot += 'RemoteUser = "user{0}@pool.test"\nAccountingGroup = "group{0}.user{0}@pool.test"\n\n'
    ads = "".join(map(slot.format, range(users)))
    pool.run("condor_advertise", "-multiple", "UPDATE_STARTD_AD", stdin=ads, timeout=900)
    exporter = make_exporter(pool, "--collect.timeout=10m", interval="20s", start=False).start(wait=False)
    wait_until(lambda: exporter.get("/-/healthy")[0])

    page = exporter.wait_for(
        lambda page: page.sum("htcondor_user_slot_cpus"), lambda cpus: cpus == users, timeout=900
    )
    assert len(page.series("htcondor_user_slot_cpus")) == cap + 1
    assert page.value("htcondor_user_slot_cpus", user="__other__") == users - cap
    assert page.value("htcondor_exporter_folded_values", label="user") >= users - cap
    peaks = [exporter.memory(pid=pid) for pid in (exporter.pid, *exporter.workers())]
    print(f"{len(page.samples)} series; peaks of {[round(peak) for peak in peaks]} MiB")
    assert max(peaks) < 600


def test_fifty_scrapers_behind_two_hundred_idle_connections_in_a_storm(scribe, on_logs):
    exporter = on_logs()

    def scrape(_):
        return [exporter.get("/metrics") for _ in range(5)]

    with contextlib.ExitStack() as stack, ThreadPoolExecutor(50) as scrapers:
        for _ in range(200):
            stack.enter_context(socket.create_connection(("127.0.0.1", exporter.port)))
        with scribe.storm(lambda: scribe.rotations + 1):
            scraped = list(scrapers.map(scrape, range(50)))
        scribe.wait_until_counted(exporter)
    for answers in scraped:
        assert {status for status, _ in answers} == {200}
        counts = [scribe.counted(Page(text)) for _, text in answers]
        assert counts == sorted(counts)


def test_idle_connections_cannot_take_the_descriptors_that_logs_and_scrapes_need(scribe, on_logs):
    exporter = on_logs(start=False)
    command = exporter.command
    exporter.command = lambda *words: ["prlimit", "--nofile=200:200", *command(*words)]
    scribe.wait_until_counted(exporter.start())
    with contextlib.ExitStack() as stack:
        for _ in range(200):
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", exporter.port)))
            # After a request, a connection may rest for longer than a scrape waits.
            connection.sendall(b"GET /-/healthy HTTP/1.1\r\n\r\n")
        exporter.scrape()
        scribe.rotate()
        scribe.wait_until_counted(exporter)
    assert "Too many open files" not in exporter.log
