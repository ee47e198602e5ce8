"""Says in a few sentences what the slots have to do with a job's wait, with the numbers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import and_

from htcondor_exporter.formats.matchmaking.advice import Advice, advise, request_attribute, requested
from htcondor_exporter.formats.matchmaking.conditions import When
from htcondor_exporter.formats.matchmaking.expressions import TextAd, readable, references
from htcondor_exporter.formats.matchmaking.matcher import REQUIREMENTS, START, Clause, Matcher
from htcondor_exporter.formats.matchmaking.reads import UnreadableJobError
from htcondor_exporter.formats.matchmaking.reasons import UNRUNNABLE, Reason
from htcondor_exporter.formats.matchmaking.slots import SlotSet, members
from htcondor_exporter.formats.text import quote

_LONGEST_CLAUSE = 200
_MOST_VALUES = 3
_BYTES_OF_A_UNIT = {"memory": 2**20, "disk": 2**10}
_NOUNS = {"cpus": "CPU", "gpus": "GPU"}


def explain(matcher: Matcher, job: TextAd, by_slots: Reason) -> tuple[list[str], dict[str, str]]:
    """The sentences, and the attributes to change where that would help."""
    try:
        explainer = _Explainer(matcher, job)
        sentences = explainer.reason(by_slots)
        if (by_slots in UNRUNNABLE or by_slots is Reason.MACHINES_REFUSE) and (
            advice := advise(matcher, job)
        ):
            return [*sentences, explainer.advice(advice)], dict(advice.edits)
    except UnreadableJobError as error:
        sentences = [f"Its requirements {error}."]
    except RecursionError:
        sentences = ["Its requirements are nested too deeply to be checked."]
    return sentences, {}


class _Explainer:
    def __init__(self, matcher: Matcher, job: TextAd) -> None:
        self._matcher = matcher
        self._slots = matcher.slots
        self._job = job
        self._match = matcher.match(job)

    def reason(self, by_slots: Reason) -> list[str]:
        tell = {
            Reason.CAN_START: self._can_start,
            Reason.MACHINES_BUSY: self._busy,
            Reason.MACHINES_REFUSE: self._refused,
            Reason.UNKNOWN: self._undecided,
        }
        return list(tell.get(by_slots, self._no_machine)())

    def advice(self, advice: Advice) -> str:
        resources = {request_attribute(resource): resource for resource in self._slots.resources}
        sizes = [
            _amount(resources[name], int(text)) for name, text in advice.edits.items() if name in resources
        ]
        changes = [f"with {_listed(sizes)}"] if sizes else []
        changes += ["with any kind of GPU"] if "RequireGPUs" in advice.edits else []
        changes += [f"without {_listed([_shown(text) for text in advice.dropped])}"] if advice.dropped else []
        change = " and ".join(changes)
        return f"{change[0].upper()}{change[1:]}, it would fit {self._machines(advice.slots)}."

    def _can_start(self) -> Iterator[str]:
        free = self._match.slots(self._job, When.NOW, self._slots.free)
        yield f"There is room for it now on {self._machines(free)}."

    def _busy(self) -> Iterator[str]:
        slots = self._slots
        rest = fitting = self._match.slots(self._job, When.LATER, slots.all)
        roomy = reduce(and_, (self._holds(topic, When.NOW) for topic in slots.resources), slots.free)
        states = {
            "asleep or absent": slots.asleep,
            "draining or out of service": slots.closed,
            "in use by the owner": slots.with_owner,
            "running other jobs": ~roomy,
            "closed to it for the time being": slots.all,
        }
        counts = []
        for state, in_state in states.items():
            if these := rest & in_state:
                count = slots.machines_in(these)
                counts.append(f"{count:,} {'is' if count == 1 else 'are'} {state}")
            rest &= ~in_state
        yield f"It fits {self._machines(fitting)}, but none has room for it now."
        yield f"Of these, {_listed(counts)}."
        if waiting := fitting & roomy & ~slots.closed:
            clause, _ = self._worst(self._match.clauses, When.NOW, waiting)
            yield f"It waits for {_shown(clause.text)} to become true."

    def _refused(self) -> Iterator[str]:
        suiting = reduce(
            and_, (self._holds(topic) for topic in self._match.by_topic if topic != START), self._slots.all
        )
        clause, refusing = self._worst(self._clauses(START), When.PERHAPS, suiting)
        yield f"It fits {self._machines(suiting)}, but START refuses it there."
        if of_job := self._matcher.conditions.reader.reads(clause.text, clause.side, self._job, refusing).job:
            values = [
                f"{name} = {_shown(self._job[name.lower()])}" if name.lower() in self._job else f"no {name}"
                for name in self._spelled(clause.text, of_job)[:_MOST_VALUES]
            ]
            yield f"The clause {_shown(clause.text)} fails on {self._machines(refusing)}."
            yield f"The job has {_listed(values)}. Change that, or ask the pool's admin."
        else:
            yield f"The clause {_shown(clause.text)} fails for every job on {self._machines(refusing)}."
            yield "Ask the pool's admin when they will take jobs again."

    def _undecided(self) -> Iterator[str]:
        clause, _ = self._worst(
            self._match.clauses, When.LATER, self._match.slots(self._job, When.PERHAPS, self._slots.all)
        )
        yield f"It depends on {_shown(clause.text)}, which the ads alone cannot decide for the future."

    def _no_machine(self) -> Iterator[str]:
        if not (suiting := self._holds(REQUIREMENTS)):
            yield from self._unmet(self._clauses(REQUIREMENTS), self._slots.all)
            return
        resources = [each for each in self._slots.resources if suiting & ~self._holds(each)]
        lacking = [each for each in resources if not suiting & self._holds(each)]
        for resource in lacking:
            yield from self._too_large(resource, suiting)
        if not lacking:
            asked = ((each, requested(self._matcher, self._job, each)) for each in resources)
            amounts = [_amount(each, amount) if amount else f"its {each}" for each, amount in asked]
            yield f"It asks for {_listed(amounts)}. Machines have each of these, but none has all."

    def _too_large(self, resource: str, suiting: SlotSet) -> Iterator[str]:
        amount = requested(self._matcher, self._job, resource)
        largest = max(map(self._slots.capacities(resource).__getitem__, members(suiting)))
        which = "machine" if self._slots.machines_in(suiting) == suiting.bit_count() else "slot"
        which += "" if suiting == self._slots.all else " that meets its other requirements"
        if amount and amount > largest:
            has = (
                f"the largest {which} has {_amount(resource, largest)}" if largest else f"no {which} has any"
            )
            yield f"It asks for {_amount(resource, amount)}, and {has}."
        elif resource == "gpus" and "requiregpus" in self._job:
            wanted = _shown(self._job["requiregpus"])
            yield f"It asks for {_amount(resource, amount or 1)} with {wanted}, and no {which} has that."
            names = [each for each in references(self._job["requiregpus"]) if each.name in self._job]
            if values := [f"{each.spelling} is {_shown(self._job[each.name])}" for each in names]:
                yield f"Its {_listed(values)}."
        else:
            yield from self._unmet(self._clauses(resource), suiting)

    def _unmet(self, clauses: Sequence[Clause], among: SlotSet) -> Iterator[str]:
        clause, failing = self._worst(clauses, When.PERHAPS, among)
        if failing == self._slots.all:
            yield f"The requirement {_shown(clause.text)} rules out every machine in the pool."
        else:
            out, of = self._slots.machines_in(failing), self._machines(among)
            yield f"The requirement {_shown(clause.text)} rules out the most: {out:,} of {of}."
        read = self._matcher.conditions.reader.reads(clause.text, clause.side, self._job).slot
        for name in self._spelled(clause.text, read)[:1]:
            column = self._slots.empty.get(name.lower(), ())
            values = [_shown(text) for text, _ in Counter(filter(None, column)).most_common(_MOST_VALUES + 1)]
            values[_MOST_VALUES:] = ["others"] * (len(values) > _MOST_VALUES)
            yield (
                f"The machines have {name} = {_listed(values, 'or')}."
                if values
                else f"No machine has {name}."
            )

    def _worst(self, clauses: Sequence[Clause], when: When, among: SlotSet) -> tuple[Clause, SlotSet]:
        failing = ((clause, among & ~clause.truth(self._job, when).true) for clause in clauses)
        return max(failing, key=lambda pair: pair[1].bit_count())

    def _clauses(self, topic: str) -> list[Clause]:
        return [clause for clause in self._match.clauses if clause.topic == topic]

    def _holds(self, topic: str, when: When = When.PERHAPS) -> SlotSet:
        condition = self._match.by_topic.get(topic)
        return condition.truth(self._job, when).true if condition else self._slots.all

    def _machines(self, slots: SlotSet) -> str:
        count = self._slots.machines_in(slots)
        return f"{count:,} machine{'s' * (count != 1)}"

    @staticmethod
    def _spelled(text: str, names: Sequence[str]) -> list[str]:
        """Those of the names that the text itself has, as it spells them; else all, in lower case."""
        return list(
            {each.name: each.spelling for each in references(text) if each.name in names}.values() or names
        )


def _amount(resource: str, amount: float) -> str:
    if resource in _BYTES_OF_A_UNIT:
        size, unit = amount * _BYTES_OF_A_UNIT[resource] / 2**20, "MiB"
        # Memory is exact, since a request that is a few MiB too large would look the same as the machine.
        if size >= 1024 and (resource == "disk" or size % 1024 == 0):
            size, unit = size / 1024, "GiB"
        return f"{size:,.1f}".removesuffix(".0") + f" {unit} of {resource}"
    noun = _NOUNS[resource] + "s" * (amount != 1) if resource in _NOUNS else f"of the resource {resource}"
    return f"{amount:,g} {noun}"


def _shown(expression: str) -> str:
    text = quote(readable(expression), _LONGEST_CLAUSE)
    return f"({text})" if " " in text and references(expression) else text


def _listed(items: Sequence[str], conjunction: str = "and") -> str:
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}" if len(items) > 1 else "".join(items)
