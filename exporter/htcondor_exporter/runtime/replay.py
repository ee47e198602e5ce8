"""A replay: saved files through the same hub and collectors as the daemon's."""

from collections.abc import Iterable
from datetime import tzinfo
from typing import Any

from htcondor_exporter.runtime.hub import BAD_VALUES, Hub
from htcondor_exporter.runtime.replay_backfill import Backfill
from htcondor_exporter.sources.base import Delivery, Need, SourceKey
from htcondor_exporter.sources.needs import Answer
from htcondor_exporter.sources.saved.account import Account
from htcondor_exporter.sources.saved.survey import replay_steps
from htcondor_exporter.sources.saved.timeline import Step

_SNAPSHOT_LIFETIME = 300


def replay(
    hub: Hub, paths: Iterable[str], account: Account, zone: tzinfo | None, backfill: Backfill | None = None
) -> list[str]:
    """Returns the faults of collectors, whose numbers cannot be trusted."""
    steps = replay_steps(paths, hub.needs, hub.queries, account, zone, backfill.step if backfill else None)
    faults: dict[str, None] = {}
    for step in _sampled(steps, hub, backfill) if backfill else steps:
        hub.deliver(step.key, Delivery(step.records), step.time)
        for hosted in hub.collectors:
            if error := next(
                filter(None, (hosted.errors.get((need, step.key)) for need in step.records)), None
            ):
                faults[f"the {hosted.collector.name} collector failed on {error}"] = None
    if unusable := sorted({attribute for _, attribute in hub.tally.values(BAD_VALUES)}):
        account.warn(
            "saved ads", f"some lack a usable {', '.join(unusable)}, and so are left out of a metric"
        )
    return list(faults)


def _sampled(steps: Iterable[Step], hub: Hub, backfill: Backfill) -> Iterable[Step]:
    """A snapshot of ads tells of a moment, so its values do not stand for the rest of the night."""
    standing: dict[SourceKey, tuple[float, list[Need[Any]]]] = {}
    for step in steps:
        while standing and (oldest := next(iter(standing.items())))[1][0] < step.time:
            key, (end, needs) = oldest
            backfill.advance(end)
            hub.forget(key, needs)
            del standing[key]
        backfill.advance(step.time)
        if answered := [need for need, record in step.records.items() if isinstance(record, Answer)]:
            standing.pop(step.key, None)
            standing[step.key] = (step.time + _SNAPSHOT_LIFETIME, answered)
        yield step
