"""The few sentences at the top of a report: the first row of each table, where it calls for something."""

from collections.abc import Iterator, Sequence
from typing import Any

from htcondor_exporter.collectors.runs.collector import MANY_USERS
from htcondor_exporter.formats.vacate_codes import SITES_WASTE, USERS_WASTE, RunOutcome
from htcondor_exporter.report.tables import Table

_Row = dict[str, Any]


def summary(tables: Sequence[Table]) -> Iterator[str]:
    by_key = {table.key: table for table in tables}
    yield from _waste(by_key["outcomes"])
    for key, is_worth_saying, sentence in _OF_FIRST_ROWS:
        table = by_key.get(key)
        if table and table.rows and is_worth_saying(row := table.record(table.rows[0])):
            yield sentence.format_map({column.key: column.show(row[column.key]) for column in table.columns})
    waits = by_key["waits"]
    (median,) = (column for column in waits.columns if column.key == "median_seconds")
    if halves := [
        f"the {str(row['resource']).upper()} jobs started within {median.show(row[median.key])}"
        for row in waits.records()
    ]:
        yield f"Half of {', and half of '.join(halves)}."


def _waste(outcomes: Table) -> Iterator[str]:
    rows: Sequence[_Row] = outcomes.records()
    (share,) = (column for column in outcomes.columns if column.key == "share")
    parts = [
        f"{share.show(part)} {words}"
        for words, alike in (
            ("in ways that users can mend", USERS_WASTE),
            ("by failed transfers", (RunOutcome.TRANSFER_FAILED,)),
            ("in ways that the site can mend", SITES_WASTE),
        )
        if (part := sum(row["share"] or 0 for row in rows if row["outcome"] in alike))
    ]
    if parts:
        yield f"Core-hours wasted: {', '.join(parts)}."


def _machine_is_at_fault(row: _Row) -> bool:
    return bool(row["main_waste"] == RunOutcome.LOST and row["wasted_share"] > 0.5)


_OF_FIRST_ROWS = (
    (
        "users",
        lambda row: row["wasted_core_hours"],
        "{user} wasted the most: {wasted_core_hours} core-hours, or {wasted_share} of their own.",
    ),
    (
        "machines",
        _machine_is_at_fault,
        "{machine} wasted {wasted_share} of its hours, mostly in runs that it lost.",
    ),
    (
        "oversized_cpus",
        bool,
        "{user} would have spared {spare_core_hours} core-hours by running {program} with {enough}.",
    ),
    (
        "oversized_memory",
        bool,
        "{user} asked for {requested_bytes} to run {program}, which never used more than {peak_bytes}.",
    ),
    (
        "gpus",
        lambda row: row["idle_gpu_hours"] and row["gpu_used_share"] < 0.5,
        "{user} left {idle_gpu_hours} of {gpu_hours} GPU-hours idle.",
    ),
    (
        "failing_transfers",
        lambda row: row["users"] >= MANY_USERS and "://" in row["endpoint"],
        "{failures} transfers with {endpoint} failed, for {users} users.",
    ),
)
