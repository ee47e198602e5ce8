"""The pages of a large site's exporters: one real page of each kind of host, under many names."""

import json
import math
import threading
import time
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle
from typing import NamedTuple

from bench.measure import started
from lab import NEWEST, Exporter, Pool, faults

PLACEHOLDER = "this.host.test"
"""The machine's name on each real page."""
_HOSTS_FOR_AN_ACCESS_POINT = 1000
_HOSTS_FOR_ONE_IN_TROUBLE = 20
_WATCHED_SECONDS = 30
_USER, _GROUP, _WORKER = "alice@pool.test", "physics", "worker.host.test"
_MANAGER = f"""
DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR
GROUP_NAMES = {_GROUP}
GROUP_QUOTA_{_GROUP} = 8
"""
_EVENTS = "EVENT_LOG = $(LOG)/EventLog\nJOB_EPOCH_HISTORY = $(SPOOL)/epoch_history"


class Series(NamedTuple):
    name: str
    labels: dict[str, str]
    value: float
    slope: float = 0
    since: float = 0
    """It had `value` then, and grows by `slope` each second."""

    def at(self, moment):
        return self.value + math.floor(self.slope * (moment - self.since))


class Hosts(NamedTuple):
    """Machines whose pages differ only in their name."""

    machines: list[str]
    page: list[Series]


def large_site(large_pool, since):
    """`Hosts` of each kind, around a filled pool. Counters grow from `since` at the pace that was seen."""
    with started(large_pool, "--collect.timeout=10m", interval=None) as exporter:
        exporter.wait_for(lambda page: page.series("htcondor_slot_cpus"), timeout=900, interval=5)
        large = exporter.scrape()
    return multiplied(_moving(large, large, 1, since), _small_site(since))


def multiplied(large, pages):
    """Gives each machine, user and group of the large pool's page what the small site's one has."""

    def named(metric, label):
        return sorted({each.labels[label] for each in large if each.name == f"htcondor_{metric}"})

    (manager,) = named("exporter_info", "machine")
    machines = [name for name in named("daemon_info", "machine") if name != manager]
    users, groups = named("user_slot_cpus", "user"), named("group_slot_cpus", "group")

    def for_all(page, users):
        each_user = [{_USER: user, _GROUP: group} for user, group in zip(users, cycle(groups))]
        return _repeated(_repeated(page, each_user), [{_GROUP: group} for group in groups])

    # The filled pool has no negotiator.
    known = {each.name for each in large}
    of_manager = large + for_all([each for each in pages["cm"] if each.name not in known], users)
    # A user has one access point, whose jobs run on every machine.
    count = math.ceil(len(machines) / _HOSTS_FOR_AN_ACCESS_POINT)
    everywhere = _repeated(pages["ap"], [{_WORKER: machine} for machine in machines])
    troubled = len(machines) // _HOSTS_FOR_ONE_IN_TROUBLE
    return [
        Hosts([manager], of_manager),
        *(Hosts([f"ap{n}.pool.test"], for_all(everywhere, users[n::count])) for n in range(count)),
        Hosts(machines[:troubled], pages["troubled"]),
        Hosts(machines[troubled:], pages["healthy"]),
    ]


@contextmanager
def serving(site):
    """Serves each machine's page at /MACHINE on loopback, and gives the address."""
    kind_of = {machine: kind for kind, hosts in enumerate(site) for machine in hosts.machines}
    names = [[_spelled(each) for each in hosts.page] for hosts in site]
    latest = {}

    def page(machine):
        kind, moment = kind_of[machine], time.time() // 10 * 10
        if latest.get(kind, (None,))[0] != moment:
            lines = zip(names[kind], site[kind].page, strict=True)
            latest[kind] = moment, "".join(f"{name} {each.at(moment)}\n" for name, each in lines)
        return latest[kind][1].replace(PLACEHOLDER, machine).encode()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/plain; version=0.0.4")
            self.end_headers()
            self.wfile.write(page(self.path[1:]))

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 1024

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _small_site(since):
    """The pages of a pool that runs jobs, and has one execute point whose hook fails."""
    with ExitStack() as stack:
        manager = stack.enter_context(Pool(NEWEST, _MANAGER))

        def join(daemon, name, config=""):
            own = f"DAEMON_LIST = MASTER {daemon}\nCOLLECTOR_HOST = {manager.address}\n{config}"
            return stack.enter_context(
                Pool(NEWEST, f"{own}\nNETWORK_HOSTNAME = {name}", scripts=faults.SCRIPTS)
            )

        pools = {
            "cm": manager,
            "ap": join("SCHEDD", PLACEHOLDER, _EVENTS),
            "healthy": join("STARTD", _WORKER),
            "troubled": join("STARTD", PLACEHOLDER, faults.FETCH_HOOK),
        }
        stack.enter_context(faults.failing_hook(pools["troubled"]))
        exporters = {kind: stack.enter_context(Exporter(pool, interval="5s")) for kind, pool in pools.items()}
        on_the_worker = {
            "executable": "/bin/sleep",
            "accounting_group": _GROUP,
            "requirements": f'Machine == "{_WORKER}"',
        }
        pools["ap"].submit(on_the_worker | {"arguments": "badly"})
        pools["ap"].submit(on_the_worker | {"arguments": 20}, 200)
        exporters["ap"].wait_for(lambda page: page.sum("htcondor_machine_runs_total") > 2, timeout=300)
        exporters["troubled"].wait_for(lambda page: page.sum("htcondor_hook_failures_total"), timeout=300)

        earlier = {kind: exporter.scrape() for kind, exporter in exporters.items()}
        time.sleep(_WATCHED_SECONDS)
        pages = {
            kind: _moving(earlier[kind], exporter.scrape(), _WATCHED_SECONDS, since)
            for kind, exporter in exporters.items()
        }
    return pages | {"healthy": _repeated(pages["healthy"], [{_WORKER: PLACEHOLDER}])}


def _moving(earlier, later, seconds, since):
    before, now = {_spelled(each): each.value for each in earlier.samples}, time.time()
    page = []
    for sample in later.samples:
        series = Series(sample.name, sample.labels, sample.value)
        if sample.name.endswith(("_total", "_bucket", "_count", "_sum")):
            growth = max(0, sample.value - before.get(_spelled(sample), 0))
            series = series._replace(slope=growth / seconds, since=since)
        elif sample.name.endswith("_timestamp_seconds") and now - sample.value < 600:
            series = series._replace(slope=1, since=now)
        page.append(series)
    return page


def _repeated(page, renamings):
    """A series with the renamings' first name comes once for each, and keeps growing if it has counted."""
    copies = []
    for series in page:
        if not any(next(iter(renamings[0])) in text for text in series.labels.values()):
            copies.append(series)
            continue
        slope = max(series.slope, 1 / 60) if series.since and series.value else series.slope
        for names in renamings:
            labels = series.labels
            for old, new in names.items():
                labels = {key: text.replace(old, new) for key, text in labels.items()}
            copies.append(series._replace(labels=labels, slope=slope))
    return copies


def _spelled(series):
    labels = ",".join(f"{key}={json.dumps(text)}" for key, text in series.labels.items())
    return f"{series.name}{{{labels}}}"
