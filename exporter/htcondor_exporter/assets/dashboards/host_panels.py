"""What the exporter on any host can tell about it, for each dashboard that is about hosts."""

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
from htcondor_exporter.assets.dashboards.promql import Hosts, how_many, raw
from htcondor_exporter.assets.dashboards.site import Site
from htcondor_exporter.formats.catalog import CATALOG

_CRASH = 'cause!="clean"'
_WORRYING = 'event=~"{}"'.format("|".join(sorted({each.event for each in CATALOG if each.concern})))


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
        f"sum({hosts.counted('daemon_exits_total', _CRASH)})",
        ANY_IS_BAD,
    )


def crashes(hosts: Hosts) -> Panel:
    counted = hosts.counted("daemon_exits_total", _CRASH)
    return table(
        "Which daemons crashed",
        "Unclean exits in this time range. Read the end of that daemon's log before its restart.",
        ["machine", "daemon", "cause"],
        Column("Crashes", f"{counted} > 0", limits=ANY_IS_BAD),
        all_clear=("No daemon crashed", counted),
    )


def log_messages(hosts: Hosts) -> Panel:
    counted = hosts.counted("log_events_total", _WORRYING)
    return table(
        "What the logs complain of",
        "Known bad messages in this time range. The exporter's status page has the place of each in its log.",
        ["machine", "log", "event"],
        Column("Lines", f"{counted} > 0", limits=ANY_WARNS),
        links={"machine": link("exporter", machine="machine")},
        all_clear=("No known bad message", counted),
    )


def log_message_rates(hosts: Hosts) -> Panel:
    return graph(
        "Bad log messages a minute",
        "The one that rose first is usually nearest to the cause.",
        those_above_zero("event", hosts.per_minute("log_events_total", _WORRYING)),
    )


def log_lines(hosts: Hosts) -> Panel:
    return graph(
        "Log lines a minute",
        "A step of ten times or more is a client in a loop, or a debug level that was left on.",
        {"{{log}}": f"sum by (log) ({hosts.per_minute('log_lines_total')})"},
    )


def log_rotations(hosts: Hosts, site: Site) -> Panel:
    rotations = hosts.per_minute("log_rotations_total", f'log!~"{site.busy_logs}"')
    return graph(
        "Log rotations a minute",
        "Above the line is a storm: the log is overwritten before anyone can read it.",
        those_above_zero("log", f"max by (log) ({rotations})"),
        Limits(critical=round(site.thresholds["log_rotations_in_3m"] / 3, 2)),
    )


def descriptors(hosts: Hosts, site: Site) -> Panel:
    used = f"{hosts.gauge('process_open_fds')} / {raw('process_max_fds')}"
    return graph(
        "Descriptors against their limit",
        "The fullest daemon of each kind. At 80% a daemon refuses connections, and a schedd stops claiming.",
        {"{{daemon}}": f"max by (daemon) ({used})"},
        Limits(critical=site.thresholds["open_fds_ratio"]),
        unit="percentunit",
    )


def disks(hosts: Hosts, site: Site) -> Panel:
    free = f"{hosts.gauge('directory_free_bytes')} / {raw('directory_size_bytes')}"
    return graph(
        "Free disk",
        "The fullest host's file systems. A full SPOOL stops the schedd, and a full LOG any daemon.",
        {"{{directory}}": f"min by (directory) ({free})"},
        Limits(critical=site.thresholds["disk_free_ratio"]),
        unit="percentunit",
    )


def memory(hosts: Hosts) -> Panel:
    return graph(
        "Memory of the daemons",
        "The largest daemon of each kind. Growth that does not follow the load is a leak.",
        {"{{daemon}}": f"max by (daemon) ({hosts.gauge('process_resident_memory_bytes')})"},
        unit="bytes",
    )


def workers(hosts: Hosts, daemon: str) -> Panel:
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
