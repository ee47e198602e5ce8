"""Users and groups: why a user's job is idle, or held."""

from grafana_foundation_sdk.models.dashboard import Dashboard

from htcondor_exporter.assets.dashboards import host_panels
from htcondor_exporter.assets.dashboards.board import Lines, board
from htcondor_exporter.assets.dashboards.hosts import Servers
from htcondor_exporter.assets.dashboards.panels import (
    ANY_WARNS,
    Column,
    Limits,
    Panel,
    graph,
    link,
    stat,
    table,
    those_above_zero,
)
from htcondor_exporter.assets.dashboards.promql import (
    SCHEDD,
    USER,
    largest,
    of_pool,
    of_schedds,
    once,
    raw,
    recorded,
    zero_if,
)
from htcondor_exporter.assets.dashboards.site import Site
from htcondor_exporter.formats.matchmaking.reasons import MEANINGS

# A user with no jobs has no series, so the schedds' totals tell none from unknown.
_QUEUES = of_schedds("jobs", SCHEDD)
_HELD = of_schedds("user_held_jobs", SCHEDD, USER)
_LOOPING = once(raw("user_looping_jobs", SCHEDD, USER), "schedd", "user", "cause")
_PRIORITIES = of_pool("submitter_priority", USER)
_TO_THE_USER = {"user": link("users", user="user")}
_NO_SUBMITTER = "No such submitter has jobs, or the accounting collector is off or failing"
_BY_REASON = of_schedds("user_idle_jobs", SCHEDD, USER)
_ANY_REASONS = of_schedds("idle_jobs", SCHEDD)


def _jobs(status: str) -> str:
    return of_schedds("user_jobs", SCHEDD, USER, f'status=~"{status}"')


def _waiting(status: str) -> str:
    return "time() - " + of_schedds("user_oldest_job_timestamp_seconds", SCHEDD, USER, f'status=~"{status}"')


def _count(status: str, description: str, limits: Limits | None = None) -> Panel:
    return stat(
        f"{status.capitalize()} jobs", description, f"sum({_jobs(status)}) or {zero_if(_QUEUES)}", limits
    )


def _with_command(series: str) -> str:
    return f'label_replace({series}, "run_there", "htcondor-exporter why --user $1", "user", "([^@]*).*")'


def _with_meaning(series: str) -> str:
    for reason, meaning in MEANINGS.items():
        series = f'label_replace({series}, "meaning", "{meaning}", "reason", "{reason}")'
    return series


def _of_their_groups(metric: str) -> str:
    return f"{of_pool(metric)} and on (pool, group) {_PRIORITIES}"


def _where_panels(site: Site) -> Lines:
    return [
        [
            _count("running", "With none, and idle jobs that are old, see the priority and the quota below."),
            _count("idle", "Waiting for a slot. Bad only if they wait long beside unclaimed CPUs."),
            _count("held", "They stay held until they are released or removed.", ANY_WARNS),
            stat(
                "Longest idle",
                "If it is far longer than other users wait, see the reasons below.",
                f"max({_waiting('idle')}) or ({zero_if(_QUEUES)} unless count({_jobs('idle')} > 0))",
                unit="s",
            ),
            stat(
                "Looping jobs",
                "Held and released, or restarted, over and over. They burn the user's share and never "
                "finish.",
                f"sum({_LOOPING}) or {zero_if(of_schedds('looping_jobs', SCHEDD))}",
                Limits(warning=site.thresholds["looping_jobs"]),
            ),
            stat(
                "Unclaimed CPUs",
                "In the whole pool. With none, idle jobs just wait their turn; with many, they do not match.",
                "sum({}) or {}".format(
                    of_pool("slot_cpus", 'state="unclaimed"'), zero_if(of_pool("slot_cpus"))
                ),
            ),
            host_panels.blind_spots(
                Servers(
                    machines=f"{recorded('instance:htcondor_exporter:info')} "
                    f"and on (pool, instance) {raw('schedd_up', SCHEDD)}"
                )
            ),
        ],
        [
            table(
                "Who is waiting, and what to run next",
                "Idle and held jobs. The command says why they wait, and what would help.",
                ["user", "status", "schedd", "run_there"],
                Column("Jobs", _with_command(f"{_jobs('idle|held')} > 0")),
                Column("Longest wait", _with_command(_waiting("idle|held")), "s"),
                links=_TO_THE_USER,
                all_clear=("No job is idle or held", _QUEUES),
            ).height(7),
        ],
    ]


