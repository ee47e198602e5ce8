"""Exporter: whether the other dashboards can be believed."""

from grafana_foundation_sdk.builders.dashboard import DashboardLink
from grafana_foundation_sdk.models.dashboard import Dashboard

from htcondor_exporter.assets.dashboards.board import Lines, board
from htcondor_exporter.assets.dashboards.hosts import Hosts
from htcondor_exporter.assets.dashboards.panels import (
    ANY_IS_BAD,
    ANY_WARNS,
    Column,
    Limits,
    graph,
    stat,
    table,
)
from htcondor_exporter.assets.dashboards.promql import (
    SCRAPED,
    how_many,
    increase,
    once,
    raw,
    recorded,
    zero_if,
)
from htcondor_exporter.assets.dashboards.site import Site

_HOSTS = Hosts()
_SCRAPES = _HOSTS.only(once(SCRAPED, "instance"))
_FAILING_SOURCES = _HOSTS.only(once(f"{raw('source_up')} == 0", "instance", "source", "target"))
_ANSWERING = f"({_SCRAPES} == 1)"


def _status_page(site: Site) -> dict[str, DashboardLink]:
    return {
        "instance": DashboardLink("Its status page")
        .url(f"{site.exporter_scheme}://${{__value.raw}}/")
        .target_blank(True)
    }


def _seeing_panels(site: Site) -> Lines:
    return [
        [
            stat(
                "Exporters",
                "Those that Prometheus knows. A fall is a target that was dropped.",
                f"count({_SCRAPES})",
            ),
            stat("Exporters down", "Prometheus cannot scrape them.", how_many(_SCRAPES, "== 0"), ANY_IS_BAD),
            stat(
                "With pool scope",
                "Exporters that read the collector. With none, nothing watches the pool as a whole.",
                "count({}) or {}".format(
                    once(raw("exporter_info", 'scope="pool"'), "instance"),
                    zero_if(recorded("instance:htcondor_exporter:info")),
                ),
                Limits(critical=1, low=True),
            ),
            stat(
                "Sources failing",
                "Logs, files and daemons that cannot be read. `htcondor-exporter check` gives the fix for "
                "each.",
                f"count({_FAILING_SOURCES}) or {zero_if(_ANSWERING)}",
                ANY_IS_BAD,
            ),
            stat(
                "Log gaps",
                "Times in this range that lines may have been lost. Raise MAX_*_LOG and MAX_NUM_*_LOG.",
                _HOSTS.total("log_gaps_total"),
                ANY_WARNS,
            ),
            stat(
                "State not saved",
                "Exporters that would lose their counters at a restart: a full, slow or read-only state "
                "folder.",
                how_many(once(_HOSTS.gauge("exporter_state_saved"), "instance"), "== 0"),
                ANY_WARNS,
            ),
            stat(
                "Reloads refused",
                "Exporters that met a bad file at SIGHUP, and run on their old settings.",
                how_many(once(_HOSTS.gauge("exporter_config_last_reload_successful"), "instance"), "== 0"),
                ANY_WARNS,
            ),
        ],
        [
            table(
                "Exporters",
                "The worst first. Each links to its status page, which has the errors and the latest "
                "findings.",
                ["machine", "instance"],
                Column(
                    "State",
                    f"2 - {_HOSTS.sight} - on (pool, instance) group_left () {once(SCRAPED, 'instance')}",
                    words={0: ("well", "green"), 1: ("partly blind", "orange"), 2: ("down", "red")},
                ),
                Column("Series", _HOSTS.named(SCRAPED.replace("up", "scrape_samples_scraped", 1))),
                Column("Scrape", _HOSTS.named(SCRAPED.replace("up", "scrape_duration_seconds", 1)), "s"),
                links=_status_page(site),
            ),
            table(
                "Which sources fail",
                "All that was copied from these is missing from the other dashboards.",
                ["instance", "source", "target"],
                Column(
                    "State", f"1 + {_FAILING_SOURCES}", words={0: ("well", "green"), 1: ("failing", "red")}
                ),
                links=_status_page(site),
                all_clear=("Every source works", _ANSWERING),
            ),
        ],
    ]


_COST: Lines = [
    [
        graph(
            "Failing collectors",
            "How many exporters each one fails on. Spikes are a daemon that answers too slowly at times.",
            {
                "{{collector}}": f"sum by (collector) ({_HOSTS.values('failing_collectors:count')})",
                "none": f"{zero_if(_HOSTS.values('working_collectors:count'))} "
                f"unless count({_HOSTS.values('failing_collectors:count')})",
            },
        ),
        graph(
            "Duration of a round",
            "Each collector's slowest source, on the slowest exporter. It fails at --collect.timeout.",
            {"{{collector}}": f"max by (collector) ({_HOSTS.values('collector_duration_seconds:max')})"},
            unit="s",
        ),
        graph(
            "Queries a minute",
            "The load that the exporters put on HTCondor. It should be level; a rise is retries.",
            {"{{daemon}}": f"60 * sum by (daemon) ({_HOSTS.values('exporter_queries:rate5m')})"},
        ),
    ],
]

_LEFT_OUT: Lines = [
    [
        table(
            "Folded series",
            "Values past a label's cap, summed as `__other__`. Totals stay true; --limit.LABEL names more.",
            ["instance", "label"],
            Column("Values", f"{_HOSTS.gauge('exporter_folded_values')} > 0", limits=ANY_WARNS),
            all_clear=("Nothing is folded", _ANSWERING),
        ),
        table(
            "Bad values in ads",
            "Attributes that were missing or of the wrong type in this time range, and left out of a sum.",
            ["collector", "attribute"],
            Column(
                "Times", f"{_HOSTS.only(increase(raw('exporter_bad_values_total')))} > 0", limits=ANY_WARNS
            ),
            all_clear=("Every value was usable", _ANSWERING),
        ),
        graph(
            "Log gaps a minute",
            "A log that rotates faster than it is read, or an exporter that was stopped for long.",
            _HOSTS.per_minute("log_gaps_total", "log"),
        ),
    ],
]


def dashboard(site: Site) -> Dashboard:
    return board(
        "exporter",
        "Exporter",
        "Whether the other dashboards can be believed: collectors, durations, gaps and folded series.",
        {
            "Can the exporters see?": _seeing_panels(site),
            "Do they keep up?": _COST,
            "What is left out?": _LEFT_OUT,
        },
        variables={"machine": recorded("instance:htcondor_exporter:info")},
    )
