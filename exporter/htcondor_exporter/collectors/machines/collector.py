"""Runs by machine and outcome, and the machines that do worse than their peers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from htcondor_exporter.collectors.machines.peers import Comparison, Suspect
from htcondor_exporter.formats.history import HistoryRecord
from htcondor_exporter.formats.runs import Outcome, Run, run_of
from htcondor_exporter.model.collector import Collector, Context, Subscription
from htcondor_exporter.model.findings import FindingKind, Severity
from htcondor_exporter.model.metrics import UNKNOWN, Counter, Gauge, Sample
from htcondor_exporter.sources.files.needs import Batch, FileKind, HistoryRecords

RUNS = Counter(
    "htcondor_machine_runs_total",
    "Finished runs, from epoch history, else from history: success, success_unchecked (exit 0, output not "
    "measurable), empty_output, exit_nonzero, signal or interrupted. Canary runs are left out.",
    ("schedd", "machine", "outcome"),
)
SUSPECT_RUNS = Gauge(
    "htcondor_machine_suspect_runs",
    "Runs in a row that failed (failing) or returned nothing (empty_output) on this machine, while like jobs "
    "did well on others. Present only while that is beyond chance: until a good run there, or for 30 minutes "
    "after the last bad one.",
    ("schedd", "machine", "symptom"),
    merge=max,
)
SUSPECTS = Gauge(
    "htcondor_suspect_machines",
    "Machines that have htcondor_machine_suspect_runs; 0 when none has.",
    ("schedd", "symptom"),
    merge=max,
)

BLACK_HOLE = FindingKind(
    "machine_black_hole",
    Severity.CRITICAL,
    "Jobs fail on one machine and succeed on its peers",
    "Stop it from taking more: condor_off -startd -peaceful -name MACHINE. Then read the job's error file "
    "and the machine's StarterLog; look at its mounts, its disks and USER_JOB_WRAPPER.",
    lasting=True,
)
EMPTY_OUTPUT = FindingKind(
    "machine_empty_output",
    Severity.CRITICAL,
    "Jobs exit 0 with no output on one machine, and with output on its peers",
    "Look at USER_JOB_WRAPPER there, and for a full disk under EXECUTE. Its users have lost results "
    "without an error, so tell them.",
    lasting=True,
)
DOUBTFUL = FindingKind(
    "machine_doubtful",
    Severity.NOTICE,
    "A few runs went wrong on one machine alone, too few for a verdict",
    "Send it a test job, or turn the canary on.",
    lasting=True,
)

_FAILING, _EMPTY = "failing", "empty_output"
_FINDINGS = {_FAILING: BLACK_HOLE, _EMPTY: EMPTY_OUTPUT}
_BAD = (Outcome.EXIT_NONZERO, Outcome.SIGNAL, Outcome.EMPTY_OUTPUT)
# Past the cap. A user who fails everywhere may use up the first, and still leaves room for a suspect.
_NAMES_FOR_THE_FAILING, _NAMES_FOR_SUSPECTS = 500, 1000


class _Memory(msgspec.Struct):
    suspects: dict[str, dict[str, dict[str, Suspect]]] = {}
    """By schedd, symptom and machine. The runs behind a verdict are too many to save."""


class Machines(Collector):
    """Finished runs by machine and outcome, and machines that do worse than their peers."""

    name = "machines"
    metrics = (RUNS, SUSPECT_RUNS, SUSPECTS)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._memory = context.remember(_Memory)
        self._replaying = context.replaying
        self._comparisons: defaultdict[str, dict[str, Comparison]] = defaultdict(dict)

    def subscriptions(self) -> Iterable[Subscription[Any]]:
        epochs, history = FileKind.EPOCH_HISTORY, FileKind.HISTORY
        yield Subscription(HistoryRecords(epochs), self._count_and_compare)
        yield Subscription(HistoryRecords(history, unless=epochs), self._count_and_compare)

    def _count_and_compare(self, batch: Batch[HistoryRecord]) -> Iterator[Sample]:
        schedd = batch.file.schedd or UNKNOWN
        for run in filter(None, map(run_of, batch.entries)):
            self._compare(schedd, run, batch.time)
            room = _NAMES_FOR_THE_FAILING if run.outcome in _BAD else 0
            if any(run.machine in self._comparison(schedd, symptom).suspects for symptom in _FINDINGS):
                room = _NAMES_FOR_SUSPECTS
            self.tally.add(RUNS, schedd, run.machine, run.outcome.value, beyond_cap=room)
        return self._verdicts(schedd, batch.time)

    def _compare(self, schedd: str, run: Run, now: float) -> None:
        if run.outcome is Outcome.INTERRUPTED:
            return
        time = min(run.ended or now, now)
        failed = run.outcome in (Outcome.EXIT_NONZERO, Outcome.SIGNAL)
        self._comparison(schedd, _FAILING).add(run, time, bad=failed)
        if not failed:
            self._comparison(schedd, _FAILING).clear(run.machine)
        if run.outcome in (Outcome.SUCCESS, Outcome.EMPTY_OUTPUT):
            self._comparison(schedd, _EMPTY).add(run, time, bad=run.outcome is Outcome.EMPTY_OUTPUT)
        # Bytes in other files do not show that a machine has stopped losing stdout.
        if run.stdout_arrived:
            self._comparison(schedd, _EMPTY).clear(run.machine)
        # A replay's batch may span days, and only the verdicts at its end would be seen.
        if self._replaying:
            self._judge(schedd, time)

    def _judge(self, schedd: str, now: float) -> None:
        for symptom, kind in _FINDINGS.items():
            for machine, is_sure in self._comparison(schedd, symptom).judge(now):
                if is_sure:
                    self.findings.note(kind, now, schedd=schedd, machine=machine)
                else:
                    self.findings.note(DOUBTFUL, now, schedd=schedd, machine=machine, symptom=symptom)

    def _verdicts(self, schedd: str, now: float) -> Iterator[Sample]:
        self._judge(schedd, now)
        for symptom in _FINDINGS:
            suspects = self._comparison(schedd, symptom).suspects
            yield SUSPECTS(len(suspects), schedd, symptom)
            for machine, suspect in suspects.items():
                yield SUSPECT_RUNS(suspect.runs, schedd, machine, symptom)

    def _comparison(self, schedd: str, symptom: str) -> Comparison:
        if symptom not in self._comparisons[schedd]:
            suspects = self._memory.suspects.setdefault(schedd, {}).setdefault(symptom, {})
            self._comparisons[schedd][symptom] = Comparison(suspects)
        return self._comparisons[schedd][symptom]
