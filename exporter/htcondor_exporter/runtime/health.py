"""Says what the exporter can and cannot see."""

import platform
from collections import defaultdict
from collections.abc import Iterable, Iterator

from htcondor_exporter import __version__
from htcondor_exporter.model.metrics import Labels, Metric, Sample, Value
from htcondor_exporter.runtime import own_metrics as own
from htcondor_exporter.runtime.hub import BAD_VALUES, Hub
from htcondor_exporter.runtime.metrics_page import Family
from htcondor_exporter.runtime.series import merged
from htcondor_exporter.runtime.supervisor import Supervisor


def health_samples(watch: Supervisor) -> list[Sample]:
    """Call it with the hub's lock held."""
    samples = [
        *_liveness(watch),
        *_collectors(watch.hub),
        own.BUILD_INFO(1, __version__, platform.python_version()),
        *(own.INFO(1, scope, watch.planner.machine) for scope in watch.planner.scopes),
    ]
    for metric in (own.QUERIES, BAD_VALUES):
        samples += [metric(value, *labels) for labels, value in watch.hub.tally.values(metric).items()]
    return samples


def own_families(samples: Iterable[Sample], before: Iterable[Family] = ()) -> list[Family]:
    """Those of `before` that have not changed are used again, and with them their rendered text."""
    by_metric: defaultdict[Metric, list[tuple[Labels, Value]]] = defaultdict(list)
    for metric, labels, value in samples:
        by_metric[metric].append((labels, value))
    known = {family.metric: family for family in before}
    families = []
    for metric in own.OWN_METRICS:
        if series := merged(metric, by_metric[metric]):
            unchanged = metric in known and known[metric].series == series
            families.append(known[metric] if unchanged else Family("", metric, series))
    return families


def _liveness(watch: Supervisor) -> Iterator[Sample]:
    managers_up = []
    for key, status in watch.hub.sources.items():
        is_up = status.error is None
        yield own.SOURCE_UP(is_up, *key)
        if key.source == "schedd":
            yield own.SCHEDD_UP(is_up, key.target)
        elif key.source == "collector":
            yield own.CENTRAL_MANAGER_UP(is_up, key.target)
            managers_up.append(is_up)
    master_runs = watch.master_runs
    if master_runs is not None:
        yield own.MASTER_UP(master_runs)

    if watch.planner.central_managers:
        if any(managers_up) or len(managers_up) == len(watch.planner.central_managers):
            yield own.UP(any(managers_up))
    elif master_runs is not None:
        yield own.UP(master_runs)
    elif watch.is_blind:
        yield own.UP(0)


def _collectors(hub: Hub) -> Iterator[Sample]:
    for hosted in hub.collectors:
        name = hosted.collector.name
        for label, count in hosted.folded_values():
            yield own.FOLDED(count, label)
        if not hosted.errors:
            continue
        yield own.SUCCESS(hosted.error is None, name)
        durations = [hub.sources[key].duration for _, key in hosted.errors if key in hub.sources]
        if durations:
            yield own.DURATION(max(durations), name)
        if hosted.last_success:
            yield own.LAST_SUCCESS(int(hosted.last_success), name)
