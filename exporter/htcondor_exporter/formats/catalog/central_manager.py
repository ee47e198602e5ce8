"""Messages of the collector and the negotiator."""

from htcondor_exporter.formats.message import JOB, LONGER_THAN_A_RESTART, Concern, Message, Wording

_COLLECTOR = ("CollectorLog",)
_NEGOTIATOR = ("NegotiatorLog",)
_OF_A_SUBMITTER = r"(?P<user>\S{1,300}) <(?P<schedd>[^?>\s]{1,100})"

MESSAGES = (
    Message(
        "job_rejected",
        "The negotiator found no slot for a job in this cycle.",
        Wording(
            rf"Rejected {JOB} {_OF_A_SUBMITTER}\S*: (?P<reason>.{{1,200}})",
            "      Rejected 88.0 mira@example.org <192.0.2.10:9618?sock=schedd>: no match found",
        ),
        logs=_NEGOTIATOR,
        counted=False,
    ),
    Message(
        "job_matched",
        "The negotiator found a slot for a job.",
        Wording(
            f"Matched {JOB} {_OF_A_SUBMITTER}",
            "      Matched 89.0 remy@example.org <192.0.2.10:9618> preempting none <192.0.2.4:9618> slot1@n4",
        ),
        logs=_NEGOTIATOR,
        counted=False,
    ),
    Message(
        "schedd_unreachable",
        "The negotiator could not talk to a schedd.",
        Wording(
            r"Failed to (?:connect to|send (?:NEGOTIATE command|negotiation header|submitterName/eom) to) "
            r"(?P<submitter>[^\s(]{1,300})",
            "    Failed to send NEGOTIATE command to mira@example.org (<192.0.2.10:9618>)",
        ),
        Wording("Failed to get reply from schedd", "    Failed to get reply from schedd"),
        logs=_NEGOTIATOR,
        concern=Concern(
            "notice",
            "While this goes on, the jobs of that schedd get no slots. See whether it runs, and whether its "
            "ALLOW_NEGOTIATOR admits the negotiator.",
            headline="The negotiator cannot reach the schedd of {submitter}",
            alert="HTCondorJobsNotNegotiated",
            warning_after=LONGER_THAN_A_RESTART,
        ),
    ),
    Message(
        "ad_ignored",
        "An ad lacks what is needed to use it.",
        Wording("Could not make hashkey", "Could not make hashkey --- ignoring ad"),
        Wording(
            "WARNING: ignoring submitter ad with ", "WARNING: ignoring submitter ad with invalid name: mira"
        ),
        logs=_COLLECTOR + _NEGOTIATOR,
        concern=Concern("notice", "Find who sends it: usually a script that runs condor_advertise."),
    ),
    Message(
        "forwarding_failed",
        "The collector could not pass ads on to another collector.",
        Wording(
            "(?:Failed to connect to CONDOR_VIEW_HOST|Can't (?:send|forward) .{1,40} to View Collector) ",
            "Can't send command 0 to View Collector cm2.example.org",
        ),
        logs=_COLLECTOR,
        concern=Concern(
            "notice",
            "See whether the collector in CONDOR_VIEW_HOST runs, and whether it allows this one to write.",
            warning_after=LONGER_THAN_A_RESTART,
        ),
    ),
    Message(
        "draining_failed",
        "The defrag daemon could not find or drain machines.",
        Wording(
            "(?:Failed to send request to drain |Unable to cancel draining on |Couldn't fetch startd ads)",
            "Failed to send request to drain slot1@node07: Failed to start DRAIN_JOBS command",
        ),
        logs=("DefragLog",),
        concern=Concern(
            "notice",
            "While this goes on, no room is made for large jobs. The startds must allow the defrag daemon "
            "ADMINISTRATOR access.",
        ),
    ),
    Message(
        "rank_unusable",
        "A rank expression of the negotiator gives no number.",
        Wording(
            r"Failed to evaluate (?P<knob>[A-Z_]{1,60}) expression",
            "Failed to evaluate NEGOTIATOR_PRE_JOB_RANK expression to a float.",
        ),
        logs=_NEGOTIATOR,
        concern=Concern(
            "notice",
            "Give each attribute in it a default, as in (Attribute ?: 0).",
            commands=("condor_config_val -negotiator {knob}",),
        ),
    ),
)
