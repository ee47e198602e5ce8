"""This checkout's exporter, run as an ordinary user."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

from lab.keeper import descendants, process
from lab.machine import free_port, http_get, public_folder, run
from lab.ordinary import give, python_as_ordinary
from lab.page import Page
from lab.service import Service
from lab.waiting import tail, wait_until


class Exporter(Service):
    """`htcondor-exporter` on a free loopback port, with a state folder of its own. Use it in a `with`.

    With a pool it gets that pool's CONDOR_CONFIG; with None, no HTCondor configuration at all.
    `interval` is --collect.interval (None keeps the defaults), and `config` the text of a YAML file.
    """

    def __init__(self, pool=None, *flags, interval="1s", config=None, env=None):
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.address}"
        self.folder = public_folder("exporter")
        self.state_dir = self.folder / "state"
        self.config_file = self.folder / "config.yml"
        self.log_file = self.folder / "exporter.log"
        condor = pool.env if pool else {"CONDOR_CONFIG": "ONLY_ENV"}
        self.env = {"HOME": str(self.folder)} | condor | (env or {})
        self.flags = [f"--collect.interval={interval}"] if interval else []
        self.process = None

        self.state_dir.mkdir()
        give(self.state_dir)
        give(self.folder)
        if config is not None:
            self.config_file.write_text(config)
            self.flags.append(f"--config.file={self.config_file}")
        self.flags += flags

    @property
    def pid(self):
        return self.process.pid

    @property
    def log(self):
        """All that it has written to stderr and stdout, over all its starts."""
        return self.log_file.read_text(errors="replace")

    def command(self, *words):
        """The command line of `htcondor-exporter WORDS`, with none of the lab's flags."""
        return python_as_ordinary(["-m", "htcondor_exporter", *words], self.env, self.folder)

    def run(self, *words, check=False, **options):
        """Run `htcondor-exporter WORDS` to its end; see `.returncode`, `.stdout` and `.stderr`."""
        return run(self.command(*words), check=check, cwd=self.folder, **options)

    def once(self, *flags):
        """The page that `once` prints. The exporter need not have been started."""
        return Page(self.run("once", *self.flags, *flags, check=True).stdout)

    def start(self, *, wait=True):
        """Start, or start again on the same port and state, and wait for /-/ready."""
        assert not self.process or self.process.poll() is not None, "the exporter already runs"
        own = [f"--web.listen-address={self.address}", f"--state.dir={self.state_dir}"]
        with self.log_file.open("ab") as log:
            self.process = subprocess.Popen(
                self.command(*own, *self.flags),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.folder,
                start_new_session=True,
            )
        if wait:
            wait_until(self._ready, what="the exporter to be ready", timeout=90, explain=self._explain)
        return self

    def stop(self):
        """SIGTERM. Returns the exit status."""
        self.process.terminate()
        return self.process.wait(timeout=60)

    def kill(self):
        """kill -9, of the main process alone."""
        self.process.kill()
        self.process.wait()

    @contextlib.contextmanager
    def frozen(self):
        """Hold the main process stopped, so that it sees several changes as one."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            wait_until(lambda: process(self.pid).state == "T", what="the exporter to stop", interval=0.02)
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def restart(self):
        self.stop()
        return self.start()

    def reload(self, config=None):
        """SIGHUP, after writing a new YAML file if one is given."""
        if config is not None:
            self.config_file.write_text(config)
        self.process.send_signal(signal.SIGHUP)

    def workers(self):
        """The pids of the processes that it has started."""
        return [each.pid for each in descendants(self.pid)]

    def memory(self, field="VmHWM", pid=None):
        """In MiB, a field of /proc/PID/status: by default the main process's peak."""
        status = Path(f"/proc/{pid or self.pid}/status").read_text()
        if not (kib := re.search(rf"^{field}:\s+(\d+)", status, re.MULTILINE)):
            raise ProcessLookupError(f"{pid or self.pid} has no {field}; has it just ended?")
        return int(kib[1]) / 1024

    def close(self):
        if self.process and self.process.poll() is None:
            workers = self.workers()
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            self.process.wait()
            wait_until(lambda: not any(map(process, workers)), what="the workers to end", interval=0.02)
        shutil.rmtree(self.folder, ignore_errors=True)

    def get(self, path, headers=None):
        """Return (status, text); the status is None when nothing listens."""
        return http_get(self.url + path, headers)

    def scrape(self):
        status, text = self.get("/metrics")
        assert status == 200, f"/metrics answered {status}: {text}\n{self._explain()}"
        return Page(text)

    def wait_for(self, probe, accept=bool, **options):
        """Scrape until `accept(probe(page))`, and return that page. None is never accepted."""
        __tracebackhide__ = True
        page = None

        def look():
            nonlocal page
            page = self.scrape()
            return probe(page)

        wait_until(look, accept, explain=self._explain, **options)
        return page

    def wait_for_value(self, metric, expected, /, *, timeout=60, **labels):
        """Scrape until a series equals `expected`, or passes it if that is a function; None means absent."""
        __tracebackhide__ = True

        def accept(found):
            (value,) = found
            return value is not None and expected(value) if callable(expected) else value == expected

        what = f"{metric}{labels or ''} to be {expected}"
        return self.wait_for(lambda page: [page.value(metric, **labels)], accept, what=what, timeout=timeout)

    def wait_until_all_works(self, **options):
        """Scrape until no source and no collector fails."""
        __tracebackhide__ = True

        def failing(page):
            names = ("htcondor_scrape_collector_success", "htcondor_source_up")
            return [each.labels for name in names for each in page.series(name) if not each.value]

        return self.wait_for(failing, lambda found: not found, **options)

    def wait_for_log(self, text, **options):
        __tracebackhide__ = True
        wait_until(lambda: text in self.log, what=f"{text!r} in the log", explain=self._explain, **options)

    def _ready(self):
        assert self.process.poll() is None, (
            f"the exporter exited {self.process.returncode}\n{self._explain()}"
        )
        return self.get("/-/ready")[0] == 200

    def _explain(self):
        return tail(self.log_file)
