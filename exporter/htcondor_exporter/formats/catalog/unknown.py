"""Which lines outside the catalog are errors, and which of those are alike."""

import re

from htcondor_exporter.formats.message import Message, Wording

ERROR_WORDS = (
    r"(?:E(?:RROR|rror)|error|F(?:AIL(?:ED|URE)|ail(?:ed|ure)|ATAL|atal)|fa(?:il(?:ed|ure|ing)|tal)"
    r"|Can't|can't|Cannot|cannot|Could(?: not|n't)|could(?: not|n't)|Unable|unable|DENIED for|denied|died"
    r"|[Ii]nvalid|[Ii]llegal|[Mm]alformed|corrupt(?:ed|)|[Tt]imed out|[Aa]borting|giving up|[Cc]an not"
    r"|[Uu]nexpected(?:ly|)|refusing|[Rr]ejecting|[Pp]roblems?|violation|not authorized"
    r"|[Oo]ut of (?:memory|space)|No space left|did not exit successfully)"
)
_NOT_IN_A_NAME = r"(?![-\w/@=\[]|\.\w)"

# Each of these was seen on a working pool of 25.14 or 23.9, or stands beside one such line in the source.
_HARMLESS = (
    r"Loaded \d+ job factories",
    "Transfer exit info: ",
    "SharedPortEndpoint: failed to open ",
    r"ioctl\(SIOCETHTOOL",
    "You can safely ignore ",
    r"Failed to (?:write ToE tag|open \.job\.ad)",
    r"Failed to open '.{0,1000}\.update\.ad",
    "Failed to rename update ad ",
    "Could not read job ClassAd update from starter",
    'Result of "unregister_family" ',
    "error unregistering pid ",
    r"(?:DockerAPI::detect|JavaDetect|Test launch singularity|Singularity exec failed, trying again)",
    "my_popenv: Failed to exec .{0,200}(?:java|docker|singularity|apptainer)",
    r"ERROR in (?:route|transform) \S+ : ",
    "(?:Negotiator |)Socket activated, but could not read command",
    "(?:Can't find address for negotiator|Failed to send RESCHEDULE to )",
    "SECMAN: SetSession(?:Expiration|LingerFlag) failed to find session",
    "Error evaluating machine rank expression",
    "Failed to cancel deactivate reply timer ",
    r"'\S*(?:apptainer|singularity|docker|java) [^']*' did not exit successfully",
    "HibernationSupportedStates invalid ",
    r"Warning for node \S+ unexpected _gotEvents",
    "(?:Default|All)Reaper unexpectedly called ",
    "(?:Fetched|Preempting) claim doesn't have sufficient rank",
    "Warning: failed to get attribute ",
    "(?:Done +Pre +Queued|Route Name  )",
    "Permission denied error during DISCARD_SESSION_KEYRING",
    r"(?:Error|error) (?:file: |sending signal to starter, errno = 3 )",
    "ProcFamilyDirectCgroupV[12]::(?:get_usage|trimCgroupTree|has_been_oom_killed|signal_process) ",
    r"""Can't open directory "\S*(?:passwords|tokens)\.d" """,
    r"Cannot open \S*/config\.d: No such",
    "Error, apparently invalid user log file",
    r"GAHP\[\d+\] (?:<-|->) ",
    "ProcAPI(?: sanity failure|::)",
    # A job that ends, or is vacated, while the startd or its shadow is talking to its starter.
    r"Failed to (?:send STARTER_\w+ to starter|vacate job \(starter pid \d+\)\. got final)",
    # A startd that is shut down with jobs on it is gone before its shadows and its schedd take their leave.
    r"RemoteResource::killStarter\(\): (?:Could not send command|DEACTIVATE error)",
    "Failed to send RELEASE_CLAIM ",
    # Under D_FULLDEBUG.
    "(?:FAILED to get number of expressions|Couldn't reuse TCP socket )",
    "(?:Can't find hostname of client|JICShadow::updateShadow|EncryptedMappingDetect|startd_exit: )",
    "(?:Attempting to use cached MatchList|Failed to read end of message from )",
)
# These repeat names, commands and ads that users chose.
_USERS_TEXT = (
    "(?:About to exec|Running: |Query info: |Set Attribute |Using wrapper |Arguments updated |submitting: )",
    r"(?:Job \d+\.\d+ (?:aborted|released|going into|is being)|Removing job |Putting job |Got QUERY)",
    r"(?:Submitting|Node|Event:|Reassigning|Running|Adding|Parsing|PARENTS:|argv\[\d+\]) ",
    r"\w+ (?:=|setting:) ",
)
# These only accompany a line that the catalog knows, which is the one to count.
_ECHOES = (
    "DC_AUTHENTICATE: (?:Command not authorized|reason for authentication failure|Failed to send unknown)",
    "(?:ERROR: |)SECMAN:(?:20(?:03|04|07|10):| Failed to read resume| no classad from| failed to "
    "(?:send|end) )",
    "AUTHENTICATE: (?:handshake failed|no available authentication methods)",
    "(?:Collector update failed; will try|AUTH_ERROR: )",
    r"(?:Buf::(?:write|read)\(\)|IO: Failed to read packet|SharedPortClient: failed to send )",
    r"(?:\(\S+ |)i/o error result is ",
    "RPC error: disconnected from shadow",
    "(?:Failed to prefetch|Error when prefetching|Unable to send UPDATE_COLLECTOR_AD)",
    r"\((?:HOOK_|)[A-Z_]+ Failure\): ",
    "(?:ERROR in HookPrepareJobClient|Failed to initialize (?:job info|JobInfoCommunicator))",
    "(?:Unable to start job|Failed to start (?:main |)job, exiting|Failed to open some/all of the std)",
    "(?:File transfer failed|Failed to transfer files|Do(?:Up|Down)load: exiting)",
    "(?:Attempt to reconnect failed|CCBListener: failed to receive message|Sock::bind failed)",
    "(?:Claiming protocol failed|State change: |Machine Requirements check|Job Requirements check)",
    "(?:activateClaim failure analysis|Partitionable slot can't be split|Failed to build new resource)",
    "(?:WriteUserLog::initialize: failed to open|Unable to log ULOG_|ERROR: exec_starter returned)",
    r"(?:Job|Node) submit (?:try \d+/\d+ |)failed",
    "(?:Can't read (?:parameter name|end_of_message)|SECMAN: Error sending response classad )",
    r"(?:Skipping execution of Job \S+ because of |Diagnostic '\w+' did not complete)",
    "Aborting job as guided",
    r"ReliSock::put_file(?:_with_permissions\(\)|): Failed to (?:stat|open) file ",
    "(?:Shortcutting node |Aborting CA_[A-Z_]+)",
    "(?:DC_AUTHENTICATE: Failed to send nonce |Create_Process: Cannot access specified executable )",
    "SSL Auth: Error (?:initializing|creating)",
    r"(?:Aborting O[sS]Proc::StartJob\.|\(Your system network settings )",
    "(?:LocalClient: error sending|ProcFamilyClient: failed to (?:start|read)|error writing to named pipe)",
)
_QUIET = "|".join((*_HARMLESS, *_USERS_TEXT, *_ECHOES))

