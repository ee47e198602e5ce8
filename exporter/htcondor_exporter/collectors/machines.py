"""Runs by machine and outcome, and the machines that do worse than their peers."""

from htcondor_exporter.collectors.metrics import Counter, Gauge

RUNS = Counter(
    "htcondor_machine_runs_total",
    "Finished runs, from epoch history, else from history: success, success_unchecked (exit 0, output not "
    "measurable), empty_output, exit_nonzero, signal or interrupted. Canary runs are left out.",
    ("schedd", "machine", "outcome"),
)
SUSPECT_RUNS = Gauge(
    "htcondor_machine_suspect_runs",
    "Runs in a row that failed (failing) or returned nothing (empty_output) on this machine, while like jobs "
    "did well on others. Present only while that is beyond chance: until a good run there, or for 30 minutes "
    "after the last bad one.",
    ("schedd", "machine", "symptom"),
    merge=max,
)
SUSPECTS = Gauge(
    "htcondor_suspect_machines",
    "Machines that have htcondor_machine_suspect_runs; 0 when none has.",
    ("schedd", "symptom"),
    merge=max,
)
