"""Findings that are read from the current metrics, most of which take several collectors to see.

They hold exactly while their condition does. The limits are the alert rules' defaults.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from htcondor_exporter.collectors import disks, process
from htcondor_exporter.collectors.daemons import presence as daemons
from htcondor_exporter.collectors.events import findings as events
from htcondor_exporter.collectors.jobs import collector as jobs
from htcondor_exporter.collectors.negotiator import collector as negotiator
from htcondor_exporter.model.findings import Finding, FindingKind, Severity, printable
from htcondor_exporter.model.metrics import Labels, Metric
from htcondor_exporter.runtime.metrics_page import Family

THRESHOLDS = {
    "open_fds_ratio": 0.7,
    "disk_free_ratio": 0.05,
    "disk_free_bytes": 10_000_000_000,
    "disk_free_inodes": 1000,
    "negotiator_pause_seconds": 300,
    "negotiator_cycle_seconds": 1800,
}

NO_NEGOTIATOR = FindingKind(
    "negotiator_absent",
    Severity.CRITICAL,
    "The pool has no negotiator, so idle jobs get no new slots",
    "Turn it on again, as root on the central manager. If it will not start, MasterLog there says why.",
    lasting=True,
    headline="The negotiator on {machine} is off, so idle jobs get no new slots",
    commands=("condor_status -negotiator", "condor_on -daemon negotiator"),
    alert="HTCondorNegotiatorStalled",
)
NO_NEGOTIATOR_YET_NEEDED = replace(
    NO_NEGOTIATOR,
    severity=Severity.NOTICE,
    headline="The negotiator on {machine} is off, but no job waits for it yet",
)
NEGOTIATOR_STALLED = FindingKind(
    "negotiator_stalled",
    Severity.CRITICAL,
    "Jobs wait, and the negotiator has stopped running cycles",
    "The end of NegotiatorLog shows what it is waiting for. That is often one schedd that does not answer.",
    lasting=True,
    headline="Jobs wait, and the negotiator {negotiator} has begun no cycle for {seconds} s",
    commands=('tail "$(condor_config_val NEGOTIATOR_LOG)"',),
    alert="HTCondorNegotiatorStalled",
)
NO_JOBS_ALLOWED = FindingKind(
    "no_jobs_allowed",
    Severity.CRITICAL,
    "A schedd may start no job",
    "Raise MAX_JOBS_RUNNING, and run condor_reconfig. This command shows which file sets it.",
    lasting=True,
    headline="MAX_JOBS_RUNNING is {limit} on {schedd}, so no job can start",
    commands=("condor_config_val -verbose -name {schedd} -schedd MAX_JOBS_RUNNING",),
    alert="HTCondorJobsNotNegotiated",
)
AT_JOB_LIMIT = FindingKind(
    "schedd_at_job_limit",
    Severity.NOTICE,
    "A schedd runs as many jobs as it may, and more are waiting",
    "If the access point has memory to spare, raise MAX_JOBS_RUNNING.",
    lasting=True,
    headline="Jobs wait on {schedd}, which has reached its MAX_JOBS_RUNNING of {limit}",
    commands=NO_JOBS_ALLOWED.commands,
    alert="HTCondorJobsNotNegotiated",
)
JOBS_LOOPING = FindingKind(
    "jobs_looping",
    Severity.WARNING,
    "Jobs are held or restarted again and again",
    "Their last hold reasons and their user logs say why. Look for a periodic_release that changes nothing.",
    lasting=True,
    headline="Jobs of {user} are {cause} again and again",
    commands=("condor_q -name {schedd} {user} -af:jh NumHolds NumShadowStarts LastHoldReason",),
    alert="HTCondorJobsLooping",
)
FEW_DESCRIPTORS = FindingKind(
    "descriptors_high",
    Severity.CRITICAL,
    "A daemon is running out of file descriptors",
    "At 80% of its limit it silently stops taking on work. See who holds the connections, "
    "or raise MAX_FILE_DESCRIPTORS for that daemon and restart it.",
    lasting=True,
    headline="The {daemon} has {open} of its {limit} file descriptors open",
    commands=("ss -tanp | grep {program}",),
    alert="HTCondorFileDescriptorsHigh",
)
DISK_FULL = FindingKind(
    "disk_nearly_full",
    Severity.CRITICAL,
    "A disk that HTCondor writes to is nearly full",
    "Make room there. A daemon that cannot write its log or its queue exits.",
    lasting=True,
    headline="The disk under {directory} has only {free} left",
    commands=('df -h "$(condor_config_val {directory})"', 'df -i "$(condor_config_val {directory})"'),
    alert="HTCondorDiskFilling",
)

LOGGED_HOLDS, LOGGED_JOB_LIMIT = (events.HELD.name, "run_held"), "max_jobs_running"
_MAX_SHADOWS = "htcondor_schedd_max_shadows"
_LONGEST_PROCESS_NAME = 15


class CurrentMetrics:
    def __init__(self, families: Iterable[Family]) -> None:
        self._series = {family.metric.name: family.series for family in families}

    def __getitem__(self, metric: Metric | str) -> Mapping[Labels, float]:
        series = self._series.get(metric if isinstance(metric, str) else metric.name, {})
        return {labels: value for labels, value in series.items() if isinstance(value, int | float)}


def without_superseded(findings: Iterable[Finding], metrics: CurrentMetrics) -> Iterator[Finding]:
    """A log says that a job was held, or the job limit reached. The schedd says whether that is still so."""
    sees_holds, sees_limit = bool(metrics[jobs.HELD]), metrics[_MAX_SHADOWS] and metrics[jobs.NEEDING_MATCH]
    for finding in findings:
        kind = finding.kind
        is_passing_hold = kind.name in LOGGED_HOLDS and not kind.lasting and kind.severity is Severity.NOTICE
        if not ((sees_holds and is_passing_hold) or (sees_limit and kind.name == LOGGED_JOB_LIMIT)):
            yield finding


def findings_in(metrics: CurrentMetrics, now: float) -> Iterator[Finding]:
    for kind, fields in (
        *_negotiation(metrics, now),
        *_schedds(metrics),
        *_descriptors(metrics),
        *_disks(metrics),
    ):
        yield Finding(kind, printable(fields), None, now, None)


_Found = Iterator[tuple[FindingKind, Mapping[str, object]]]


def _negotiation(metrics: CurrentMetrics, now: float) -> _Found:
    waiting = int(sum(metrics[jobs.NEEDING_MATCH].values()))
    present = metrics[daemons.PRESENT]
    # One that a restarted collector still awaits has INFO, and no PRESENT yet.
    expected = [
        name
        for kind, name, _ in metrics[daemons.INFO]
        if kind == "negotiator" and present.get((kind, name), 1)
    ]
    if present and not expected:
        stopped = [machine for kind, _, machine in metrics[daemons.SHUT_DOWN] if kind == "negotiator"]
        if waiting:
            yield NO_NEGOTIATOR, {"machine": next(iter(stopped), None), "jobs": waiting}
        elif stopped:
            yield NO_NEGOTIATOR_YET_NEEDED, {"machine": stopped[0]}
    elif waiting and (starts := metrics[negotiator.CYCLE_START]):
        # A standby negotiator runs no cycles, so only the latest counts.
        labels, start = max(starts.items(), key=lambda series: series[1])
        end = metrics["htcondor_negotiator_last_cycle_end_timestamp_seconds"].get(labels, 0)
        allowed = THRESHOLDS["negotiator_cycle_seconds" if end < start else "negotiator_pause_seconds"]
        if now - max(start, end) > allowed:
            yield NEGOTIATOR_STALLED, {"negotiator": labels[0], "seconds": int(now - start), "jobs": waiting}


def _schedds(metrics: CurrentMetrics) -> _Found:
    waiting, shadows = metrics[jobs.NEEDING_MATCH], metrics["htcondor_schedd_shadows"]
    for labels, limit in metrics[_MAX_SHADOWS].items():
        if waiting.get(labels) and shadows.get(labels, 0) >= limit:
            fields = {"schedd": labels[0], "limit": int(limit), "jobs": int(waiting[labels])}
            yield AT_JOB_LIMIT if limit else NO_JOBS_ALLOWED, fields
    for (schedd, user, cause), count in metrics[jobs.USER_LOOPING].items():
        yield JOBS_LOOPING, {"schedd": schedd, "user": user, "cause": cause, "jobs": int(count)}


def _descriptors(metrics: CurrentMetrics) -> _Found:
    limits = metrics[process.MAX_FDS]
    for labels, count in metrics[process.OPEN_FDS].items():
        if (limit := limits.get(labels)) and count / limit > THRESHOLDS["open_fds_ratio"]:
            daemon, name = labels
            fields = {"daemon": daemon, "name": name, "open": int(count), "limit": int(limit)}
            yield FEW_DESCRIPTORS, fields | {"program": f"condor_{daemon}"[:_LONGEST_PROCESS_NAME]}


def _disks(metrics: CurrentMetrics) -> _Found:
    sizes, inodes = metrics[disks.SIZE], metrics[disks.FREE_INODES]
    for labels, free in metrics[disks.FREE].items():
        knob, _, daemon = labels[0].upper().partition(".")
        directory = f"{daemon}.{knob}" if daemon else knob
        if free < min(THRESHOLDS["disk_free_bytes"], sizes.get(labels, 0) * THRESHOLDS["disk_free_ratio"]):
            yield DISK_FULL, {"directory": directory, "free": f"{free / 1e6:,.0f} MB"}
        elif labels in inodes and inodes[labels] < THRESHOLDS["disk_free_inodes"]:
            yield DISK_FULL, {"directory": directory, "free": f"{inodes[labels]:.0f} inodes"}
