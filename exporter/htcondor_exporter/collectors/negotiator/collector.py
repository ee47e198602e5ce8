"""Reports the negotiator's cycles, and the submitters that it knows of."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from htcondor_exporter.collectors.negotiator import running_cycle
from htcondor_exporter.formats.table import Row
from htcondor_exporter.model.collector import Collector, Context, Subscription
from htcondor_exporter.model.findings import FindingKind, Severity
from htcondor_exporter.model.metrics import Gauge, Sample
from htcondor_exporter.model.readings import amount
from htcondor_exporter.sources.needs import Answer, DaemonAd


def _last_cycle(name: str, help_text: str, *labels: str) -> Gauge:
    return Gauge(f"htcondor_negotiator_last_cycle_{name}", help_text, ("negotiator", *labels), merge=None)


_NUMBERS = {
    field: _last_cycle(name, f"{meaning}, from LastNegotiationCycle{field}.")
    for field, name, meaning in (
        ("End", "end_timestamp_seconds", "When the last finished cycle ended"),
        ("Duration", "duration_seconds", "How long the last cycle took, in whole seconds"),
        ("NumIdleJobs", "idle_jobs", "Idle jobs of the submitters that the last cycle turned to"),
        ("NumJobsConsidered", "considered_jobs", "Jobs for which the last cycle sought a slot"),
        ("Matches", "matches", "Matches made in the last cycle"),
        ("Rejections", "rejections", "Requests, each for jobs alike, that the last cycle found no slot for"),
        ("TotalSlots", "slots", "Slots that the last cycle read from the collector"),
        ("TrimmedSlots", "offered_slots", "Slots left once the last cycle set aside those it cannot match"),
        ("ActiveSubmitterCount", "submitters", "Submitters that the last cycle turned to"),
        ("NumSchedulers", "schedds", "Schedds that the last cycle turned to"),
    )
}
_LISTS = {
    field: _last_cycle(name, f"{meaning}: the names in LastNegotiationCycle{field}.")
    for field, name, meaning in (
        ("SubmittersFailed", "failed_submitters", "Submitters whose schedd failed the last cycle"),
        ("SubmittersShareLimit", "share_limited_submitters", "Submitters at their share in the last cycle"),
        ("SubmittersOutOfTime", "out_of_time_submitters", "Submitters that the last cycle had no time for"),
        ("ScheddsOutOfTime", "out_of_time_schedds", "Schedds that the last cycle had no time for"),
    )
}
PHASE_DURATION = _last_cycle(
    "phase_duration_seconds",
    "Whole seconds of the last cycle in each phase, from LastNegotiationCyclePhase1Duration to 4: "
    "fetch_ads, accounting, sort_submitters and matchmaking.",
    "phase",
)
CPU = _last_cycle(
    "cpu_seconds", "User CPU time of the last cycle: the sum of LastNegotiationCyclePhase1CpuTime to 4."
)
CYCLE_START = Gauge(
    "htcondor_negotiator_cycle_start_timestamp_seconds",
    "When the newest cycle began, finished or not, from LastNegotiationCycleTime.",
    ("negotiator",),
    merge=None,
)

SUBMITTER_FAILED = FindingKind(
    "negotiation_failed",
    Severity.WARNING,
    "The negotiator could not negotiate with a submitter's schedd, so its jobs were not considered.",
    "Look for the submitter in NegotiatorLog. Check that the schedd answers, and that its "
    "ALLOW_NEGOTIATOR admits the central manager.",
    lasting=True,
    headline="The negotiator could not negotiate for {submitter}, so those jobs were not considered",
    commands=('grep -F {submitter} "$(condor_config_val NEGOTIATOR_LOG)" | tail',),
    alert="HTCondorJobsNotNegotiated",
)

_PHASES = {
    "Phase1": "fetch_ads",
    "Phase2": "accounting",
    "Phase3": "sort_submitters",
    "Phase4": "matchmaking",
}
_MOST_NAMED_SUBMITTERS = 10


class _Cycle:
    """The attributes of one of the cycles in the ad; 0 is the newest."""

    def __init__(self, age: int) -> None:
        def attribute(field: str) -> str:
            return f"LastNegotiationCycle{field}{age}"

        self.start, self.duration = attribute("Time"), attribute("Duration")
        self.submitters = attribute("ActiveSubmitterCount")
        self.failed_submitters = attribute("SubmittersFailed")
        # A long list would be cut on its way here, so the worker counts the names.
        self.gauges = {attribute(field): gauge for field, gauge in _NUMBERS.items()} | {
            f'stringListSize({attribute(field)}, ",")': gauge for field, gauge in _LISTS.items()
        }
        self.durations = {attribute(f"{field}Duration"): phase for field, phase in _PHASES.items()}
        self.cpu_times = {phase: attribute(f"{field}CpuTime") for field, phase in _PHASES.items()}
        self.attributes = (
            *(self.start, self.failed_submitters),
            *(*self.gauges, *self.durations, *self.cpu_times.values()),
        )

    def surely_finished(self, row: Row) -> bool:
        """A negotiator also answers while it talks to a schedd, with partial counts.

        Such a cycle has a submitter, and as yet no duration and no CPU time for accounting.
        The collector's copy, which a replay reads, is only sent between cycles.
        """
        return (
            row.has("LastHeardFrom")
            or row.cell(self.submitters) == 0
            or bool(row.cell(self.duration))
            or bool(row.cell(self.cpu_times["accounting"]))
        )


_NEWEST, _PREVIOUS = _Cycle(0), _Cycle(1)


class _Memory(msgspec.Struct):
    cycles: dict[str, running_cycle.Cycle] = {}


class Negotiator(Collector):
    """The last negotiation cycle: its time by phase, matches, rejections and failed submitters."""

    name = "negotiator"
    metrics = (
        *(CYCLE_START, *_NUMBERS.values(), PHASE_DURATION, CPU, *_LISTS.values()),
        *(running_cycle.RUNNING, running_cycle.QUIET),
    )

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._replaying = context.replaying
        self._running = running_cycle.RunningCycles(context.remember(_Memory).cycles)

    def subscriptions(self) -> Iterable[Subscription[Any]]:
        attributes = ("LastHeardFrom", *_NEWEST.attributes, *_PREVIOUS.attributes)
        yield Subscription(DaemonAd("negotiator", attributes), self._on_ad)
        if not self._replaying:
            yield Subscription(running_cycle.LOG, self._running.on_log)
            yield Subscription(running_cycle.PROCESSES, self._running.on_host)

    def _on_ad(self, answer: Answer) -> Iterator[Sample]:
        for row in answer.table:
            if start := amount(row, _NEWEST.start, optional=True):
                yield CYCLE_START(start, answer.name)
            cycle = _NEWEST if _NEWEST.surely_finished(row) else _PREVIOUS
            # A negotiator that has just started has no cycle to tell of.
            if row.has(cycle.start):
                yield from _samples(row, cycle, answer.name)
                failed = (row.text(cycle.failed_submitters, "") or "").split(", ")
                for submitter in filter(None, failed[:_MOST_NAMED_SUBMITTERS]):
                    self.findings.note(
                        SUBMITTER_FAILED, answer.time, negotiator=answer.name, submitter=submitter
                    )
                self.findings.end_unseen(answer.time, SUBMITTER_FAILED, negotiator=answer.name)


def _samples(row: Row, cycle: _Cycle, negotiator: str) -> Iterator[Sample]:
    for attribute, gauge in cycle.gauges.items():
        if (value := amount(row, attribute)) is not None:
            yield gauge(value, negotiator)
    for attribute, phase in cycle.durations.items():
        if (seconds := amount(row, attribute)) is not None:
            yield PHASE_DURATION(seconds, negotiator, phase)
    # LastNegotiationCycleCpuTime itself holds only the first phase. A phase is a difference of
    # readings, which can come out a hair below 0.
    times = [time for attribute in cycle.cpu_times.values() if (time := row.number(attribute)) is not None]
    if len(times) == len(_PHASES):
        yield CPU(max(0, sum(times)), negotiator)
