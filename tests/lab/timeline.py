"""Model-written series for `promtool test rules`: a healthy pool, which a test then breaks.

A value is a number, None for absent, or a function of the time in seconds that gives either.
"""

import json
import shutil
from itertools import groupby

from htcondor_exporter.collectors.registry import COLLECTORS
from htcondor_exporter.runtime.own_metrics import OWN_METRICS
from lab.machine import public_folder
from lab.prometheus import RULE_FILES, promtool
from lab.scraping import PLAIN

FAULT = 240
"""When trouble begins."""
DECLARED = {
    metric.name: metric for metric in (*OWN_METRICS, *(each for kind in COLLECTORS for each in kind.metrics))
}
SCHEDD = {"schedd": "ap"}

_ANSWERS = ("htcondor_schedd_up", "htcondor_daemon_responding", "htcondor_central_manager_up")
# What does not rest on an answer from a daemon.
_KEPT = ("up", "htcondor_exporter_info", "htcondor_central_manager_info", "htcondor_source_up")
_TALLIED = ("htcondor_log_", "htcondor_hook_failures", "htcondor_daemon_exits", "htcondor_dagman_deaths")


def value_at(value, time):
    return value(time) if callable(value) else value


def turns(before, after, at=FAULT):
    return lambda time: value_at(before if time < at else after, time)


def during(start, end, value, otherwise):
    return turns(otherwise, turns(value, otherwise, end), start)


def grows(per_minute, before=0):
    """A counter that rests until the fault. With `before=None` it is born above 0."""
    return turns(before, lambda time: (before or 0) + 1 + int((time - FAULT) * per_minute / 60))


