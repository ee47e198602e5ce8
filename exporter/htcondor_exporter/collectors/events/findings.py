"""The kinds of finding that job events give. `troubles.py` decides which are only a notice."""

from dataclasses import replace

from htcondor_exporter.model.findings import HOLD_ADVICE, FindingKind, Severity

_OF_THE_LATEST_JOB = ("job", "machine", "reason")
_CLUSTER = "cluster {cluster}"

HELD = FindingKind(
    "jobs_held",
    Severity.WARNING,
    "Jobs were held, and not at their owner's request",
    HOLD_ADVICE,
    headline="Jobs of cluster {cluster} were held ({code})",
    commands=("condor_q -hold {cluster}", "condor_release {cluster}"),
    cause=_CLUSTER,
    details=_OF_THE_LATEST_JOB,
)
FAILED = FindingKind(
    "jobs_failed",
    Severity.WARNING,
    "Jobs exited with an error status",
    "The status is the program's own, so read the jobs' error files. A shell gives 127 for a command that it "
    "did not find, and 126 for one that it could not run.",
    headline="Jobs of cluster {cluster} exited with status {exit_code}",
    commands=("condor_history {job} -limit 1 -af Iwd Err",),
    cause=_CLUSTER,
    details=_OF_THE_LATEST_JOB,
)
KILLED = FindingKind(
    "jobs_killed",
    Severity.WARNING,
    "Jobs ended by a signal",
    "Something outside the job sent it. Signal 9 is often the kernel's answer to a lack of memory. See dmesg "
    "on {machine}.",
    headline="Jobs of cluster {cluster} died of signal {signal}",
    commands=("condor_history {job} -limit 1 -af LastRemoteHost MemoryUsage RequestMemory",),
    cause=_CLUSTER,
    details=_OF_THE_LATEST_JOB,
)
CRASHED = replace(
    KILLED,
    advice="The program itself crashed, so read the jobs' error files. Signal 4 means that it was built for "
    "a newer processor.",
    commands=FAILED.commands,
)
REMOVED = FindingKind(
    "jobs_removed",
    Severity.WARNING,
    "Jobs were removed by a limit or a policy",
    "The reason names the rule. It is either the job's own periodic_remove or the site's "
    "SYSTEM_PERIODIC_REMOVE.",
    headline="Jobs of cluster {cluster} were removed by a policy",
    commands=("condor_history {job} -limit 1 -af RemoveReason NumJobStarts",),
    cause=_CLUSTER,
    details=_OF_THE_LATEST_JOB,
)
INTERRUPTED = FindingKind(
    "jobs_interrupted",
    Severity.WARNING,
    "An error kept jobs from starting, or ended their runs",
    "HTCondor tries them again. The job's error file, StarterLog on {machine} and ShadowLog on the access "
    "point say more.",
    headline="An error ended runs of cluster {cluster}",
    cause=_CLUSTER,
    details=_OF_THE_LATEST_JOB,
)
POST_SCRIPT_FAILED = FindingKind(
    "dag_post_script_failed",
    Severity.WARNING,
    "A DAG node's POST script failed, and so did the node",
    "The DAG's file names the script, and its .dagman.out file says more. A negative status is a signal.",
    headline="The POST script of node {node} ended with status {status}",
    cause=_CLUSTER,
)
LOOPING = FindingKind(
    "job_looping",
    Severity.WARNING,
    "A job starts again and again, and never finishes",
    "Each try wastes a slot. Hold the job until the cause is mended. If a policy releases it, the policy "
    "must also change what made it fail.",
    headline="Job {job} starts again and again",
    commands=("condor_hold {job}",),
    cause=_CLUSTER,
    details=("machine", "reason"),
    alert="HTCondorJobsLooping",
)
LOST = FindingKind(
    "jobs_lost",
    Severity.WARNING,
    "Running jobs were lost, and had to start again",
    "An expired lease means that the machine or the network was away for too long. A job that was not found "
    "means that the machine answered, but its starter had ended. Read StartLog and StarterLog on {machine}.",
    headline="Running jobs were lost on {machine}",
    details=("job", "reason"),
)
NOT_STARTED = FindingKind(
    "jobs_not_started",
    Severity.WARNING,
    "No job of a cluster had started when its log ends",
    "A job's log does not say why it waits, but the pool does.",
    headline="No job of cluster {cluster} has started",
    commands=("condor_q -better-analyze {cluster}",),
)
