"""Puts a report together: what the files cover, the main figures, and the tables."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta, tzinfo

from htcondor_exporter.formats.vacate_codes import WASTE, RunOutcome
from htcondor_exporter.replay.inventory import FileRead, Inventory, counted
from htcondor_exporter.report import outcomes, resources
from htcondor_exporter.report.accounts import TIME_STEP, Accounts, ByOutcome, by_outcome
from htcondor_exporter.report.outcomes import HOUR, share, sum_of, used_share
from htcondor_exporter.report.summary import summary
from htcondor_exporter.report.tables import Column, Period, Report, Unit, duration, hours

_EPOCHS = "epoch history"
_DAY = 24 * HOUR
_MOST_PERIODS = 60
_PERIODS = ((TIME_STEP, "%H:%M"), (HOUR, "%a %H:%M"), (_DAY, "%a %d %b"), (7 * _DAY, "%d %b %Y"))
# A Monday, so that weeks start on one.
_FIRST_MIDNIGHT = datetime(1970, 1, 5)


def compose(
    accounts: Accounts, inventory: Inventory, zone: tzinfo | None, since: float, user: str | None
) -> Report:
    of_everyone = () if user else (outcomes.users, outcomes.groups, outcomes.machines)
    makers = (
        *(outcomes.outcomes, *of_everyone, outcomes.interruptions),
        *(resources.oversized_memory, resources.oversized_cpus, resources.idle_gpus, resources.waits),
        *(resources.transfers, resources.failing_endpoints),
    )
    tables, span = [make(accounts) for make in makers], _span(inventory.read)
    first, last = (
        (_local(time, zone).isoformat(timespec="seconds") for time in span) if span else (None, None)
    )
    return Report(
        f"Where the hours of {user} went" if user else "Where the hours went",
        first,
        last,
        [*_coverage(inventory.read, zone, since), *_caveats(accounts, inventory)],
        _figures(accounts),
        list(summary(tables)),
        tables,
        list(_periods(accounts, zone)),
    )


def _span(files: Sequence[FileRead]) -> tuple[float, float] | None:
    times = [time for file in files for time in (file.first, file.last) if time is not None]
    return (min(times), max(times)) if times else None


def _local(time: float, zone: tzinfo | None) -> datetime:
    return datetime.fromtimestamp(time, zone).astimezone(zone)


def _coverage(files: Sequence[FileRead], zone: tzinfo | None, since: float) -> Iterator[str]:
    def moment(time: float) -> str:
        return f"{_local(time, zone):%Y-%m-%d %H:%M %Z}"

    if not (span := _span(files)):
        yield "No record in the files has a date."
        return
    first, last = span
    yield f"The files cover {duration(last - first)}, from {moment(first)} to {moment(last)}."
    if since > first:
        yield f"Only the runs that ended since {moment(since)} are counted."
    elif since:
        yield f"They lack the first {duration(first - since)} of the time that was asked for."
    epochs = _span([file for file in files if file.content == _EPOCHS])
    lacking = "a job counts when it leaves the queue, and only its last run can have an outcome"
    if not epochs:
        yield f"There is no epoch history (JOB_EPOCH_HISTORY), so {lacking}."
    elif first < epochs[0]:
        yield f"The epoch history starts at {moment(epochs[0])}. Before that, {lacking}."
        yield "Of a job that ran both before and after that time, the earlier runs are missing."


def _caveats(accounts: Accounts, inventory: Inventory) -> Iterator[str]:
    unknown = outcomes.allocations_by_outcome(accounts).get(RunOutcome.UNKNOWN)
    if unknown and unknown.core_seconds:
        core_hours = hours(unknown.core_seconds / HOUR)
        yield f"The outcome of {core_hours} core-hours is unknown, so more may have been wasted."
    if accounts.uncompared_runs:
        runs = counted(accounts.uncompared_runs, "run")
        yield f"There are so many programs that the requests of {runs} were not checked."
    if inventory.warnings:
        yield f"Reading the files gave {counted(len(inventory.warnings), 'warning')}, so runs may be missing."


def _figures(accounts: Accounts) -> dict[Column, float | None]:
    sums = outcomes.allocations_by_outcome(accounts)
    seconds = {outcome: given.core_seconds for outcome, given in sums.items()}
    return {
        outcomes.RUNS: sum(given.runs for given in sums.values()),
        outcomes.CORE_HOURS: sum_of(seconds),
        outcomes.WASTED_SHARE: share(sum_of(seconds, WASTE), sum_of(seconds)),
        Column("cpu_used_share", "CPU used", Unit.SHARE): used_share(accounts.totals.cpu.values()),
        Column("memory_used_share", "Memory used", Unit.SHARE): used_share(accounts.totals.memory.values()),
        outcomes.GPU_HOURS: sum(given.gpu_seconds for given in sums.values()) / HOUR,
        Column("gpu_used_share", "GPU used", Unit.SHARE): used_share(accounts.totals.gpu.values()),
    }


def _periods(accounts: Accounts, zone: tzinfo | None) -> Iterator[Period]:
    """By the local clock, in the shortest unit that gives few enough of them."""
    if not accounts.periods:
        return
    span = max(accounts.periods) - min(accounts.periods)
    seconds, form = next((each for each in _PERIODS if span < each[0] * _MOST_PERIODS), _PERIODS[-1])
    length = timedelta(seconds=seconds)
    sums: defaultdict[int, ByOutcome] = defaultdict(by_outcome)
    for start, core_seconds in accounts.periods.items():
        period = sums[(_local(start, zone).replace(tzinfo=None) - _FIRST_MIDNIGHT) // length]
        for outcome, amount in core_seconds.items():
            period[outcome] += amount
    for number in range(min(sums), max(sums) + 1)[-_MOST_PERIODS - 2 :]:
        core_hours = {outcome.value: sums[number][outcome] / HOUR for outcome in RunOutcome}
        yield Period((_FIRST_MIDNIGHT + number * length).strftime(form), core_hours)
