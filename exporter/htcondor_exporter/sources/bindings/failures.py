"""Why a query failed, and what to do about it.

The bindings raise one message whether a daemon refused, denied or hung up. Their debug output tells
these apart, at no cost to the daemon. It is only searched, never passed on.
"""

import re
import socket
from urllib.parse import urlsplit

from htcondor_exporter.sources.base import Fix, FixStep, SourceError
from htcondor_exporter.sources.bindings.tokens import flaw_of_tokens
from htcondor_exporter.sources.fixes import START_HTCONDOR as START_HTCONDOR

_UNHELPFUL = "Failed communication with collector."
_COLLECTOR_PORT = 9618
_CONNECT_TIMEOUT = 1
_IDENTITY = "htcondor-exporter@monitoring"

_DENIED = re.compile(r'Received "DENIED" from server for user (?P<user>[\w.@+-]*)')
_OUR_ADDRESS = re.compile(r"Our address was '([\w.:]+)'")
_NO_CONNECTION = re.compile(r"attempt to connect to \S+ failed: ([\w ]+)")
_FS_BINDING = "Directory name doesn't match server's network address"
_UNAUTHENTICATED = re.compile(r"AUTHENTICATE:100\d|SECMAN:2005")
_TRIED = re.compile(r"Failed to authenticate using (\w+)")
_UNKNOWN_HOST = re.compile(r"Can't resolve|Unable to determine collector host")
_TIMED_OUT = re.compile(r"timeout (?:reading|writing)|timed out")
_CUT = re.compile(r"Socket closed|SECMAN:20(?:07|11)")

_TOKEN: Fix = (
    FixStep(
        "Make a token that can only read, as root on the central manager:",
        (f"condor_token_create -identity {_IDENTITY} -authz READ",),
    ),
    FixStep(
        "Save it in a file that only the exporter's user may read, and name its folder with "
        "--htcondor.token-dir. The daemon's SEC_READ_AUTHENTICATION_METHODS (or SEC_DEFAULT_) must list "
        "IDTOKENS. Add this to its configuration, and run condor_reconfig there:",
        (f"ALLOW_READ = $(ALLOW_READ) {_IDENTITY}",),
    ),
)
_OLD_FS: Fix = (FixStep("Upgrade it to 24.0.22, 24.12.22, 25.0.12, 25.11.1 or later, or use a token."),)
_OR_ANOTHER_ADDRESS: Fix = (FixStep("If the address is wrong, correct COLLECTOR_HOST or --htcondor.pool."),)
_OPEN_THE_WAY: Fix = (
    FixStep("See that the machine is up, and that no firewall stops TCP from this machine to that port."),
)
_SILENT: Fix = (
    FixStep(
        "The daemon, or the condor_shared_port before it, is frozen or overloaded. On its machine, read the "
        "end of its log, and look for state T (stopped) or D (waiting for a disk):",
        ("ps -e -o pid,stat,wchan,comm | grep condor_",),
    ),
    FixStep("If it is only slow, raise --collect.timeout and, for the check command, --check.timeout."),
)
_CORRECT_THE_NAME: Fix = (FixStep("Correct COLLECTOR_HOST or --htcondor.pool, or this machine's DNS."),)
_HUNG_UP: Fix = (
    FixStep(
        "Read SharedPortLog and the daemon's log on that machine: the daemon may have died behind its shared "
        "port. If they show no such connection, the port belongs to another program."
    ),
)


def explained(address: str, message: str, debug_output: str, *, is_query: bool) -> SourceError:
    """From the bindings' exception, and what they printed while they asked the daemon at `address`."""
    where, clues = _endpoint(address), f"{message}\n{debug_output}"
    if denied := _DENIED.search(clues):
        if not is_query:
            return SourceError(f"{where} denies this to {denied['user']}")
        return _denial(where, denied["user"], clues)
    if _FS_BINDING in clues:
        return SourceError(
            f"{where} is too old for the FS authentication of these bindings", _OLD_FS + _TOKEN
        )
    if _UNAUTHENTICATED.search(clues):
        tried = ", ".join(dict.fromkeys(_TRIED.findall(clues)))
        outcome = f"{tried} failed" if tried else "the exporter has no method that it accepts"
        return SourceError(f"{where} requires authentication, and {outcome}{_about_tokens()}", _TOKEN)
    if failed := _NO_CONNECTION.search(clues):
        return _no_connection(address, failed[1].strip())
    if _UNKNOWN_HOST.search(clues):
        return SourceError(f"the host name in {where} is unknown", _CORRECT_THE_NAME)
    if _TIMED_OUT.search(clues):
        return SourceError(f"{where} takes connections, but its answer timed out", _SILENT)
    if _CUT.search(clues) or message == _UNHELPFUL:
        return SourceError(f"{where} hung up before it had answered", _HUNG_UP)
    return SourceError(" ".join(message.removesuffix(", errmsg=").split()))


def silence(address: str, seconds: float) -> SourceError:
    """The kernel takes connections for a frozen daemon, so one tells that from a firewall or a dead host."""
    where = _endpoint(address)
    try:
        _connect(where)
    except ValueError:
        return SourceError(f"no answer in {seconds:g} s from {where}", _SILENT)
    except OSError as error:
        return _no_connection(address, error.strerror or "timed out")
    return SourceError(f"{where} takes connections, but gave no answer in {seconds:g} s", _SILENT)


def takes_connections(address: str) -> bool:
    try:
        _connect(_endpoint(address))
    except (ValueError, OSError):
        return False
    return True


def _connect(endpoint: str) -> None:
    url = urlsplit(f"//{endpoint}")
    socket.create_connection((url.hostname, url.port or _COLLECTOR_PORT), _CONNECT_TIMEOUT).close()


def _about_tokens() -> str:
    flaw = flaw_of_tokens()
    return f": {flaw}" if flaw else ""


def _denial(where: str, user: str, clues: str) -> SourceError:
    our_address = _OUR_ADDRESS.search(clues)
    if not our_address and (not user or user.endswith(("@unmapped", "@unmappeduser"))):
        return SourceError(f"{where} denies READ to a client that it cannot name{_about_tokens()}", _TOKEN)
    if our_address and (flaw := _about_tokens()):
        return SourceError(f"{where} denies READ to unauthenticated clients{flaw}", _TOKEN)
    entry = our_address[1] if our_address else user
    step = FixStep(
        "Add this to that daemon's configuration, see that DENY_READ does not match, "
        "and run condor_reconfig there:",
        (f"ALLOW_READ = $(ALLOW_READ) {entry}",),
    )
    who = f"unauthenticated clients at {entry}" if our_address else user
    return SourceError(f"{where} denies READ to {who}", (step,))


def _no_connection(address: str, reason: str) -> SourceError:
    # A daemon wrote its sinful string itself; any other address was typed.
    where, doubt = _endpoint(address), () if address.startswith("<") else _OR_ANOTHER_ADDRESS
    if reason == "Connection refused":
        return SourceError(f"{where} refuses connections", START_HTCONDOR + doubt)
    return SourceError(f"cannot connect to {where}: {reason}", _OPEN_THE_WAY + doubt)


def _endpoint(address: str) -> str:
    """`HOST:PORT`, without the rest of a sinful string, which changes at each restart."""
    return address.strip("<>").partition("?")[0]
