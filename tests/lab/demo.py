"""`make demo`: a throwaway pool with jobs, the exporter, Prometheus and Alertmanager."""

import contextlib
import itertools
import signal
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from subprocess import TimeoutExpired
from urllib.parse import urlencode

from lab import Exporter, Installed, Prometheus, Tree, UnavailableError, faults
from lab.alertmanager import Alertmanager
from lab.breaking import Breaker
from lab.incidents import ThreeMachines
from lab.machine import CHECKOUT, run
from lab.prometheus import RULE_FILES

_RECORDING = "tests/data/recordings/hook-failures-25.14"
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_QUEUE_LIMIT = 30

_CONFIG = """
# One shadow every two seconds, so the last jobs of a burst get theirs late.
JOB_START_COUNT = 1
JOB_START_DELAY = 2
BROKEN_HOOK_PREPARE_JOB = $(LOCAL_DIR)/bin/prepare
SYSTEM_PERIODIC_REMOVE = JobStatus == 5 && time() - EnteredCurrentStatus > 60 && TransferInput is undefined
LICENSE_LIMIT = 0
EVENT_LOG = $(LOG)/EventLog
JOB_EPOCH_HISTORY = $(SPOOL)/epoch_history
"""
# The status page's commands name the schedd, and HTCondor's tools refuse a host name that has no domain.
NAMED_SCHEDD = "SCHEDD_NAME = ap@pool.test"
_SCRIPTS = {"prepare": "echo 'scratch is not mounted' >&2; exit 3", **faults.SCRIPTS}

# Only one, since a second failure of the hook would be a page.
_HOOKED_JOB = {"executable": "/bin/true", "MY.HookKeyword": '"BROKEN"'}

# They stay idle, each for a reason of its own.
_WAITING_JOBS = ("request_cpus = 64", "concurrency_limits = license", 'requirements = OpSys == "WINDOWS"')

# Owner, number of jobs, description.
BATCHES = (
    ("alice", 6, {"executable": "/bin/sleep", "arguments": "$RANDOM_INTEGER(5, 25)"}),
    ("bob", 2, {"executable": "/bin/false"}),
    ("bob", 1, {"executable": "/bin/sleep", "arguments": 30, "request_cpus": 2, "request_memory": 1024}),
    ("bob", 1, {"executable": "/bin/no-such-program"}),
    ("alice", 3, {"executable": "/bin/sleep", "arguments": 3}),
)

_QUERIES = (
    "htcondor_shadow_oldest_wait_seconds",
    "htcondor_hook_failures_total",
    "htcondor_process_open_fds",
    "htcondor_active_workers",
)


def main():
    sys.stdout.reconfigure(line_buffering=True)
    for number in _STOP_SIGNALS:
        signal.signal(number, _interrupt)
    with contextlib.ExitStack() as stack:
        print("Starting a pool on loopback...")
        if pool := _start_first(stack, "pool", demo_pool, Installed, Tree):
            address = stack.enter_context(Exporter(pool, interval="2s")).address
            print(f"Status      http://{address}/")
            print(f"Pool        CONDOR_CONFIG={pool.config_file} (HTCondor: {pool.version})")
        else:
            print(f"\nServing a recording of failing hooks instead: {_RECORDING}. Its numbers do not change.")
            address = stack.enter_context(_recording_server())
        print(f"Metrics     http://{address}/metrics")
        _show_prometheus(stack, address, _show_alertmanager(stack))
        if pool:
            breaker = stack.enter_context(Breaker(pool))
            print("\nOpen the status page, and break the pool from another terminal: make break")
        print("\nCtrl-C stops everything and removes its files.")
        if pool:
            _submit_for_ever(pool, breaker)
        signal.pause()


def _interrupt(*_):
    # A second Ctrl-C must not cut the clean-up short.
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    sys.exit()


def _start_first(stack, what, make, *origins):
    """Start `make(programs)` from the first origin that works, or say why none does."""
    problems = []
    for origin in origins:
        try:
            return stack.enter_context(make(origin()))
        except UnavailableError as error:
            problems.append(str(error))
        except AssertionError as error:
            print(f"A {what} failed to start: {error}")
    print(f"No {what} can be started here:", *problems, sep="\n  - ")
    return None


def demo_pool(programs):
    config = "\n".join((_CONFIG, NAMED_SCHEDD, faults.FETCH_HOOK, faults.FEW_DESCRIPTORS))
    return ThreeMachines(programs, config, cpus=3, scripts=_SCRIPTS)


def _show_alertmanager(stack):
    def make(programs):
        return Alertmanager(on_notice=_print_notice, version=programs)

    origins = (lambda: Installed("prometheus-alertmanager"), Tree)
    if alertmanager := _start_first(stack, "Alertmanager", make, *origins):
        print(f"Alerts      {alertmanager.url}/api/v2/alerts")
    return alertmanager


def _print_notice(notice):
    kind = "RESOLVED" if notice.status == "resolved" else notice.receiver.removeprefix("htcondor-").upper()
    print(f"\n{time.strftime('%X')} {kind} {notice.name}\n  {notice.annotations['description']}")
    print(f"  {notice.annotations['runbook_url']} {notice.annotations.get('findings_url', '')}")


def _show_prometheus(stack, address, alertmanager):
    def make(programs):
        return Prometheus(
            address, rule_files=RULE_FILES, alertmanager=alertmanager, interval="2s", version=programs
        )

    if prometheus := _start_first(stack, "Prometheus", make, lambda: Installed("prometheus"), Tree):
        panels = {}
        for n, query in enumerate(_QUERIES):
            panels |= {f"g{n}.expr": query, f"g{n}.tab": 0, f"g{n}.range_input": "5m"}
        print(f"Prometheus  {prometheus.url}")
        print(f"Graphs      {prometheus.url}/graph?{urlencode(panels)}")


def _submit_for_ever(pool, breaker):
    first = [
        ("alice", 1, _HOOKED_JOB),
        *(("bob", 1, f"executable = /bin/true\n{each}") for each in _WAITING_JOBS),
    ]
    for user, count, description in itertools.chain(first, itertools.cycle(BATCHES)):
        try:
            breaker.obey()
            # A fault brings its own jobs, and needs the slots for them.
            if not breaker.fault and len(pool.jobs()) < _QUEUE_LIMIT:
                pool.submit(description, count, user=user)
        except (AssertionError, TimeoutExpired):
            # A visitor may well stop the schedd, to see what the exporter says.
            print("The schedd takes no jobs; trying again.")
        time.sleep(6)


@contextlib.contextmanager
def _recording_server():
    replay = [sys.executable, "-m", "htcondor_exporter", "replay", _RECORDING, "--format", "metrics"]
    page = run(replay, cwd=CHECKOUT).stdout.encode()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path != "/metrics":
                self.send_error(404, "Only /metrics is served")
                return
            self.send_response(200)
            self.send_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
            self.end_headers()
            self.wfile.write(page)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


if __name__ == "__main__":
    main()
