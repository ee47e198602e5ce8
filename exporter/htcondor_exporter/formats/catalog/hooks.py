"""Job hooks. One failure can write several of these lines; the `hooks` collector counts it once."""

from htcondor_exporter.formats.message import Concern, Message, Wording

_STARTD = ("StartLog",)
_JOB_SIDE = ("StarterLog", "ShadowLog")
_ROUTER = ("JobRouterLog",)
_ALL = _STARTD + _JOB_SIDE + _ROUTER
_HOOK = r"(?:HOOK_)?(?P<hook>[A-Z_]{1,40})"
_PATH = r"\((?P<path>.{1,1000}?)\)"
_ROUTER_GARBAGE = r'Client::hookExited \(.{0,1000}?\): Failed to insert "'

MESSAGES = (
    Message(
        "hook_failed",
        "A hook exited with a status other than 0, or died of a signal.",
        Wording(f"Stderr of {_HOOK} Failure:", "Stderr of FETCH_WORK Failure:", reason="exit"),
        logs=_ALL,
        counted=False,
    ),
    Message(
        "hook_failed",
        "HTCondor refused a hook's file.",
        Wording(
            rf"ERROR: (?:invalid )?path specified for (?P<knob>\w{{1,200}}_HOOK_{_HOOK}) {_PATH}(?::| is )",
            "ERROR: path specified for F_HOOK_FETCH_WORK (/opt/hooks/fetch) is not executable.",
            reason="bad_path",
        ),
        logs=_ALL,
        counted=False,
    ),
    Message(
        "hook_failed",
        "A fetch hook printed something that is no ad, or a hook of the startd could not be started.",
        Wording(
            'Failed to insert ".*" into ClassAd, ignoring invalid hook output',
            'Failed to insert "no jobs today" into ClassAd, ignoring invalid hook output',
            hook="FETCH_WORK",
            reason="invalid_output",
        ),
        Wording(
            r"ERROR: Create_Process failed in HookClient::spawn\(\)",
            "ERROR: Create_Process failed in HookClient::spawn(): ",
            reason="spawn_failed",
        ),
        logs=_STARTD,
        counted=False,
    ),
    Message(
        "hook_failed",
        "A hook could not be started.",
        Wording(
            rf"ERROR in \w+HookMgr::\w+: failed to (?:execute|spawn) {_HOOK} {_PATH}\r?(?m:$)",
            "ERROR in StarterHookMgr::tryHookJobExit: failed to spawn HOOK_JOB_EXIT (/opt/hooks/exit)",
            reason="spawn_failed",
        ),
        logs=_JOB_SIDE + _ROUTER,
        counted=False,
    ),
    Message(
        "hook_failed",
        "A prepare hook reported a failure, or printed something that is no ad.",
        Wording(
            rf"ERROR in HookPrepareJobClient::hookExited: {_HOOK} \(.{{1,300}}?\) failed \(reported status ",
            "ERROR in HookPrepareJobClient::hookExited: PREPARE_JOB (stage) failed (reported status 300): ",
            reason="status_code",
        ),
        Wording(
            "Failed to parse ClassAd expression: ",
            "Failed to parse ClassAd expression: 'this is not an ad'",
            reason="invalid_output",
        ),
        logs=_JOB_SIDE,
        counted=False,
    ),
    Message(
        "hook_failed",
        "A hook of the job router printed something that is no ad.",
        *(
            Wording(
                f"{client}{_ROUTER_GARBAGE}",
                f'{client}Client::hookExited (src=5.0,route=A): Failed to insert "oops" into ClassAd',
                hook=hook,
                reason="invalid_output",
            )
            for client, hook in (
                ("Translate", "TRANSLATE_JOB"),
                ("Status", "UPDATE_JOB_INFO"),
                ("Exit", "JOB_FINALIZE"),
            )
        ),
        logs=_ROUTER,
        counted=False,
    ),
    Message(
        "hook_invoked",
        "A hook was started. The lines about its failure may name neither it nor its path.",
        Wording(
            rf"(?=[HPS]){_HOOK} {_PATH} invoked",
            'HOOK_JOB_EXIT (/opt/hooks/exit) invoked with reason: "exit"',
        ),
        logs=_JOB_SIDE,
        counted=False,
    ),
    Message(
        "exec_failed",
        "The startd could not run a program. If that is a hook, the next line says so.",
        Wording(
            rf"Create_Process{_PATH}: ",
            "Create_Process(/opt/hooks/fetch): child failed with errno 2 (No such file or directory)",
        ),
        logs=_STARTD,
        counted=False,
    ),
    Message(
        "hook_stderr",
        "A fetch hook wrote to its standard error, whether or not it failed.",
        Wording(
            r"Warning, hook (?P<path>.{1,1000}?) \(pid \d+\) printed to stderr",
            "Warning, hook /opt/hooks/fetch (pid 1203) printed to stderr: broker timed out",
        ),
        logs=_STARTD,
        concern=Concern("notice", "Run the hook by hand to see all that it writes.", cause="hook {path}"),
    ),
    Message(
        "hook_pipe_failed",
        "A hook exited without reading the ad on its standard input.",
        Wording(
            "DaemonCore::PidEntry::pipeFullWrite: Unable to write to fd ",
            "DaemonCore::PidEntry::pipeFullWrite: Unable to write to fd 65551 (errno = 32).  "
            "Aborting write attempts.",
        ),
        logs=_ALL,
        concern=Concern("notice", "Harmless by itself. To end it, start the hook with: cat >/dev/null"),
    ),
)
