"""Messages of the startd and its starters about what keeps a machine from running jobs."""

from htcondor_exporter.formats.message import LONGER_THAN_A_RESTART, Concern, Message, Wording

_STARTD = ("StartLog",)
_STARTER = ("StarterLog",)

MESSAGES = (
    Message(
        "execute_dir_failed",
        "A job's scratch folder could not be made.",
        Wording(
            r"couldn't (?:create dir|chown dir|move to) (?P<path>/.{0,1000}?)/dir_\d+\S*: ",
            "couldn't create dir /var/lib/condor/execute/dir_812: Permission denied",
        ),
        Wording(
            r"(?:couldn't (?:create dir|chown dir|move to)|stat\(\) failed on execute path) ",
            "stat() failed on execute path (/scratch/condor), errno: 2 (No such file or directory)",
        ),
        Wording(
            "(?:Failed to setup LVM filesystem for job|ERROR: Underlying thin pool is out of space"
            "|WARNING: Thin pool used by startd )",
            "Failed to setup LVM filesystem for job: no space left in the volume group",
        ),
        logs=_STARTD + _STARTER,
        concern=Concern(
            "warning",
            "No job can start here until this is mended. EXECUTE must exist, have room, and belong to the "
            "condor user.",
            headline="Jobs get no scratch folder under {path}",
            commands=("condor_config_val EXECUTE", "df -h {path}", "ls -ld {path}"),
        ),
    ),
    Message(
        "slot_broken",
        "The startd took a slot out of use, since its starter could not clean up.",
        Wording(
            r"Starter exit code: \d+ which is SlotBrokenCode=",
            "Starter exit code: 15 which is SlotBrokenCode=3 Reason=Could not clean up the logical volume",
        ),
        logs=_STARTD,
        concern=Concern(
            "warning",
            "Its resources stay unused until the cause is gone and the startd is restarted.",
            commands=("condor_status -startd -broken",),
        ),
    ),
    Message(
        "starter_spawn_failed",
        "The startd could not start a starter.",
        Wording("ERROR: exec_starter failed!", "ERROR: exec_starter failed!"),
        Wording(
            r"Can't stat binary \(",
            "Can't stat binary (/usr/sbin/condor_starter), file server probably down.",
        ),
        Wording(
            r"Failed to execute \S*condor_starter", "Failed to execute /usr/sbin/condor_starter -classad!"
        ),
        logs=_STARTD,
        concern=Concern("critical", "Check that STARTER names a program, and the machine's free memory."),
    ),
    Message(
        "job_start_failed",
        "A starter could not start its job.",
        Wording(
            r"Create_Process\((?P<path>[^,\n]{1,1000}),.{0,2000}?\) failed: ",
            "Create_Process(/home/mira/fit,, ...) failed: (errno=2: 'No such file or directory')",
        ),
        Wording(
            "Failed to open '.{1,1000}' as standard ",
            "Failed to open '/home/mira/fit.out' as standard output: Permission denied (errno 13)",
        ),
        logs=_STARTER,
        concern=Concern(
            "job",
            "Errno 2 for a file that exists means a missing interpreter, or Windows line ends in a script. "
            "Without file transfer, the job's files must be on a shared file system.",
            headline="A starter could not run {path}",
        ),
    ),
    Message(
        "shadow_lost",
        "A starter ended its job, since the shadow did not come back in time.",
        Wording(
            r"No reconnect from shadow for \d+ seconds",
            "No reconnect from shadow for 2400 seconds, aborting job execution!",
        ),
        logs=_STARTER,
        concern=Concern(
            "job", "The access point, or the network to it, was away for longer than the job's lease."
        ),
    ),
    Message(
        "job_wrapper_failed",
        "The program that is to start every job is missing.",
        Wording(
            r"Cannot find/execute USER_JOB_WRAPPER file (?P<path>.{1,1000})",
            "Cannot find/execute USER_JOB_WRAPPER file /opt/site/wrapper",
        ),
        logs=_STARTER,
        concern=Concern(
            "critical",
            "No job can start here. Install the file, or unset USER_JOB_WRAPPER.",
            commands=("ls -l {path}",),
        ),
    ),
    Message(
        "container_failed",
        "A job's container could not be started.",
        Wording(
            "(?:Singularity enabled but setup failed|[Ss]ingularity test (?:failed|returns))",
            "Singularity enabled but setup failed; failing job.",
        ),
        Wording(
            r"(?:Failed to launch Docker universe job|DockerAPI::createContainer\(.{0,2000} failed)",
            "DockerAPI::createContainer( debian, /bin/true, ... ) failed with return value -1",
        ),
        Wording("Docker is not responding", "Docker is not responding. returning docker_hung error code."),
        logs=_STARTD + _STARTER,
        concern=Concern(
            "warning", "Start the image by hand as the job's user. If no image starts, mend the runtime."
        ),
    ),
    Message(
        "cgroup_failed",
        "A job could not be put into its control group, so its limits are not enforced.",
        Wording(
            "(?:Cannot mkdir .{1,1000}, failing to use cgroups|Error writing procid |Error setting cgroup )",
            "Error setting cgroup memory limit of 2147483648 in cgroup /sys/fs/cgroup/job: Permission denied",
        ),
        Wording(
            "(?:ProcFamilyDirectCgroupV[12]::track_family_via_cgroup error|cgroup v2 could not )",
            "cgroup v2 could not attach gpu device limiter to cgroup: Operation not permitted",
        ),
        concern=Concern(
            "notice",
            "Run HTCondor as root from a unit with Delegate=yes. In a container, make /sys/fs/cgroup "
            "writable, or set BASE_CGROUP to nothing.",
            warning_after=LONGER_THAN_A_RESTART,
        ),
    ),
    Message(
        "cleanup_failed",
        "The scratch space of an ended job could not be removed.",
        Wording(
            "(?:Delete of execute directory|Retry to clean up|(?:Initial|Last chance) cleanup of LV) "
            ".{1,1000} failed",
            "Delete of execute directory '/var/lib/condor/execute/dir_812' failed. will try again later",
        ),
        logs=_STARTD,
        concern=Concern(
            "notice",
            "Look for a process or a mount that is left in it.",
            warning_after=LONGER_THAN_A_RESTART,
        ),
    ),
    Message(
        "policy_unusable",
        "An expression of the machine's policy cannot be evaluated.",
        Wording(
            r"Can't evaluate (?P<knob>\w{1,60}) in the context of following ads",
            "Can't evaluate PREEMPT in the context of following ads",
        ),
        logs=_STARTD,
        concern=Concern(
            "warning",
            "It names an attribute that some jobs lack. Give that a default, as in (Attribute ?: false).",
            commands=("condor_config_val -startd {knob}",),
        ),
    ),
    Message(
        "claim_refused",
        "The startd refused a claim or a job, often because the slot had changed since the match.",
        Wording(
            "(?:Request to claim resource refused|Request to create dslot resource refused"
            "|activate_claim refused|Error: can't find resource with ClaimId|Invalid ClaimId from negotiator"
            "|Incomplete ACTIVATE command|[Gg]ot ACTIVATE(?:_CLAIM|) while )",
            "Request to claim resource refused.",
        ),
        logs=_STARTD,
    ),
)
