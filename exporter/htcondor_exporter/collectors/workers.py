"""Counts the child processes that a schedd or a collector forks to answer queries."""

from collections.abc import Iterable, Iterator
from typing import Any

from htcondor_exporter.formats.daemon_log import LogMessage
from htcondor_exporter.model.collector import Collector, Subscription
from htcondor_exporter.model.metrics import Counter, Gauge, Sample
from htcondor_exporter.sources.files.needs import Batch, LogMessages
from htcondor_exporter.sources.processes import Host, Processes

ACTIVE = Gauge(
    "htcondor_active_workers",
    "Children that the daemon has forked to answer queries, right now, from /proc. "
    "Those that answer the exporter are left out.",
    ("daemon", "local_name"),
)
LIMIT = Gauge(
    "htcondor_max_workers",
    "The daemon's own SCHEDD_QUERY_WORKERS or COLLECTOR_QUERY_WORKERS.",
    ("daemon", "local_name"),
    merge=None,
)
FORKS = Counter(
    "htcondor_worker_forks_total",
    "'Number of Active Workers' lines: one for each fork, those for the exporter's queue queries included. "
    "From HTCondor 25.4 they are written only under D_FULLDEBUG.",
    ("daemon",),
)

_LIMIT_KNOBS = {"schedd": "SCHEDD_QUERY_WORKERS", "collector": "COLLECTOR_QUERY_WORKERS"}


class Workers(Collector):
    """The query workers that the local schedd and collector fork."""

    name = "workers"
    metrics = (ACTIVE, LIMIT, FORKS)

    def subscriptions(self) -> Iterable[Subscription[Any]]:
        yield Subscription(Processes(of=frozenset(_LIMIT_KNOBS)), self._on_host)
        yield Subscription(LogMessages(frozenset({"SchedLog", "CollectorLog"})), self._on_log)

    def _on_host(self, host: Host) -> Iterator[Sample]:
        running = {(p.daemon, p.local_name): p for p in host.daemons if p.daemon in _LIMIT_KNOBS}
        for labels, process in running.items():
            yield ACTIVE(process.workers, *labels)
        for local in host.layout.daemons:
            if local.confirmed and (local.daemon, local.local_name) in running:
                limit = local.settings.get(_LIMIT_KNOBS[local.daemon], "")
                if limit.isdecimal():
                    yield LIMIT(int(limit), local.daemon, local.local_name)

    def _on_log(self, batch: Batch[LogMessage]) -> None:
        # The number in the line leaves out the new child, and nothing is written at an exit: it is no gauge.
        forks = sum(message.event == "worker_forked" for message in batch.entries)
        self.tally.add(FORKS, batch.file.daemon, amount=forks)
