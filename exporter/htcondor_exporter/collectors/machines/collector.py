"""Runs by machine and outcome, and the machines that do worse than their peers."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import msgspec

from htcondor_exporter.collectors.machines.attempts import Interruptions, ShadowLogAttempts, attempt_of
from htcondor_exporter.collectors.machines.condition import (
    CONDITIONS,
    UNFIT,
    UNFIT_MACHINES,
    report_conditions,
)
from htcondor_exporter.collectors.machines.peers import VERDICT_LIFETIME, Comparison, Suspect
from htcondor_exporter.formats.daemon_log import LogMessage
from htcondor_exporter.formats.history import HistoryRecord
from htcondor_exporter.formats.runs import Outcome, Run, run_of
from htcondor_exporter.model.collector import Collector, Context, Subscription
from htcondor_exporter.model.findings import FindingKind, Severity
from htcondor_exporter.model.metrics import UNKNOWN, Counter, Gauge, Sample
from htcondor_exporter.sources.files.needs import Batch, FileKind, HistoryRecords, LogMessages

RUNS = Counter(
    "htcondor_machine_runs_total",
    "Finished runs, from epoch history, else from history: success, success_unchecked (exit 0, output not "
    "measurable), empty_output, exit_nonzero, signal or interrupted. Canary runs are left out.",
    ("schedd", "machine", "outcome"),
)
SUSPECT_RUNS = Gauge(
    "htcondor_machine_suspect_runs",
    "Runs in a row that failed (failing), returned nothing (empty_output), or could not start or were lost "
    "(interrupted) on this machine, while like jobs did well on others. Present only while that is beyond "
    "chance: until a good run there, or for 30 minutes after the last bad one.",
    ("schedd", "machine", "symptom"),
    merge=max,
)
SUSPECTS = Gauge(
    "htcondor_suspect_machines",
    "Machines that have htcondor_machine_suspect_runs; 0 when none has.",
    ("schedd", "symptom"),
    merge=max,
)

_TAKE_OUT = "condor_off -startd -peaceful -name {machine}"
BLACK_HOLE = FindingKind(
    "machine_black_hole",
    Severity.CRITICAL,
    "Jobs fail on one machine and succeed on its peers",
    "Stop it from taking more. Then read a job's error file and the machine's StarterLog; look at its "
    "mounts, its disks and USER_JOB_WRAPPER.",
    lasting=True,
    headline="Jobs fail on {machine} and succeed on its peers",
    commands=(_TAKE_OUT,),
    cause="machine {machine}",
    alert="HTCondorMachineBlackHole",
)
LOSES_RUNS = FindingKind(
    "machine_loses_runs",
    Severity.CRITICAL,
    "Jobs cannot start on one machine, or are lost there, and run on its peers",
    "Stop it from taking more. Then read its StarterLog, and check that EXECUTE is writable and has room.",
    lasting=True,
    headline="Jobs cannot start on {machine}, or are lost there, and run on its peers",
    commands=(_TAKE_OUT,),
    cause="machine {machine}",
    details=("reason",),
    alert="HTCondorMachineBlackHole",
)
EMPTY_OUTPUT = FindingKind(
    "machine_empty_output",
    Severity.CRITICAL,
    "Jobs exit 0 with no output on one machine, and with output on its peers",
    "Look at USER_JOB_WRAPPER there, and for a full disk under EXECUTE. Its users have lost results "
    "without an error, so tell them.",
    lasting=True,
    headline="Jobs exit 0 with no output on {machine}, and with output on its peers",
    commands=(_TAKE_OUT,),
    cause="machine {machine}",
    alert="HTCondorMachineEmptyOutput",
)
DOUBTFUL = FindingKind(
    "machine_doubtful",
    Severity.NOTICE,
    "A few runs went wrong on one machine alone, too few for a verdict",
    "Send it a test job, or turn the canary on.",
    lasting=True,
    headline="A few runs went wrong on {machine} alone, too few for a verdict",
    cause="machine {machine}",
)

_FAILING, _EMPTY, _INTERRUPTED = "failing", "empty_output", "interrupted"
_FINDINGS = {_FAILING: BLACK_HOLE, _EMPTY: EMPTY_OUTPUT, _INTERRUPTED: LOSES_RUNS}
_BAD = (Outcome.EXIT_NONZERO, Outcome.SIGNAL, Outcome.EMPTY_OUTPUT)
# Past the cap. A user who fails everywhere may use up the first, and still leaves room for a suspect.
_NAMES_FOR_THE_FAILING, _NAMES_FOR_SUSPECTS = 500, 1000


class _Memory(msgspec.Struct):
    suspects: dict[str, dict[str, dict[str, Suspect]]] = {}
    """By schedd, symptom and machine. The runs behind a verdict are too many to save."""


class _Evidence:
    """What the runs of one schedd show."""

    def __init__(self, saved: dict[str, dict[str, Suspect]]) -> None:
        self.comparisons = {symptom: Comparison(saved.setdefault(symptom, {})) for symptom in _FINDINGS}
        self.interruptions = Interruptions(self.comparisons[_INTERRUPTED])
        self.shadow_log = ShadowLogAttempts()
        self.accused: set[tuple[str, str]] = set()
        """The symptom and machine of each finding that stands."""
        self.doubted: dict[tuple[str, str], float] = {}
        """When each was last noted."""

    def add(self, run: Run, time: float) -> None:
        if run.outcome is Outcome.INTERRUPTED:
            return
        failing, empty = self.comparisons[_FAILING], self.comparisons[_EMPTY]
        failed = run.outcome in (Outcome.EXIT_NONZERO, Outcome.SIGNAL)
        failing.add(run, time, bad=failed)
        if not failed:
            failing.clear(run.machine)
        if run.outcome in (Outcome.SUCCESS, Outcome.EMPTY_OUTPUT):
            empty.add(run, time, bad=run.outcome is Outcome.EMPTY_OUTPUT)
        # Bytes in other files do not show that a machine has stopped losing stdout.
        if run.stdout_arrived:
            empty.clear(run.machine)

    def suspects(self) -> set[tuple[str, str]]:
        return {(symptom, name) for symptom, each in self.comparisons.items() for name in each.suspects}


class Machines(Collector):
    """Finished runs by machine and outcome, and machines that are broken or do worse than their peers."""

    name = "machines"
    metrics = (RUNS, SUSPECT_RUNS, SUSPECTS, UNFIT, UNFIT_MACHINES)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._memory = context.remember(_Memory)
        self._replaying = context.replaying
        self._evidence: dict[str, _Evidence] = {}

    def subscriptions(self) -> Iterable[Subscription[Any]]:
        epochs, history = FileKind.EPOCH_HISTORY, FileKind.HISTORY
        yield Subscription(HistoryRecords(epochs), self._count_and_compare)
        yield Subscription(HistoryRecords(history, unless=epochs), self._count_and_compare)
        yield Subscription(LogMessages(frozenset({"ShadowLog"}), unless=epochs), self._on_shadow_log)
        yield Subscription(CONDITIONS, partial(report_conditions, self.findings))

    def _count_and_compare(self, batch: Batch[HistoryRecord]) -> Iterator[Sample]:
        schedd = batch.file.schedd or UNKNOWN
        evidence = self._evidence_of(schedd)
        for record in batch.entries:
            if not (run := run_of(record)):
                continue
            time = min(run.ended or batch.time, batch.time)
            evidence.add(run, time)
            if attempt := attempt_of(run, record):
                evidence.interruptions.add(attempt, time)
            # A replay's batch may span days, and only the verdicts at its end would be seen.
            if self._replaying:
                self._judge(schedd, time)
            room = _NAMES_FOR_THE_FAILING if run.outcome in _BAD else 0
            if any(run.machine in each.suspects for each in evidence.comparisons.values()):
                room = _NAMES_FOR_SUSPECTS
            self.tally.add(RUNS, schedd, run.machine, run.outcome.value, beyond_cap=room)
        return self._verdicts(schedd, batch.time)

    def _on_shadow_log(self, batch: Batch[LogMessage]) -> None:
        """The verdicts follow with the next poll of history, which has the peers' good runs."""
        evidence = self._evidence_of(batch.file.schedd or UNKNOWN)
        for attempt in filter(None, map(evidence.shadow_log.read, batch.entries)):
            evidence.interruptions.add(attempt, min(attempt.ended or batch.time, batch.time))

    def _judge(self, schedd: str, now: float) -> None:
        evidence = self._evidence[schedd]
        for symptom, comparison in evidence.comparisons.items():
            for machine, is_sure in comparison.judge(now):
                if is_sure:
                    self._accuse(schedd, symptom, machine, now)
                else:
                    self.findings.note(DOUBTFUL, now, schedd=schedd, machine=machine, symptom=symptom)
                    evidence.doubted[symptom, machine] = now
        suspects = evidence.suspects()
        for (symptom, machine), noted in list(evidence.doubted.items()):
            stands = evidence.comparisons[symptom].has_streak(machine) and now - noted <= VERDICT_LIFETIME
            if not stands or (symptom, machine) in suspects:
                del evidence.doubted[symptom, machine]
                self.findings.end(now, DOUBTFUL, schedd=schedd, machine=machine, symptom=symptom)
        for symptom, machine in sorted(suspects - evidence.accused):  # Saved before a restart.
            self._accuse(schedd, symptom, machine, now)
        for symptom, machine in evidence.accused - suspects:
            self.findings.end(now, _FINDINGS[symptom], schedd=schedd, machine=machine)
        evidence.accused = suspects

    def _accuse(self, schedd: str, symptom: str, machine: str, now: float) -> None:
        evidence = self._evidence[schedd]
        evidence.accused.add((symptom, machine))
        cause = evidence.interruptions.latest_cause(machine) if symptom == _INTERRUPTED else ""
        self.findings.note(_FINDINGS[symptom], now, schedd=schedd, machine=machine, reason=cause)

    def _verdicts(self, schedd: str, now: float) -> Iterator[Sample]:
        self._judge(schedd, now)
        for symptom, comparison in self._evidence[schedd].comparisons.items():
            yield SUSPECTS(len(comparison.suspects), schedd, symptom)
            for machine, suspect in comparison.suspects.items():
                yield SUSPECT_RUNS(suspect.runs, schedd, machine, symptom)

    def _evidence_of(self, schedd: str) -> _Evidence:
        if schedd not in self._evidence:
            self._evidence[schedd] = _Evidence(self._memory.suspects.setdefault(schedd, {}))
        return self._evidence[schedd]
