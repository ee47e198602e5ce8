"""`make demo`, as a visitor runs it."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from lab import Page, Tree, wait_until
from lab.keeper import descendants, process
from lab.machine import CHECKOUT, SYSTEM_PATH, http_get, run
from lab.ordinary import python_as_ordinary
from lab.waiting import tail

MAKE = ["make", "-C", CHECKOUT, "--assume-old=.venv/.installed"]


class Demo:
    def __init__(self, command, log):
        self.log = log
        with log.open("w") as output:
            self.process = subprocess.Popen(
                command, cwd=log.parent, stdout=output, stderr=output, start_new_session=True
            )

    def wait_until_up(self):
        def is_up():
            assert self.process.poll() is None, tail(self.log)
            return "Ctrl-C" in self.log.read_text()

        wait_until(is_up, what="the demo to start", timeout=240, explain=lambda: tail(self.log))

    def url(self, label):
        return re.search(rf"^{label} +(http://127\.0\.0\.1:\S+)$", self.log.read_text(), re.MULTILINE)[1]

    def stop_and_find_nothing_left(self, send):
        started = descendants(self.process.pid)
        words = " ".join(word for each in started for word in each.argv) + self.log.read_text()
        folders = set(re.findall(r"/tmp/lab-\w+-\w+", words))

        send(self.process.pid)
        self.process.wait(timeout=60)

        assert [each.argv for each in started if process(each.pid)] == []
        assert [each for each in folders if Path(each).exists()] == []
        assert http_get(self.url("Metrics"))[0] is None
        assert "Traceback" not in self.log.read_text()
        return folders


@pytest.fixture
def start_demo(folder):
    with contextlib.ExitStack() as stack:

        def start(command):
            demo = Demo(command, folder / "demo.log")
            stack.callback(demo.process.wait, timeout=60)
            stack.callback(demo.process.terminate)
            demo.wait_until_up()
            return demo

        yield start


def test_the_demo_shows_its_incidents_in_prometheus_and_cleans_up_on_ctrl_c(start_demo):
    Tree()
    demo = start_demo([*MAKE, "demo"])

    def has_result(query):
        return json.loads(http_get(f"{demo.url('Prometheus')}/api/v1/query?query={query}")[1])["data"][
            "result"
        ]

    for metric in ("hook_failures_total", "shadow_spawn_latency_seconds_sum", "process_open_fds"):
        wait_until(lambda metric=metric: has_result(f"htcondor_{metric}%3E0"), what=metric, timeout=120)
    for reason in ("no_machine_cpus", "no_machine_matches", "concurrency_limit"):
        query = f"htcondor_idle_jobs{{reason=%22{reason}%22}}%3E0"
        wait_until(lambda query=query: has_result(query), what=reason, timeout=120)
    assert http_get(demo.url("Graphs"))[0] == 200

    pool = re.search(r"CONDOR_CONFIG=(\S+)/condor_config", demo.log.read_text())[1]
    run([*MAKE, "break", "FAULT=failing_hook", f"POOL={pool}"])
    wait_until(lambda: has_result("htcondor_hook_failures_total{hook=%22fetch_work%22}%3E0"), timeout=120)
    wait_until(lambda: has_result("machine:htcondor_server:info"), what="the rules to run", timeout=120)
    assert http_get(demo.url("Alerts"))[0] == 200
    assert "FAULT=hung_startd" in run([*MAKE, "break", "FAULT=nonsense"], check=False).stderr

    folders = demo.stop_and_find_nothing_left(lambda pid: os.killpg(pid, signal.SIGINT))
    assert {each.split("-")[1] for each in folders} == {"pool", "exporter", "prometheus", "alertmanager"}


def test_with_no_pool_the_demo_says_why_serves_a_recording_and_ends_on_sigterm(start_demo, folder):
    if any(shutil.which(program, path=SYSTEM_PATH) for program in ("condor_master", "prometheus")):
        pytest.skip("needs a machine with neither HTCondor nor Prometheus installed")
    demo = start_demo(python_as_ordinary(["-m", "lab.demo"], {}, folder))

    said = demo.log.read_text()
    assert "No pool can be started here:\n  - condor_master is not installed" in said
    assert "needs root" in said
    assert "No Prometheus can be started" in said
    assert Page(http_get(demo.url("Metrics"))[1]).sum("htcondor_hook_failures_total") > 0

    demo.stop_and_find_nothing_left(lambda pid: os.kill(pid, signal.SIGTERM))
