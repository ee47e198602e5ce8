"""What the exporter on any host can tell about it, for each dashboard that is about hosts."""

from htcondor_exporter.assets.dashboards.hosts import Hosts, Servers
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
)
from htcondor_exporter.assets.dashboards.promql import how_many
from htcondor_exporter.assets.dashboards.site import Site


def blind_spots(hosts: Hosts) -> Panel:
    return stat(
        "Blind spots",
        "Exporters that are down or have a failing source. Above 0, the other panels leave something out.",
        how_many(hosts.sight, "== 0"),
        ANY_WARNS,
        see="exporter",
    )


def crash_count(hosts: Hosts) -> Panel:
    return stat(
        "Daemon crashes",
        "Daemons that ended uncleanly in this time range, from MasterLog. Any is bad.",
        hosts.total("daemon_exits_total"),
        ANY_IS_BAD,
    )


def crashes(hosts: Hosts) -> Panel:
    return table(
        "Which daemons crashed",
        "Unclean exits in this time range. Read the end of that daemon's log before its restart.",
        ["machine", "daemon", "cause"],
        Column("Crashes", hosts.counted("daemon_exits_total", "daemon", "cause"), limits=ANY_IS_BAD),
        all_clear=("No daemon crashed", hosts.counting("daemon_exits_total")),
    )


def log_messages(hosts: Hosts) -> Panel:
    return table(
        "What the logs complain of",
        "Known bad messages in this time range. The exporter's status page has the place of each in its log.",
        ["machine", "log", "event"],
        Column("Lines", hosts.counted("log_events_total", "log", "event"), limits=ANY_WARNS),
        links={"machine": link("exporter", machine="machine")},
        all_clear=("No known bad message", hosts.counting("log_events_total")),
    )


def log_message_rates(hosts: Hosts) -> Panel:
    return graph(
        "Bad log messages a minute",
        "The one that rose first is usually nearest to the cause.",
        hosts.per_minute("log_events_total", "event"),
    )


def log_lines(hosts: Servers) -> Panel:
    return graph(
        "Log lines a minute",
        "A step of ten times or more is a client in a loop, or a debug level that was left on.",
        {"{{log}}": f"60 * sum by (log) ({hosts.values('log_lines:rate5m')})"},
    )


def log_rotations(hosts: Hosts, site: Site) -> Panel:
    return graph(
        "Log rotations a minute",
        "Above the line is a storm: the log is overwritten before anyone can read it.",
        hosts.per_minute("log_rotations_total", "log", f'log!~"{site.busy_logs}"', merge="max"),
        Limits(critical=round(site.thresholds["log_rotations_in_3m"] / 3, 2)),
    )


def descriptors(hosts: Hosts, site: Site) -> Panel:
    used = hosts.values("fds_in_use:ratio")
    return graph(
        "Descriptors against their limit",
        "The fullest daemon of each kind. At 80% a daemon refuses connections, and a schedd stops claiming.",
        {"{{daemon}}": f"max by (daemon) ({used})"},
        Limits(critical=site.thresholds["open_fds_ratio"]),
        unit="percentunit",
    )


def disks(hosts: Hosts, site: Site) -> Panel:
    free = hosts.values("free_disk:ratio")
    return graph(
        "Free disk",
        "The fullest host's file systems. A full SPOOL stops the schedd, and a full LOG any daemon.",
        {"{{directory}}": f"min by (directory) ({free})"},
        Limits(critical=site.thresholds["disk_free_ratio"]),
        unit="percentunit",
    )


def memory(hosts: Servers) -> Panel:
    return graph(
        "Memory of the daemons",
        "The largest daemon of each kind. Growth that does not follow the load is a leak.",
        {"{{daemon}}": f"max by (daemon) ({hosts.values('resident_memory_bytes:max')})"},
        unit="bytes",
    )


def workers(hosts: Servers, daemon: str) -> Panel:
    own = f'daemon="{daemon}"'
    return graph(
        "Active query workers",
        "Children forked to answer queries. Most live for milliseconds: a steady count is a slow client, "
        "or a storm of queries.",
        {
            "active": f"max({hosts.gauge('active_workers', own)})",
            "limit": f"min({hosts.gauge('max_workers', own)})",
        },
    )
