"""DAGs: killed DAGMans, nodes by state, and DAGs that fail or stand still."""

from htcondor_exporter.collectors.metrics import Counter, Gauge

DEATHS = Counter(
    "htcondor_dagman_deaths_total",
    "DAGMan processes that died by a signal, by its number: SchedLog's `scheduler universe job ... died`, "
    "once the job's ad in the queue or in history confirms it. Signals 6, 9, 11 and 15 start at 0.",
    ("schedd", "signal"),
)
DAGS = Gauge(
    "htcondor_dags",
    "DAGMan jobs in the queue, sub-DAGs included: idle, running or held.",
    ("schedd", "status"),
)
NODES = Gauge(
    "htcondor_dag_nodes",
    "Nodes of the DAGs in the queue (DAG_Nodes*, which DAGMan refreshes every 300 s): "
    "unready, ready, prerun, queued, postrun, done, failed or futile.",
    ("schedd", "state"),
)
FAILING = Gauge(
    "htcondor_dags_failing",
    "Running DAGs that have a failed node or an error (DAG_NodesFailed, DAG_Status), and so will not succeed.",
    ("schedd",),
)
STALLED = Gauge(
    "htcondor_dags_stalled",
    "Running DAGs that have stood still for longer than --collector.dags.stalled-after: with no job running "
    "and some held (held_jobs) or all idle (idle_jobs), or with a DAGMan that no longer reports (silent).",
    ("schedd", "reason"),
)
