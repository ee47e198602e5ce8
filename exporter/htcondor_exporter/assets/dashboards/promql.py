"""The pieces that the queries are made of."""

import re

from htcondor_exporter.collectors.registry import COLLECTORS

POOL = 'pool=~"$pool"'
SCHEDD = 'schedd=~"$schedd"'
MACHINE = 'machine=~"$machine"'
USER = 'user=~"$user"'
_TARGET = f'job=~"$job", instance=~"$instance", {POOL}'

_COLLECTOR_OF = {
    metric.name.removesuffix("_total"): collector.name
    for collector in COLLECTORS
    for metric in collector.metrics
}


def raw(metric: str, *matchers: str) -> str:
    """A series as it was scraped, by its name without `htcondor_`."""
    return f"htcondor_{metric}{{{', '.join((_TARGET, *matchers))}}}"


def recorded(name: str, *matchers: str) -> str:
    return f"{name}{{{', '.join((POOL, *matchers))}}}"


def of_pool(metric: str, *matchers: str) -> str:
    """A gauge of the pool scope, once however many exporters report it."""
    return recorded(f"pool:htcondor_{metric}:max", *matchers)


def of_schedds(metric: str, *matchers: str) -> str:
    """A schedd's gauge or the rate of its counter, once however many exporters report it."""
    operation = "rate5m" if metric.endswith("_total") else "max"
    return recorded(f"schedd:htcondor_{metric.removesuffix('_total')}:{operation}", *matchers)


def rate(counter: str) -> str:
    return f"rate({counter}[$__rate_interval])"


def increase(counter: str) -> str:
    """Over the dashboard's whole time range, for a stat or a table."""
    return f"round(increase({counter}[$__range]))"


def once(series: str, *labels: str) -> str:
    """For what several exporters report alike, and no rule records."""
    return f"max by ({', '.join(('pool', *labels))}) ({series})"


def how_many(series: str, condition: str) -> str:
    """0 if none of the series meets the condition, and absent if there are none to judge."""
    return f"count({series} {condition}) or {zero_if(series)}"


def zero_if(evidence: str) -> str:
    return f"0 * count({evidence})"


def largest(series: str, label: str, count: int = 10) -> str:
    """Sums by `label` for a graph. They are ranked once, since `topk` at each step has no bound."""
    ranking = f"sum by ({label}) (sum_over_time({series}[$__range] @ end()))"
    return f"sum by ({label}) ({series}) and topk({count}, {ranking})"


def collector_behind(query: str) -> str | None:
    """The collector of the first metric in a query that has one."""
    for name in re.findall(r"htcondor_\w+", query):
        if collector := _COLLECTOR_OF.get(re.sub("_(total|bucket)$", "", name)):
            return collector
    return None


SCRAPED = f"up{{{_TARGET}}}"


def seeing(counted: str) -> str:
    """The exporter's own counters stay when their source fails. Drop the zeros that this would give."""
    collector = raw("scrape_collector_success", f'collector="{collector_behind(counted)}"')
    return f"({counted} > 0 or {counted} unless on (pool, instance) ({collector} == 0 or {SCRAPED} == 0))"


def per_minute(counts: str) -> str:
    """For a graph of a series that has each minute's count. A lone point would not be drawn."""
    return f"sum_over_time({counts}[5m]) / 5"


def in_the_range(counts: str) -> str:
    """For a stat or a table: the total of such a series over the dashboard's time range."""
    return f"sum_over_time({counts}[$__range])"


def of_all_or_chosen_machines(name: str, *matchers: str) -> tuple[str, str]:
    """Selectors of a series that is recorded for the whole pool, and of its twin for each machine.

    Only the first has data while `machine` is All, and only the second otherwise, so that a graph never
    reads thousands of machines. No series has the label `any_machine`, and only All matches its empty value.
    """
    return (
        recorded(f"pool:htcondor_{name}", 'any_machine=~"$machine"', *matchers),
        recorded(f"machine:htcondor_{name}", 'any_machine!~"$machine"', MACHINE, *matchers),
    )
