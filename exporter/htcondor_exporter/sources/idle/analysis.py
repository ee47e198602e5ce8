"""Gives every kind of idle job its reason, in a child process that one job's expressions may kill.

HTCondor's evaluator cannot be interrupted, and a user can write an expression that takes it for ever. The
child notes in shared memory which kind it is working on. If it dies, that kind is `unknown`, and a new
child goes on with the rest.
"""

import gc
import mmap
import multiprocessing
import random
import signal
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from hashlib import sha256
from multiprocessing.connection import Connection

from htcondor_exporter.formats.matchmaking.circumstances import Circumstances, Ruling, text_in
from htcondor_exporter.formats.matchmaking.evaluation import Evaluator, OutOfTimeError, Remembered
from htcondor_exporter.formats.matchmaking.explanation import explain
from htcondor_exporter.formats.matchmaking.expressions import TextAd, expression_in
from htcondor_exporter.formats.matchmaking.matcher import Matcher
from htcondor_exporter.formats.matchmaking.reads import UnreadableJobError
from htcondor_exporter.formats.matchmaking.reasons import UNRUNNABLE, Explanation, IdleJobs, JobKind, Reason
from htcondor_exporter.formats.matchmaking.slots import Slots
from htcondor_exporter.formats.matchmaking.verdicts import Judge, Verdicts
from htcondor_exporter.sources.base import SourceError
from htcondor_exporter.sources.idle.requests import Effort

# Seconds of CPU for one kind: all get a short turn first, so that the costly ones hold up no others.
_TURNS = (0.02, 1.0)
_LONGEST_KIND = 5
"""Seconds of CPU after which the child ends, wherever a kind has led it."""
_FATAL_FOR = 3600
_UNREADABLE = "unreadable"
_OUTCOMES: Sequence[str | None] = (None, _UNREADABLE, *Reason)
_ORDER = {reason: place for place, reason in enumerate(Reason)}
_NO_KIND = -1


@dataclass
class Memory:
    """What one round leaves for the next."""

    outcomes: Mapping[tuple[str, ...], Remembered] = field(default_factory=dict)
    fatal: dict[tuple[str | None, bytes], float] = field(default_factory=dict)
    """When each user's expressions, by their fingerprint, killed a child."""
    left_over: frozenset[str] = frozenset()
    """The example jobs of the kinds for which there was no time."""
    verdicts: Verdicts = field(default_factory=Verdicts)


def analyse(
    kinds: Sequence[JobKind], slots: Slots, circumstances: Circumstances, memory: Memory, effort: Effort
) -> tuple[IdleJobs, Memory]:
    deadline = time.monotonic() + effort.seconds
    fatal = {job: at for job, at in memory.fatal.items() if circumstances.now - at < _FATAL_FOR}
    with mmap.mmap(-1, 8) as position, mmap.mmap(-1, len(kinds) + 1) as found:
        progress = _Progress(position, found)
        while True:
            work = _Round(kinds, slots, circumstances, replace(memory, fatal=fatal), progress, deadline)
            if result := _in_a_child(work, effort):
                return result
            if progress.kind == _NO_KIND:
                raise SourceError("the analysis of idle jobs ended early: are the slots' policies very slow?")
            fatal[_fingerprint(kinds[progress.kind].attributes)] = circumstances.now
            progress.kind = _NO_KIND


class _Progress:
    """It outlives a child."""

    def __init__(self, position: mmap.mmap, found: mmap.mmap) -> None:
        self._position, self._found = position, found
        self.kind = _NO_KIND

    @property
    def kind(self) -> int:
        """The index of the kind that is being worked on."""
        return int.from_bytes(self._position[:], signed=True)

    @kind.setter
    def kind(self, index: int) -> None:
        self._position[:] = index.to_bytes(8, signed=True)

    def __getitem__(self, index: int) -> str | None:
        """The reason that the slots give, or `_UNREADABLE`."""
        return _OUTCOMES[self._found[index]]

    def __setitem__(self, index: int, outcome: str | None) -> None:
        self._found[index] = _OUTCOMES.index(outcome)


def _in_a_child(work: "_Round", effort: Effort) -> tuple[IdleJobs, Memory] | None:
    def answer(connection: Connection) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        gc.disable()  # A collection in the midst of an evaluation would pass for a slow expression.
        connection.send(work.run(effort))

    ours, theirs = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=answer, args=(theirs,), daemon=True)
    with ours:
        with theirs:
            child.start()
        try:
            result: tuple[IdleJobs, Memory] = ours.recv()
        except EOFError:
            return None
        finally:
            child.join()
    return result


