"""The tables of a report that say what the hours produced, and whose the waste is."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from htcondor_exporter.collectors.runs.totals import Allocation, Use
from htcondor_exporter.formats.vacate_codes import SITES_WASTE, USERS_WASTE, WASTE, RunOutcome
from htcondor_exporter.model.metrics import UNKNOWN
from htcondor_exporter.model.readings import NO_GROUP
from htcondor_exporter.report.accounts import Accounts, ByOutcome, by_outcome
from htcondor_exporter.report.tables import Cell, Column, Table, Unit

HOUR = 3600

RUNS = Column("runs", "Runs", Unit.COUNT)
USER = Column("user", "User")
CORE_HOURS = Column("core_hours", "Core-hours", Unit.HOURS)
GPU_HOURS = Column("gpu_hours", "GPU-hours", Unit.HOURS)
WASTED_SHARE = Column("wasted_share", "Share wasted", Unit.SHARE)
_OUTCOME = Column("outcome", "Outcome", Unit.KEYWORD)
_WASTED = Column("wasted_core_hours", "Wasted", Unit.HOURS)
_MAINLY = Column("main_waste", "Mostly", Unit.KEYWORD)
_EVICTED_OR_LOST = Column("evicted_or_lost_core_hours", "Evicted or lost", Unit.HOURS)

_MEANINGS = {
    RunOutcome.SUCCESS: "exited 0, and its output arrived",
    RunOutcome.CHECKPOINTED: "saved in a checkpoint",
    RunOutcome.FAILED: "another exit status, or a signal",
    RunOutcome.OVER_LIMIT: "stopped for memory, disk or time",
    RunOutcome.REMOVED: "removed by a person or a policy",
    RunOutcome.HELD: "held by a person or a policy",
    RunOutcome.TRANSFER_FAILED: "its input or output did not arrive",
    RunOutcome.EVICTED: "preempted, drained or vacated",
    RunOutcome.LOST: "the machine, starter or shadow failed",
    RunOutcome.UNKNOWN: "the files do not say",
}
_TO_MEND = (
    dict.fromkeys(WASTE, "either")
    | dict.fromkeys(USERS_WASTE, "the user")
    | dict.fromkeys(SITES_WASTE, "the site")
)


def share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def used_share(uses: Iterable[Use | None]) -> float | None:
    measured = [use for use in uses if use]
    return share(sum(use.used for use in measured), sum(use.allocated for use in measured))


def sum_of(seconds: Mapping[RunOutcome, float], outcomes: Iterable[RunOutcome] = RunOutcome) -> float:
    """In hours."""
    return sum(seconds.get(outcome, 0) for outcome in outcomes) / HOUR


def allocations_by_outcome(accounts: Accounts) -> dict[RunOutcome, Allocation]:
    sums: defaultdict[RunOutcome, Allocation] = defaultdict(Allocation)
    for (_, _, outcome), given in accounts.totals.allocations.items():
        sums[outcome].runs += given.runs
        sums[outcome].core_seconds += given.core_seconds
        sums[outcome].gpu_seconds += given.gpu_seconds
    return {outcome: sums[outcome] for outcome in RunOutcome if outcome in sums}


def outcomes(accounts: Accounts) -> Table:
    sums = allocations_by_outcome(accounts)
    total = sum(given.core_seconds for given in sums.values())
    return Table(
        "outcomes",
        "Hours by outcome",
        "A run's hours are the cores or GPUs that it was given, times its length. It counts when it ends.",
        (
            *(_OUTCOME, RUNS, CORE_HOURS, Column("share", "Share", Unit.SHARE), GPU_HOURS),
            *(Column("meaning", "Meaning"), Column("to_mend", "Who can mend it")),
        ),
        [
            (
                *(outcome.value, given.runs, given.core_seconds / HOUR, share(given.core_seconds, total)),
                *(given.gpu_seconds / HOUR, _MEANINGS[outcome], _TO_MEND.get(outcome, "")),
            )
            for outcome, given in sums.items()
        ],
        "No run ended in this time.",
    )


def interruptions(accounts: Accounts) -> Table:
    return Table(
        "interruptions",
        "Why runs were stopped",
        "The cause is the name of HTCondor's hold or vacate code, or the limit that was passed.",
        (_OUTCOME, Column("cause", "Cause", Unit.KEYWORD), RUNS),
        [
            (outcome.value, cause, runs)
            for (outcome, cause), runs in accounts.totals.interruptions.most_common()
            if outcome in WASTE
        ],
        "No run is known to have been stopped.",
    )


def users(accounts: Accounts) -> Table:
    totals, to_mend = accounts.totals, [outcome for outcome in WASTE if outcome not in SITES_WASTE]
    rows = [
        (
            *_waste(user, seconds, to_mend),
            sum_of(seconds, SITES_WASTE),
            used_share([totals.cpu.get(user)]),
            used_share([totals.memory.get(user)]),
        )
        for user, seconds in _ranked(_core_seconds(accounts, 0), to_mend)
    ]
    return Table(
        "users",
        "Users behind the most waste",
        "Wasted here are the core-hours of runs that failed, passed a limit, were removed or held, or lost a "
        "transfer. Evicted and lost runs are the site's to mend, so they stand apart.",
        (
            *(USER, CORE_HOURS, _WASTED, WASTED_SHARE, _MAINLY, _EVICTED_OR_LOST),
            Column("cpu_used_share", "CPU used", Unit.SHARE),
            Column("memory_used_share", "Memory used", Unit.SHARE),
        ),
        rows,
        "No run ended in this time.",
    )


def groups(accounts: Accounts) -> Table:
    by_group = _core_seconds(accounts, 1)
    ranked = _ranked(by_group, WASTE) if by_group.keys() != {NO_GROUP} else []
    return Table(
        "groups",
        "Groups",
        "By each job's accounting group. Wasted is all that was neither a success nor saved in a checkpoint, "
        "as far as the files say.",
        (Column("group", "Group"), CORE_HOURS, _WASTED, WASTED_SHARE, _MAINLY),
        [_waste(group, seconds, WASTE) for group, seconds in ranked],
        "No job named an accounting group.",
    )


def machines(accounts: Accounts) -> Table:
    return Table(
        "machines",
        "Machines behind the most waste",
        "Wasted here is all the waste on the machine, whoever can mend it. A machine whose share is far "
        "above that of the others deserves a look.",
        (Column("machine", "Machine"), CORE_HOURS, _WASTED, WASTED_SHARE, _MAINLY, _EVICTED_OR_LOST),
        [
            (*_waste(machine, seconds, WASTE), sum_of(seconds, SITES_WASTE))
            for machine, seconds in _ranked(accounts.machines, WASTE)
            if machine != UNKNOWN and sum_of(seconds, WASTE)
        ],
        "No machine is known to have wasted an hour.",
    )


def _core_seconds(accounts: Accounts, position: int) -> dict[str, ByOutcome]:
    sums: defaultdict[str, ByOutcome] = defaultdict(by_outcome)
    for key, given in accounts.totals.allocations.items():
        sums[key[position]][key[2]] += given.core_seconds
    return sums


def _ranked(sums: Mapping[str, ByOutcome], waste: Sequence[RunOutcome]) -> list[tuple[str, ByOutcome]]:
    return sorted(sums.items(), key=lambda each: (-sum_of(each[1], waste), -sum_of(each[1]), each[0]))


def _waste(name: str, seconds: ByOutcome, waste: Sequence[RunOutcome]) -> tuple[Cell, ...]:
    total, wasted = sum_of(seconds), sum_of(seconds, waste)
    mainly = max(waste, key=lambda outcome: seconds.get(outcome, 0)).value if wasted else ""
    return name, total, wasted, share(wasted, total), mainly
