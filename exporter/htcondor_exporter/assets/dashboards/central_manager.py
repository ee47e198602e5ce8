"""Central manager: negotiation, the collector's load, and lost updates."""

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
)
from htcondor_exporter.assets.dashboards.promql import (
    SCHEDD,
    how_many,
    increase,
    of_pool,
    of_schedds,
    once,
    rate,
    raw,
    recorded,
)
from htcondor_exporter.assets.dashboards.site import Site

_DAEMONS = 'daemon=~"collector|negotiator"'
_DUTY_CYCLE = recorded("daemon:htcondor_duty_cycle:ratio5m", _DAEMONS)
_COLLECTORS = recorded("address:htcondor_central_manager_up:max")
# There is no `machine` to choose: an alert about negotiation comes with that of its access point.
_HOSTS = Servers(machines=f"{recorded('daemon:htcondor_daemon:info', _DAEMONS)} or {_COLLECTORS}")
_SINCE_A_CYCLE = f"max(time() - {of_pool('negotiator_last_cycle_end_timestamp_seconds')})"


def _pause_limits(site: Site) -> Limits:
    return Limits(
        warning=site.thresholds["negotiator_pause_seconds"],
        critical=site.thresholds["negotiator_cycle_seconds"],
    )


def _last_cycle(metric: str) -> str:
    return f"sum({once(raw(f'negotiator_last_cycle_{metric}'), 'negotiator')})"


def _collectors(series: str) -> str:
    """Of those that report now: an increase outlives its counter."""
    reporting = f"{series} and {raw('collector_pending_queries')}"
    return f"sum({once(reporting, 'name')})"


def _well_panels(site: Site) -> Lines:
    return [
        [
            stat(
                "Collectors down",
                "Entries of COLLECTOR_HOST that answer no exporter. With none left, no job is matched.",
                how_many(_COLLECTORS, "== 0"),
                ANY_IS_BAD,
            ),
            stat(
                "Negotiators silent",
                "They do not answer a direct query: hung, or in the middle of a long cycle.",
                how_many(recorded("daemon:htcondor_daemon_responding:max", 'daemon="negotiator"'), "== 0"),
                ANY_IS_BAD,
            ),
            stat(
                "Since a cycle",
                "Orange is too long for a pause between cycles, and red too long for a cycle.",
                _SINCE_A_CYCLE,
                _pause_limits(site),
                unit="s",
            ),
            stat(
                "Submitters failed",
                "Their schedd did not answer the last cycle, or refused it. Their jobs get no matches.",
                f"sum({of_pool('negotiator_last_cycle_failed_submitters')})",
                ANY_WARNS,
            ),
            stat(
                "Updates lost",
                "In this time range. Many mean an overloaded collector, or UDP buffers that are too small.",
                _collectors(increase(raw("collector_lost_updates_total"))),
                ANY_WARNS,
            ),
            stat(
                "Queries dropped",
                "In this time range. The collector turned them away, since too many were waiting.",
                _collectors(increase(raw("collector_dropped_queries_total"))),
                ANY_WARNS,
            ),
            host_panels.crash_count(_HOSTS),
            host_panels.blind_spots(_HOSTS),
        ],
        [
            table(
                "Is each schedd negotiated with",
                "Jobs that need a match beside no requests are never considered: the schedd is too busy, or "
                "refuses the negotiator. With requests and no starts, they do not match.",
                ["schedd"],
                Column("Need a match", of_schedds("jobs_needing_match", SCHEDD)),
                Column("Requests a minute", f"60 * {of_schedds('schedd_resource_requests_total', SCHEDD)}"),
                Column("Starts a minute", f"60 * {of_schedds('schedd_jobs_started_total', SCHEDD)}"),
                links={"schedd": link("access-point", schedd="schedd")},
            ),
            host_panels.log_messages(_HOSTS),
        ],
    ]


def _negotiation_panels(site: Site) -> Lines:
    return [
        [
            graph(
                "Time since the last cycle",
                "A saw is healthy. A ramp is a negotiator that is stuck.",
                {"since its end": _SINCE_A_CYCLE},
                _pause_limits(site),
                unit="s",
            ),
            graph(
                "The last cycle's time by phase",
                "In whole seconds. A long fetch_ads is a slow collector; long matchmaking is a slow schedd, "
                "or many kinds of job.",
                {"{{phase}}": f"max by (phase) ({raw('negotiator_last_cycle_phase_duration_seconds')})"},
                unit="s",
                stacked=True,
            ),
            graph(
                "The last cycle's results",
                "Rejections with no matches mean that the pool is full, or that the jobs fit no slot.",
                {
                    "jobs considered": _last_cycle("considered_jobs"),
                    "matches": _last_cycle("matches"),
                    "rejections": _last_cycle("rejections"),
                },
            ),
            graph(
                "The last cycle's submitters",
                "Those that failed or ran out of time got no fair chance. At their share is normal in a full "
                "pool.",
                {
                    "all": _last_cycle("submitters"),
                    "at their share": _last_cycle("share_limited_submitters"),
                    "out of time": _last_cycle("out_of_time_submitters"),
                    "failed": _last_cycle("failed_submitters"),
                },
            ),
        ],
    ]


def _collector_panels(site: Site) -> Lines:
    return [
        [
            graph(
                "Duty cycle",
                "A collector near 100% loses updates. A negotiator may well be that busy in a large pool.",
                {"{{daemon}}": f"max by (daemon) ({_DUTY_CYCLE})"},
                unit="percentunit",
            ),
            graph(
                "Updates a second",
                "A fall in those received is machines that went quiet. Lost ones make ads expire.",
                {
                    "received": _collectors(rate(raw("collector_updates_total"))),
                    "lost": _collectors(rate(raw("collector_lost_updates_total"))),
                },
            ),
            graph(
                "Queries that wait",
                "For one of the collector's workers. A standing line is a client that asks for every ad in a "
                "loop.",
                {"waiting": _collectors(raw("collector_pending_queries"))},
            ),
            host_panels.workers(_HOSTS, "collector"),
        ],
        [
            graph(
                "Brokered connections a second",
                "CCB reaches daemons behind firewalls. Failures are jobs that cannot start on such machines.",
                {
                    "requested": _collectors(rate(raw("collector_ccb_requests_total"))),
                    "failed": _collectors(rate(raw("collector_ccb_failures_total"))),
                },
            ),
            host_panels.descriptors(_HOSTS, site),
            host_panels.memory(_HOSTS),
            host_panels.disks(_HOSTS, site),
        ],
    ]


def dashboard(site: Site) -> Dashboard:
    return board(
        "central-manager",
        "Central manager",
        "Negotiation, the collector's load, and lost updates.",
        {
            "Is the central manager well?": _well_panels(site),
            "Are jobs being matched?": _negotiation_panels(site),
            "Is the collector keeping up?": _collector_panels(site),
        },
        variables={"schedd": recorded("schedd:htcondor_schedd:info")},
    )