@dataclass
class _Round:
    kinds: Sequence[JobKind]
    slots: Slots
    circumstances: Circumstances
    memory: Memory
    progress: _Progress
    deadline: float

    def run(self, effort: Effort) -> tuple[IdleJobs, Memory]:
        evaluator = Evaluator(self.circumstances.now, self.memory.outcomes)
        matcher = Matcher(self.slots, evaluator)
        rulings = [self._without_matching(kind.attributes) for kind in self.kinds]
        for index in (index for index, ruling in enumerate(rulings) if ruling):
            self.progress[index] = None  # It may have killed a child only when it was explained.
        judge = Judge(matcher, self.memory.verdicts)
        to_match = [index for index, ruling in enumerate(rulings) if not ruling]
        for index in to_match:
            self.progress[index] = judge.standing(self.kinds[index].attributes) or self.progress[index]
        pending = [index for index in to_match if not self.progress[index]]
        for kinds in self._in_turn(pending):
            for turn in _TURNS:
                kinds[:] = [index for index in kinds if not self._match(judge, index, turn)]
        left_over = frozenset(self.kinds[index].example for index in pending if not self.progress[index])
        signal.setitimer(signal.ITIMER_PROF, 0)

        final = self._final_rulings(rulings)
        counts: Counter[tuple[str, Reason]] = Counter()
        examples: dict[tuple[str, Reason], int] = {}
        for index, kind in enumerate(self.kinds):
            if kind.is_counted:
                counts[key := (text_in(kind.attributes, "user"), final[index].reason)] += kind.jobs
                if kind.jobs > self.kinds[examples.setdefault(key, index)].jobs:
                    examples[key] = index

        chosen = sorted(
            (key for key in counts if key[1] in effort.explained),
            key=lambda key: (key[1] not in UNRUNNABLE, -counts[key], _ORDER[key[1]]),
        )
        explanations = [
            self._explain(matcher, examples[key], final[examples[key]], key[0], counts[key])
            for key in chosen[: effort.most_explanations]
        ]
        idle = IdleJobs(self.circumstances.schedd, self.circumstances.now, counts, explanations)
        # The kinds whose verdicts stood have used no outcomes, but will need them when a slot changes.
        outcomes = evaluator.worth_remembering(also_unused=len(pending) < len(to_match))
        return idle, Memory(outcomes, self.memory.fatal, left_over, judge.verdicts)

    def _in_turn(self, pending: list[int]) -> tuple[list[int], list[int]]:
        """The kinds of users who have killed a child come last, so that they delay only each other."""
        random.shuffle(pending)  # Or the same ones would be left over in every other round.
        pending.sort(key=lambda index: self.kinds[index].example not in self.memory.left_over)
        slow_users, turns = {user for user, _ in self.memory.fatal}, (list[int](), list[int]())
        for index in pending:
            turns[self.kinds[index].attributes.get("user") in slow_users].append(index)
        return turns

    def _without_matching(self, job: TextAd) -> Ruling | None:
        if self.memory.fatal and _fingerprint(job) in self.memory.fatal:
            return Ruling(Reason.UNKNOWN, "Its requirements are too slow to be checked.")
        if ruling := self.circumstances.before_matching(job):
            return ruling
        if not self.slots.count:
            return self.circumstances.without_slots(job)
        return None

    @contextmanager
    def _working_on(self, index: int, matcher: Matcher, seconds: float) -> Iterator[None]:
        """Leaves the block when the time is up."""
        self.progress.kind = index
        matcher.conditions.evaluator.stop_at = time.process_time() + seconds
        signal.setitimer(signal.ITIMER_PROF, _LONGEST_KIND)
        with suppress(OutOfTimeError):
            yield
        self.progress.kind = _NO_KIND

    def _match(self, judge: Judge, index: int, turn: float) -> bool:
        if time.monotonic() < self.deadline:
            with self._working_on(index, judge.matcher, turn):
                try:
                    self.progress[index] = judge.anew(self.kinds[index].attributes)
                except (UnreadableJobError, RecursionError):
                    self.progress[index] = _UNREADABLE
                return True
        return False

    def _final_rulings(self, early: Sequence[Ruling | None]) -> list[Ruling]:
        outcomes = ((kind, self.progress[index]) for index, kind in enumerate(self.kinds))
        matched = [(kind, outcome) for kind, outcome in outcomes if isinstance(outcome, Reason)]
        not_offered = dict(self.circumstances.not_offered(matched))
        rulings = (ruling or self._after_matching(index) for index, ruling in enumerate(early))
        return [
            not_offered.get(kind.example, ruling) if ruling.reason is Reason.CAN_START else ruling
            for kind, ruling in zip(self.kinds, rulings, strict=True)
        ]

    def _after_matching(self, index: int) -> Ruling:
        outcome = self.progress[index]
        if isinstance(outcome, Reason):
            return self.circumstances.after_matching(self.kinds[index].attributes, outcome)
        return Ruling(Reason.UNKNOWN, "" if outcome else "There was no time to check its requirements.")

    def _explain(self, matcher: Matcher, index: int, ruling: Ruling, user: str, jobs: int) -> Explanation:
        kind = self.kinds[index]
        sentences, edits = [ruling.sentence] if ruling.sentence else [], dict[str, str]()
        if outcome := self.progress[index]:
            with self._working_on(index, matcher, _TURNS[-1]):
                by_slots = outcome if isinstance(outcome, Reason) else Reason.UNKNOWN
                told, edits = explain(matcher, kind.attributes, by_slots)
                sentences += told
        return Explanation(kind.example, user, ruling.reason, jobs, sentences, edits, kind.idle_since)


def _fingerprint(job: TextAd) -> tuple[str | None, bytes]:
    """Without the constants, so that a thousand variants of one slow job cost one child."""
    expressions = filter(None, (expression_in(job, name) for name in sorted(job)))
    return job.get("user"), sha256("\n".join(expressions).encode()).digest()
