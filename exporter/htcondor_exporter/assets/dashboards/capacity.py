"""Capacity: the last 30 days for a manager, from recording rules alone."""

from grafana_foundation_sdk.models.dashboard import Dashboard

from htcondor_exporter.assets.dashboards.board import Lines, board
from htcondor_exporter.assets.dashboards.panels import Column, Limits, Panel, graph, link, stat, table
from htcondor_exporter.assets.dashboards.promql import recorded
from htcondor_exporter.assets.dashboards.site import Site

_CLAIMED = 'state="claimed"'
_UNRECORDED = "Nothing was claimed, or the capacity rules are not loaded"


def _total(series: str, by: str = "", *matchers: str, over: str = "$__range") -> str:
    """Each sample is one minute's amount."""
    level, name = series.split(":")
    minutes = recorded(f"{level}:htcondor_{name}:increase1m", *matchers)
    return f"sum by ({by}) (sum_over_time({minutes}[{over}]))"


def _minutes_recorded(over: str) -> str:
    return f"max(count_over_time({recorded('pool:htcondor_core_hours:increase1m')}[{over}]))"


def _mean(series: str, by: str) -> str:
    """Hours for each hour of a graph's step, which is the mean number of cores."""
    return f"60 * {_total(series, by, over='$__interval')} / scalar({_minutes_recorded('$__interval')})"


def _claimed(resource: str) -> str:
    return f"({_total(f'pool:{resource}_hours', '', _CLAIMED)} or 0 * {_total(f'pool:{resource}_hours')})"


def _use(title: str, resource: str) -> Panel:
    return stat(
        title,
        "Claimed hours over those on offer. Low is spare hardware; near 100% with long waits is too little.",
        f"{_claimed(resource)} / ({_total(f'pool:{resource}_hours')} > 0)",
        unit="percentunit",
        empty="None seen",
    )


def _efficiency(by: str = "", over: str = "$__range") -> str:
    used, given = (_total(f"group:{each}_core_hours", by, over=over) for each in ("used", "allocated"))
    return f"{used} / ({given} > 0)"


def _wait(over: str) -> str:
    return f"{_total('pool:job_wait_seconds', over=over)} / ({_total('pool:jobs_started', over=over)} > 0)"


def _trend(
    title: str, description: str, legend: str, query: str, unit: str = "short", empty: str = ""
) -> Panel:
    panel = graph(title, description, {legend: query}, unit=unit, stacked=unit == "short", empty=empty)
    return panel.interval("2m").max_data_points(180)


_DELIVERED: Lines = [
    [
        stat("Core-hours", "Claimed by jobs. Compare it with the period before.", _claimed("core")),
        _use("CPUs in use", "core"),
        stat("GPU-hours", "Claimed by jobs. Compare it with the period before.", _claimed("gpu")),
        _use("GPUs in use", "gpu"),
        stat(
            "CPU efficiency",
            "What running jobs used of the CPUs that they were given. Low is jobs that ask for too many.",
            _efficiency(),
            unit="percentunit",
        ),
        stat(
            "Mean queue wait",
            "From submission to the first start. It grows when demand outruns the pool.",
            _wait("$__range"),
            unit="s",
            empty="No starts seen",
        ),
        stat(
            "Time recorded",
            "The share of this time range that has data. Below 100%, every total is too low: Prometheus "
            "keeps 15 days unless its retention is raised.",
            f"clamp_max(60 * {_minutes_recorded('$__range')} / $__range_s, 1)",
            Limits(warning=0.95, low=True),
            unit="percentunit",
        ),
    ],
    [
        _trend(
            "Cores by state",
            "The top of the stack is the hardware. A wide unclaimed band is capacity that nobody used.",
            "{{state}}",
            _mean("pool:core_hours", "state"),
        ),
        _trend(
            "Cores by group",
            "The ten largest groups. One that always fills the pool is the case for more hardware.",
            "{{group}}",
            f"{_mean('group:core_hours', 'group')} "
            f"and topk(10, {_total('group:core_hours', 'group').replace('])', '] @ end())')})",
            empty=_UNRECORDED,
        ),
    ],
]

_BY_GROUP = "pool, group"
_USED = _total("group:core_hours", _BY_GROUP)
_ALLOWED = _total("group:quota_core_hours", _BY_GROUP)

_WHO: Lines = [
    [
        table(
            "Groups against their allocation",
            "Above 100% of its quota, a group lived on others' surplus. Far below, its quota could go "
            "elsewhere.",
            ["group"],
            Column("Core-hours", _USED),
            Column("Of quota", f"{_USED} / ({_ALLOWED} > 0)", "percentunit"),
            Column("Efficiency", _efficiency(_BY_GROUP), "percentunit"),
            Column("GPU-hours", _total("group:gpu_hours", _BY_GROUP)),
            empty=_UNRECORDED,
        ).height(8),
    ],
    [
        table(
            title,
            "One user with most of the hours is worth a talk about efficiency.",
            ["user"],
            Column(heading, _total(f"user:{resource}_hours", "pool, user")),
            links={"user": link("users", user="user")},
            empty=_UNRECORDED,
        ).height(8)
        for title, heading, resource in (
            ("Largest users", "Core-hours", "core"),
            ("Largest users of GPUs", "GPU-hours", "gpu"),
        )
    ],
]

_ENOUGH: Lines = [
    [
        _trend(
            "Mean queue wait",
            "Of the jobs that started then. A level that rises from week to week is a pool that is too "
            "small.",
            "wait",
            _wait("$__interval"),
            "s",
            empty="No job started, or the capacity rules are not loaded",
        ),
        _trend(
            "CPU efficiency",
            "A fall is jobs that wait for input, or that ask for more CPUs than they use.",
            "used of given",
            _efficiency(over="$__interval"),
            "percentunit",
            empty=_UNRECORDED,
        ),
    ],
]


def dashboard(site: Site) -> Dashboard:
    return board(
        "capacity",
        "Capacity",
        "What the pool delivered, to whom, and whether it was enough.",
        {"What did the pool deliver?": _DELIVERED, "Who used it?": _WHO, "Was it enough?": _ENOUGH},
        span="30d",
        refresh="1h",
    )
