"""Finds the smallest change to a job that lets a machine take it, and checks that it does."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from htcondor_exporter.formats.matchmaking.conditions import When
from htcondor_exporter.formats.matchmaking.expressions import TextAd
from htcondor_exporter.formats.matchmaking.matcher import REQUIREMENTS, START, Clause, Matcher
from htcondor_exporter.formats.matchmaking.reads import Side
from htcondor_exporter.formats.matchmaking.slots import SlotSet, members

_SPELLINGS = {"gpus": "GPUs"}
_MEMORY_STEPS = (1, 1024)
"""In MiB. A consumption policy rounds a request up, so all of a slot's memory may be too much to ask for."""
# As condor_submit writes them. Without one of these, the job would be matched and then fail.
_INDISPENSABLE = re.compile(
    r"TARGET\.(Arch|OpSys|FileSystemDomain|DockerNetworks|CUDAMaxSupportedVersion|VM_\w+"
    r"|Has(Docker\w*|Container|SIF|SandboxImage|Java|VM|\w*Transfer\w*|\w*Encrypt\w*|JobDeferral))\b"
)


class Advice(NamedTuple):
    edits: Mapping[str, str]
    """By the attribute's usual spelling."""
    dropped: tuple[str, ...]
    """The clauses that the new Requirements leave out."""
    slots: SlotSet
    """Those that would then take the job when they are empty."""


def request_attribute(resource: str) -> str:
    return f"Request{_SPELLINGS.get(resource, resource.title())}"


def requested(matcher: Matcher, job: TextAd, resource: str) -> float | None:
    """`None` if the job asks for none, or if the amount depends on the slot."""
    conditions, name = matcher.conditions, f"MY.{request_attribute(resource)}"
    reads = conditions.reader.reads(name, Side.JOB, job)
    value = conditions.evaluator.value(name, Side.JOB, reads, job, conditions.groups((), When.NOW, 0), ())
    return value if isinstance(value, int | float) and type(value) in (int, float) else None


def advise(matcher: Matcher, job: TextAd) -> Advice | None:
    """Of the slots that need the fewest changes, it aims at the one that shrinks the job least."""
    slots, clauses = matcher.slots, matcher.match(job).clauses
    failing: defaultdict[object, SlotSet] = defaultdict(int)
    able = slots.all
    for clause in clauses:
        change = clause if clause.topic == REQUIREMENTS else clause.topic
        failing[change] |= slots.all & ~clause.truth(job, When.LATER).true
        if clause.topic == REQUIREMENTS and _INDISPENSABLE.search(clause.text):
            able &= ~failing[change]
    refusing = failing.pop(START, 0)
    requests = {each: amount for each in slots.resources if (amount := requested(matcher, job, each))}

    share_kept = [0.0] * slots.count
    for resource, amount in requests.items():
        pairs = zip(share_kept, slots.capacities(resource), strict=True)
        share_kept = [kept + (1 if capacity >= amount else capacity / amount) for kept, capacity in pairs]

    # START may accept the job once it is smaller. A closed slot hides its START, so it comes last.
    for among in (~refusing & ~slots.closed, refusing, slots.closed):
        if not (nearest := members(_failing_fewest(failing.values(), among & able))):
            continue
        best = max(nearest, key=share_kept.__getitem__)
        for memory_step in _MEMORY_STEPS:
            if advice := _fitted(matcher, job, requests, best, memory_step):
                return advice
    return None


def _failing_fewest(failing: Iterable[SlotSet], among: SlotSet) -> SlotSet:
    by_failures = [among]
    for slots in filter(None, failing):
        pairs = zip([*by_failures, 0], [0, *by_failures], strict=True)
        by_failures = [as_many & ~slots | one_fewer & slots for as_many, one_fewer in pairs]
    return next(filter(None, by_failures), 0)


def _fitted(
    matcher: Matcher, job: TextAd, requests: Mapping[str, float], index: int, memory_step: int
) -> Advice | None:
    edits = {
        request_attribute(resource): str(_most_to_ask(resource, capacity, memory_step))
        for resource, amount in requests.items()
        if (capacity := matcher.slots.capacities(resource)[index]) < amount
    }

    def edited() -> TextAd:
        return {**job, **{name.lower(): text for name, text in edits.items()}}

    def unmet() -> list[Clause]:
        own = (clause for clause in matcher.match(edited()).clauses if clause.side is Side.JOB)
        return [clause for clause in own if not clause.truth(edited(), When.LATER).true >> index & 1]

    if edits.get("RequestGPUs") != "0" and any("requiregpus" in clause.job_attributes for clause in unmet()):
        edits["RequireGPUs"] = "true"
    if dropped := tuple(clause.text for clause in unmet()):
        own = (clause.text for clause in matcher.match(job).clauses if clause.side is Side.JOB)
        kept = [f"({text})" for text in own if text not in dropped]
        edits["Requirements"] = " && ".join(kept) or "true"
    fitting = matcher.match(edited()).slots(edited(), When.LATER, matcher.slots.all)
    return Advice(edits, dropped, fitting) if edits and fitting else None


def _most_to_ask(resource: str, capacity: float, memory_step: int) -> int:
    if resource == "disk":
        return _with_margin(capacity)
    step = memory_step if resource == "memory" and capacity >= memory_step else 1
    return int(capacity // step * step)


def _with_margin(kib: float) -> int:
    """Free disk comes and goes, so this keeps back a little, and rounds down to two digits."""
    unit = 10 ** max(0, math.floor(math.log10(max(1, kib))) - 1)
    return int(kib * 0.98 // unit * unit)
