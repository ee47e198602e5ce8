"""The pieces that the queries are made of."""

import re
from dataclasses import dataclass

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


@dataclass(frozen=True)
class Hosts:
    """The exporters on some machines, for what only a host itself can see."""

    exporters: str
    """A query with one series for each, which has `instance` and `machine`."""

    def only(self, series: str) -> str:
        return f"({series} and on (pool, instance) ({self.exporters}))"

    def named(self, series: str) -> str:
        """Like `only`, and adds `machine`."""
        return f"(({series}) * on (pool, instance) group_left (machine) ({self.exporters}))"

    def gauge(self, metric: str, *matchers: str) -> str:
        return self.only(raw(metric, *matchers))

    def per_minute(self, metric: str, *matchers: str) -> str:
        return f"60 * {self.only(seeing(rate(raw(metric, *matchers))))}"

    def counted(self, metric: str, *matchers: str) -> str:
        return self.named(seeing(increase(raw(metric, *matchers))))

    @property
    def sight(self) -> str:
        """1 for each exporter that is scraped and has no failing source, and 0 for the others."""
        return self.named(f"min by (pool, instance) ({SCRAPED} or {raw('source_up')})")


EXPORTERS = recorded("instance:htcondor_exporter:info", MACHINE)


def hosts_of(daemons: str) -> Hosts:
    return Hosts(f"{EXPORTERS} and on (pool, machine) {daemons}")
