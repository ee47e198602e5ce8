"""Pool: is anything wrong, and then capacity, use and demand."""

from grafana_foundation_sdk.models.dashboard import Dashboard

from htcondor_exporter.assets.dashboards import host_panels
from htcondor_exporter.assets.dashboards.board import Lines, board
from htcondor_exporter.assets.dashboards.hosts import Hosts
from htcondor_exporter.assets.dashboards.panels import (
    ANY_IS_BAD,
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
    MACHINE,
    how_many,
    largest,
    of_pool,
    of_schedds,
    once,
    raw,
    recorded,
    zero_if,
)
from htcondor_exporter.assets.dashboards.site import Site

_HOSTS = Hosts()
_RULES_RUN = recorded("instance:htcondor_exporter:info")
_PRESENT = recorded("daemon:htcondor_daemon_present:max", MACHINE)
_RESPONDING = recorded("daemon:htcondor_daemon_responding:max", MACHINE)
_CLAIMED = 'state="claimed"'
_AGES = ("0-10m", "10m-1h", "1h-6h", "6h-1d", "1d-7d", "7d+")
_IDLE = 'status="idle"'


def _firing(*matchers: str) -> str:
    return recorded("ALERTS", 'alertname=~"HTCondor.+"', 'alertstate="firing"', *matchers)


def _alert_count(title: str, description: str, severity: str, limits: Limits) -> Panel:
    rows = once(_firing(f'severity="{severity}"'), "alertname", "machine")
    return stat(title, description, f"count({rows}) or {zero_if(_RULES_RUN)}", limits)


def _alerts(site: Site) -> Panel:
    critical = _firing('severity="critical"')
    firing = f"2 * {critical} or {_firing()}"
    # An alert without a machine links to all of them.
    firing = f'label_replace({firing}, "machine", "All", "machine", "")'
    for name, alerts in site.alerts_by_dashboard.items():
        firing = f'label_replace({firing}, "dashboard", "{name}", "alertname", "{"|".join(alerts)}")'
    onward = link("${__data.fields.dashboard}", machine="machine")
    return table(
        "Firing alerts",
        "Critical ones first. Each links to the dashboard that explains it.",
        ["alertname", "machine", "dashboard"],
        Column(
            "Severity", firing, words={0: ("none", "green"), 1: ("warning", "orange"), 2: ("critical", "red")}
        ),
        links={"alertname": onward, "dashboard": onward},
        all_clear=("No alert is firing", _RULES_RUN),
    ).height(7)


def _use(title: str, metric: str) -> Panel:
    total = f"sum({of_pool(metric)})"
    return stat(
        title,
        "The share that is claimed. A low share while jobs are idle means that they do not match.",
        f"(sum({of_pool(metric, _CLAIMED)}) or 0 * {total}) / ({total} > 0)",
        unit="percentunit",
        empty="None seen",
    )


def _jobs(status: str, description: str, see: str) -> Panel:
    jobs = of_schedds("jobs", f'status="{status}"')
    return stat(f"{status.capitalize()} jobs", description, f"sum({jobs})", see=see)


def _wrong_panels(site: Site) -> Lines:
    return [
        [
            _alert_count(
                "Critical alerts", "Firing now. Each is worth waking someone.", "critical", ANY_IS_BAD
            ),
            _alert_count("Warnings", "Firing now. Each is worth a ticket.", "warning", ANY_WARNS),
            stat(
                "Collectors down",
                "Entries of COLLECTOR_HOST that answer no exporter. With none left, no job is matched.",
                how_many(recorded("address:htcondor_central_manager_up:max"), "== 0"),
                ANY_IS_BAD,
                see="central-manager",
            ),
            stat(
                "Daemons missing",
                "Their ads expired from the collector with no clean shutdown: dead, hung or cut off.",
                how_many(_PRESENT, "== 0"),
                ANY_IS_BAD,
            ),
            stat(
                "Daemons silent",
                "They do not answer a direct query: the quick sign of a hang. Their jobs are missing below.",
                how_many(_RESPONDING, "== 0"),
                ANY_IS_BAD,
            ),
            host_panels.crash_count(_HOSTS),
            host_panels.blind_spots(_HOSTS),
        ],
        [_alerts(site), host_panels.log_messages(_HOSTS)],
        [
            table(
                "Which daemons are missing or silent",
                "Missing from the collector, not answering a direct query, or late with two updates or more.",
                ["machine", "daemon", "name"],
                Column(
                    "State",
                    f"3 + ({_PRESENT} == 0) or 2 + ({_RESPONDING} == 0) or {_PRESENT} "
                    f"and on (pool, daemon, name) {raw('daemon_missed_updates')}",
                    words={
                        0: ("well", "green"),
                        1: ("late", "orange"),
                        2: ("silent", "red"),
                        3: ("missing", "red"),
                    },
                ),
                all_clear=("Every daemon is there", _PRESENT),
            ),
            host_panels.crashes(_HOSTS),
        ],
    ]


