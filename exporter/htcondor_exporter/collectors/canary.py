"""A tiny real job for each machine in turn. It sees what history cannot: empty output without file transfer."""

from htcondor_exporter.collectors.metrics import Counter, Gauge

SUCCESS = Gauge(
    "htcondor_canary_success",
    "1 if the last canary that ran on this machine exited 0 and its output file held what it printed, else 0. "
    "A canary that could not run changes nothing. A failing machine is tried again about once a minute, "
    "and a 0 that no run has renewed for 30 minutes leaves the page.",
    ("machine", "mode"),
    merge=min,
)
LAST_VERDICT = Gauge(
    "htcondor_canary_last_verdict_timestamp_seconds",
    "When the canary behind htcondor_canary_success ended.",
    ("machine", "mode"),
    merge=min,
)
RUNS = Counter(
    "htcondor_canary_runs_total",
    "Canaries by result. Failures: empty_output, wrong_output, exit_nonzero and signal. "
    "No verdict: held and not_run.",
    ("mode", "result"),
)
MACHINES = Gauge("htcondor_canary_machines", "Machines that the canary is to test in this mode.", ("mode",))
COVERED = Gauge("htcondor_canary_covered_machines", "Those of them that have a verdict.", ("mode",))
OLDEST_VERDICT = Gauge(
    "htcondor_canary_oldest_verdict_timestamp_seconds",
    "When the oldest of those verdicts was reached.",
    ("mode",),
    merge=min,
)