class Timeline:
    """A central manager `cm` with pool scope, an access point `ap`, and `node0` and so on."""

    def __init__(self, nodes=3, exporters=3):
        self.series = {}
        self.target_labels = {}
        self.add_exporter("cm", "pool")
        self.add_exporter("ap")
        self.set("cm", "central_manager_up", 1, address="cm:9618")
        self.set("cm", "central_manager_info", 1, address="cm:9618", machine="cm")
        self.set("cm", "machines", nodes, state="busy")
        self.set("cm", "slot_cpus", 8, slot_type="partitionable", state="unclaimed", activity="idle")
        self.add_daemon("negotiator", "cm", asked_by=["cm"])
        for edge in ("cycle_start", "last_cycle_end"):
            self.set("cm", f"negotiator_{edge}_timestamp_seconds", lambda t: t // 60 * 60, negotiator="cm")
        self.add_daemon("schedd", "ap", asked_by=["ap", "cm"])
        self.of_schedd("schedd_up", 1)
        self.of_schedd("schedd_max_shadows", 10000)
        self.of_schedd("schedd_shadows", 20)
        self.of_schedd("jobs_needing_match", 5)
        self.of_schedd("submitter_jobs_needing_match", 5, submitter="alice")
        self.of_schedd("schedd_resource_requests_total", lambda time: time // 60)
        for n in range(nodes):
            if n < exporters:
                self.add_exporter(f"node{n}")
            self.add_daemon("startd", f"node{n}", asked_by=[f"node{n}"] if n < exporters else [])

    def set(self, host, metric, value, /, **labels):
        """A series of the exporter on `host`. It must be one that the exporter declares."""
        name = metric if metric == "up" else f"htcondor_{metric}"
        assert set(labels) == set(() if name == "up" else DECLARED[name].labels), name
        self.series[host, name, tuple(sorted(labels.items()))] = value

    def set_of_prometheus(self, metric, value, **labels):
        """A series that Prometheus has of itself."""
        self.series["prometheus", f"prometheus_{metric}", tuple(labels.items())] = value

    def of_schedd(self, metric, value, **labels):
        """Both exporters report it."""
        for host in ("ap", "cm"):
            self.set(host, metric, value, **SCHEDD, **labels)

    def add_exporter(self, host, scope="host"):
        self.set(host, "up", 1)
        self.set(host, "exporter_info", 1, scope=scope, machine=host)

    def add_daemon(self, daemon, machine, asked_by=()):
        self.set("cm", "daemon_present", 1, daemon=daemon, name=machine)
        for host in {"cm", *asked_by}:
            self.set(host, "daemon_info", 1, daemon=daemon, name=machine, machine=machine)
        for host in asked_by:
            self.set(host, "daemon_responding", 1, daemon=daemon, name=machine)

    def change(self, choose, how):
        """`choose(host, metric, labels)` picks series, and `how(value)` gives the new value of each."""
        for key in [key for key in self.series if choose(key[0], key[1], dict(key[2]))]:
            self.series[key] = how(self.series[key])

    def remove(self, choose, start=FAULT, end=float("inf")):
        self.change(choose, lambda value: during(start, end, None, value))

    def stop_exporters(self, hosts, start=FAULT, end=float("inf")):
        self.remove(lambda host, *_: host in hosts, start, end)
        for host in hosts:
            self.set(host, "up", during(start, end, 0, 1))

    def add_second_manager(self):
        """Its exporter reports all that the first one's pool scope does."""
        for (host, name, labels), value in list(self.series.items()):
            if host == "cm" and name != "htcondor_exporter_info":
                self.series["cm2", name, labels] = value
            elif host == "cm":
                self.series["cm2", name, (("machine", "cm2"), *labels[1:])] = value

    def fail_every_third_poll(self):
        self.change(lambda _, name, __: name in _ANSWERS, lambda value: _every_third(value, 0))
        self.change(
            lambda _, name, __: name not in _ANSWERS + _KEPT and not name.startswith(_TALLIED),
            lambda value: _every_third(value, None, seconds=60),
        )

    def fail_every_third_scrape(self):
        self.change(lambda _, name, __: name == "up", lambda value: _every_third(value, 0))
        self.change(lambda _, name, __: name != "up", lambda value: _every_third(value, None))

    def inputs(self, pool, times, scraping):
        for (host, name, labels), value in self.series.items():
            for target, start, end in scraping.targets(host):
                target |= {"pool": pool, **self.target_labels}
                own = {f"exported_{key}" if key in target else key: text for key, text in labels}
                matchers = ",".join(f"{key}={json.dumps(text)}" for key, text in (own | target).items())
                values = _notation(value_at(value, t) if start <= t < end else None for t in times)
                yield {"series": f"{name}{{{matchers}}}", "values": values}


def _every_third(value, failed, seconds=30):
    def at(time):
        now = value_at(value, time)
        return failed if time // seconds % 3 == 2 and now is not None else now

    return at


def _notation(values):
    words = []
    for value, run in groupby(values):
        more = len(list(run)) - 1
        words += ["stale", *["_"] * more] if value is None else [f"{value}x{more}" if more else str(value)]
    return " ".join(words)


def expect(expression, time, samples):
    """A check that a query gives exactly these (labels, value) pairs."""
    texts = [
        ("{" + ",".join(f"{name}={json.dumps(text)}" for name, text in labels.items() if text) + "}", value)
        for labels, value in samples
    ]
    return {
        "expr": expression,
        "eval_time": f"{time}s",
        "exp_samples": [{"labels": labels, "value": value} for labels, value in texts],
    }


def check_rules(version, pools, checks, *, alerts=(), step=30, rule_files=RULE_FILES, scraping=PLAIN):
    """Run the rules over timelines by the name of their pool, side by side; "" has no `pool` label.

    They are evaluated every `step` seconds. A rule that fails to evaluate fails the test.
    """
    __tracebackhide__ = True
    end = max(int(check["eval_time"][:-1]) for check in (*checks, *alerts))
    interval = max(step, scraping.interval)
    times = range(0, end + 1, interval)
    test = {
        "interval": f"{interval}s",
        "input_series": [
            each for pool, timeline in pools.items() for each in timeline.inputs(pool, times, scraping)
        ],
        "promql_expr_test": list(checks),
        "alert_rule_test": list(alerts),
    }
    folder = public_folder("rules")
    try:
        files = [shutil.copyfile(path, folder / path.name).name for path in rule_files]
        stems = [path.stem for path in rule_files]
        order = dict.fromkeys([*(each for each in ("hosts", "merged", "exporter") if each in stems), *stems])
        plan = {
            "rule_files": files,
            "evaluation_interval": f"{step}s",
            "group_eval_order": [f"htcondor-{name}" for name in order],
            "tests": [test],
        }
        (folder / "test.json").write_text(json.dumps(plan))
        done = promtool("test", "rules", "test.json", version=version, cwd=folder, check=False, timeout=600)
    finally:
        shutil.rmtree(folder)
    assert done.returncode == 0, done.stdout + done.stderr
