"""A tiny real job for each machine in turn. It sees what history cannot: output lost without transfer."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from htcondor_exporter.formats.codes import hold_reason
from htcondor_exporter.formats.duration import Duration
from htcondor_exporter.model.collector import Collector, Context, Options, Subscription
from htcondor_exporter.model.findings import FindingKind, Severity
from htcondor_exporter.model.metrics import Counter, Gauge, Sample
from htcondor_exporter.sources.canary.needs import Canaries, Mode, Report, Result

SUCCESS = Gauge(
    "htcondor_canary_success",
    "1 if the last canary that ran on this machine exited 0 and its output file held what it printed, "
    "else 0. A canary that could not run changes nothing. A failing machine is tried again about once a "
    "minute, and a 0 that no run has renewed for 30 minutes leaves the page.",
    ("machine", "mode"),
    merge=min,
)
LAST_VERDICT = Gauge(
    "htcondor_canary_last_verdict_timestamp_seconds",
    "When the canary behind htcondor_canary_success ended.",
    ("machine", "mode"),
    merge=min,
)
RUNS = Counter(
    "htcondor_canary_runs_total",
    "Canaries by result. Failures: empty_output, wrong_output, exit_nonzero and signal. "
    "No verdict: held and not_run.",
    ("mode", "result"),
)
MACHINES = Gauge("htcondor_canary_machines", "Machines that the canary is to test in this mode.", ("mode",))
COVERED = Gauge("htcondor_canary_covered_machines", "Those of them that have a verdict.", ("mode",))
OLDEST_VERDICT = Gauge(
    "htcondor_canary_oldest_verdict_timestamp_seconds",
    "When the oldest of those verdicts was reached.",
    ("mode",),
    merge=min,
)

FAILED = FindingKind(
    "canary_failed",
    Severity.CRITICAL,
    "A canary ran on a machine, and failed or lost its output",
    "Look at USER_JOB_WRAPPER and the StarterLog there. If only shared_fs fails, look at its mounts and its "
    "FILESYSTEM_DOMAIN. This command keeps jobs away from it meanwhile.",
    headline="A test job failed on {machine} ({result})",
    commands=("condor_off -startd -peaceful -name {machine}",),
    cause="machine {machine}",
    details=("result",),
    quiet=1800,  # As long as htcondor_canary_success stays 0 without a new run.
    alert="HTCondorCanaryFailing",
)
HELD = FindingKind(
    "canary_held",
    Severity.NOTICE,
    "A canary was held, and so gave no verdict",
    "In shared_fs mode, --collector.canary.directory must be a folder that the machine shares.",
    headline="A test job for {machine} was held ({reason})",
    commands=("condor_history -limit 5 -const HTCondorExporterCanary -af LastHoldReason",),
)


class CanaryOptions(Options, frozen=True):
    interval: Annotated[Duration, Meta(description="The time from one canary to the next.")] = Duration(20)
    timeout: Annotated[
        Duration, Meta(description="How long a canary may take before it is removed, with no verdict.")
    ] = Duration(600)
    directory: Annotated[
        Path | None,
        Meta(
            description="Where the canaries' files go, best on the shared file system; "
            "else `canary` in the state folder."
        ),
    ] = None
    shared_fs: Annotated[
        bool, Meta(description="Also test without file transfer, on machines of this FILESYSTEM_DOMAIN.")
    ] = True
    constraint: Annotated[
        str, Meta(description="Test only machines with a slot for which this ClassAd expression is true.")
    ] = "true"
    submit: Annotated[
        tuple[Annotated[str, Meta(pattern=r"^\s*\+?[\w.]+\s*=[^\n]*$")], ...],
        Meta(description="A line to add to the submit description, such as accounting_group=ops."),
    ] = ()


class Canary(Collector):
    """Sends a tiny real job to each machine in turn, and reads its output. It writes to the pool."""

    name = "canary"
    metrics = (SUCCESS, LAST_VERDICT, RUNS, MACHINES, COVERED, OLDEST_VERDICT)
    options_type = CanaryOptions
    on_by_default = False

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._options = context.settings(CanaryOptions)
        self._modes = list(Mode) if self._options.shared_fs else [Mode.TRANSFER]

    def subscriptions(self) -> Iterable[Subscription[Any]]:
        options = self._options
        lines = (line.partition("=") for line in options.submit)
        need = Canaries(
            interval=options.interval,
            timeout=options.timeout,
            modes=self._modes,
            constraint=options.constraint,
            directory=options.directory,
            commands={_command(name): value.strip() for name, _, value in lines},
        )
        yield Subscription(need, self._on_report)

    def _on_report(self, report: Report) -> Iterator[Sample]:
        for mode in self._modes:
            for result in Result:
                self.tally.pin(RUNS, mode.value, result.value)
            yield MACHINES(0, mode.value)
            yield COVERED(0, mode.value)

        for (machine, mode), result, hold_code in report.endings:
            self.tally.add(RUNS, mode.value, result.value)
            if result is Result.HELD:
                self.findings.note(
                    HELD, report.time, machine=machine, mode=mode, reason=hold_reason(hold_code)
                )
            elif result is Result.SUCCESS:
                self.findings.end(report.time, FAILED, HELD, machine=machine, mode=mode)
            elif result.is_verdict:
                self.findings.note(FAILED, report.time, machine=machine, mode=mode, result=result)

        for (machine, mode), verdict in report.verdicts.items():
            yield MACHINES(1, mode.value)
            if verdict:
                yield COVERED(1, mode.value)
                yield SUCCESS(int(verdict.passed), machine, mode.value)
                yield LAST_VERDICT(verdict.time, machine, mode.value)
                yield OLDEST_VERDICT(verdict.time, mode.value)


def _command(name: str) -> str:
    """Commands ignore case, and `+Name` is short for `My.Name`."""
    name = name.strip().replace("+", "My.")
    return name if "." in name else name.lower()
