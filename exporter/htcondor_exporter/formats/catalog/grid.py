"""Messages of the job router and the grid manager, which pass jobs on to other batch systems."""

from htcondor_exporter.formats.message import JOB, LONGER_THAN_A_RESTART, Concern, Message, Wording

_ROUTER = ("JobRouterLog",)
_GRID_MANAGER = ("GridmanagerLog",)

MESSAGES = (
    Message(
        "route_failed",
        "The job router could not submit, update or finish a routed job.",
        Wording(
            r"JobRouter failure \([^)\n]{0,200}?route=(?P<route>[^)\n]{1,200})\): ",
            "JobRouter failure (src=1562.0,route=Local_Batch): failed to submit job",
        ),
        Wording("JobRouter failure ", "JobRouter failure (1562.0): failed to place job on hold."),
        logs=_ROUTER,
        concern=Concern(
            "warning",
            "The router tries again and again. The schedd that receives the jobs logs why it refuses them.",
            headline="The job router fails on route {route}",
            commands=("condor_job_router_info -config",),
        ),
    ),
    Message(
        "router_submit_failed",
        "The job router could not write to a schedd's queue.",
        Wording(
            "(?:Unable to connect(?: to schedd|): |Failed to (?:commit job submission|create a new|spool "
            "job))",
            "Unable to connect to schedd: Qmgmt:4004:SetEffectiveOwner(mira) failed with errno=13",
        ),
        Wording(
            r"ERROR \(.{0,500}?\) (?:Unable to connect|Failed to|Can't find address)",
            "ERROR (schedd ce1.example.org at pool cm.example.org:9618) Can't find address of schedd",
        ),
        logs=_ROUTER,
        concern=Concern(
            "warning",
            "Check JOB_ROUTER_SCHEDD2_NAME and JOB_ROUTER_SCHEDD2_POOL. For SetEffectiveOwner, the receiving "
            "schedd's QUEUE_SUPER_USER_MAY_IMPERSONATE must match the job's owner.",
        ),
    ),
    Message(
        "route_invalid",
        "A route of the job router cannot be used.",
        Wording(
            r"(?:JobRouter CONFIGURATION ERROR|JobRouter: route \S+ is not valid"
            r"|ERROR in (?:route|transform) \S+ : \S|route '.{1,200}' from JOB_ROUTER_ROUTE_NAMES not found)",
            "JobRouter: route Local_Batch is not valid: GridResource is missing",
        ),
        Wording(
            "JobRouter WARNING: .{1,200}(?:are no longer supported|so job routing will not take place)",
            "JobRouter WARNING: JOB_ROUTER_ROUTE_NAMES is not defined, so job routing will not take place.",
        ),
        logs=_ROUTER,
        concern=Concern(
            "warning",
            "Correct the route, and run condor_reconfig.",
            commands=("condor_job_router_info -config",),
        ),
    ),
    Message(
        "grid_resource_down",
        "The grid manager cannot reach a remote system.",
        Wording(
            "resource (?P<resource>.{1,300}) is (?:now|still) down", "resource ce1.example.org is now down"
        ),
        logs=_GRID_MANAGER,
        concern=Concern(
            "warning",
            "Its jobs stay idle. See whether it answers, and whether it accepts the user's credential.",
            headline="The grid resource {resource} is down",
        ),
    ),
    Message(
        "grid_request_failed",
        "A remote system refused to submit, show or cancel a job.",
        Wording(
            rf"\({JOB}\) (?P<request>\w{{1,40}})\(\) failed",
            "(12.0) blah_job_submit() failed: submission command failed (exit code = 1)",
        ),
        logs=_GRID_MANAGER,
        concern=Concern("warning", "Submit a small job to that system by hand, as the same user."),
    ),
    Message(
        "gahp_failed",
        "A helper program of the grid manager could not be started, or died.",
        Wording(
            "(?:Failed to (?:start|read|query) GAHP server|No path to start gahp|GAHP: Failed to "
            r"|GAHP command '\w+' failed|Gahp Server \(pid=\d+\) (?:died|exited with status [1-9]))",
            "Failed to read GAHP server version",
        ),
        Wording(r"[A-Z]\w{1,20}_GAHP not defined", "EC2_GAHP not defined!"),
        logs=_GRID_MANAGER,
        concern=Concern(
            "warning", "Check the *_GAHP settings. For a remote batch system, try the SSH login by hand."
        ),
    ),
    Message(
        "proxy_unusable",
        "A job's X.509 proxy cannot be read.",
        Wording(
            "Failed to get (?:expiration time|identity) of proxy ",
            "Failed to get expiration time of proxy /tmp/x509up_u1000: unable to read proxy file",
        ),
        logs=_GRID_MANAGER,
        concern=Concern("notice", "Have its owner renew the proxy.", warning_after=LONGER_THAN_A_RESTART),
    ),
    Message(
        "grid_manager_failed",
        "A grid manager could not be started, or ended with an error.",
        Wording(
            r"condor_gridmanager \(PID \d+, owner (?P<user>[^)\n]{1,300})\) exited "
            "(?:with return code [1-9]|due to)",
            "condor_gridmanager (PID 812, owner mira) exited with return code 4.",
        ),
        Wording("ERROR - GRIDMANAGER not defined", "ERROR - GRIDMANAGER not defined in config file"),
        logs=("SchedLog",),
        concern=Concern("warning", "Read the end of that user's GridmanagerLog. Code 44 means it has none."),
    ),
)
