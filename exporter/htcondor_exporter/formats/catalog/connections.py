"""Messages of any daemon about connections that a peer refuses, drops or cannot secure."""

from htcondor_exporter.formats.message import ADDRESS, LONGER_THAN_A_RESTART, Concern, Message, Wording

MESSAGES = (
    Message(
        "request_denied",
        "Another daemon refused this one's command.",
        Wording(
            r'SECMAN: FAILED: Received "DENIED" from server for user (?P<user>\S{1,300})',
            'SECMAN: FAILED: Received "DENIED" from server for user node17@example.org using method '
            "IDTOKENS.",
        ),
        concern=Concern(
            "warning",
            "The other daemon, usually the collector, knows this one as {user} and does not allow that. Its "
            "log has a PERMISSION DENIED line that names the ALLOW_ setting to correct.",
            headline="The daemon that writes {log} is refused as {user}",
            commands=("condor_ping -verbose -type collector ALL",),
            alert="HTCondorAuthenticationFailing",
        ),
    ),
    Message(
        "authentication_methods_failed",
        "The methods with which this daemon tried in vain to prove who it is.",
        Wording(
            "ERROR: AUTHENTICATE:1003:Failed to authenticate with any method(?P<methods>.{0,2000})",
            "ERROR: AUTHENTICATE:1003:Failed to authenticate with any method|AUTHENTICATE:1004:Failed to "
            "authenticate using IDTOKENS",
        ),
        counted=False,
    ),
    Message(
        "token_missing",
        "A daemon has no token that the collector accepts, and has asked for one.",
        Wording(
            "Token requested(?: not yet approved)?; please ask collector ",
            "Token requested; please ask collector cm.example.org admin to approve request ID 4410932.",
        ),
        Wording(
            "Failed to request a new token: ",
            "Failed to request a new token: DAEMON:1:failed to start command for token request",
        ),
        concern=Concern(
            "warning",
            "Approve the request on the central manager, or put a token into this machine's tokens.d.",
            commands=("condor_token_request_list",),
        ),
    ),
    Message(
        "token_rejected",
        "A client's token is expired, meant for another service, unmapped or too limited.",
        Wording(
            r"SCITOKENS:\d+:Failed to ",
            "SCITOKENS:2:Failed to deserialize scitoken: token verification failed: token expired",
        ),
        Wording(
            "Failed to map SCITOKENS authenticated identity ",
            "Failed to map SCITOKENS authenticated identity 'https://issuer.example.org,pilot', failing",
        ),
        Wording(
            "DC_AUTHENTICATE: authentication of .{1,300} was successful but resulted in a limited auth",
            "DC_AUTHENTICATE: authentication of <192.0.2.7:4242> was successful but resulted in a limited "
            "authorization which did not include this command (1112 QMGMT_WRITE_CMD), so aborting.",
        ),
        concern=Concern(
            "warning",
            "Have the client renew its token, or check its audience and scopes against "
            "SCITOKENS_SERVER_AUDIENCE and the map file.",
        ),
    ),
    Message(
        "certificate_failed",
        "A certificate or its key could not be loaded or verified.",
        Wording(
            "SSL Auth: Error (?:loading (?:certificate|private key|CA)|on check of peer certificate)",
            "SSL Auth: Error loading private key from file",
        ),
        Wording("-Error with certificate at depth", "-Error with certificate at depth: 0"),
        concern=Concern(
            "warning",
            "Check the files that the AUTH_SSL_ settings name: their dates, their permissions, and that both "
            "sides trust the same authority.",
            commands=("condor_config_val -dump AUTH_SSL_",),
        ),
    ),
    Message(
        "security_mismatch",
        "Two sides could not agree on how to secure a connection.",
        Wording("DC_AUTHENTICATE: Unable to reconcile!", "DC_AUTHENTICATE: Unable to reconcile!"),
        Wording("SECMAN: no auth method!", "SECMAN: no auth method!, failing."),
        Wording(
            "SECMAN: ERROR: The security policy is invalid", "SECMAN: ERROR: The security policy is invalid."
        ),
        Wording(
            "DC_AUTHENTICATE: unable to generate key for request from ",
            "DC_AUTHENTICATE: unable to generate key for request from <192.0.2.7:4242> - no crypto "
            "available!",
        ),
        concern=Concern(
            "warning",
            "One side requires what the other forbids or lacks. Compare their SEC_ settings.",
            commands=("condor_config_val -dump SEC_",),
        ),
    ),
    Message(
        "host_name_mismatch",
        "A peer's name and address do not agree.",
        Wording(
            r"WARNING: forward resolution of (?P<host>\S{1,300}) doesn't match ",
            "WARNING: forward resolution of node07.example.org doesn't match 192.0.2.37!",
        ),
        Wording(
            "AUTHENTICATE: ERROR: authenticated remote host does not match connection address",
            "AUTHENTICATE: ERROR: authenticated remote host does not match connection address (192.0.2.7 vs "
            "192.0.2.8); configure DISABLE_AUTHENTICATION_IP_CHECK=TRUE if this check should be skipped",
        ),
        concern=Concern("notice", "ALLOW_ lists that use names will refuse it. Correct DNS or /etc/hosts."),
    ),
    Message(
        "daemon_not_found",
        "The address of another daemon could not be found.",
        Wording(
            "(?:ERROR: |Error: |)Can't find address (?:for|of) (?!negotiator|startd in)",
            "Can't find address of schedd",
        ),
        Wording(
            r"(?:IPVERIFY: unable to resolve IP address of|[Uu]nknown host) (?P<host>[\w.-]{1,300})",
            "IPVERIFY: unable to resolve IP address of cm.example.org",
        ),
        Wording(
            "Can't resolve collector ",
            "Can't resolve collector cm.example.org; skipping",
        ),
        concern=Concern(
            "notice",
            "See whether that daemon runs, and whether its name resolves here.",
            commands=("condor_config_val COLLECTOR_HOST",),
            warning_after=LONGER_THAN_A_RESTART,
        ),
    ),
    Message(
        "connect_failed",
        "A connection could not be made.",
        Wording(
            rf"attempt to connect to (?:{ADDRESS}|).{{0,2000}}? failed",
            "attempt to connect to <192.0.2.2:9618> failed: Connection refused (connect errno = 111).",
        ),
        concern=Concern(
            "notice",
            "A refused connection means that nothing listens there. A timeout usually means a firewall.",
            headline="{address} cannot be reached",
            warning_after=LONGER_THAN_A_RESTART,
        ),
    ),
    Message(
        "reverse_connection_failed",
        "A daemon behind a firewall could not be reached through its broker.",
        Wording(
            "CCBClient: no more CCB servers to try ",
            "CCBClient: no more CCB servers to try for requesting reversed connection to startd; giving up.",
        ),
        concern=Concern(
            "notice",
            "Glideins that have just ended cause a few. If no job starts, see whether the execute points can "
            "connect to this machine.",
        ),
    ),
    Message(
        "network_timeout",
        "A peer did not answer in time.",
        Wording(
            r"condor_read\(\): timeout reading ",
            "condor_read(): timeout reading 5 bytes from collector cm.example.org.",
            detail="read",
        ),
        Wording(
            r"condor_write\(\): timed out writing ",
            "condor_write(): timed out writing 4096 bytes to <192.0.2.31:9618>",
            detail="write",
        ),
        concern=Concern(
            "notice",
            "See whether that peer is overloaded or frozen, and whether a firewall drops its packets.",
            warning_after=LONGER_THAN_A_RESTART,
        ),
    ),
    Message(
        "shared_port_failed",
        "A connection could not be passed to a daemon that was busy or gone.",
        Wording(
            "SharedPortServer:(?: server was busy,)? failed to connect ",
            "SharedPortServer: server was busy, failed to connect to collector as requested by <192.0.2.7>: ",
        ),
        Wording(
            "(?:ERROR: SharedPortClient: |SharedPortClient: failed to pass socket )",
            "SharedPortClient: failed to pass socket to schedd_812_4c8a: Connection reset by peer",
        ),
        logs=("SharedPortLog",),
        concern=Concern(
            "notice",
            "See whether that daemon runs. If it does, it is too busy to take connections.",
            warning_after=LONGER_THAN_A_RESTART,
        ),
    ),
    Message(
        "keepalive_failed",
        "A child could not tell its parent that it is alive.",
        Wording(
            "ChildAliveMsg: failed to send DC_CHILDALIVE to parent ",
            "ChildAliveMsg: failed to send DC_CHILDALIVE to parent daemon at <192.0.2.1:9618> (try 1 of 3): ",
        ),
        concern=Concern(
            "notice",
            "The parent is frozen or overloaded, or refuses the child. It will kill a child that stays "
            "silent.",
            warning_after=LONGER_THAN_A_RESTART,
        ),
    ),
    Message(
        "connection_lost",
        "A peer went away in the middle of an exchange, as a tool does when it is interrupted.",
        Wording(
            r"condor_(?:read|write)\(\)(?: failed: |: Socket closed)",
            "condor_read() failed: recv(fd=9) returned -1, errno = 104 Connection reset by peer",
        ),
        Wording(
            "WARNING: failed to connect to queue manager ",
            "WARNING: failed to connect to queue manager (SECMAN:2007:Failed to read resume session)",
        ),
        Wording(
            "DaemonCore: Can't receive command request from ",
            "DaemonCore: Can't receive command request from 192.0.2.7 (perhaps a timeout?)",
        ),
        Wording(
            "(?:SharedPortServer|CCB): [Ff]ailed to receive ",
            "SharedPortServer: failed to receive request from <192.0.2.7:4242>.",
        ),
        Wording(
            "(?:Error sending (?:query result|EndOfResponse|end-of-query)|Failed to receive query on TCP)",
            "Error sending query result to client -- aborting",
        ),
    ),
)
