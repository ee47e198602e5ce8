"""Hours: what ended runs produced and wasted, and whose that is to mend, from recording rules alone."""

from collections.abc import Iterable

from grafana_foundation_sdk.models.common import GraphDrawStyle, VisibilityMode
from grafana_foundation_sdk.models.dashboard import Dashboard, DynamicConfigValue

from htcondor_exporter.assets.dashboards.board import Lines, board
from htcondor_exporter.assets.dashboards.panels import (
    FIRST_COLUMN,
    Column,
    Limits,
    Panel,
    graph,
    link,
    stat,
    table,
)
from htcondor_exporter.assets.dashboards.promql import SCHEDD, of_pool, of_schedds, recorded, zero_if
from htcondor_exporter.assets.dashboards.site import Site
from htcondor_exporter.formats.vacate_codes import SITES_WASTE, USERS_WASTE, WASTE, RunOutcome

_HOUR, _GIB = 3600, 2**30
_RANGE, _STEP = "$__range", "$__interval"
_COUNTED = recorded("schedd:htcondor_runs_counted:info", SCHEDD)
_WAS_COUNTED = f"last_over_time({_COUNTED}[{_RANGE}])"
_BY_USER, _BY_GROUP, _BY_OUTCOME = "pool, user", "pool, group", "pool, outcome"
_TO_THE_USER = {"user": link("users", user="user")}
_UNSEEN = "Not seen: no access point's runs collector reports, or the hours rules are not loaded"
_NONE_ENDED = "No such run has ended, or none was seen"
_NOT_THE_SITES = (*USERS_WASTE, RunOutcome.TRANSFER_FAILED)
_COLORS = {
    RunOutcome.SUCCESS: "green",
    RunOutcome.CHECKPOINTED: "super-light-green",
    RunOutcome.FAILED: "red",
    RunOutcome.OVER_LIMIT: "dark-orange",
    RunOutcome.REMOVED: "light-orange",
    RunOutcome.HELD: "yellow",
    RunOutcome.TRANSFER_FAILED: "purple",
    RunOutcome.EVICTED: "light-blue",
    RunOutcome.LOST: "dark-blue",
    RunOutcome.UNKNOWN: "#6e7079",
}


def _total(stem: str, by: str = "", *matchers: str, over: str = _RANGE) -> str:
    minutes = recorded(f"schedd:htcondor_{stem}:increase1m", SCHEDD, *matchers)
    return f"sum by ({by}) (sum_over_time({minutes}[{over}]))"


def _hours(stem: str, by: str = "", *matchers: str, over: str = _RANGE) -> str:
    return f"{_total(f'{stem}_seconds', by, *matchers, over=over)} / {_HOUR}"


def _of(outcomes: Iterable[RunOutcome]) -> str:
    return f'outcome=~"{"|".join(outcomes)}"'


def _share(stem: str, outcomes: Iterable[RunOutcome], by: str = "") -> str:
    whole = _total(f"{stem}_seconds", by)
    return f"({_total(f'{stem}_seconds', by, _of(outcomes))} or 0 * {whole}) / ({whole} > 0)"


def _sides(resource: str, by: str) -> tuple[str, str]:
    """Used and given. A user who used nothing has no sample of that."""
    unit = "byte_seconds" if resource == "memory" else "seconds"
    used, given = (_total(f"user_run_{resource}_{side}_{unit}", by) for side in ("used", "allocated"))
    return used, given


def _used_share(resource: str) -> str:
    return "({} or vector(0)) / {}".format(*_sides(resource, ""))


def _wait(rank: float, by: str = "", *matchers: str, over: str = _RANGE) -> str:
    buckets = _total("job_wait_seconds_bucket", f"le{by}", *matchers, over=over)
    return f"histogram_quantile({rank}, {buckets}) >= 0"


def _share_stat(title: str, description: str, query: str, empty: str = "None seen") -> Panel:
    return stat(title, description, query, unit="percentunit", empty=empty)


def _bars_by_outcome(title: str, description: str, stem: str) -> Panel:
    query = _hours(stem, "outcome", over=_STEP)
    panel = graph(title, description, {"{{outcome}}": query}, stacked=True, empty=_UNSEEN)
    for outcome, color in _COLORS.items():
        panel.override_by_name(outcome, [DynamicConfigValue("color", {"mode": "fixed", "fixedColor": color})])
    panel.draw_style(GraphDrawStyle.BARS).fill_opacity(85).line_width(0)
    return panel.interval("2m").max_data_points(42).height(10)


