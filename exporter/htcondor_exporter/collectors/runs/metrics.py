"""The metrics of the runs collector."""

from typing import NamedTuple

from htcondor_exporter.model.metrics import Counter, Gauge, Histogram

_MINUTE, _HOUR, _DAY = 60, 3600, 86_400


class Seconds(NamedTuple):
    cores: Counter
    gpus: Counter


class UsedAndAllocated(NamedTuple):
    used: Counter
    allocated: Counter


def _seconds(prefix: str, whose: str, *labels: str) -> Seconds:
    def counter(unit: str, given: str) -> Counter:
        meaning = f"The {given} that ended runs were given, times their length{whose}."
        return Counter(f"htcondor_{prefix}run_{unit}_seconds_total", meaning, ("schedd", *labels, "outcome"))

    return Seconds(counter("core", "cores"), counter("gpu", "GPUs"))


def _use(resource: str, unit: str, used: str, given: str) -> UsedAndAllocated:
    used_name, allocated_name = (
        f"htcondor_user_run_{resource}_{side}_{unit}_total" for side in ("used", "allocated")
    )
    return UsedAndAllocated(
        Counter(used_name, f"{used} A run whose use was not measured is left out.", ("schedd", "user")),
        Counter(
            allocated_name, f"The {given} of the runs in {used_name}, times their length.", ("schedd", "user")
        ),
    )


RUNS = Counter(
    "htcondor_runs_total",
    "Ended runs on execute points, from epoch history. Without it they come from history, where all of a "
    "job's earlier runs are one run with the outcome unknown. Canary runs are left out.",
    ("schedd", "outcome"),
)
OF_SCHEDD = _seconds("", "")
OF_USER = _seconds("user_", ", by user", "user")
OF_GROUP = _seconds("group_", ", by the job's accounting group", "group")
INTERRUPTIONS = Counter(
    "htcondor_run_interruptions_total",
    "Runs that did not end by themselves. The cause is the name of the hold or vacate code, or shadow_died. "
    "For over_limit it is the limit: memory, disk, time, cpus or unspecified.",
    ("schedd", "outcome", "cause"),
)
CPU = _use("cpu", "seconds", "The CPU time of ended runs.", "cores")
MEMORY = _use("memory", "byte_seconds", "The peak memory of ended runs, times their length.", "memory")
GPU = _use("gpu", "seconds", "GPUsAverageUsage of ended runs, times their length.", "GPUs")
WAIT = Histogram(
    "htcondor_job_wait_seconds",
    "From entering the queue to the first start, counted when that run ends. Time on hold is included. A "
    "job that is materialized late enters the queue then. The resource is gpu for a job with GPUs, else cpu.",
    ("schedd", "resource"),
    bounds=(
        *(10, 30),
        *(minutes * _MINUTE for minutes in (1, 2, 5, 10, 30)),
        *(hours * _HOUR for hours in (1, 2, 4, 8, 16)),
        *(days * _DAY for days in (1, 2, 4, 7)),
    ),
)
_OF_A_TRANSFER = ("schedd", "direction", "protocol", "outcome")
TRANSFERS = Counter(
    "htcondor_transfers_total",
    "Files of jobs that were transferred (success) or were not (failure), as input or output. The protocol "
    "is a plug-in's, or cedar for HTCondor's own, where a failed transfer counts once for all its files.",
    _OF_A_TRANSFER,
)
TRANSFER_BYTES = Counter(
    "htcondor_transfer_bytes_total", "The bytes that those transfers moved.", _OF_A_TRANSFER
)
FAILING_USERS = Gauge(
    "htcondor_transfer_endpoint_failing_users",
    "Users whose latest transfer with this endpoint, in the last hour, failed. Present only while they are "
    "at least half of its users, and for the 20 worst endpoints. A file that does not exist does not count.",
    ("schedd", "endpoint"),
    merge=max,
)
CLAIMED_GPUS = Gauge(
    "htcondor_user_claimed_gpus",
    "GPUs of claimed slots, by RemoteUser. They are idle if the claim runs no job, or if its job has used "
    "under 1% of them since it started; unmeasured without the GPU monitor, or while the job is young; and "
    "else busy. From a slower query.",
    ("user", "use"),
)

ALL = (
    *(RUNS, *OF_SCHEDD, *OF_USER, *OF_GROUP, INTERRUPTIONS, *CPU, *MEMORY, *GPU, WAIT),
    *(TRANSFERS, TRANSFER_BYTES, FAILING_USERS, CLAIMED_GPUS),
)
