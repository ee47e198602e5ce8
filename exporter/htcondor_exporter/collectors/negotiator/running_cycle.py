"""Tells a long negotiation cycle from a negotiator that hangs, by its log and its process.

Behind a shared port, a negotiator answers no query until its cycle is over.
"""

import re
from collections.abc import Iterator, Sequence

import msgspec

from htcondor_exporter.model.metrics import Gauge, Sample
from htcondor_exporter.sources.files.needs import Batch, LogText
from htcondor_exporter.sources.layout import Layout
from htcondor_exporter.sources.processes import Host, Processes

RUNNING = Gauge(
    "htcondor_negotiator_running_cycle_seconds",
    "How long the cycle that is under way has lasted, from NegotiatorLog; 0 between cycles. "
    "Only from the exporter on the negotiator's host.",
    ("negotiator",),
    merge=max,
)
QUIET = Gauge(
    "htcondor_negotiator_running_cycle_quiet_seconds",
    "How long that cycle has neither written to NegotiatorLog nor used any CPU; 0 between cycles.",
    ("negotiator",),
    merge=max,
)

# It starts with what all three share, since `re` finds a fixed start many times faster than a choice.
_EDGE = re.compile(
    rb"gotiation (?:Cycle(?:(?<=(?P<start>-- Started) Negotiation Cycle)|(?<=-- Finished Negotiation Cycle))"
    rb"|cycle(?<=Aborting negotiation cycle))"
)


class Cycle(msgspec.Struct):
    began: float | None = None
    """`None` once it has ended."""
    last_progress: float = 0
    cpu_seconds: float = 0


def _edges(blocks: Sequence[bytes]) -> list[bool]:
    """True for each start of a cycle, and false for each end."""
    return [bool(edge["start"]) for block in blocks for edge in _EDGE.finditer(block)]


LOG = LogText("NegotiatorLog", _edges)
PROCESSES = Processes(of=frozenset({"negotiator"}))


class RunningCycles:
    def __init__(self, saved: dict[str, Cycle]) -> None:
        self._by_local_name = saved

    def on_log(self, batch: Batch[bool]) -> None:
        if batch.entries:
            self._by_local_name[batch.file.local_name] = Cycle(batch.time if batch.entries[-1] else None)
        if batch.lines and (cycle := self._by_local_name.get(batch.file.local_name)):
            cycle.last_progress = batch.time

    def on_host(self, host: Host) -> Iterator[Sample]:
        for process in host.daemons:
            if process.daemon != "negotiator" or not (cycle := self._by_local_name.get(process.local_name)):
                continue
            name = _name(host.layout, process.local_name)
            # A cycle that is older than the process ended in a crash. The boot time is in whole seconds.
            if cycle.began is None or cycle.began < process.start_time - 1:
                yield from (RUNNING(0, name), QUIET(0, name))
                continue
            if process.cpu_seconds != cycle.cpu_seconds:
                cycle.cpu_seconds, cycle.last_progress = process.cpu_seconds, host.time
            yield RUNNING(max(0, int(host.time - cycle.began)), name)
            yield QUIET(max(0, int(host.time - cycle.last_progress)), name)


def _name(layout: Layout, local_name: str) -> str:
    """Unlike other daemons, a negotiator takes its local name in preference to NEGOTIATOR_NAME."""
    if local_name:
        return f"{local_name}@{layout.machine}"
    return next((each.name for each in layout.of_kind("negotiator") if not each.local_name), layout.machine)
