"""The kinds of finding about the DAGs in a queue."""

from htcondor_exporter.model.findings import FindingKind, Severity

KILLED = FindingKind(
    "dagman_killed",
    Severity.WARNING,
    "A DAGMan was killed by a signal",
    "For signal 9, look for the out-of-memory killer in the kernel's log, and for whatever ends users' "
    "processes on the access point. The schedd restarts DAGMan, except after signal 11: "
    "then submit the DAG again.",
    headline="The DAGMan of job {job} was killed by signal {signal}",
    commands=("journalctl -k -g 'Out of memory'",),
    cause="job {job}",
    alert="HTCondorDagmanKilled",
)
FAILS = FindingKind(
    "dag_failing",
    Severity.NOTICE,
    "A running DAG has a failed node or an error",
    "Its .dagman.out file names the node. It runs what it still can, and then writes a rescue DAG.",
    lasting=True,
    headline="The DAG {dag} of {user} has a failed node or an error",
    commands=("condor_q -name {schedd} -dag -nobatch {job}",),
)
STANDS_STILL = FindingKind(
    "dag_stalled",
    Severity.WARNING,
    "A DAG has stalled",
    "See why its jobs are held or idle. If DAGMan is silent, read the end of its .dagman.out file.",
    lasting=True,
    headline="The DAG {dag} of {user} has stalled",
    commands=("condor_q -name {schedd} -dag -nobatch {job}", "condor_q -name {schedd} -hold {user}"),
    alert="HTCondorDagStalled",
)
