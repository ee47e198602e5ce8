"""Messages of the schedd and its shadows about jobs' files, starts and holds."""

from htcondor_exporter.formats.codes import ASKED_FOR_HOLD_CODES
from htcondor_exporter.formats.message import JOB, LONGER_THAN_A_RESTART, Concern, Message, Wording

_GOING_INTO_HOLD = rf"Job {JOB} going into Hold state \(code "
_CODES = r"(?P<code>\d{1,10}),(?P<subcode>-?\d{1,10})"

MESSAGES = (
    Message(
        "job_log_unwritable",
        "A job's log or the event log could not be written.",
        Wording(
            r'WriteUserLog::initialize: \w+\("(?P<path>[^"\n]{1,1000})"\) failed',
            'WriteUserLog::initialize: safe_open_wrapper("/home/mira/job.log") failed - errno 13 '
            "(Permission denied)",
        ),
        Wording(
            r"WARNING:? WriteUserLog::writeEvent .{0,40}failed(?: on normal log (?P<path>.{1,1000})!)?",
            "WARNING: WriteUserLog::writeEvent user doWriteEvent() failed on normal log /home/mira/job.log!",
        ),
        concern=Concern(
            "warning",
            "Events are lost, and a DAG that waits for them stands still. Check the folder's permissions, "
            "its space and the user's quota.",
            headline="The job log {path} cannot be written",
            commands=("ls -l {path}",),
        ),
    ),
    Message(
        "queue_update_failed",
        "A shadow could not report to the schedd.",
        Wording(
            "Failed to (?:update|perform final update to) job queue!",
            "Failed to perform final update to job queue!",
        ),
        logs=("ShadowLog",),
        concern=Concern(
            "notice",
            "The schedd is too busy to answer, or refuses the shadow. A job whose end is not recorded runs "
            "again.",
            alert="HTCondorScheddSaturated",
            warning_after=60,
        ),
    ),
    Message(
        "spooling_failed",
        "The files of a remote submission could not be stored.",
        Wording("ERROR - Staging of job files failed!", "ERROR - Staging of job files failed!"),
        Wording(
            "Error: Unable to chown ",
            "Error: Unable to chown '/var/lib/condor/spool/1/0/env' from 990 to 1000",
        ),
        concern=Concern(
            "warning", "Check the space under SPOOL, and that root may change the owner of files there."
        ),
    ),
    Message(
        "queue_change_refused",
        "The schedd refused a submission or an edit, because of who asked for it.",
        Wording(
            "Set(?:Attribute|EffectiveOwner) security violation: ",
            "SetEffectiveOwner security violation: attempting to set owner to dis-allowed value mira",
        ),
        Wording(
            r"NewCluster\(\): rejecting attempt by disabled user (?P<user>\S{1,300})",
            "NewCluster(): rejecting attempt by disabled user mira@example.org to submit a job. left",
        ),
        logs=("SchedLog",),
        concern=Concern(
            "notice",
            "A service that submits for others must be among the QUEUE_SUPER_USERS, and the owner must match "
            "QUEUE_SUPER_USER_MAY_IMPERSONATE. condor_qusers shows who is disabled.",
            warning_after=LONGER_THAN_A_RESTART,
        ),
    ),
    Message(
        "local_job_failed",
        "The schedd could not start a job on the access point itself.",
        Wording("Can't spawn local starter for job ", "Can't spawn local starter for job 12.0"),
        Wording(
            r"Open of (?P<path>.{1,1000}?) failed,? \(?.{0,100}errno",
            "Open of /home/mira/run.dag.lib.out failed, errno 13",
        ),
        logs=("SchedLog",),
        concern=Concern("warning", "Check STARTER_LOCAL, and that the owner may write in the job's folder."),
    ),
    Message(
        "transfer_failed",
        "A job's files could not be transferred.",
        Wording(
            "Do(?:Up|Down)load: .{0,300}?failed to (?:send|receive) file",
            "DoUpload: SHADOW at 192.0.2.10 failed to send file(s) to <192.0.2.37:4242>: error reading from "
            "/home/mira/in.db: (errno 2) No such file or directory",
        ),
        logs=("ShadowLog", "StarterLog"),
        concern=Concern(
            "notice",
            "The job is held or tried again. A missing file is its owner's to mend.",
            headline="The files of job {job} could not be transferred",
            cause="job {job}",
        ),
    ),
    Message(
        "run_held",
        "A shadow put its job on hold.",
        Wording(
            rf"{_GOING_INTO_HOLD}(?!{'|'.join(f'{code},' for code in ASKED_FOR_HOLD_CODES)}){_CODES}",
            "Job 12.0 going into Hold state (code 13,2): Transfer input files failure at access point ap1",
        ),
        logs=("ShadowLog",),
        concern=Concern(
            "job",
            "Mend what the reason names, and release the job.",
            headline="Job {job} was held",
            commands=("condor_q -hold {job}",),
            cause="job {job}",
        ),
        counted=False,
    ),
    Message(
        "run_held",
        "A shadow put its job on hold, as a user had asked.",
        Wording(_GOING_INTO_HOLD + _CODES, "Job 12.0 going into Hold state (code 1,0): via condor_hold"),
        logs=("ShadowLog",),
        counted=False,
    ),
    Message(
        "run_evicted",
        "A shadow's job was evicted.",
        Wording(f"Job {JOB} is being evicted", "Job 12.0 is being evicted from slot1_1@node07"),
        logs=("ShadowLog",),
        counted=False,
    ),
    Message(
        "run_started",
        "A startd agreed to run a shadow's job.",
        Wording(
            r"Request to run on (?P<slot>\S{1,300}) .{0,2000}?was ACCEPTED",
            "Request to run on slot1_1@node07 <192.0.2.37:9618> was ACCEPTED",
        ),
        logs=("ShadowLog",),
        counted=False,
    ),
)