UNKNOWN_ERROR = Message(
    "unknown_error",
    "A line speaks of an error, and is neither in the catalog nor known to be harmless.",
    Wording(
        # A hold reason or a command line can be long, and HTCondor's own words come first.
        rf"(?!{_QUIET})(?:.{{0,160}} |){ERROR_WORDS}{_NOT_IN_A_NAME}",
        "ERROR: failed to move /var/log/condor/.startd_claim_id.slot1.new into place, removing",
    ),
    counted=False,
)

_VARYING = re.compile(
    r"""<[^>]*>?|"[^"]*"|(?<!\w)'[^']*'"""  # addresses and quoted text
    r"|[^\s(),=]*[/\\@][^\s(),]*"  # paths, URLs and users
    r"|(?<![\w.-])(?:[\w-]+(?:\.[\w-]+)+|[\w-]*\d[\w-]*)"  # hosts, files, ids and numbers
    r"|(?<=\buser )\w+|(?<=\bowner )\w+"
)
_LONGEST_SHAPE = 200


def shape_of(error: str) -> str:
    """The error with `*` in place of all that varies from one case to the next."""
    return _VARYING.sub("*", error[: 5 * _LONGEST_SHAPE])[:_LONGEST_SHAPE]


def is_fatal(error: str) -> bool:
    return bool(re.search(r"(?i)(?<!non-)(?<!not )\bfatal\b|\bexiting\b", error))
