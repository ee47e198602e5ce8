"""Changes to a `Timeline` that give what the collector, a host's exporter and Prometheus each see of it.

They follow HTCondor's default timers, and each event falls just after an update, which is the slowest case.
"""

from math import inf

from lab.timeline import FAULT, during, turns

UPDATE = 300
EXPIRY = 1200
"""An ad lives for 900 s, and until the collector's next sweep."""
_ASKED_DIRECTLY = ("htcondor_daemon_responding", "htcondor_schedd_up")


def daemons_of(host):
    return ("master", "schedd" if host == "ap" else "startd")


def in_detail(pool, hosts=("ap", "node0")):
    """Adds the series of a healthy pool that only the rules about absent hosts read."""
    pool.set("cm", "source_up", 1, source="pool", target="")
    pool.set("cm", "pool_listing_timestamp_seconds", lambda time: time)
    pool.set("cm", "pool_collector_start_timestamp_seconds", -9000)
    pool.set("ap", "source_up", 1, source="collector_probe", target="cm:9618")
    for host in hosts:
        pool.add_daemon("master", host)
        for daemon in daemons_of(host):
            heard = lambda time: time - (time - FAULT) % UPDATE  # noqa: E731
            pool.set("cm", "daemon_last_heard_timestamp_seconds", heard, daemon=daemon, name=host)


def sends_no_updates(pool, host, start=FAULT, end=inf):
    def between(begin, until, value):
        return during(start + begin, min(end, start + until), value, None)

    for daemon in daemons_of(host):
        named = {"daemon": daemon, "name": host}
        late = between(UPDATE + 20, EXPIRY, lambda time: time - start - UPDATE)
        missed = between(2 * UPDATE, EXPIRY, lambda time: (time - start) // UPDATE)
        pool.set("cm", "daemon_update_overdue_seconds", late, **named)
        pool.set("cm", "daemon_missed_updates", missed, **named)
        pool.set("cm", "daemon_present", during(min(end, start + EXPIRY), end, 0, 1), **named)
    pool.change(
        lambda _, name, labels: "last_heard" in name and labels["name"] == host,
        lambda was: during(start, end, start, was),
    )


def stops_answering(pool, host, start=FAULT, end=inf):
    pool.change(
        lambda _, name, labels: name in _ASKED_DIRECTLY and host in labels.values(),
        lambda was: during(start, end, 0, was),
    )


def unplugged(pool, host, start=FAULT, end=inf):
    """Its daemons report one update after the cable is back."""
    stops_answering(pool, host, start, end)
    pool.stop_exporters([host], start, end)
    sends_no_updates(pool, host, start, end + UPDATE)


def withdraws(pool, host, start=FAULT, end=inf, daemons=None):
    """The exporter with pool scope notices a minute later."""
    for daemon in daemons or daemons_of(host):
        named = {"daemon": daemon, "name": host}
        pool.remove(
            lambda at, _, labels, named=named: at == "cm" and named.items() <= labels.items(),
            start + 60,
            end + 60,
        )
        left = during(start + 60, end + 60, start + 60, None)
        pool.set("cm", "daemon_shutdown_timestamp_seconds", left, **named, machine=host)


def powered_off(pool, host, start=FAULT, end=inf):
    stops_answering(pool, host, start, end)
    pool.stop_exporters([host], start, end)
    withdraws(pool, host, start, end)
    pool.set(host, "daemon_start_time_seconds", turns(None, end, end), daemon=daemons_of(host)[1], name=host)


def announces_its_shutdown(pool, host, start=FAULT, end=inf):
    """One scrape sees that. No collector sees a withdrawal."""
    pool.set(host, "exporter_host_shutdown_timestamp_seconds", during(start, start + 60, start, None))
    pool.stop_exporters([host], start + 60, end)


def awaited(pool, host, start=FAULT, end=inf):
    """The collector restarted at `start`, and has not heard from the host since."""
    pool.set("cm", "pool_collector_start_timestamp_seconds", turns(-9000, start, start))
    pool.set("cm", "pool_incomplete", during(start, min(end, start + 620), 1, 0))
    pool.remove(lambda _, name, labels: "last_heard" in name and labels["name"] == host, start, end)
    for daemon in daemons_of(host):
        named = {"daemon": daemon, "name": host}
        pool.set("cm", "daemon_unreported", during(start, end, 1, None), **named)
        pool.set("cm", "daemon_present", during(start, end, turns(None, 0, start + 900), 1), **named)


def logs_refusals(pool, host, cause, start=FAULT, end=inf):
    failed = during(start, end, lambda time: time - (time - start) % UPDATE, None)
    pool.set(host, "daemon_update_failure_timestamp_seconds", failed, daemon=daemons_of(host)[1], cause=cause)


def locked_out(pool, host, start=FAULT, end=inf):
    withdraws(pool, host, start, end)
    logs_refusals(pool, host, "no_token", start + 1, end)


def central_manager_lost(pool, start=FAULT, end=inf):
    """Apply it last, since it hides all that the central manager's exporter would say."""
    pool.stop_exporters(["cm"], start, end)
    pool.set(
        "ap", "source_up", during(start + 30, end + 30, 0, 1), source="collector_probe", target="cm:9618"
    )
