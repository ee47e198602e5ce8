"""A replay: saved files through the same hub and collectors as the daemon's."""

from collections.abc import Iterable
from datetime import tzinfo
from typing import Protocol

from htcondor_exporter.replay.inventory import Inventory
from htcondor_exporter.replay.survey import replay_steps
from htcondor_exporter.replay.timeline import TimedDelivery
from htcondor_exporter.runtime.hub import BAD_VALUES, Hub
from htcondor_exporter.sources.base import Delivery


class Sampler(Protocol):
    """Looks at the hub as the replay's time passes."""

    interval: float

    def before(self, delivery: TimedDelivery) -> None: ...


def replay(
    hub: Hub, paths: Iterable[str], account: Inventory, zone: tzinfo | None, sampler: Sampler | None = None
) -> list[str]:
    """Returns the faults of collectors, whose numbers cannot be trusted."""
    faults: dict[str, None] = {}
    for step in replay_steps(
        paths, hub.needs, hub.queries, account, zone, sampler.interval if sampler else None
    ):
        if sampler:
            sampler.before(step)
        hub.deliver(step.key, Delivery(step.records), step.time)
        for hosted in hub.collectors:
            for need in step.records.keys() & hosted.subscriptions.keys():
                if error := hosted.errors[need, step.key]:
                    faults[f"the {hosted.collector.name} collector failed on {error}"] = None
                if step.is_last and (handle_end := hosted.subscriptions[need].handle_end):
                    handle_end(step.key)
    if unusable := sorted({attribute for _, attribute in hub.tally.values(BAD_VALUES)}):
        account.warn(
            "saved ads", f"some have no usable {', '.join(unusable)}, which leaves them out of a metric"
        )
    return list(faults)
