"""Queries about the hosts that a dashboard covers. Most read the rules of dashboards.yml."""

from collections.abc import Callable
from dataclasses import dataclass

from htcondor_exporter.assets.dashboards.promql import (
    MACHINE,
    collector_behind,
    in_the_range,
    of_all_or_chosen_machines,
    per_minute,
    raw,
    recorded,
    zero_if,
)


@dataclass(frozen=True)
class Hosts:
    """The machines that the variable `machine` has chosen, among those of one kind."""

    kind: tuple[str, ...] = ()
    """Matchers on the labels `startd` and `server`."""

    def select(self, name: str, *matchers: str, through: Callable[[str], str] = str) -> str:
        """Their part of a recorded series. `through` wraps its selector in a function over time."""
        return through(recorded(name, MACHINE, *self.kind, *matchers))

    def values(self, name: str, *matchers: str) -> str:
        """The series machine:htcondor_NAME, for a query that merges the machines."""
        return "({} or {})".format(*of_all_or_chosen_machines(name, *self.kind, *matchers))

    @property
    def exporters(self) -> str:
        """One series for each, with `instance` and `machine`."""
        return f"group by (pool, instance, machine) ({self.select('instance:htcondor_host:info')})"

    def only(self, series: str) -> str:
        return f"({series} and on (pool, instance) {self.exporters})"

    def named(self, series: str) -> str:
        """Like `only`, and adds `machine`."""
        return f"(({series}) * on (pool, instance) group_left (machine) {self.exporters})"

    def gauge(self, metric: str, *matchers: str) -> str:
        """As it was scraped. In a graph, use it only for a metric that execute points lack."""
        return self.only(raw(metric, *matchers))

    def counted(self, counter: str, *labels: str) -> str:
        """Its growth in the time range, by machine and `labels`, where there was any."""
        counts = self.select(_counts_of(counter), through=in_the_range)
        return f"sum by ({', '.join(('pool', 'machine', *labels))}) ({counts})"

    def total(self, counter: str) -> str:
        """Its growth in the time range. That is 0 only if some exporter can count it."""
        return f"sum({self.counted(counter)}) or {zero_if(self.counting(counter))}"

    def per_minute(self, counter: str, label: str, *matchers: str, merge: str = "sum") -> dict[str, str]:
        """A graph's queries: a line for each value of `label` while it grows, and else a line at 0."""
        counts = self.select(_counts_of(counter), *matchers, through=per_minute)
        return {
            f"{{{{{label}}}}}": f"{merge} by ({label}) ({counts})",
            "none": f"{zero_if(self.counting(counter))} unless count({counts})",
        }

    def counting(self, counter: str) -> str:
        """Has data while the collector behind a counter works on any of the hosts."""
        collector = collector_behind(f"htcondor_{counter}")
        return self.values("working_collectors:count", f'collector="{collector}"')

    @property
    def sight(self) -> str:
        """1 for each exporter that is scraped and has no failing source, and 0 for the others."""
        return self.named(recorded("instance:htcondor_sees_all:min"))


@dataclass(frozen=True)
class Servers(Hosts):
    """The machines that a query names. They are few, so a graph may read each of them."""

    machines: str = ""
    or_the_chosen_one: bool = False

    def select(self, name: str, *matchers: str, through: Callable[[str], str] = str) -> str:
        servers = through(recorded(name, 'server="yes"', *matchers))
        chosen = through(recorded(name, 'machine="${machine:raw}"', *matchers))
        named = f"{servers} and on (pool, machine) ({self.machines})"
        return f"({named} or {chosen})" if self.or_the_chosen_one else f"({named})"

    def values(self, name: str, *matchers: str) -> str:
        return self.select(f"machine:htcondor_{name}", *matchers)


def _counts_of(counter: str) -> str:
    return f"machine:htcondor_{counter.removesuffix('_total')}:increase1m"
