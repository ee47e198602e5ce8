"""Connections between daemons: security, the collector, the negotiator and the network itself."""

from htcondor_exporter.formats.message import LONGER_THAN_A_RESTART, Concern, Message, Wording

_COLLECTOR = ("CollectorLog",)
_HOST = r"<?(?P<host>[\d.]{7,15}|\[?[\da-f:]{2,45}\]?)?"

MESSAGES = (
    Message(
        "permission_denied",
        "A daemon refused a command.",
        Wording(
            # It comes in floods, and to take the user's first word at once is quicker than a lazy search.
            r"PERMISSION DENIED to (?P<user>[^ ]{0,300}+(?:|.{1,300}?)) from host (?P<host>[^ ]{0,300}+) for "
            r"(?:command \d++ \((?P<command>\w++)\)|.{0,300}?), access level (?P<level>\w++)",
            "PERMISSION DENIED to condor@example.org from host 192.0.2.37 for command 0 (UPDATE_STARTD_AD), "
            "access level ADVERTISE_STARTD: reason: cached result for ADVERTISE_STARTD",
        ),
        Wording(
            # A pager or a terminal has cut it short.
            r"PERMISSION DENIED to (?!.*, access level \w)"
            r"(?:(?P<user>.{1,300}?) from host (?P<host>\S{1,300}) |)(?P<level>)",
            "PERMISSION DENIED to condor@example.org from host 192.0.2.37 for comm",
        ),
        concern=Concern(
            "warning",
            "If that user and host belong in the pool, correct ALLOW_ and DENY_ for that level.",
            headline="{user} on {host} is denied {level} access",
            commands=("condor_config_val -verbose ALLOW_{level} DENY_{level}",),
            alert="HTCondorAuthenticationFailing",
        ),
        echo="DC_AUTHENTICATE: Command not authorized, done!",
    ),
    Message(
        "authentication_failed",
        "A client could not prove who it is.",
        Wording(
            rf"DC_AUTHENTICATE: required authentication of {_HOST}.{{0,300}}? failed",
            "DC_AUTHENTICATE: required authentication of 192.0.2.37 failed: AUTHENTICATE:1003:Failed",
        ),
        Wording(
            rf"DC_AUTHENTICATE: authentication of {_HOST}.{{0,300}}? did not result in a valid mapped user",
            "DC_AUTHENTICATE: authentication of <192.0.2.51:40112> did not result in a valid mapped user "
            "name, which is required for this command (1112 QMGMT_WRITE_CMD), so aborting.",
        ),
        concern=Concern(
            "warning",
            "Check that host's token or certificate, and that both sides share one of the "
            "SEC_*_AUTHENTICATION_METHODS.",
            headline="A client on {host} cannot authenticate",
            commands=("condor_config_val -dump AUTHENTICATION_METHODS",),
            alert="HTCondorAuthenticationFailing",
        ),
    ),
    Message(
        "invalid_session",
        "A client used a security session that the daemon does not know, as happens after a restart.",
        Wording(
            "DC_AUTHENTICATE: attempt to open invalid session ",
            "DC_AUTHENTICATE: attempt to open invalid session cm:1420:1798196410:7, failing",
        ),
    ),
    Message(
        "outbound_authentication_failed",
        "This daemon could not prove who it is to another.",
        Wording(
            r"SECMAN: required authentication with .{0,1000}? failed, so aborting command (?P<command>\w*)",
            "SECMAN: required authentication with collector cm.example.org failed, so aborting command "
            "UPDATE_STARTD_AD.",
        ),
        concern=Concern(
            "warning",
            "Check this machine's token or certificate. The other daemon's log says why it was refused.",
            commands=("condor_token_list",),
            alert="HTCondorAuthenticationFailing",
        ),
    ),
    Message(
        "collector_update_failed",
        "A daemon could not send its ad to a collector.",
        Wording(
            "Failed to (?:start non-blocking|send non-blocking|send) update to ",
            "Failed to start non-blocking update to <192.0.2.2:9618>.",
        ),
        concern=Concern(
            "notice",
            "A few belong to a restart. If they go on, the pool does not see this daemon: check "
            "COLLECTOR_HOST, the network, and CollectorLog for denials.",
            headline="The daemon that writes {log} cannot update the collector",
            commands=("condor_config_val COLLECTOR_HOST",),
            warning_after=LONGER_THAN_A_RESTART,
        ),
    ),
    Message(
        "query_dropped",
        "The collector dropped a query, since too many were waiting.",
        Wording(
            r"QueryWorker: dropping \w+ priority query",
            "QueryWorker: dropping low priority query request due to max pending workers of 50 ( max 4 )",
        ),
        logs=_COLLECTOR,
        concern=Concern("warning", "Find the client that asks so often, or raise COLLECTOR_QUERY_WORKERS."),
    ),
    Message(
        "query_delayed",
        "A query to the collector had to wait for a worker.",
        Wording(
            r"QueryWorker: delay forking \w+ priority query",
            "QueryWorker: delay forking low priority query because too many workers ( max 4 reserved 1 )",
        ),
        logs=_COLLECTOR,
    ),
    Message(
        "ad_expired",
        "The collector dropped an ad that was no longer updated.",
        Wording(r"\*\*\*\* Removing stale ad: ", '\t\t**** Removing stale ad: "< slot1@node07 >"'),
        logs=_COLLECTOR,
    ),
    Message(
        "ccb_connection_failed",
        "A daemon lost the broker through which others reach it.",
        Wording(
            r"CCBListener: connection to CCB server .{0,2000}? failed",
            "CCBListener: connection to CCB server cm:9618 failed; will try to reconnect in 60 seconds.",
        ),
        concern=Concern(
            "notice",
            "If this goes on, no job can start here: check CCB_ADDRESS and firewalls.",
            warning_after=LONGER_THAN_A_RESTART,
        ),
    ),
    Message(
        "ccb_request_rejected",
        "The broker was asked for a daemon that is not connected to it.",
        Wording(
            "CCB: rejecting request from ",
            "CCB: rejecting request from SCHEDD <192.0.2.10:9618> for ccbid 17 because no daemon is "
            "currently registered with that id (perhaps it recently disconnected).",
        ),
        logs=_COLLECTOR,
    ),
    Message(
        "slow_dns",
        "A name lookup blocked a daemon for over 2 s.",
        Wording(
            "WARNING: Saw slow DNS query, ",
            "WARNING: Saw slow DNS query, which may impact entire system: getaddrinfo(cm) took 4.0 seconds.",
        ),
        concern=Concern("warning", "Check the resolvers in /etc/resolv.conf, or run a local DNS cache."),
    ),
    Message(
        "negotiation_failed",
        "The negotiator gave up on a submitter or on a whole cycle.",
        Wording(
            "Error: Ignoring submitter for this cycle",
            "  Error: Ignoring submitter for this cycle",
            detail="submitter_ignored",
        ),
        Wording("Couldn't fetch ads: ", "Couldn't fetch ads: communication error", detail="no_ads"),
        Wording("Aborting negotiation cycle", "Aborting negotiation cycle", detail="cycle_aborted"),
        Wording(
            r"Negotiation with (?P<submitter>\S{1,300}) skipped because of time limits",
            "  Negotiation with mira@example.org skipped because of time limits:",
            detail="time_limit",
        ),
        logs=("NegotiatorLog",),
        concern=Concern(
            "notice",
            "One belongs to a restart. If they go on, jobs stay idle: NegotiatorLog names the schedd or "
            "collector that refused or did not answer.",
            alert="HTCondorJobsNotNegotiated",
            warning_after=LONGER_THAN_A_RESTART,
        ),
    ),
)
