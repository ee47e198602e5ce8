"""What to do about the best known fatal errors, which all are the event `exception`."""

import re

_ADVICE = {
    "Error from ": "The error is the starter's. Read StarterLog on the machine that it names.",
    "Can't get lock on|Failed to get lock on": (
        "Another copy of this daemon is running. Stop it, or give this one a LOCK folder of its own."
    ),
    "Failed to (?:bind|listen)|BindAnyCommandPort|Unable to determine my own address": (
        "Another program holds the port, or NETWORK_INTERFACE names no address of this machine."
    ),
    "Failed to determine my IP address|init_network_interfaces|ENABLE_IPV[46] is": (
        "Set NETWORK_INTERFACE to an address of this machine, and start HTCondor after the network."
    ),
    "Invalid execute directory|execute path|Error accessing execute directory": (
        "EXECUTE must name a folder that exists and belongs to the condor user."
    ),
    "Ran out of system resources": "The SLOT_TYPE_ settings ask for more than the machine has.",
    r"errno(?: =|) 13\b|Permission denied": "The daemon may not use the file that the error names.",
    "corrupt log record|failed to open log .*job_queue": (
        "The queue's file is damaged or cannot be read, often after a full disk. Keep a copy of SPOOL before "
        "you mend it."
    ),
    "spool version": "This SPOOL was written by another version of HTCondor, or cannot be written.",
    "Syntax error in|Error parsing|Required attribute|Invalid (?:result|expression)|not specified in": (
        "Correct the setting that the error names. condor_config_val -verbose shows where it is set."
    ),
    "[Oo]ut of memory|Memory error|bad_alloc": "The process ran out of memory. Check its limits.",
    "ProcD|procd": "The procd could not be started or reached. Read ProcLog, and check LOCK.",
    "Cannot open log file|dprintf hit fatal": "Check the space and the permissions of LOG on that machine.",
    "DAEMON_SOCKET_DIR|shared port (?:directory|cookie)": (
        "The daemon must be able to write in DAEMON_SOCKET_DIR, whose path must be short."
    ),
    "Can no longer talk to condor_starter": "The execute point restarted, or the network to it failed.",
    "Gahp Server|Failed to connect to schedd": "The grid manager lost a program that it needs, and restarts.",
    "Assertion ERROR": "This is a fault in HTCondor. Upgrade, or report it with the lines before it.",
}


def advice_for(error: str) -> str | None:
    return next((advice for pattern, advice in _ADVICE.items() if re.search(pattern, error)), None)
