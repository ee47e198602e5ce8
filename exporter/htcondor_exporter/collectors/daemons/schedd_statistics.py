"""What a schedd says when asked directly: its jobs' fates, its transfers, and where its time goes."""

from collections.abc import Iterator

from htcondor_exporter.formats.table import Row
from htcondor_exporter.model.metrics import Counter, Distribution, Gauge, Histogram, Sample
from htcondor_exporter.model.readings import MIB, amount
from htcondor_exporter.model.statistic import Statistic, by_label, copied, metrics_of


def _gauge(name: str, help_text: str, *labels: str) -> Gauge:
    return Gauge(f"htcondor_schedd_{name}", help_text, ("schedd", *labels), merge=None)


def _counter(name: str, help_text: str, *labels: str) -> Counter:
    return Counter(f"htcondor_schedd_{name}_total", help_text, ("schedd", *labels))


_CACHED = "up to SCHEDD_INTERVAL old"
_LEVELS = [
    Statistic(attribute, _gauge(name, f"{meaning}, from {attribute}."))
    for attribute, name, meaning in (
        ("ShadowsRunning", "shadows", "Shadows that run"),
        ("MaxJobsRunning", "max_shadows", "MAX_JOBS_RUNNING, the limit on shadows"),
        ("NumPendingClaims", "pending_claims", f"Matches whose slot is not claimed yet, {_CACHED}"),
        ("NumJobStartsDelayed", "delayed_job_starts", f"Jobs in line for a shadow, {_CACHED}"),
        ("JobsUnmaterialized", "unmaterialized_jobs", f"Jobs that factories have yet to queue, {_CACHED}"),
        ("Autoclusters", "autoclusters", "Sets of jobs that are alike to the negotiator"),
        ("NumUsers", "submitters", f"Submitters that the schedd advertises, {_CACHED}"),
        ("TotalFlockedJobs", "flocked_jobs", f"Jobs that run in other pools, {_CACHED}"),
    )
]
CURBED = _gauge("matchmaking_curbed", "1 while the schedd asks for no slots, since CURB_MATCHMAKING is true.")
_COUNTS = [
    Statistic(attribute, _counter(name, f"{meaning}, from {attribute}."))
    for attribute, name, meaning in (
        ("JobsSubmitted", "jobs_submitted", "Jobs that entered the queue"),
        ("JobsStarted", "jobs_started", "Jobs that started for the first time"),
        ("JobsAccumTimeToStart", "job_wait_seconds", "Time from submission to the first start"),
        ("JobsExited", "runs_ended", "Runs that ended, whatever their outcome"),
        ("ShadowsStarted", "shadows_started", "Shadows that were started"),
        ("ShadowsRecycled", "shadows_recycled", "Shadows that went on to another job"),
        ("ResourceRequestsSent", "resource_requests", "Requests for slots that were sent to a negotiator"),
        (
            "DCSocket_NegotiatorCommand",
            "negotiations",
            "Times that a negotiator came back to ask for requests",
        ),
    )
]

# The schedd counts some runs twice: JobsShouldRemove is within JobsKilled, JobsShadowNoMemory within
# JobsExecFailed, JobsDebugLogError within JobsExitException. These do not overlap.
_OUTCOMES = {
    "JobsExitedNormally": "completed",
    "JobsCoredumped": "core_dumped",
    "JobsKilled": "killed",
    "JobsShouldRequeue": "requeued",
    "JobsCheckpointed": "checkpointed",
    "JobsShouldHold": "held",
    "JobsNotStarted": "not_started",
    "JobsExecFailed": "exec_failed",
    "JobsMissedDeferralTime": "missed_deferral",
    "JobsExitException": "shadow_exception",
}
OUTCOMES = _counter(
    "run_outcomes",
    "Runs by how their shadow ended, from JobsExitedNormally, JobsKilled and the like. "
    "A job that exits with an error has completed.",
    "outcome",
)
PHASE_TIME = _counter(
    "run_phase_seconds",
    "Time of ended runs, from JobsAccumPreExecuteTime, JobsAccumExecuteTime and JobsAccumPostExecuteTime.",
    "phase",
)
_PHASES = {"PreExecute": "before_execution", "Execute": "execution", "PostExecute": "after_execution"}

_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
_BUCKETS_ATTRIBUTE = "JobsRuntimesHistogramBuckets"
_BUCKETS = "30Sec, 1Min, 3Min, 10Min, 30Min, 1Hr, 3Hr, 6Hr, 12Hr, 1Day, 2Day, 4Day, 8Day, 16Day"
RUN_TIME = Histogram(
    "htcondor_schedd_run_duration_seconds",
    "Ended runs, from JobsCompletedRuntimes (goodput: completed, checkpointed or requeued) and "
    "JobsBadputRuntimes (badput: killed, core dumped or a shadow exception). "
    "A run as long as a bound is above it.",
    ("schedd", "result"),
    bounds=(
        30,
        *(minutes * _MINUTE for minutes in (1, 3, 10, 30)),
        *(hours * _HOUR for hours in (1, 3, 6, 12)),
        *(days * _DAY for days in (1, 2, 4, 8, 16)),
    ),
)
_RUN_TIMES = {
    "goodput": ("JobsCompletedRuntimes", "JobsAccumRunningTime"),
    "badput": ("JobsBadputRuntimes", "JobsAccumBadputTime"),
}