def _unused(title: str, description: str, resource: str, heading: str, unit_size: int = 1) -> Panel:
    used, given = _sides(resource, _BY_USER)
    # Unlike a difference, this keeps a user who used nothing, and still reads each series once.
    unused = f'sum by ({_BY_USER}) (label_replace({given}, "given", "yes", "", "") or -{used})'
    return table(
        title,
        description,
        ["user"],
        Column(heading, f"{unused} / {_HOUR * unit_size} > 0"),
        Column("Used", f"1 - {FIRST_COLUMN} * {_HOUR * unit_size} / {given}", "percentunit"),
        links=_TO_THE_USER,
        empty="No run with a measured use left any unused, or none was seen",
    ).height(8)


_PRODUCED: Lines = [
    [
        stat("Core-hours", "The cores that ended runs were given, times their length.", _hours("run_core")),
        _share_stat(
            "Useful",
            "The share of them in runs that succeeded, or that a checkpoint saved.",
            _share("run_core", (RunOutcome.SUCCESS, RunOutcome.CHECKPOINTED)),
        ),
        _share_stat(
            "Users' waste",
            "Runs that failed, passed a limit, or were removed or held.",
            _share("run_core", USERS_WASTE),
        ),
        _share_stat(
            "Failed transfers",
            "Runs whose input or output did not arrive. The job or a server may be at fault.",
            _share("run_core", (RunOutcome.TRANSFER_FAILED,)),
        ),
        _share_stat(
            "Site's waste",
            "Runs that were evicted, or lost with their machine, starter or shadow.",
            _share("run_core", SITES_WASTE),
        ),
        _share_stat(
            "Outcome unknown",
            "It may be waste too. Without JOB_EPOCH_HISTORY, only a job's last run has an outcome.",
            _share("run_core", (RunOutcome.UNKNOWN,)),
        ),
        stat("GPU-hours", "The GPUs that ended runs were given, times their length.", _hours("run_gpu")),
        stat(
            "Time recorded",
            "The share of this time range in which the runs of the least watched access point were counted. "
            "Below 100%, the totals may be too low.",
            f"clamp_max(60 * min(count_over_time({_COUNTED}[{_RANGE}])) / $__range_s, 1)",
            Limits(warning=0.95, low=True),
            unit="percentunit",
        ),
    ],
    [
        _bars_by_outcome(
            "Core-hours, by when their runs ended",
            "All of a run's hours are in the bar in which it ended, so one bar may exceed the pool's size.",
            "run_core",
        ),
        table(
            "Hours by outcome",
            "Jobs that still run are not here. The Capacity dashboard counts hours as they pass.",
            ["outcome"],
            Column("Core-hours", f"{_hours('run_core', _BY_OUTCOME)} > 0"),
            Column(
                "Share",
                f"{_hours('run_core', _BY_OUTCOME)} / on (pool) group_left () ({_hours('run_core', 'pool')})",
                "percentunit",
            ),
            Column("GPU-hours", _hours("run_gpu", _BY_OUTCOME)),
            Column("Runs", _total("runs", _BY_OUTCOME)),
            all_clear=("No run ended", _WAS_COUNTED),
            empty=_UNSEEN,
        ).height(12),
    ],
]

_WHOSE: Lines = [
    [
        table(
            "Users behind the most waste",
            "Wasted are the core-hours of runs that failed, passed a limit, were removed or held, or lost a "
            "transfer. `htcondor-exporter report --user NAME` gives the detail, fit to send to that user.",
            ["user"],
            Column("Wasted", _hours("user_run_core", _BY_USER, _of(_NOT_THE_SITES))),
            Column(
                "Of their hours", f"{FIRST_COLUMN} / ({_hours('user_run_core', _BY_USER)})", "percentunit"
            ),
            Column("Evicted or lost", _hours("user_run_core", _BY_USER, _of(SITES_WASTE))),
            links=_TO_THE_USER,
            all_clear=("No user is known to have wasted an hour", _WAS_COUNTED),
            empty=_UNSEEN,
        ).height(8),
        table(
            "Groups",
            "By each job's accounting group. Wasted is all that is known to be neither a success nor saved.",
            ["group"],
            Column("Core-hours", _hours("group_run_core", _BY_GROUP)),
            Column("Wasted", _share("group_run_core", WASTE, _BY_GROUP), "percentunit"),
            Column("GPU-hours", _hours("group_run_gpu", _BY_GROUP)),
            empty=_NONE_ENDED,
        ),
    ],
    [
        table(
            "Why runs were stopped",
            "The name of HTCondor's hold or vacate code, or the limit that was passed.",
            ["outcome", "cause"],
            Column("Runs", f"{_total('run_interruptions', f'{_BY_OUTCOME}, cause', _of(WASTE))} > 0"),
            all_clear=("No run is known to have been stopped", _WAS_COUNTED),
            empty=_UNSEEN,
        ).height(8),
        _bars_by_outcome("GPU-hours, by when their runs ended", "As for core-hours.", "run_gpu").height(8),
    ],
]


