"""Makes the exporter's own series, which say what answers, what does not, and how old each answer is."""

import platform
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator

from htcondor_exporter import __version__
from htcondor_exporter.model.metrics import Labels, Metric, Sample, Value
from htcondor_exporter.runtime import own_metrics as own
from htcondor_exporter.runtime.hub import Hub
from htcondor_exporter.runtime.metrics_page import Family
from htcondor_exporter.runtime.series import merged
from htcondor_exporter.runtime.supervisor import Supervisor

_OF_RUNNING_SOURCES = (
    own.UP,
    own.CENTRAL_MANAGER_UP,
    own.MASTER_UP,
    own.SCHEDD_UP,
    own.SOURCE_UP,
    own.DURATION,
)
_LONGEST_BRIDGE = 90
_AGES_A_SECOND = 400
_LONGEST_AGES_LIFETIME = 5


class HealthSamples:
    """Adds the answers' ages to `health_samples`, and keeps those samples whole through a reload."""

    def __init__(self) -> None:
        self._latest: list[Sample] = []
        self._bridged: dict[tuple[Metric, Labels], tuple[Sample, float]] = {}
        """Each with the time until which it stands."""
        self._ages: list[Sample] = []
        self._renew_ages_at = 0.0

    def bridge_reload(self) -> None:
        """Until the new sources have been heard, the last word of the old ones stands, but not for long."""
        until = time.monotonic() + _LONGEST_BRIDGE
        of_sources = (each for each in self._latest if each.metric in _OF_RUNNING_SOURCES)
        self._bridged |= {(each.metric, each.labels): (each, until) for each in of_sources}

    def samples(self, watch: Supervisor, *, all_heard: bool) -> list[Sample]:
        """Call it with the hub's lock held."""
        samples, now = health_samples(watch), time.monotonic()
        self._latest = samples
        if all_heard:
            self._bridged = {}
        elif self._bridged:
            for each in samples:
                self._bridged.pop((each.metric, each.labels), None)
        bridged = self._still_bridged(watch.hub, now) if self._bridged else []
        if now >= self._renew_ages_at:
            # Every age changes each second, and with a thousand schedds that is much to render.
            self._ages = list(_ages(watch.hub, now))
            self._renew_ages_at = now + min(len(self._ages) // _AGES_A_SECOND, _LONGEST_AGES_LIFETIME)
        return samples + bridged + self._ages

    def _still_bridged(self, hub: Hub, now: float) -> list[Sample]:
        """Reloads may cut every round of a source short. Its answers still show that it is up."""
        answering = {
            key
            for hosted in hub.collectors
            for (_, key), (asked_at, _) in hosted.answer_times.items()
            if now < asked_at + _LONGEST_BRIDGE
        }
        up = [own.SOURCE_UP(1, *key) for key in answering]
        up += [own.SCHEDD_UP(1, key.target) for key in answering if key.source == "schedd"]
        vouched_for = set(up)
        return [sample for sample, until in self._bridged.values() if now < until or sample in vouched_for]


def health_samples(watch: Supervisor) -> list[Sample]:
    """Call it with the hub's lock held."""
    samples = [
        *_liveness(watch),
        *_collectors(watch.hub),
        own.BUILD_INFO(1, __version__, platform.python_version()),
        *(own.INFO(1, scope, watch.planner.machine) for scope in watch.planner.scopes),
    ]
    for metric in own.OWN_COUNTERS:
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
        if status.reason and status.reason.is_ours:
            continue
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


def _ages(hub: Hub, now: float) -> Iterator[Sample]:
    for hosted in hub.collectors:
        for (need, key), (asked_at, limit) in hosted.answer_times.items():
            labels = (*key, hosted.query_names[need])
            yield own.ANSWER_AGE(int(now - asked_at), *labels)
            yield own.ANSWER_AGE_LIMIT(limit, *labels)


def _collectors(hub: Hub) -> Iterator[Sample]:
    for hosted in hub.collectors:
        name = hosted.collector.name
        for label, count in hosted.folded_values():
            yield own.FOLDED(count, label)
        for (need, key), reason in hosted.reasons.items():
            yield own.ANSWER_MISSING(1, *key, hosted.query_names[need], reason.value)
        if not hosted.errors:
            continue
        yield own.SUCCESS(hosted.error is None, name)
        durations = [hub.sources[key].duration for _, key in hosted.errors if key in hub.sources]
        if durations:
            yield own.DURATION(max(durations), name)
        if hosted.last_success:
            yield own.LAST_SUCCESS(int(hosted.last_success), name)
