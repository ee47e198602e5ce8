"""What every daemon says of itself when asked directly, and what only a collector or a startd says."""

from collections.abc import Iterator

from htcondor_exporter.formats.table import Row
from htcondor_exporter.model.metrics import Counter, Gauge, Sample
from htcondor_exporter.model.readings import KIB, condor_version
from htcondor_exporter.model.statistic import Statistic, by_label, copied, metrics_of

_DAEMON = ("daemon", "name")


def _gauge(attribute: str, name: str, meaning: str, scale: float = 1) -> Statistic:
    labels = _DAEMON if name.startswith("daemon_") else ("name",)
    return Statistic(
        attribute, Gauge(f"htcondor_{name}", f"{meaning}, from {attribute}.", labels, None), (), scale
    )


def _counter(attribute: str, name: str, meaning: str) -> Statistic:
    labels = _DAEMON if name.startswith("daemon_") else ("name",)
    return Statistic(attribute, Counter(f"htcondor_{name}_total", f"{meaning}, from {attribute}.", labels))


BUILD_INFO = Gauge(
    "htcondor_daemon_build_info",
    "The CondorVersion of a daemon that is asked directly.",
    (*_DAEMON, "version"),
    merge=None,
)
HANDLER_TIME = Counter(
    "htcondor_daemon_handler_seconds_total",
    "The daemon's busy time by what woke it, from DCTimerRuntime, DCSocketRuntime (with the commands), "
    "DCSignalRuntime and DCPipeRuntime.",
    (*_DAEMON, "handler"),
)

_SAMPLED = "sampled by the daemon every few minutes"
_OF_EVERY_DAEMON = (
    _gauge("DaemonStartTime", "daemon_start_time_seconds", "When the daemon started"),
    _gauge(
        "RecentDaemonCoreDutyCycle",
        "daemon_duty_cycle_ratio",
        "The share of about the last 20 minutes in which the daemon was busy",
    ),
    _counter(
        "DCSelectWaittime",
        "daemon_select_wait_seconds",
        "Time spent waiting for work; 1 less its rate is the duty cycle",
    ),
    _counter(
        "DCPumpCycleSum", "daemon_loop_seconds", "Time in finished turns of the main loop, busy or waiting"
    ),
    *by_label(
        HANDLER_TIME, {name: name.lower() for name in ("Timer", "Socket", "Signal", "Pipe")}, "DC{}Runtime"
    ),
    _counter("DCfsync", "daemon_fsyncs", "Calls of fsync"),
    _counter("DCfsyncRuntime", "daemon_fsync_seconds", "Time blocked in fsync"),
    _counter("DCNameResolve", "daemon_dns_lookups", "Look-ups of a host name"),
    _counter("DCNameResolveFail", "daemon_dns_failures", "Look-ups of a host name that failed"),
    _counter("DCNameResolveRuntime", "daemon_dns_seconds", "Time blocked in look-ups of a host name"),
    _gauge("MonitorSelfResidentSetSize", "daemon_resident_memory_bytes", f"Resident memory, {_SAMPLED}", KIB),
    _gauge("MonitorSelfImageSize", "daemon_virtual_memory_bytes", f"Virtual memory, {_SAMPLED}", KIB),
    _gauge("MonitorSelfRegisteredSocketCount", "daemon_registered_sockets", f"Sockets waited on, {_SAMPLED}"),
    _gauge(
        "MonitorSelfSecuritySessions", "daemon_security_sessions", f"Cached security sessions, {_SAMPLED}"
    ),
)
_OF_ITS_KIND = {
    "collector": (
        _counter("UpdatesTotal", "collector_updates", "Updates of ads that the collector has received"),
        _counter("UpdatesLost", "collector_lost_updates", "Updates that never arrived, by their numbering"),
        _counter("DroppedQueries", "collector_dropped_queries", "Queries that the collector turned away"),
        _gauge("PendingQueries", "collector_pending_queries", "Queries that wait for a worker"),
        _counter("CCBRequests", "collector_ccb_requests", "Requests to broker a connection"),
        _counter(
            "CCBRequestsFailed", "collector_ccb_failures", "Requests to broker a connection that failed"
        ),
    ),
    "startd": (
        _counter("JobStarts", "startd_job_starts", "Jobs that the startd has started"),
        _counter("JobPreemptions", "startd_preemptions", "Jobs that the startd has preempted"),
    ),
}

METRICS = (
    BUILD_INFO,
    *metrics_of(_OF_EVERY_DAEMON),
    *(metric for statistics in _OF_ITS_KIND.values() for metric in metrics_of(statistics)),
)


def attributes(daemon: str) -> tuple[str, ...]:
    statistics = (*_OF_EVERY_DAEMON, *_OF_ITS_KIND.get(daemon, ()))
    return ("CondorVersion", *(statistic.attribute for statistic in statistics))


def samples(row: Row, daemon: str, name: str) -> Iterator[Sample]:
    if version := condor_version(row):
        yield BUILD_INFO(1, daemon, name, version)
    yield from copied(_OF_EVERY_DAEMON, row, daemon, name)
    yield from copied(_OF_ITS_KIND.get(daemon, ()), row, name)
