"""Messages about a daemon's set-up and shutdown: its configuration, programs, ports, accounts and log."""

from htcondor_exporter.formats.message import Concern, Message, Wording

MESSAGES = (
    Message(
        "shutdown_begun",
        "A daemon was told to stop.",
        Wording(r"Got SIG(?:TERM|QUIT)\. +Performing ", "Got SIGTERM. Performing graceful shutdown."),
        logs=("SchedLog",),
        counted=False,
    ),
    # The `logs` collector gives this name to a `shadow_died` line that follows `shutdown_begun`.
    Message("shadow_stopped", "A schedd killed its own shadow as it shut down.", logs=("SchedLog",)),
    Message(
        "config_error",
        "A part of the configuration cannot be used.",
        Wording(
            "(?:Configuration Error|CONFIGURATION PROBLEM:) ",
            "Configuration Error Line 12 while reading config source /etc/condor/config.d/50-site",
        ),
        Wording(
            r"(?:Error parsing|Parse error in|Failed to parse|Can't (?:compile|parse)) "
            r"(?P<knob>[A-Z]+_[A-Z_]+)\b",
            "Failed to parse SYSTEM_ON_VACATE_COOL_DOWN expression, ignoring it.",
        ),
        Wording(
            "Unable to parse submit requirement ", "Unable to parse submit requirement MinMemory, ignoring."
        ),
        Wording(
            r"JOB_TRANSFORM_\w{1,100} (?:not defined|macro (?:stream malformed|appears to be))",
            "JOB_TRANSFORM_Accounting macro stream malformed, ignoring. (err=-1) no such command",
        ),
        Wording(r"Submit requirement \S+ not defined", "Submit requirement MinMemory not defined, ignoring."),
        Wording(
            "(?:CURB_MATCHMAKING|TransferQueueUserExpr) is set to an invalid expression",
            "CURB_MATCHMAKING is set to an invalid expression: RecentDaemonCoreDutyCycle >",
        ),
        Wording(
            "group quotas: WARNING: ignoring group name ",
            "group quotas: WARNING: ignoring group name physics.cms with missing parent physics",
        ),
        concern=Concern(
            "warning",
            "Correct the setting, and run condor_reconfig. A string needs quotes around it.",
            headline="The setting {knob} cannot be used",
            commands=("condor_config_val -verbose {knob}",),
        ),
    ),
    Message(
        "daemon_spawn_failed",
        "The master could not start a daemon.",
        Wording(
            r"(?P<path>/\S{1,300}): Cannot execute",
            "/usr/sbin/condor_schedd: Cannot execute (errno=2, No such file or directory)",
        ),
        Wording(
            r"ERROR: Create_Process failed trying to start (?P<path>\S{1,300})",
            "ERROR: Create_Process failed trying to start /usr/sbin/condor_schedd",
        ),
        logs=("MasterLog",),
        concern=Concern(
            "critical",
            "Install the program, or take the daemon out of DAEMON_LIST.",
            headline="The master cannot start {path}",
            commands=("ls -l {path}",),
        ),
    ),
    Message(
        "ha_lock_failed",
        "The master could not use the lock that decides which machine runs a daemon.",
        Wording(r"(?:HA Lock creation failed|[A-Z]\w{1,40}+: HA lock error)", "SCHEDD: HA lock error"),
        Wording(
            r"[A-Z]\w{1,40}+: HA poll detected broken lock", "SCHEDD: HA poll detected broken lock: stop"
        ),
        logs=("MasterLog",),
        concern=Concern("critical", "See whether the folder in HA_LOCK_URL is mounted and can be written."),
    ),
    Message(
        "clock_jumped",
        "The system clock jumped, and the master restarted all daemons.",
        Wording(
            r"The system clock jumped -?\d+ seconds unexpectedly",
            "The system clock jumped 3600 seconds unexpectedly. Restarting all daemons",
        ),
        logs=("MasterLog",),
        concern=Concern(
            "warning",
            "The machine was suspended, or its clock was set. Have it set before HTCondor starts.",
            commands=("timedatectl",),
        ),
    ),
    Message(
        "shutdown_timed_out",
        "A daemon did not stop in time, and was made to.",
        Wording(
            r"Timeout for (?:fast|graceful) shutdown has expired for (?P<daemon>\w{1,40})",
            "Timeout for graceful shutdown has expired for STARTD.",
        ),
        logs=("MasterLog",),
        concern=Concern("notice", "The last lines of its log show what it was waiting for."),
    ),
    Message(
        "bind_failed",
        "A daemon could not open its port or socket.",
        Wording("Failed to bind to command ReliSock", "Failed to bind to command ReliSock"),
        Wording(
            "Sock::bindWithin - failed to bind any port ",
            "Sock::bindWithin - failed to bind any port within (9600 ~ 9700)",
        ),
        Wording(
            "ERROR: SharedPortEndpoint: (?:failed to (?:bind|listen)|full listener socket name is too long)",
            "ERROR: SharedPortEndpoint: failed to bind to /var/lock/condor/daemon_sock/x: Permission denied",
        ),
        concern=Concern(
            "warning",
            "See whether another program holds the port, and check NETWORK_INTERFACE, LOWPORT, HIGHPORT and "
            "DAEMON_SOCKET_DIR.",
            commands=("ss -ltnp",),
        ),
    ),
    Message(
        "fork_failed",
        "A daemon could not start a process.",
        Wording(
            r"Create.Process: fork\(\) failed", "Create Process: fork() failed: Cannot allocate memory (12)"
        ),
        Wording("ERROR: Create_Thread failed ", "ERROR: Create_Thread failed trying to fork a QueryWorker!"),
        concern=Concern(
            "critical",
            "The machine is out of memory, or the service has reached its limit on processes.",
            commands=("free -m", "systemctl show condor -p TasksCurrent -p TasksMax"),
        ),
    ),
    Message(
        "account_unusable",
        "A daemon could not switch to a user's account.",
        Wording(
            r"(?:ERROR - |Failed in |)init_user_ids(?:_from_ad|)(?:\(.{0,300}\) failed|: failed|\(\S+,)",
            "init_user_ids() failed for user mira!",
        ),
        Wording(
            r'passwd_cache::cache_uid\(\): getpwnam\("(?P<user>[^"\n]{1,100})"\) failed',
            'passwd_cache::cache_uid(): getpwnam("mira") failed: user not found',
        ),
        Wording(
            "ERROR: (?:Attempt to initialize user_priv with root|Could not locate valid credential|Uid for )",
            "ERROR: Attempt to initialize user_priv with root privileges rejected",
        ),
        Wording(
            r"User (?P<user>[^\s@]{1,100})\S{0,300} has (?:no OS user|OS user \S+ which is not a valid)",
            "User mira@example.org has no OS user, aborting transaction",
        ),
        concern=Concern(
            "warning",
            "The account must exist on this machine, and must not be root. Check the directory service, "
            "UID_DOMAIN and the map file.",
            headline="HTCondor cannot use the account {user}",
            commands=("getent passwd {user}",),
        ),
    ),
    Message(
        "log_unwritable",
        "A process could not write its log, and stopped.",
        *(
            Wording(
                r"dprintf\(\) had a fatal error in pid ", "dprintf() had a fatal error in pid 812", bare=bare
            )
            for bare in (False, True)
        ),
        concern=Concern("critical", "Check the space and the permissions of LOG and LOCK."),
    ),
    Message(
        "credential_failed",
        "A user's credential could not be stored, read or renewed.",
        Wording(
            r"ERROR: got (?:STORE|GET)_CRED\w* but ",
            "ERROR: got STORE_CRED_USER_OAUTH but SEC_CREDENTIAL_DIRECTORY_OAUTH not defined!",
        ),
        Wording(
            "(?:check_creds: ERROR: |OAUTH store cred ERROR|CREDS: failed to read securely|CREDMON: ERROR)",
            "check_creds: ERROR: BOX_CLIENT_ID not configured for service box",
        ),
        Wording(
            "check_creds: failed to write secure temp file ",
            "check_creds: failed to write secure temp file /var/lib/condor/oauth_credentials/key",
        ),
        Wording(r"failed to signal \w+ credmon", "failed to signal OAuth credmon: pid=812 err=3"),
        concern=Concern(
            "warning",
            "See whether the credmon runs, and check the credential folder and the service's settings.",
            commands=("condor_config_val -dump SEC_CREDENTIAL",),
        ),
    ),
)
