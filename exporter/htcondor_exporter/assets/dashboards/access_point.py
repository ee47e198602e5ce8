"""Access point: a schedd's shadows, load, holds, transfers, DAGs and logs."""

from grafana_foundation_sdk.models.dashboard import Dashboard

from htcondor_exporter.assets.dashboards import host_panels
from htcondor_exporter.assets.dashboards.board import Lines, board
from htcondor_exporter.assets.dashboards.hosts import Servers
from htcondor_exporter.assets.dashboards.panels import (
    ANY_IS_BAD,
    ANY_WARNS,
    Column,
    Limits,
    graph,
    link,
    stat,
    table,
    those_above_zero,
)
from htcondor_exporter.assets.dashboards.promql import (
    MACHINE,
    SCHEDD,
    increase,
    of_schedds,
    once,
    per_minute,
    rate,
    raw,
    recorded,
    seeing,
)
from htcondor_exporter.assets.dashboards.site import Site

_SCHEDDS = recorded("schedd:htcondor_schedd:info", SCHEDD, MACHINE)
_REPORTERS = recorded("instance:htcondor_schedd_reporter:info", SCHEDD, MACHINE)
# Alerts on any host's disk, descriptors and logs link here, so a machine that is chosen needs no schedd.
_HOSTS = Servers(machines=_SCHEDDS, or_the_chosen_one=True)
_AS_DAEMON = ('daemon="schedd"', 'name=~"$schedd"')


def _shadow_wait_limits(site: Site) -> Limits:
    return Limits(critical=site.thresholds["shadow_wait_seconds"])


def _duty_cycle_limits(site: Site) -> Limits:
    return Limits(critical=site.thresholds["schedd_duty_cycle_ratio"])


def _merged(metric: str, *matchers: str) -> str:
    return of_schedds(metric, SCHEDD, MACHINE, *matchers)


def _reported(series: str, *labels: str) -> str:
    """Merges a schedd's series that no rule records."""
    return once(f"{series} and on (pool, instance, schedd) {_REPORTERS}", "schedd", *labels)


def _counted_here(series: str, *labels: str) -> str:
    """For what the exporter counts from a schedd's files, which goes on while the schedd is silent."""
    return once(_HOSTS.only(seeing(series)), "schedd", *labels)


def _as_schedd(daemons: str) -> str:
    return f'label_replace({daemons}, "schedd", "$1", "name", "(.*)")'


def _jobs(status: str) -> str:
    return _merged("jobs", f'status="{status}"')


def _latency(quantile: float) -> str:
    buckets = recorded("schedd:htcondor_shadow_spawn_latency_seconds_bucket:rate5m", SCHEDD, MACHINE)
    return f"histogram_quantile({quantile}, sum by (le) ({buckets}))"


def _busiest(metric: str, label: str) -> dict[str, str]:
    counter = raw(metric, SCHEDD)
    ranking = f"sum by ({label}) ({_reported(f'increase({counter}[$__range] @ end())', label)})"
    return {
        f"{{{{{label}}}}}": f"sum by ({label}) ({_reported(rate(counter), label)}) and topk(5, {ranking})"
    }


_ANSWERING = f"{once(raw('schedd_up', SCHEDD), 'schedd')} and on (pool, schedd) {_SCHEDDS}"
_BUSY = recorded("daemon:htcondor_duty_cycle:ratio5m", *_AS_DAEMON)
_DUTY_CYCLE = f"{_as_schedd(_BUSY)} and on (pool, schedd) {_REPORTERS}"
_SPAWN_FAILURES = "sum({})".format(
    _HOSTS.select("machine:htcondor_log_events:increase1m", 'event="shadow_spawn_failed"', through=per_minute)
)
_HELD = raw("job_events_total", SCHEDD, 'event="held"')


def _unexpected_holds(site: Site) -> str:
    holds = raw("job_holds_total", SCHEDD, f'reason!~"{site.expected_holds}"')
    return _counted_here(rate(holds), "reason")


_NO_EVENT_LOG = "Not seen: it needs EVENT_LOG, and an exporter on the access point"


