"""Values of slots, jobs and accounts, read so that an impossible one is counted and never summed."""

from collections.abc import Mapping
from typing import TypeVar

from htcondor_exporter.formats.table import Row, Sum
from htcondor_exporter.model.metrics import UNKNOWN

_KeyT = TypeVar("_KeyT")

KIB = 2**10
MIB = 2**20

# Far beyond any one slot or job, yet small enough to stop a slip such as bytes given for CPUs.
MOST_CPUS = 100_000
MOST_GPUS = 10_000
MOST_MIB = 2**30
MOST_EXACT = 2**53
"""For what has no natural bound: beyond it, a sum of floats loses its small terms."""

NO_GROUP = "<none>"
"""The negotiator's name for the root of its tree of groups."""


def amount(
    row: Row,
    attribute: str,
    most: float = MOST_EXACT,
    *,
    default: float | None = None,
    optional: bool = False,
) -> float | None:
    """A number from 0 to `most`."""
    value = row.number(attribute, default, optional=optional)
    if value is None or 0 <= value <= most:
        return value
    row.reject(attribute)
    return None


def total(
    row: Row, attribute: str, most: float, *, default: float | None = None, optional: bool = False
) -> float | None:
    """The `amount` of all the row's ads together, whether or not the query summed it."""
    cell = row.cell(attribute)
    if isinstance(cell, Sum):
        return cell.value * (row.count // cell.ads)
    value = amount(row, attribute, most, default=default, optional=optional)
    return None if value is None else value * row.count


def choice(row: Row, attribute: str, labels: Mapping[_KeyT, str]) -> str:
    """The label of a value from a fixed set."""
    if label := labels.get(row.cell(attribute)):  # type: ignore[arg-type]
        return label
    row.reject(attribute)
    return UNKNOWN


def condor_version(row: Row) -> str | None:
    """The number in `$CondorVersion: 25.14.1 2026-...`."""
    match (row.text("CondorVersion") or "").split():
        case ["$CondorVersion:", version, *_]:
            return version
    return None


def slot_group(row: Row) -> str:
    """The group that a claim is charged to. It reads `RemoteGroup` and `AccountingGroup`."""
    if row.has("RemoteGroup"):
        return row.text("RemoteGroup") or UNKNOWN
    # A negotiator without GROUP_NAMES assigns no group, which leaves the one that the job named.
    submitter = row.text("AccountingGroup", "")
    if submitter is None:
        return UNKNOWN
    return submitter.rsplit("@", 1)[0].rpartition(".")[0] or NO_GROUP
