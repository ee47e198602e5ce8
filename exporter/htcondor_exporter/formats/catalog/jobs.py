"""The way of a job through the schedd, its shadow, the startd and its starter."""

from htcondor_exporter.formats.message import JOB, SIGNAL, Concern, Message, Wording

_SCHEDD = ("SchedLog",)
_STATUS = r"(?P<status>-?\d{1,10})"
_HANDLER = "(?:Shadow|Transfer [Ss]hadow|Local starter)"
_ERRNO = r"(?P<errno>\d{1,3})"
_SEE_SHADOW_LOG = Concern(
    "warning", 'Search ShadowLog for ERROR " at that time.', alert="HTCondorShadowExceptions"
)

MESSAGES = (
    Message(
        "worker_forked",
        "A daemon forked a worker to answer a query.",
        Wording(r"Number of Active Workers \d", "Number of Active Workers 0"),
        logs=("SchedLog", "CollectorLog"),
        counted=False,
    ),
    Message(
        "worker_limit",
        "The schedd answered a query itself, since all its workers were busy.",
        Wording(
            r"ForkWork: not forking because reached max workers (?P<limit>\d+)",
            "ForkWork: not forking because reached max workers 8",
        ),
        logs=("SchedLog", "CollectorLog"),
        concern=Concern("warning", "Find who runs condor_q in a loop, or raise SCHEDD_QUERY_WORKERS."),
    ),
    Message(
        "shadow_started",
        "The schedd started a new shadow.",
        Wording(
            f"Started shadow for job {JOB} ",
            "Started shadow for job 1.0 on slot1_1@node07 <192.0.2.37:9618> for mira, (shadow pid = 14573)",
        ),
        logs=_SCHEDD,
    ),
    Message(
        "shadow_reused",
        "A shadow went on to another job.",
        Wording(rf"Shadow pid \d+ switching to job {JOB}", "Shadow pid 29179 switching to job 1.3."),
        logs=_SCHEDD,
    ),
    Message(
        "shadow_exit",
        "A shadow was done with a job.",
        Wording(
            rf"Shadow pid \d+ for job {JOB} reports job exit reason {_STATUS}",
            "Shadow pid 4980 for job 88.0 reports job exit reason 100.",
        ),
        Wording(
            rf"{_HANDLER} pid \d+ for job {JOB} exited with status {_STATUS}",
            "Shadow pid 1990 for job 310.0 exited with status 107",
        ),
        # The parallel universe's.
        Wording(rf"Shadow pid \d+ exited with status {_STATUS}", "Shadow pid 1990 exited with status 100"),
        logs=_SCHEDD,
    ),
    Message(
        "shadow_died",
        "A signal killed a shadow.",
        Wording(rf"{_HANDLER} pid \d+ died with {SIGNAL}", "Shadow pid 1801 died with signal 9 (Killed)"),
        logs=_SCHEDD,
        concern=Concern("warning", "For signal 9, look for the out-of-memory killer in the kernel's log."),
    ),
    Message(
        "shadow_exception",
        "A shadow stopped on a fatal error.",
        Wording(
            r"ERROR: [\w ]{1,30} exited with (?:job )?exception code!",
            "ERROR: Shadow exited with exception code!",
        ),
        logs=_SCHEDD,
        concern=_SEE_SHADOW_LOG,
    ),
    Message(
        "match_relinquished",
        "The schedd gave up a slot on which shadows kept failing.",
        Wording(
            rf"Match for (?:{JOB}|cluster \d+) has had \d+ shadow exceptions, relinquishing",
            "Match for 17.0 has had 5 shadow exceptions, relinquishing.",
        ),
        logs=_SCHEDD,
        concern=_SEE_SHADOW_LOG,
    ),
    Message(
        "shadow_log_unwritable",
        "A shadow could not write its log.",
        Wording(
            r"ERROR: [\w ]{1,30} had fatal error writing (?:to )?its log file",
            "ERROR: Shadow had fatal error writing its log file",
        ),
        logs=_SCHEDD,
        concern=Concern("critical", "Check the space and the permissions of LOG and LOCK."),
    ),
    Message(
        "shadow_spawn_failed",
        "The schedd could not start a shadow.",
        Wording(
            r"spawnJobHandlerRaw: CreateProcess\((?P<program>[^,\n]{0,500})",
            "spawnJobHandlerRaw: CreateProcess(/usr/sbin/condor_shadow, condor_shadow 3.0) failed",
        ),
        logs=_SCHEDD,
        concern=Concern(
            "critical",
            "Check that SHADOW names a program, and the schedd's memory, processes and descriptors.",
            headline="The schedd cannot start shadows, so no job can run",
            commands=("ls -l {program}",),
            alert="HTCondorShadowSpawnFailing",
        ),
    ),
    Message(
        "max_jobs_running",
        "The schedd runs as many jobs as it may.",
        Wording("Reached MAX_JOBS_RUNNING: no more can run", "Reached MAX_JOBS_RUNNING: no more can run"),
        logs=_SCHEDD,
        concern=Concern("warning", "Raise MAX_JOBS_RUNNING if the machine has memory for more shadows."),
    ),
    Message(
        "submit_limit",
        "The schedd refused a submission that passed a limit.",
        Wording(
            r"New(?:Proc|Cluster)\(\): (?P<limit>MAX_JOBS_(?:PER_SUBMISSION|PER_OWNER|SUBMITTED)) exceeded"
            r"(?: for (?P<user>[^,\n]{1,300}))?",
            "NewProc(): MAX_JOBS_PER_OWNER exceeded for mira, submit failed. Current total is 5. Limit is 5.",
        ),
        logs=_SCHEDD,
        concern=Concern("notice", "Have the user submit with max_materialize, or raise that limit."),
    ),
    Message(
        "job_held",
        "A job was put on hold.",
        # With a reason after it, the line only announces the next wording.
        Wording(f"Putting job {JOB} on hold(?! - )", "Putting job 1.2 on hold"),
        Wording(f"Job {JOB} put on hold: ", "Job 61.0 put on hold: via condor_hold (by user mira)"),
        logs=_SCHEDD,
    ),
    Message(
        "scheduler_job_died",
        "A signal killed a scheduler-universe job, such as DAGMan.",
        Wording(
            rf"scheduler universe job \({JOB}\) pid (?P<pid>\d+) died with {SIGNAL}",
            "scheduler universe job (1.0) pid 12132 died with signal 9 (Killed)",
        ),
        logs=_SCHEDD,
        concern=Concern(
            "warning",
            "For signal 9, look for the out-of-memory killer in the kernel's log, and for whatever ends "
            "users' processes on this machine.",
            cause="job {job}",
        ),
    ),
    Message(
        "scheduler_job_exited",
        "A scheduler-universe job, such as DAGMan, exited.",
        Wording(
            rf"scheduler universe job \({JOB}\) pid (?P<pid>\d+) exited with (?:status|code) {_STATUS}",
            "scheduler universe job (1.0) pid 12132 exited with code 1",
        ),
        logs=_SCHEDD,
    ),
    Message(
        "job_connect_failed",
        "A client asked in vain to connect to a job.",
        Wording(
            f"GET_JOB_CONNECT_INFO failed: (?:.{{0,200}}?[Jj]ob:? {JOB})?",
            "GET_JOB_CONNECT_INFO failed: Job 74.0 is not running.",
        ),
        logs=_SCHEDD,
        concern=Concern(
            "warning",
            "condor_tail or condor_ssh_to_job polls this job, and floods the log while it is idle. Have its "
            "owner stop the client, and see why the job waits.",
            headline="A client keeps asking in vain to connect to job {job}",
            commands=("condor_q -better-analyze {job}",),
            alert="HTCondorJobConnectFailing",
        ),
    ),
    Message(
        "queue_write_failed",
        "The schedd could not write the job queue, and stopped.",
        Wording(
            r'ERROR "(?:flush to|write to|fsync of|fdatasync of) '
            rf"(?P<file>.{{1,1000}}?) failed, errno = {_ERRNO}",
            'ERROR "flush to /spool/job_queue.log failed, errno = 28" at line 73 in file log.cpp',
        ),
        Wording(
            rf'(?:ERROR ")?Failed to write real job queue log:(?:.{{0,200}}?errno {_ERRNO})?',
            'ERROR "Failed to write real job queue log: fflush failed (errno 28)"',
        ),
        logs=_SCHEDD,
        concern=Concern("critical", "Errno 28 is a full disk: make room under SPOOL."),
    ),
    Message(
        "history_write_failed",
        "A finished job could not be added to the history.",
        Wording(
            r"ERROR saving to history file ",
            "ERROR saving to history file (/var/lib/condor/spool/history): No space left on device",
        ),
        Wording(
            "ERROR: failed to write job class ad to history file",
            "ERROR: failed to write job class ad to history file /var/lib/condor/spool/history",
        ),
        logs=("SchedLog", "StartLog"),
        concern=Concern("warning", "Check the space and the permissions of the history file's folder."),
    ),
    Message(
        "slow_fsync",
        "Writing the job queue to disk took over 5 s. Logged under D_FULLDEBUG only.",
        Wording(
            r"Transaction::Commit\(\): (?:fdatasync|fsync_with_status)\(\) took ",
            "Transaction::Commit(): fdatasync() took 7 seconds to run",
        ),
        logs=_SCHEDD,
        concern=Concern("warning", "Put JOB_QUEUE_LOG on a fast disk of its own."),
    ),
    Message(
        "claim_failed",
        "The schedd did not get a slot that it was matched with.",
        Wording(
            "Request was NOT accepted for claim ",
            "Request was NOT accepted for claim slot1@node07",
            detail="refused",
        ),
        Wording(
            "Response problem from startd when requesting claim ",
            "Response problem from startd when requesting claim slot1@node07.",
            detail="bad_response",
        ),
        Wording("Timed out requesting claim ", "Timed out requesting claim slot1@node07", detail="timeout"),
        logs=_SCHEDD,
    ),
    Message(
        "activation_refused",
        "A startd refused to run a job on a claimed slot.",
        Wording(
            "Request to run on .{0,2000}? was REFUSED",
            "Request to run on slot1@node07 <192.0.2.37:9618> was REFUSED code=1032 Slot is not idle",
        ),
        logs=("ShadowLog",),
    ),
    Message(
        "reconnect",
        "A shadow could not reach its running job again, so the job must start over.",
        Wording("Reconnect FAILED: ", "Reconnect FAILED: Job disconnected too long", detail="failed"),
        logs=("ShadowLog",),
        concern=Concern(
            "job",
            "An expired lease means that the machine or the network was away for too long. A job that was "
            "not found means that its starter had ended.",
            headline="Job {job} was lost while it ran",
        ),
    ),
    Message(
        "reconnect",
        "A shadow reached its running job again.",
        Wording("Reconnect SUCCESS: ", "Reconnect SUCCESS: connection re-established", detail="success"),
        logs=("ShadowLog",),
    ),
    Message(
        "claim_lease_expired",
        "The startd gave up a claim whose schedd had fallen silent.",
        Wording(
            "State change: claim lease expired ",
            "State change: claim lease expired (condor_schedd gone?), evicting claim",
        ),
        logs=("StartLog",),
        concern=Concern("notice", "See whether the schedd was down, or the network to it."),
    ),
    Message(
        "starter_exit",
        "A starter ended.",
        Wording(
            rf"Starter pid \d+ died on {SIGNAL}", "Starter pid 1310 died on signal 9 (signal 9 (Killed))"
        ),
        Wording(rf"Starter pid \d+ exited with status {_STATUS}", "Starter pid 1310 exited with status 0"),
        logs=("StartLog",),
    ),
    Message(
        "oom_kill",
        "A job was ended for want of memory.",
        Wording(
            "Job was held due to OOM event: ",
            "Job was held due to OOM event: Job has gone over cgroup memory limit of 128 megabytes.",
            detail="job",
        ),
        Wording(
            "Evicting job because system is out of memory",
            "Evicting job because system is out of memory, even though the job is below requested memory",
            detail="system",
        ),
        logs=("StarterLog",),
        concern=Concern(
            "job",
            "A job over its own limit needs a larger request_memory. If the machine itself ran out, raise "
            "RESERVED_MEMORY.",
        ),
    ),
)
