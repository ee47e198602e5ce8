"""The life of a daemon: starts, exits, crashes, its log and its resources."""

from htcondor_exporter.formats.message import SIGNAL, Concern, Message, Wording

_MASTER = ("MasterLog",)
_DAEMON = r"The (?P<daemon>[\w.-]{1,40}) \(pid (?P<pid>\d+)\) "
_PROGRAM = r"(?:.{0,500}[/\\])?condor_(?P<daemon>\w{1,40})(?:\.exe)?"
_MORE_DESCRIPTORS = Concern(
    "critical",
    "See what holds the daemon's connections open, and raise MAX_FILE_DESCRIPTORS.",
    alert="HTCondorFileDescriptorsHigh",
)

MESSAGES = (
    Message(
        "daemon_start",
        "A daemon, shadow or starter started.",
        Wording(r"\*\* \S+ \(\w+\) STARTING UP", "** condor_schedd (CONDOR_SCHEDD) STARTING UP"),
    ),
    Message(
        "daemon_exit",
        "A daemon, shadow or starter said that it exits.",
        Wording(
            r"\*\*\*\* \S+ \(\w+\) pid \d+ EXITING WITH STATUS (?P<status>-?\d{1,10})",
            "**** condor_schedd (condor_SCHEDD) pid 13965 EXITING WITH STATUS 0",
        ),
    ),
    Message(
        "exception",
        "A process stopped on a fatal error.",
        Wording(
            # The quoted text may go on over several lines.
            r'ERROR "(?:.{0,4000}" at line (?P<source_line>\d+) in file (?P<source_file>\S{1,300}))?',
            'ERROR "Assertion ERROR on (job)" at line 219 in file ./src/condor_schedd.V6/schedd.cpp',
        ),
        concern=Concern(
            "critical",
            "The text between the quotes names the cause.",
            headline="{log} has a fatal error",
            commands=("grep -B10 'ERROR \"' {file}",),
            alert="HTCondorFatalLogMessage",
        ),
    ),
    Message(
        "stack_dump",
        "A process crashed and wrote its stack.",
        Wording(
            r"Stack dump for process (?P<pid>\d+) at timestamp \d+ \(\d+ frames\)",
            "Stack dump for process 18055 at timestamp 1798196504 (12 frames)",
            bare=True,
        ),
        concern=Concern(
            "critical",
            "Keep the stack and any core file, for a bug report.",
            commands=("grep -A30 '^Stack dump' {file}",),
            alert="HTCondorFatalLogMessage",
        ),
    ),
    Message(
        "daemon_spawned",
        "The master started a daemon.",
        Wording(
            rf'Started DaemonCore process "{_PROGRAM}[^"\n]*", pid and pgroup = (?P<pid>\d+)',
            'Started DaemonCore process "/usr/sbin/condor_schedd", pid and pgroup = 5977',
        ),
        logs=_MASTER,
        counted=False,
    ),
    Message(
        "daemon_died",
        "A signal killed a daemon.",
        Wording(f"{_DAEMON}died due to {SIGNAL}", "The SCHEDD (pid 1440) died due to signal 9 (Killed)"),
        logs=_MASTER,
        counted=False,
    ),
    Message(
        "daemon_exited",
        "A daemon exited.",
        Wording(
            rf"{_DAEMON}exited with status (?P<status>-?\d{{1,10}})",
            "The SCHEDD (pid 1440) exited with status 44",
        ),
        logs=_MASTER,
        counted=False,
    ),
    Message(
        "daemon_hung",
        "The master killed a daemon that no longer answered.",
        Wording(
            f"{_DAEMON}was killed because it was no longer responding",
            "The STARTD (pid 27556) was killed because it was no longer responding",
        ),
        logs=_MASTER,
        counted=False,
    ),
    Message(
        "daemon_restart",
        "The master will start a daemon again; the delay grows in a crash loop.",
        Wording(
            rf"restarting (?:{_PROGRAM}|.{{1,500}}) in \d+ seconds",
            "restarting /usr/sbin/condor_schedd in 10 seconds",
        ),
        logs=_MASTER,
    ),
    Message(
        "child_hung",
        "A parent killed a child that had sent no keep-alive for NOT_RESPONDING_TIMEOUT.",
        Wording(
            r"ERROR: Child pid (?P<pid>\d+) appears hung!",
            "ERROR: Child pid 27556 appears hung! Killing it hard.",
        ),
        concern=Concern("warning", "The child's last lines show what it waited for: often a disk or DNS."),
    ),
    Message(
        "log_lock_contention",
        "A child spends much of its time waiting for the lock on its log.",
        Wording(
            r"WARNING: child process \d+ reports that it has spent [\d.]+% of its time waiting for a lock",
            "WARNING: child process 812 reports that it has spent 12.5% of its time waiting for a lock to "
            "its log file.  This could indicate a scalability limitation.",
        ),
        concern=Concern("warning", "Put LOG and LOCK on a fast local disk, and lower the debug level."),
    ),
    Message(
        "log_rotated",
        "The log was full, and was renamed.",
        Wording('Saving log file to "', 'Saving log file to "/var/log/condor/SchedLog.old"'),
        Wording('Saving log file to "', 'Saving log file to "/var/log/condor/SchedLog.old"', bare=True),
        concern=Concern(
            "notice",
            "To keep more of the past, raise the log's MAX_*_LOG and MAX_NUM_*_LOG.",
        ),
        counted=False,
    ),
    Message(
        "fd_exhausted",
        "A process ran out of file descriptors.",
        Wording(
            r"Create_Process: pipe\(\) failed with errno 2[34] ",
            "Create_Process: pipe() failed with errno 24 (Too many open files).",
        ),
        Wording(
            r"\*\*\*\* PANIC -- OUT OF FILE DESCRIPTORS",
            "**** PANIC -- OUT OF FILE DESCRIPTORS at line 237 in ./src/condor_io/reli_sock.cpp",
            bare=True,
        ),
        concern=_MORE_DESCRIPTORS,
    ),
    Message(
        "fd_safety_limit",
        "A daemon refused a connection at 80% of its limit on descriptors.",
        Wording(
            # The tail of other messages. Found anywhere in a line, it could be part of a hold reason.
            r"(?:(?:WARNING: cannot register|Aborting registration of|Delaying delivery of) .{0,1000}?)?"
            r"file descriptor safety level exceeded: +(?:limit (?P<limit>\d+))?",
            "WARNING: cannot register TCP update socket from <192.0.2.7:4242>: file descriptor safety level "
            "exceeded:  limit 80,  registered socket count 76,  fd 84",
        ),
        concern=_MORE_DESCRIPTORS,
    ),
    Message(
        "procd_error",
        "A daemon could not reach the procd, which tracks the jobs' processes.",
        Wording(
            # A letter first lets most lines skip this branch at once.
            r"[a-z]\w{1,60}+: ProcD communication error",
            "get_usage: ProcD communication error",
        ),
        concern=Concern("warning", "See whether condor_procd runs, and read ProcLog."),
    ),
    Message(
        "procd_died",
        "The procd died.",
        Wording(
            r"procd \(pid = \d+\) exited unexpectedly with status (?P<status>-?\d+)",
            "procd (pid = 1409) exited unexpectedly with status 9",
        ),
        logs=_MASTER,
        concern=Concern("critical", "Read ProcLog and the kernel's log, and restart HTCondor if jobs fail."),
    ),
)