_DIRECTIONS = {"Upload": "upload", "Download": "download"}
_TRANSFERS = [
    Statistic(template.format(word), metric, (direction,), scale)
    for template, name, meaning, scale in (
        ("TransferQueueNum{}ing", "transfers_active", "Transfers that the queue has let start", 1),
        ("TransferQueueNumWaitingTo{}", "transfers_waiting", "Transfers in the queue", 1),
        ("FileTransferMBWaitingTo{}", "transfer_waiting_bytes", "Size of the transfers in the queue", MIB),
        ("TransferQueue{}WaitTime", "transfer_oldest_wait_seconds", "The longest wait in the queue", 1),
    )
    for metric in [_gauge(name, f"{meaning}, from {template.format('*')}. An upload is input.", "direction")]
    for word, direction in _DIRECTIONS.items()
]
TRANSFERRED = _counter(
    "queued_transfer_bytes",
    "Bytes of the transfers that went through the queue, from FileTransferUploadBytes and DownloadBytes. "
    "Those below BYTES_REQUIRED_TO_QUEUE_FOR_TRANSFER, by default 100 MiB, go around it.",
    "direction",
)
TRANSFER_TIME = _counter(
    "queued_transfer_io_seconds",
    "Time that queued transfers spent on disk or network, from FileTransferFileReadSeconds and the like.",
    "operation",
)
_OPERATIONS = {
    "FileRead": "file_read",
    "FileWrite": "file_write",
    "NetRead": "net_read",
    "NetWrite": "net_write",
}

_COMMANDS = {
    name: name.lower()
    for name in (
        *(
            "QMGMT_WRITE_CMD",
            "QMGMT_READ_CMD",
            "QUERY_JOB_ADS",
            "QUERY_JOB_ADS_WITH_AUTH",
            "QUERY_SCHEDD_HISTORY",
        ),
        *("ACT_ON_JOBS", "GET_JOB_CONNECT_INFO", "NEGOTIATE", "RESCHEDULE", "ALIVE", "RELEASE_CLAIM"),
        *(
            "RECYCLE_SHADOW",
            "TRANSFER_QUEUE_REQUEST",
            "SPOOL_JOB_FILES_WITH_PERMS",
            "TRANSFER_DATA_WITH_PERMS",
        ),
        "DC_CHILDALIVE",
    )
}
COMMANDS = _counter("commands", "Commands received, the exporter's included, from DCCommand_*.", "command")
COMMAND_TIME = _counter(
    "command_seconds",
    "Time in a command's handler, from DCCommand_*Runtime, without forked workers and deferred commands.",
    "command",
)
DEFERRED_TIME = _counter(
    "deferred_command_seconds",
    "Time in commands of any kind whose data came after their header, "
    "from DCSocket_DaemonCoreHandleReqPayloadReadyRuntime.",
)

_TIMERS = {
    "StartJobHandler": "start_shadow",
    "StartJobs": "start_jobs",
    "timeout": "count_and_advertise",
    "PeriodicExpr": "periodic_expressions",
    "BuildPrioRecArrayPeriodic": "sort_jobs",
    "checkContactQueue": "claim_slots",
    "CleanJobQueue": "compact_queue_log",
    "HandleFlushJobQueueLogTimer": "flush_queue_log",
    "CkptWallClock": "save_wall_clock",
    "SelfDrainingQueuetimerHandlerjob_is_finished_queue": "finish_jobs",
}
TIMERS = _counter("timer_runs", "Runs of a timer, from DCTimer_*.", "timer")
TIMER_TIME = _counter("timer_seconds", "Time in a timer, from DCTimer_*Runtime.", "timer")

_STATISTICS = (
    *(*_LEVELS, *_COUNTS),
    *by_label(OUTCOMES, _OUTCOMES),
    *by_label(PHASE_TIME, _PHASES, "JobsAccum{}Time"),
    *_TRANSFERS,
    *by_label(TRANSFERRED, _DIRECTIONS, "FileTransfer{}Bytes"),
    *by_label(TRANSFER_TIME, _OPERATIONS, "FileTransfer{}Seconds"),
    *by_label(COMMANDS, _COMMANDS, "DCCommand_{}"),
    *by_label(COMMAND_TIME, _COMMANDS, "DCCommand_{}Runtime"),
    Statistic("DCSocket_DaemonCoreHandleReqPayloadReadyRuntime", DEFERRED_TIME),
    *by_label(TIMERS, _TIMERS, "DCTimer_{}"),
    *by_label(TIMER_TIME, _TIMERS, "DCTimer_{}Runtime"),
)

METRICS = (*metrics_of(_STATISTICS), CURBED, RUN_TIME)
ATTRIBUTES = (
    *(statistic.attribute for statistic in _STATISTICS),
    "CurbMatchmaking",
    _BUCKETS_ATTRIBUTE,
    *(attribute for pair in _RUN_TIMES.values() for attribute in pair),
)


def samples(row: Row, schedd: str) -> Iterator[Sample]:
    yield from copied(_STATISTICS, row, schedd)
    if row.has("CurbMatchmaking"):
        yield CURBED(row.flag("CurbMatchmaking"), schedd)
    for result, (histogram, total) in _RUN_TIMES.items():
        if not row.has(histogram):
            continue
        counts = (row.text(histogram) or "").split(", ")
        is_whole = len(counts) == len(RUN_TIME.bounds) + 1 and all(count.isdecimal() for count in counts)
        if is_whole and row.cell(_BUCKETS_ATTRIBUTE) == _BUCKETS:
            yield RUN_TIME(Distribution(tuple(map(int, counts)), amount(row, total)), schedd, result)
        else:
            row.reject(histogram)