def _well_panels(site: Site) -> Lines:
    return [
        [
            stat(
                "Schedds silent",
                "They answer no exporter, so their jobs are missing from every panel.",
                f"sum(1 - ({_ANSWERING}))",
                ANY_IS_BAD,
            ),
            stat(
                "Wait for a shadow",
                "The longest that a job has been marked running with no shadow, and so with no machine.",
                f"max({_merged('shadow_oldest_wait_seconds')})",
                _shadow_wait_limits(site),
                unit="s",
            ),
            stat(
                "Duty cycle",
                "The busiest schedd's share of five minutes. Near 100%, every client and job waits for it.",
                f"max({_DUTY_CYCLE})",
                _duty_cycle_limits(site),
                unit="percentunit",
            ),
            stat(
                "Descriptors",
                "The fullest daemon, against its limit. At 80% a schedd silently stops claiming machines.",
                f"max({_HOSTS.values('fds_in_use:ratio')})",
                Limits(critical=site.thresholds["open_fds_ratio"]),
                unit="percentunit",
            ),
            stat(
                "DAGMans killed",
                "By a signal, in this time range. The exporter's status page names each DAG.",
                f"sum({_counted_here(increase(raw('dagman_deaths_total', SCHEDD)), 'signal')})",
                ANY_WARNS,
            ),
            stat(
                "Looping jobs",
                "Held and released, or restarted, over and over. They burn slots and never finish.",
                f"sum({_merged('looping_jobs')})",
                Limits(warning=site.thresholds["looping_jobs"]),
                see="users",
            ),
            host_panels.crash_count(_HOSTS),
            host_panels.blind_spots(_HOSTS),
        ],
        [
            table(
                "Access points",
                "Silent ones first, then by the wait for a shadow. Choose one to narrow the dashboard to it.",
                ["schedd"],
                Column(
                    "Shadow wait",
                    f"{_merged('shadow_oldest_wait_seconds')} "
                    f"or on (pool, schedd) Inf + (({_ANSWERING}) == 0)",
                    "s",
                    _shadow_wait_limits(site),
                    words={"Infinity": ("silent", "red")},
                ),
                Column("Duty", _DUTY_CYCLE, "percentunit", _duty_cycle_limits(site)),
                Column("Running", _jobs("running")),
                Column("Idle", _jobs("idle")),
                Column("Held", _jobs("held")),
                links={"schedd": link("access-point", schedd="schedd")},
            ),
            host_panels.log_messages(_HOSTS),
        ],
    ]


def _shadows_panels(site: Site) -> Lines:
    return [
        [
            graph(
                "Longest wait for a shadow",
                "A ramp is a line of jobs that does not move: look at JOB_START_DELAY and "
                "next_job_start_delay.",
                {"longest wait": f"max({_merged('shadow_oldest_wait_seconds')})"},
                _shadow_wait_limits(site),
                unit="s",
            ),
            graph(
                "Jobs with and without a shadow",
                "Jobs that wait show as running in condor_q, and are not. Shadows stop at MAX_JOBS_RUNNING.",
                {
                    "shadows": f"sum({_merged('schedd_shadows')})",
                    "waiting for one": f"sum({_merged('shadow_waiting_jobs')})",
                },
            ),
            graph(
                "Shadow spawn latency",
                "From marked running to the fork, for runs that began in the last five minutes. A reused "
                "shadow counts as under a second, so trust the 99th percentile over the median.",
                {
                    "median": _latency(0.5),
                    "90th percentile": _latency(0.9),
                    "99th percentile": _latency(0.99),
                },
                unit="s",
            ),
            graph(
                "Shadow exits a minute",
                "`exited` is a job's own end. Exceptions, and shadows that could not be started, are bad.",
                {
                    **_HOSTS.per_minute("shadow_exits_total", "reason"),
                    "could not start": _SPAWN_FAILURES,
                },
            ),
        ],
    ]


def _load_panels(site: Site) -> Lines:
    return [
        [
            graph(
                "Where the schedd's time goes",
                "The stack is the duty cycle, as a mean over the schedds. Sockets are clients and shadows; "
                "timers are its own chores.",
                {
                    "{{handler}}": "avg by (handler) ({})".format(
                        _reported(
                            _as_schedd(rate(raw("daemon_handler_seconds_total", *_AS_DAEMON))), "handler"
                        )
                    )
                },
                _duty_cycle_limits(site),
                unit="percentunit",
                stacked=True,
            ),
            graph(
                "Costliest commands and timers",
                "Seconds of work a second, for the top five of each. One that stands out is the cause of a "
                "high duty cycle.",
                _busiest("schedd_command_seconds_total", "command")
                | _busiest("schedd_timer_seconds_total", "timer"),
                unit="percentunit",
            ).axis_soft_max(0.05),
            graph(
                "Commonest commands a second",
                "The top five. A flood of one is a client in a loop: GET_JOB_CONNECT_INFO is "
                "condor_ssh_to_job or condor_tail.",
                _busiest("schedd_commands_total", "command"),
            ),
        ],
        [
            host_panels.workers(_HOSTS, "schedd"),
            host_panels.descriptors(_HOSTS, site),
            host_panels.memory(_HOSTS),
        ],
    ]


