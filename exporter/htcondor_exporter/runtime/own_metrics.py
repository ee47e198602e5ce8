"""The metrics that are always there: what answers, what does not, and how the exporter itself fares."""

from htcondor_exporter.model.metrics import Counter, Gauge
from htcondor_exporter.runtime import process_metrics

UP = Gauge(
    "htcondor_up",
    "1 if a central manager answers or, without pool scope, if the local master runs. Not for alerts.",
)
CENTRAL_MANAGER_UP = Gauge(
    "htcondor_central_manager_up", "1 if the collector at this entry of COLLECTOR_HOST answers.", ("address",)
)
MASTER_UP = Gauge("htcondor_master_up", "1 if this configuration's condor_master is in /proc.")
SCHEDD_UP = Gauge("htcondor_schedd_up", "1 if the schedd answered its last round of queries.", ("schedd",))
SOURCE_UP = Gauge(
    "htcondor_source_up", "1 if the last round of this log, file or daemon worked.", ("source", "target")
)
SUCCESS = Gauge(
    "htcondor_scrape_collector_success",
    "1 if all of the collector's needs that apply here were met. Absent where it has nothing to do.",
    ("collector",),
)
DURATION = Gauge(
    "htcondor_scrape_collector_duration_seconds",
    "How long the last round of the collector's slowest source took, in the background.",
    ("collector",),
)
LAST_SUCCESS = Gauge(
    "htcondor_scrape_collector_last_success_timestamp_seconds",
    "When a round last ended with all of the collector's needs met.",
    ("collector",),
)
_ANSWER = ("source", "target", "query")
ANSWER_AGE = Gauge(
    "htcondor_exporter_answer_age_seconds",
    "Time since the last answer to this query was asked for. `query` is empty if a source has only one.",
    _ANSWER,
    merge=max,
)
ANSWER_AGE_LIMIT = Gauge(
    "htcondor_exporter_answer_age_limit_seconds",
    "The age at which the values of the last answer leave the page.",
    _ANSWER,
    merge=max,
)
ANSWER_MISSING = Gauge(
    "htcondor_exporter_answer_missing",
    "1 while this query's values are absent, and why: error, no_answer, too_old, stuck, no_worker, fault or "
    "behind_ccb.",
    (*_ANSWER, "reason"),
    merge=max,
)
INFO = Gauge("htcondor_exporter_info", "1 for each scope that is on: host or pool.", ("scope", "machine"))
BUILD_INFO = Gauge(
    "htcondor_exporter_build_info", "The versions that the exporter runs with.", ("version", "python_version")
)
QUERIES = Counter(
    "htcondor_exporter_queries_total", "Queries that the exporter has sent, retries included.", ("daemon",)
)
BAD_VALUES = Counter(
    "htcondor_exporter_bad_values_total",
    "Times that an ad's attribute was missing, of the wrong type or not UTF-8, and was left out of a metric.",
    ("collector", "attribute"),
)
COLLECTOR_FAULTS = Counter(
    "htcondor_exporter_collector_faults_total",
    "Answers and batches of lines that a bug in this collector kept from being counted.",
    ("collector",),
)
LOG_LINES_DROPPED = Counter(
    "htcondor_exporter_log_lines_dropped_total",
    "Lines of the exporter's own log that were dropped, because its standard error did not take them.",
)
FOLDED = Gauge(
    "htcondor_exporter_folded_values",
    "Values of the label that are past its cap, in the family that has most of them.",
    ("label",),
    merge=max,
)
STATE_SAVED = Gauge(
    "htcondor_exporter_state_saved",
    "1 if the counters on this page are in the state file, so that a restart would resume from them.",
)
RELOAD_SUCCESSFUL = Gauge(
    "htcondor_exporter_config_last_reload_successful", "0 if the last SIGHUP met a bad file, and was ignored."
)
RELOAD_TIME = Gauge(
    "htcondor_exporter_config_last_reload_success_timestamp_seconds", "When the settings in force were read."
)
HOST_SHUTDOWN = Gauge(
    "htcondor_exporter_host_shutdown_timestamp_seconds",
    "When systemd began to power off or reboot this machine. Present only in the last scrape before that.",
)

OWN_COUNTERS = (QUERIES, BAD_VALUES, COLLECTOR_FAULTS)
"""Those that are saved with the state."""
OWN_METRICS = (
    UP,
    CENTRAL_MANAGER_UP,
    MASTER_UP,
    SCHEDD_UP,
    SOURCE_UP,
    SUCCESS,
    DURATION,
    LAST_SUCCESS,
    ANSWER_AGE,
    ANSWER_AGE_LIMIT,
    ANSWER_MISSING,
    INFO,
    BUILD_INFO,
    *OWN_COUNTERS,
    LOG_LINES_DROPPED,
    FOLDED,
    STATE_SAVED,
    RELOAD_SUCCESSFUL,
    RELOAD_TIME,
    HOST_SHUTDOWN,
    *process_metrics.METRICS,
)
