"""Counts every ended run and transfer on an access point, and the pool's GPUs that are claimed and idle."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any

import msgspec

from htcondor_exporter.collectors.runs import metrics
from htcondor_exporter.collectors.runs.ended_run import EndedRun
from htcondor_exporter.collectors.runs.endpoints import Endpoint, Endpoints
from htcondor_exporter.collectors.runs.reader import RunReader
from htcondor_exporter.collectors.runs.totals import Totals
from htcondor_exporter.formats.codes import hold_code
from htcondor_exporter.formats.history import HistoryRecord
from htcondor_exporter.formats.table import Query, Row
from htcondor_exporter.formats.vacate_codes import RunOutcome
from htcondor_exporter.model.collector import Collector, Context, Options, Subscription
from htcondor_exporter.model.findings import FindingKind, Severity
from htcondor_exporter.model.metrics import UNKNOWN, Sample
from htcondor_exporter.model.readings import MOST_GPUS, amount
from htcondor_exporter.sources.files.needs import Batch, FileKind, HistoryRecords
from htcondor_exporter.sources.needs import Answer, Pace, PoolAds

_HELD_FOR_A_TRANSFER = " || ".join(
    f"HoldReasonCode == {hold_code(reason)}" for reason in ("transfer_output_error", "transfer_input_error")
)
IDLE_GPU_SHARE = 0.01
MANY_USERS = 3


def _endpoint_finding(name: str, severity: Severity, whose: str, alert: str = "") -> FindingKind:
    return FindingKind(
        name,
        severity,
        f"An endpoint fails the transfers of {whose}",
        "Try a failed URL from an execute point. Once it works, release the jobs that were held for it.",
        lasting=True,
        headline=f"Transfers with {{endpoint}} fail for {whose}",
        commands=(f"condor_q -allusers -hold -constraint '{_HELD_FOR_A_TRANSFER}'",),
        details=("users", "reason"),
        alert=alert,
    )


ENDPOINT_FAILING = _endpoint_finding(
    "transfer_endpoint_failing", Severity.WARNING, "several users", "HTCondorTransferEndpointFailing"
)
TRANSFERS_FAILING = _endpoint_finding("transfers_failing", Severity.NOTICE, "a user or two")


class RunsOptions(Options, frozen=True):
    gpu_idle_seconds: Annotated[
        int,
        msgspec.Meta(ge=0, description="A claim's GPUs count as idle once they have been unused this long."),
    ] = 600


class _ScheddMemory(msgspec.Struct):
    open_runs: dict[str, int] = {}
    endpoints: dict[str, Endpoint] = {}


class _Memory(msgspec.Struct):
    schedds: dict[str, _ScheddMemory] = {}


class Runs(Collector):
    """The hours of ended runs by outcome, their use, waits and transfers, and idle GPUs."""

    name = "runs"
    metrics = metrics.ALL
    options_type = RunsOptions

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._memory = context.remember(_Memory)
        self._replaying = context.replaying
        self._gpu_idle_seconds = context.settings(RunsOptions).gpu_idle_seconds
        self._readers: dict[str, RunReader] = {}

    def subscriptions(self) -> Iterable[Subscription[Any]]:
        epochs, history = FileKind.EPOCH_HISTORY, FileKind.HISTORY
        yield Subscription(HistoryRecords(epochs), self._on_records)
        yield Subscription(HistoryRecords(history, unless=epochs), self._on_records)
        columns = (
            *("RemoteUser", "GPUs", "Activity", "GPUsAverageUsage"),
            *("MyCurrentTime", "EnteredCurrentActivity"),
        )
        claimed = Query("Machine", columns, 'State == "Claimed" && GPUs > 0')
        yield Subscription(PoolAds((claimed,), Pace.SLOW), self._on_gpus)

    def _on_records(self, batch: Batch[HistoryRecord]) -> list[Sample]:
        schedd = batch.file.schedd or UNKNOWN
        reader, totals = self._reader(schedd), Totals()
        endpoints = Endpoints(self._memory.schedds[schedd].endpoints)
        for record, item in reader.read(batch):
            if isinstance(item, EndedRun):
                totals.add_run(item)
                if item.wait is not None:
                    self.tally.observe(metrics.WAIT, item.wait, schedd, "gpu" if item.gpus else "cpu")
                continue
            totals.add_transfer(item)
            # History has no URL of a transfer that succeeded, so every endpoint would seem to fail.
            if record.type and item.endpoint:
                endpoints.add(item, time := min(record.time or batch.time, batch.time))
                # A replay's batch may span days, and only the endpoints at its end would be seen.
                if self._replaying and not item.succeeded:
                    self._judge(schedd, endpoints, time)
        self._count(schedd, totals)
        return self._judge(schedd, endpoints, batch.time)

    def _reader(self, schedd: str) -> RunReader:
        if schedd not in self._readers:
            self._readers[schedd] = RunReader(
                self._memory.schedds.setdefault(schedd, _ScheddMemory()).open_runs
            )
            for outcome in RunOutcome:
                for metric in (metrics.RUNS, *metrics.OF_SCHEDD):
                    self.tally.pin(metric, schedd, outcome.value)
            for resource in ("cpu", "gpu"):
                self.tally.pin(metrics.WAIT, schedd, resource)
        return self._readers[schedd]

    def _count(self, schedd: str, totals: Totals) -> None:
        add = self.tally.add
        for (user, group, outcome), given in totals.allocations.items():
            add(metrics.RUNS, schedd, outcome.value, amount=given.runs)
            for seconds, whose in (
                (metrics.OF_SCHEDD, ()),
                (metrics.OF_USER, (user,)),
                (metrics.OF_GROUP, (group,)),
            ):
                add(seconds.cores, schedd, *whose, outcome.value, amount=given.core_seconds)
                add(seconds.gpus, schedd, *whose, outcome.value, amount=given.gpu_seconds)
        for (outcome, cause), count in totals.interruptions.items():
            add(metrics.INTERRUPTIONS, schedd, outcome.value, cause, amount=count)
        for sides, uses in (
            (metrics.CPU, totals.cpu),
            (metrics.MEMORY, totals.memory),
            (metrics.GPU, totals.gpu),
        ):
            for user, use in uses.items():
                self.tally.add_together(
                    (schedd, user), {sides.used: use.used, sides.allocated: use.allocated}
                )
        for (direction, protocol, succeeded), moved in totals.moved.items():
            labels = (schedd, direction, protocol, "success" if succeeded else "failure")
            self.tally.add_together(
                labels, {metrics.TRANSFERS: moved.files, metrics.TRANSFER_BYTES: moved.size}
            )

    def _judge(self, schedd: str, endpoints: Endpoints, now: float) -> list[Sample]:
        failing = endpoints.failing(now)
        for name, users, error in failing:
            kind = ENDPOINT_FAILING if users >= MANY_USERS else TRANSFERS_FAILING
            self.findings.note(kind, now, schedd=schedd, endpoint=name, users=users, reason=error)
        self.findings.end_unseen(now, ENDPOINT_FAILING, TRANSFERS_FAILING, schedd=schedd)
        return [metrics.FAILING_USERS(each.users, schedd, each.name) for each in failing]

    def _on_gpus(self, answer: Answer) -> Iterator[Sample]:
        for row in answer.table:
            if gpus := amount(row, "GPUs", MOST_GPUS):
                user = row.text("RemoteUser") or UNKNOWN
                yield metrics.CLAIMED_GPUS(gpus * row.count, user, self._use_of(row, gpus))

    def _use_of(self, slot: Row, gpus: float) -> str:
        has_job = slot.text("Activity") != "Idle"
        busy_gpus = amount(slot, "GPUsAverageUsage", MOST_GPUS, optional=True) if has_job else 0
        if busy_gpus is not None and busy_gpus >= IDLE_GPU_SHARE * gpus:
            return "busy"
        # Both times are from the machine's own clock.
        seconds = (slot.number("MyCurrentTime") or 0) - (slot.number("EnteredCurrentActivity") or 0)
        return "idle" if busy_gpus is not None and seconds >= self._gpu_idle_seconds else "unmeasured"
