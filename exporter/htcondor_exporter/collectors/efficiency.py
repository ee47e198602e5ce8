"""Compares what running jobs use with what their slots were given."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Annotated, Any

import msgspec

from htcondor_exporter.formats.table import Query
from htcondor_exporter.model.collector import Collector, Context, Options, Subscription
from htcondor_exporter.model.metrics import Gauge, Sample
from htcondor_exporter.model.readings import KIB, MIB, MOST_CPUS, MOST_MIB, slot_group, total
from htcondor_exporter.sources.needs import Answer, Pace, PoolAds

CPUS_USED = Gauge(
    "htcondor_group_cpus_used", "CpusUsage of slots that run a job. From a slower query.", ("group",)
)
CPUS_ALLOCATED = Gauge(
    "htcondor_group_cpus_allocated", "Cpus of the slots that are in htcondor_group_cpus_used.", ("group",)
)
MEMORY_USED = Gauge(
    "htcondor_group_memory_used_bytes",
    "ResidentSetSize of slots that run a job, which is each job's peak so far. From a slower query.",
    ("group",),
)
MEMORY_ALLOCATED = Gauge(
    "htcondor_group_memory_allocated_bytes",
    "Memory of the slots that are in htcondor_group_memory_used_bytes.",
    ("group",),
)

_BOUNDS = {"Cpus": MOST_CPUS, "CpusUsage": MOST_CPUS, "Memory": MOST_MIB, "ResidentSetSize": MOST_MIB * KIB}
_ATTRIBUTES = ("RemoteGroup", "AccountingGroup", *_BOUNDS)


class EfficiencyOptions(Options, frozen=True):
    least_run_seconds: Annotated[
        int,
        msgspec.Meta(
            ge=0,
            description="A slot counts once its ad shows a job this old: a job's first ad shows no use.",
        ),
    ] = 10


class Efficiency(Collector):
    """The CPUs and memory that running jobs use, against what they were given, by group."""

    name = "efficiency"
    metrics = (CPUS_USED, CPUS_ALLOCATED, MEMORY_USED, MEMORY_ALLOCATED)
    options_type = EfficiencyOptions

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._least_run_seconds = context.settings(EfficiencyOptions).least_run_seconds

    def subscriptions(self) -> Iterable[Subscription[Any]]:
        running = f'State == "Claimed" && Activity != "Idle" && TotalJobRunTime >= {self._least_run_seconds}'
        query = Query("Machine", _ATTRIBUTES, running, summed=tuple(_BOUNDS.items()))
        yield Subscription(PoolAds((query,), Pace.SLOW), self._on_slots)

    def _on_slots(self, answer: Answer) -> Iterator[Sample]:
        """A slot is in both sides of a ratio or in neither."""
        sums: defaultdict[tuple[Gauge, str], float] = defaultdict(float)
        for row in answer.table:
            group = slot_group(row)
            cpus, busy = total(row, "Cpus", MOST_CPUS), total(row, "CpusUsage", MOST_CPUS, optional=True)
            if cpus is not None and busy is not None:
                sums[CPUS_ALLOCATED, group] += cpus
                sums[CPUS_USED, group] += busy
            mib = total(row, "Memory", MOST_MIB)
            resident_kib = total(row, "ResidentSetSize", MOST_MIB * KIB, optional=True)
            if mib is not None and resident_kib:
                sums[MEMORY_ALLOCATED, group] += mib * MIB
                sums[MEMORY_USED, group] += resident_kib * KIB
        return (metric(value, group) for (metric, group), value in sums.items())