_USE: Lines = [
    [
        stat(
            "Machines",
            "Execute machines in the collector. A fall that nobody planned is an outage.",
            f"sum({of_pool('machines')})",
            see="execute-points",
        ),
        stat(
            "CPUs", "In all slots, backfill apart. It falls when machines go.", f"sum({of_pool('slot_cpus')})"
        ),
        _use("CPUs in use", "slot_cpus"),
        _use("Memory in use", "slot_memory_bytes"),
        _use("GPUs in use", "slot_gpus"),
        _jobs(
            "running", "On every schedd that answers. A sudden fall is a lost schedd or rack.", "access-point"
        ),
        _jobs("idle", "Waiting for a slot. Bad only beside unclaimed CPUs.", "users"),
        _jobs("held", "They stay until someone acts. A jump is usually one cause.", "users"),
    ],
    [
        graph(
            "CPUs by state",
            "The top of the stack is the pool's hardware. A notch in it is machines that dropped out.",
            {"{{state}}": f"sum by (state) ({of_pool('slot_cpus')})"},
            stacked=True,
        ),
        graph(
            "Claimed CPUs by group",
            "The ten largest groups. One that crowds out the rest may have too large a quota.",
            {"{{group}}": largest(of_pool("group_slot_cpus"), "group")},
            stacked=True,
            empty="No CPU was claimed, or the slots collector is off or failing",
        ),
        graph(
            "Jobs",
            "Running that falls while idle rises means that jobs are not being started.",
            {"{{status}}": "sum by (status) ({})".format(of_schedds("jobs", 'status=~"idle|running|held"'))},
        ),
    ],
]

_DEMAND: Lines = [
    [
        graph(
            "CPUs wanted and free",
            "Both high at once is waste: the jobs do not fit the machines, or are not being negotiated. "
            "Stranded CPUs are free ones with no memory beside them.",
            {
                "wanted by idle jobs": f"sum({of_schedds('requested_cpus', _IDLE)})",
                "unclaimed": "sum({}) or {}".format(
                    of_pool("slot_cpus", 'state="unclaimed"'), zero_if(of_pool("slot_cpus"))
                ),
                "stranded": f"sum({once(raw('stranded_cpus'))})",
            },
        ),
        graph(
            "Idle jobs by reason",
            "machines_busy is real demand. Jobs with a no_machine reason would not start in an empty pool.",
            those_above_zero("reason", of_schedds("idle_jobs")),
            stacked=True,
        ),
    ],
    [
        graph(
            "Idle jobs by their wait",
            "A growing band of old jobs is work that is being passed over.",
            {age: "sum({}) > 0".format(of_schedds("jobs_by_age", _IDLE, f'age="{age}"')) for age in _AGES}
            | {"none": f"sum({of_schedds('jobs_by_age', _IDLE)}) == 0"},
            stacked=True,
        ),
        graph(
            "Jobs a minute",
            "Submitted above started for long is a backlog. Far more ended than started is jobs that "
            "restart.",
            {
                "submitted": f"60 * sum({of_schedds('schedd_jobs_submitted_total')})",
                "started": f"60 * sum({of_schedds('schedd_jobs_started_total')})",
                "runs ended": f"60 * sum({of_schedds('schedd_runs_ended_total')})",
            },
        ),
    ],
]


def dashboard(site: Site) -> Dashboard:
    return board(
        "pool",
        "Pool",
        "Is anything wrong, and then capacity, use and demand. `machine` narrows the daemons and logs only.",
        {
            "Is anything wrong?": _wrong_panels(site),
            "How full is the pool?": _USE,
            "Is demand being met?": _DEMAND,
        },
        variables={"machine": recorded("daemon:htcondor_daemon:info")},
    )
