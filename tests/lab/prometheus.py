"""A real Prometheus on loopback, and promtool."""

import json
import os
import shutil
import signal
import time
from pathlib import Path
from urllib.parse import urlencode

from lab.keeper import Keeper
from lab.machine import CHECKOUT, free_port, http_get, public_folder, run
from lab.ordinary import give
from lab.service import Service
from lab.tree import NEWEST, Tree
from lab.waiting import tail, wait_until

RULE_FILES = sorted((CHECKOUT / "deploy/prometheus/rules").glob("*.yml"))


def promtool(*words, version=NEWEST, cwd="/", **options):
    """Run promtool; it sees only files under /tmp. Takes `stdin` and `check`; see `.stdout` and `.stderr`."""
    __tracebackhide__ = True
    rarely_collecting = {"GOGC": "800"}
    return run(Tree(version).command(["promtool", *words], cwd=cwd, env=rarely_collecting), **options)


class Prometheus(Service):
    """Scrapes `targets` (exporters or addresses) as the job "htcondor". Use it in a `with`.

    `version` names the tree: Prometheus 3 comes with HTCondor 25.14, and 2 with 23.9.
    Rule files may lie anywhere; an existing `data_dir` must lie under /tmp.
    """

    def __init__(
        self,
        *targets,
        scrape_configs=(),
        rule_files=(),
        alertmanager=None,
        data_dir=None,
        interval="1s",
        version=NEWEST,
        flags=(),
    ):
        self._programs = Tree(version) if isinstance(version, str) else version
        self.address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.address}"
        self.folder = public_folder("prometheus")
        self.data_dir = Path(data_dir or self.folder / "data")
        self.log_file = self.folder / "prometheus.log"
        self._flags = flags
        self._keeper = None

        give(self.folder)
        addresses = [getattr(target, "address", target) for target in targets]
        job = {"job_name": "htcondor", "static_configs": [{"targets": addresses}]}
        jobs = [job, *scrape_configs] if targets else scrape_configs
        self.configure(jobs, rule_files, interval, alertmanager)

    @property
    def pid(self):
        (server,) = self._keeper.processes()
        return server.pid

    def configure(self, scrape_configs, rule_files, interval, alertmanager=None):
        rules = [shutil.copy(path, self.folder / f"rules{n}.yml") for n, path in enumerate(rule_files)]
        config = {
            "global": {"scrape_interval": interval, "evaluation_interval": interval},
            "scrape_configs": list(scrape_configs),
            "rule_files": [str(path) for path in rules],
        }
        if alertmanager:
            config["alerting"] = {
                "alertmanagers": [{"static_configs": [{"targets": [alertmanager.address]}]}]
            }
        (self.folder / "prometheus.yml").write_text(json.dumps(config))

    def reconfigure(self, *, scrape_configs, rule_files, interval):
        """It reads them a moment later."""
        self.configure(scrape_configs, rule_files, interval)
        os.kill(self.pid, signal.SIGHUP)

    def start(self):
        command = [
            "prometheus",
            "--config.file=prometheus.yml",
            f"--web.listen-address={self.address}",
            f"--storage.tsdb.path={self.data_dir}",
            "--storage.tsdb.retention.time=100y",  # a backfill may be old
            *self._flags,
        ]
        self._keeper = Keeper(self._programs.command(command, cwd=self.folder), self.log_file)
        wait_until(self._ready, what="Prometheus to be ready", explain=lambda: tail(self.log_file))
        return self

    def close(self):
        if self._keeper:
            self._keeper.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def api(self, path, **parameters):
        """The "data" of an answer from /api/v1/PATH."""
        status, text = http_get(f"{self.url}/api/v1/{path}?{urlencode(parameters)}")
        assert status == 200, f"Prometheus answered {status}: {text}"
        return json.loads(text)["data"]

    def query(self, expression, time=None):
        """An instant vector, as [(labels, value)]."""
        result = self.api("query", query=expression, **({} if time is None else {"time": time}))["result"]
        return [(each["metric"], float(each["value"][1])) for each in result]

    def value(self, expression, time=None):
        """The value of a query's one series, or None if it has none."""
        found = self.query(expression, time)
        assert len(found) <= 1, f"{expression} gives several series: {found}"
        return found[0][1] if found else None

    def query_range(self, expression, start, end, step=1):
        """A range, as [(labels, [(time, value)])]."""
        result = self.api("query_range", query=expression, start=start, end=end, step=step)["result"]
        return [(each["metric"], [(time, float(value)) for time, value in each["values"]]) for each in result]

    def broken_rules(self):
        """The error of each rule whose last evaluation failed."""
        rules = [rule for group in self.api("rules")["groups"] for rule in group["rules"]]
        return {rule["name"]: rule["lastError"] for rule in rules if rule["health"] == "err"}

    def history(self, selector, seconds=3600, step=10):
        """When each series was there, as lines that show a person why an alert did what it did."""
        end, lines = int(time.time()), []
        for labels, points in self.query_range(selector, end - seconds, end, step):
            times = {when for when, _ in points}
            firsts = sorted(when for when in times if when - step not in times)
            lasts = sorted(when for when in times if when + step not in times)
            spans = ", ".join(f"{_clock(a)} to {_clock(b)}" for a, b in zip(firsts, lasts, strict=True))
            name = labels.pop("__name__", "")
            lines.append(f"{spans}  {name} {' '.join(labels.values())}")
        return "\n".join(sorted(lines))

    def _ready(self):
        assert self._keeper.running, f"Prometheus ended\n{tail(self.log_file)}"
        return http_get(f"{self.url}/-/ready")[0] == 200


def _clock(when):
    return time.strftime("%H:%M:%S", time.localtime(when))