_IDLE: Lines = [
    [
        table(
            "Why they wait",
            "Each idle job has one reason. With a reason that starts with no_machine, it waits until the job "
            "or the pool is changed.",
            ["user", "reason", "meaning"],
            Column("Jobs", _with_meaning(f"sum by (pool, user, reason) ({_BY_REASON})")),
            links=_TO_THE_USER,
            all_clear=("No job is idle", _ANY_REASONS),
        ).height(7),
        graph(
            "Idle jobs by reason",
            "A band of machines_busy is a full pool. One of can_start that lasts is slow matchmaking, or "
            "many jobs that fit the same few slots.",
            those_above_zero("reason", f"({_BY_REASON} or {zero_if(_ANY_REASONS)})"),
            stacked=True,
        ),
    ],
    [
        table(
            "Priority and ceiling",
            "A lower priority value gets a larger share, so the last in line are on top. Usage at the "
            "ceiling gets no more slots. Usage is in CPUs, unless SLOT_WEIGHT says otherwise.",
            ["submitter", "group"],
            Column("Priority", _PRIORITIES),
            Column("Factor", raw("submitter_priority_factor", USER)),
            Column("Usage", of_pool("submitter_usage", USER)),
            Column("Ceiling", of_pool("submitter_ceiling", USER)),
            empty=_NO_SUBMITTER,
        ),
        table(
            "Quota of their groups",
            "A group at its quota, with demand above it, waits for its own jobs unless it accepts surplus.",
            ["group"],
            Column("Demand", _of_their_groups("group_demand")),
            Column("Usage", _of_their_groups("group_usage")),
            Column("Quota", _of_their_groups("group_quota")),
            empty=_NO_SUBMITTER,
        ),
    ],
    [
        graph(
            "Jobs",
            "Idle jobs that stay level while none runs are not getting matches.",
            {
                "{{status}}": f"sum by (status) ({_jobs('idle|running|held')})",
                "none": f"{zero_if(_QUEUES)} unless count({_jobs('idle|running|held')})",
            },
        ),
        graph(
            "Claimed CPUs",
            "The ten largest users. One who fills the pool is why the others wait.",
            {"{{user}}": largest(of_pool("user_slot_cpus", USER), "user")},
            stacked=True,
            empty="No CPU was claimed, or the slots collector is off or failing",
        ),
        graph(
            "Priority",
            "The ten worst. It rises with use, and halves each PRIORITY_HALFLIFE without.",
            {"{{submitter}}": largest(_PRIORITIES, "submitter")},
            empty=_NO_SUBMITTER,
        ),
    ],
]

_HOLDS: Lines = [
    [
        table(
            "Held jobs by reason",
            "A transfer error is usually a missing file, and job_out_of_resources too small a request.",
            ["user", "reason"],
            Column("Jobs", f"sum by (pool, user, reason) ({_HELD}) > 0", limits=ANY_WARNS),
            links=_TO_THE_USER,
            all_clear=("No job is held", _QUEUES),
        ),
        table(
            "Looping jobs by cause",
            "`held` is usually a periodic_release that retries what cannot work.",
            ["user", "cause"],
            Column("Jobs", f"sum by (pool, user, cause) ({_LOOPING}) > 0", limits=ANY_WARNS),
            links=_TO_THE_USER,
            all_clear=("No job is looping", of_schedds("looping_jobs", SCHEDD)),
        ),
    ],
    [
        graph(
            "Held jobs",
            "A step shows when the cause began.",
            those_above_zero("reason", f"({_HELD} or {zero_if(_QUEUES)})"),
            stacked=True,
        ),
    ],
]


def dashboard(site: Site) -> Dashboard:
    return board(
        "users",
        "Users and groups",
        "Why a user's job is idle, or held. Choose the user at the top, or in a table.",
        {
            "Where are my jobs?": _where_panels(site),
            "Why is my job idle?": _IDLE,
            "Why is my job held?": _HOLDS,
        },
        variables={
            "user": recorded("schedd:htcondor_user_jobs:max"),
            "schedd": recorded("schedd:htcondor_schedd:info"),
        },
    )