def _jobs_panels(site: Site) -> Lines:
    return [
        [
            graph(
                "Jobs",
                "Running that falls while idle rises means that this schedd gets no matches.",
                {"{{status}}": "sum by (status) ({})".format(_merged("jobs", 'status=~"idle|running|held"'))},
            ),
            graph(
                "Jobs that ended, a minute",
                "By the job's own result. A rise in failures on every machine is the job, or a shared "
                "service.",
                {
                    "{{outcome}}": "60 * sum by (outcome) ({})".format(
                        _counted_here(rate(raw("job_terminations_total", SCHEDD)), "outcome")
                    )
                },
                stacked=True,
            ),
            graph(
                "Held jobs by reason",
                "In the queue. A step in one reason is one cause: `condor_q -hold` gives its message.",
                those_above_zero("reason", _merged("held_jobs")),
                stacked=True,
            ),
            graph(
                "New holds a minute",
                "Users' own holds count only in `all`. A reason that stays above the line is a storm.",
                {
                    "all": f"60 * sum({_counted_here(rate(_HELD))})",
                    "{{reason}}": f"60 * sum by (reason) ({_unexpected_holds(site)}) > 0",
                },
                Limits(critical=round(site.thresholds["holds_in_15m"] / 15, 2)),
                empty=_NO_EVENT_LOG,
            ),
        ],
    ]


def _transfers(operation: str, metric: str) -> str:
    return f"{operation} by (direction) ({_reported(raw(metric, SCHEDD), 'direction')})"


_TRANSFERS_AND_DAGS: Lines = [
    [
        graph(
            "Transfers",
            "An upload is a job's input. Any that wait mean that MAX_CONCURRENT_UPLOADS or _DOWNLOADS is "
            "reached.",
            {
                "{{direction}}s active": _transfers("sum", "schedd_transfers_active"),
                "{{direction}}s waiting": _transfers("sum", "schedd_transfers_waiting"),
            },
        ),
        graph(
            "Longest wait to transfer",
            "A job holds its slot while it waits, so minutes here are idle CPUs elsewhere.",
            {"{{direction}}": _transfers("max", "schedd_transfer_oldest_wait_seconds")},
            unit="s",
        ),
        graph(
            "DAGs",
            "A stalled DAG waits for held or idle jobs, or has a silent DAGMan. A failing one has a "
            "failed node.",
            {
                "running": "sum({})".format(_merged("dags", 'status="running"')),
                "failing": f"sum({_merged('dags_failing')})",
                "stalled": f"sum({_merged('dags_stalled')})",
            },
        ),
        graph(
            "DAG nodes",
            "`done` should grow. Futile nodes will never run, since one before them failed.",
            those_above_zero("state", _merged("dag_nodes")),
            stacked=True,
        ),
    ],
]


def _logs_panels(site: Site) -> Lines:
    return [
        [
            host_panels.log_lines(_HOSTS),
            host_panels.log_rotations(_HOSTS, site),
            host_panels.log_message_rates(_HOSTS),
            host_panels.disks(_HOSTS, site),
        ],
    ]


def dashboard(site: Site) -> Dashboard:
    return board(
        "access-point",
        "Access point",
        "A schedd's shadows, load, holds, transfers, DAGs and logs.",
        {
            "Are the access points well?": _well_panels(site),
            "Do jobs get their shadows?": _shadows_panels(site),
            "Is the schedd keeping up?": _load_panels(site),
            "Do jobs finish, or go on hold?": _jobs_panels(site),
            "Are transfers and DAGs moving?": _TRANSFERS_AND_DAGS,
            "Are the logs quiet, and is there room for them?": _logs_panels(site),
        },
        variables={
            "schedd": recorded("schedd:htcondor_schedd:info"),
            "machine": recorded("daemon:htcondor_daemon:info"),
        },
    )
