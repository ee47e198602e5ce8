"""The findings for a daemon that has crashed, by the `cause` label of its exit."""

from htcondor_exporter.model.findings import FindingKind, Severity

_BEFORE_THE_RESTART = 'grep -B20 "STARTING UP" "$(condor_config_val {daemon}_LOG)" | tail -n 21'


def _crash(name: str, summary: str, headline: str, advice: str, *commands: str) -> FindingKind:
    return FindingKind(
        f"daemon_{name}",
        Severity.CRITICAL,
        summary,
        advice,
        headline=headline,
        commands=commands,
        cause="daemon {daemon}",
        alert="HTCondorDaemonCrashed",
    )


CRASHES = {
    "exception": _crash(
        "exception",
        "A daemon exited on a fatal error.",
        "The {daemon} exited on a fatal error",
        'Search its log for ERROR ".',
    ),
    "log_unwritable": _crash(
        "log_unwritable",
        "A daemon exited because it could not write its log.",
        "The {daemon} cannot write its log",
        "The disk is full, the log has the wrong owner, or the daemon is out of descriptors.",
        'cat "$(condor_config_val LOG)"/dprintf_failure.*',
    ),
    "status": _crash(
        "failed",
        "A daemon exited with an error status.",
        "The {daemon} exited with status {status}",
        "Read the last lines that it logged before it started again.",
        _BEFORE_THE_RESTART,
    ),
    "signal": _crash(
        "died",
        "A signal killed a daemon.",
        "The {daemon} died of signal {signal}",
        "For signal 9, look for the out-of-memory killer in the kernel's log; else for a stack dump in the "
        "daemon's.",
        "journalctl -k -g 'Out of memory|segfault'",
    ),
    "hung": _crash(
        "hung",
        "The master killed a daemon that no longer answered.",
        "The master killed the {daemon}, which no longer answered",
        "Its last lines before the silence show what it waited for: a hook, a disk or DNS.",
        _BEFORE_THE_RESTART,
    ),
}
OWN_EXIT = _crash(
    "gave_up",
    "A daemon's own log says that it exits with an error status.",
    "The {daemon} exited with status {status}",
    "The lines above that one say why.",
    "grep -B10 'EXITING WITH STATUS' {file}",
)