def _claimed_gpus(use: str, by: str = "") -> str:
    chosen = f'use="{use}"'
    return f"sum by ({by}) ({of_pool('user_claimed_gpus', chosen)})"


_NO_GPU_IS_CLAIMED = f"0 * sum({of_pool('slot_gpus')}) unless sum({of_pool('user_slot_gpus')}) > 0"
_GPUS_ARE_JUDGED = " or ".join((_claimed_gpus("idle"), _claimed_gpus("busy"), f"({_NO_GPU_IS_CLAIMED})"))

_USE: Lines = [
    [
        _share_stat(
            "CPU used",
            "The CPU time of runs, over the cores that they held.",
            _used_share("cpu"),
            "Not measured",
        ),
        _share_stat(
            "Memory used",
            "The peak of runs, over what they were given.",
            _used_share("memory"),
            "Not measured",
        ),
        _share_stat("GPU used", "It takes HTCondor's GPU monitor.", _used_share("gpu"), "Not measured"),
        stat(
            "GPUs claimed and idle now",
            "In the whole pool, at the end of the time range. It takes HTCondor's GPU monitor.",
            f"{_claimed_gpus('idle')} or {zero_if(_GPUS_ARE_JUDGED)}",
            empty="Not measured",
        ),
    ],
    [
        _unused("Unused cores", "The first rows should lower request_cpus.", "cpu", "Core-hours"),
        _unused(
            "Unused memory",
            "What runs were given beyond their peak. `report` names the request that would have been enough.",
            "memory",
            "GiB-hours",
            _GIB,
        ),
    ],
    [
        _unused(
            "Unused GPUs", "The time that ended runs held GPUs and did not use them.", "gpu", "GPU-hours"
        ),
        table(
            "Who holds idle GPUs now",
            "Their claims run no job, or their jobs have used under 1% of the GPUs since they started.",
            ["user"],
            Column("Idle", _claimed_gpus("idle", _BY_USER)),
            Column("Busy", _claimed_gpus("busy", _BY_USER)),
            Column("Not measured", _claimed_gpus("unmeasured", _BY_USER)),
            links=_TO_THE_USER,
            all_clear=("No GPU is known to be claimed and idle", _GPUS_ARE_JUDGED),
            empty="Not measured: no exporter sees the pool, or the GPU monitor does not run",
        ),
    ],
]

_WAITS: Lines = [
    [
        stat(
            f"{resource.upper()} jobs: {heading}",
            "From entering the queue to the first start, with any time on hold. An estimate from buckets.",
            _wait(rank, "", f'resource="{resource}"'),
            unit="s",
            empty="None seen",
        )
        for resource in ("cpu", "gpu")
        for heading, rank in (("median wait", 0.5), ("9 in 10 within", 0.9))
    ],
    [
        graph(
            "The wait that 9 in 10 jobs did not exceed",
            "A job counts when its first run ends. Jobs that still wait are on Users and groups.",
            {"{{resource}} jobs": _wait(0.9, ", resource", over=_STEP)},
            unit="s",
            empty=_NONE_ENDED,
        )
        .interval("2m")
        .max_data_points(42)
        .show_points(VisibilityMode.ALWAYS),
    ],
]


def _transfer_panels(site: Site) -> Lines:
    by = "pool, direction, protocol"
    return [
        [
            table(
                "Transfers",
                "The protocol cedar is HTCondor's own.",
                ["direction", "protocol"],
                Column("Files tried", f"{_total('transfers', by)} > 0"),
                Column("Failed", _total("transfers", by, 'outcome="failure"')),
                Column("Size", _total("transfer_bytes", by), "bytes"),
                all_clear=("No file was transferred", _WAS_COUNTED),
                empty=_UNSEEN,
            ).height(8),
            table(
                "Endpoints that fail now",
                "The users whose latest transfer with it, in the last hour, failed. It takes epoch history.",
                ["endpoint", "schedd"],
                Column(
                    "Users",
                    of_schedds("transfer_endpoint_failing_users", SCHEDD),
                    limits=Limits(warning=site.thresholds["endpoint_failing_users"]),
                ),
                all_clear=("No endpoint is known to fail", _COUNTED),
                empty=_UNSEEN,
            ),
        ]
    ]


def dashboard(site: Site) -> Dashboard:
    return board(
        "hours",
        "Hours",
        "What the hours produced, what was wasted, and whose that is to mend. A run counts when it ends.",
        {
            "A run counts when it ends. What did the hours produce?": _PRODUCED,
            "Whose waste is it?": _WHOSE,
            "Who asks for more than they use?": _USE,
            "How long did jobs wait?": _WAITS,
            "Do transfers work?": _transfer_panels(site),
        },
        variables={"schedd": recorded("schedd:htcondor_runs_counted:info")},
        span="7d",
        refresh="15m",
    )
