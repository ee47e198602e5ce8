"""The kinds of finding about job hooks."""

from htcondor_exporter.model.findings import FindingKind, Severity

_HOOK = "hook {path}"
_LATEST_LINES = "grep -F -A3 {path} {file} | tail"

FAILURE_KINDS = {
    reason: FindingKind(
        f"hook_{reason}",
        Severity.WARNING,
        summary,
        advice,
        headline=f"The hook {{path}} {headline}",
        commands=("ls -l {path}" if reason in ("bad_path", "spawn_failed") else _LATEST_LINES,),
        cause=_HOOK,
        details=("reason",),
        alert="HTCondorHookFailing",
    )
    for reason, summary, headline, advice in (
        (
            "exit",
            "A hook exited with an error, or died of a signal.",
            "fails",
            "The log has what it wrote to its standard error. Run it by hand, with an ad on its standard "
            "input.",
        ),
        (
            "invalid_output",
            "A hook printed something that is no ClassAd.",
            "prints something that is no ClassAd",
            "Let it print only `Name = value` lines, and send all else to standard error.",
        ),
        (
            "bad_path",
            "HTCondor refused a hook's file.",
            "is refused by HTCondor",
            "It must exist and be executable, and neither it nor its folder may be world-writable. "
            "Then run condor_reconfig.",
        ),
        (
            "spawn_failed",
            "A hook could not be started.",
            "cannot be started",
            "Check its #! line. A slot whose fetch hook failed so fetches again only after a restart.",
        ),
        (
            "status_code",
            "A prepare hook reported a failure in HookStatusCode.",
            "reports a failure",
            "With a status below 300 the job is held. From 300 on it is tried again.",
        ),
    )
}
UNUSABLE = FindingKind(
    "hook_misconfigured",
    Severity.WARNING,
    "The configuration names a hook that cannot run.",
    "Repair the file, and run condor_reconfig.",
    lasting=True,
    headline="The hook {path} cannot run",
    commands=("ls -l {path}",),
    cause=_HOOK,
    alert="HTCondorHookFailing",
)
HUNG = FindingKind(
    "hook_hung",
    Severity.WARNING,
    "A hook does not return.",
    "HTCondor waits for most hooks without end. See what it waits for, kill it, and give the script a "
    "timeout.",
    lasting=True,
    headline="The hook {path} hangs",
    commands=("ps -f --pid {pid} --ppid {pid}", "kill {pid}"),
    cause=_HOOK,
    details=("seconds",),
    alert="HTCondorHookHung",
)
STILL_RUNNING = FindingKind(
    "hook_still_running",
    Severity.NOTICE,
    "A hook was still running a poll later.",
    "HTCondor waits for most hooks without end, so give the script a timeout.",
    lasting=True,
    headline="The hook {path} is slow",
    cause=_HOOK,
    details=("seconds",),
)
FETCH_OVERDUE = FindingKind(
    "hook_fetch_stalled",
    Severity.WARNING,
    "A slot's fetch hook had not returned when the next fetch was due, so the slot takes no more work.",
    "Kill the hook on that machine. If none runs, it could not be started: repair it and restart the startd.",
    lasting=True,
    headline="The fetch hook of {slot} hangs",
    cause=_HOOK,
    alert="HTCondorHookHung",
)
