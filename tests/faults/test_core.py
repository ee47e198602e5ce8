"""The exporter's own log, settings or core are blocked."""

import os
import re
import socket
import threading
from pathlib import Path

from lab import wait_until
from lab.blocking import CORE, blocked, make_blockable

CRASH = b"12/25/26 11:00:00 The SCHEDD (pid 77) died due to signal 11 (Segmentation fault)\n"


def test_a_full_pipe_for_its_log_holds_nothing_up(logs, scribe, on_logs):
    (logs / "MasterLog").touch()
    exporter = on_logs(start=False)
    pipe = exporter.folder / "pipe"
    os.mkfifo(pipe)
    descriptor = os.open(pipe, os.O_RDWR | os.O_NONBLOCK)
    try:
        assert os.write(descriptor, bytes(1 << 20)) < 1 << 20
        command = exporter.command
        exporter.command = lambda *words: ["sh", "-c", 'exec "$@" 2>"$0"', pipe, *command(*words)]
        exporter.start()
        with (logs / "MasterLog").open("ab") as log:
            log.write(CRASH)
        exporter.wait_for_value("htcondor_daemon_exits_total", 1, daemon="schedd", cause="signal")
        scribe.wait_until_counted(exporter)
        assert exporter.get("/-/healthy")[0] == 200
        assert exporter.stop() == 0
    finally:
        os.close(descriptor)


def test_a_reload_that_cannot_read_its_file_is_given_up(scribe, on_logs):
    exporter = on_logs(config="")
    exporter.config_file.unlink()
    os.mkfifo(exporter.config_file, 0o644)
    exporter.reload()
    exporter.wait_for_value("htcondor_exporter_config_last_reload_successful", 0)
    scribe.wait_until_counted(exporter)


def test_a_stalled_core_fails_the_health_check_and_the_watchdog_and_a_stuck_source_does_not(folder, on_logs):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(folder / "notify"))
        (folder / "notify").chmod(0o666)
        messages = []

        def listen():
            while message := systemd.recv(100):
                messages.append(message)

        def wait_for_a_heartbeat():
            messages.clear()
            wait_until(lambda: b"WATCHDOG=1" in messages)

        listener = threading.Thread(target=listen, daemon=True)
        listener.start()
        env = {"NOTIFY_SOCKET": str(folder / "notify"), "WATCHDOG_USEC": "4000000"}
        exporter = make_blockable(on_logs("--collect.timeout=5s", env=env, start=False)).start()

        with blocked(exporter, "log"):
            exporter.wait_for_value("htcondor_source_up", 0, source="log", target="SchedLog")
            wait_for_a_heartbeat()
            assert exporter.get("/-/healthy")[0] == 200

        with blocked(exporter, CORE):
            messages.clear()
            wait_until(lambda: exporter.get("/-/healthy")[0], (503).__eq__, timeout=120)
            assert exporter.get("/metrics")[0] == 503
            # A minute's worth would be sixty. A few may have come before a collector was next called.
            assert messages.count(b"WATCHDOG=1") < 10
        wait_for_a_heartbeat()
        assert exporter.get("/-/healthy")[0] == 200
        systemd.sendto(b"", str(folder / "notify"))
        listener.join()


def test_all_threads_share_one_heap(scribe, on_logs):
    """`malloc_trim` leaves the top of any other heap alone, so memory would rise in steps of up to 2 MiB."""
    exporter = on_logs()
    scribe.wait_until_counted(exporter)
    # glibc reserves 64 MiB for a further heap, at a multiple of that size, and opens only its start.
    maps = Path(f"/proc/{exporter.pid}/maps").read_text()
    assert re.findall(r"^\w+-\w+[048c]000000 ---p \w+ 00:00 0 *$", maps, re.MULTILINE) == []
