"""Leaves out files that repeat another line for line: a `.gz` twin, an earlier copy, an excerpt."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, dropwhile, zip_longest

from htcondor_exporter.replay.inventory import Inventory
from htcondor_exporter.replay.opening import line_lists
from htcondor_exporter.replay.saved_log import EVENT_KINDS, SavedLog

_LEAST_OVERLAP = 3
"""In lines. A daemon may well end one file and start the next with the same line."""
_BANNER = re.compile(rb"\n(\*\*\* .*)")
_LONGEST_BANNER = 4096


@dataclass
class _Overlap:
    lines: int = 0
    ends_second: bool = True


def without_copies(logs: Sequence[SavedLog], account: Inventory) -> list[SavedLog]:
    """Of two that are the same, the earlier in `logs` stays. One that overlaps in part has `repeated` set."""
    groups: defaultdict[str, list[SavedLog]] = defaultdict(list)
    for log in logs:
        if log.landmark:
            groups["events" if log.what.kind in EVENT_KINDS else log.what.log].append(log)
    compared = [group for group in groups.values() if len(group) > 1]
    account.begin("Comparing", sum(log.file.size for group in compared for log in group))

    copies: dict[SavedLog, SavedLog] = {}
    for group in compared:
        by_landmark: defaultdict[bytes, list[SavedLog]] = defaultdict(list)
        for log in group:
            by_landmark[log.landmark].append(log)
        for log in group:
            found = {line for lines in _possible_landmarks(log) for line in by_landmark.keys() & lines}
            for other in (other for landmark in sorted(found) for other in by_landmark[landmark]):
                if other is not log and log not in copies and other not in copies:
                    _settle(log, other, copies, account)
    for copy, original in copies.items():
        while original in copies:
            original = copies[original]
        account.leave_out(copy.file.name, f"all of it is in {original.file.name}")
    return [log for log in logs if log not in copies]


def _possible_landmarks(log: SavedLog) -> Iterator[list[bytes]]:
    """Of a history only the banners, which spares splitting a hundred times as many lines."""
    if not log.landmark.startswith(b"*** "):
        yield from line_lists(log.blocks())
        return
    rest = b"\n"
    for block in chain(log.blocks(), [b"\n"]):
        whole_lines, newline, rest = (rest[:_LONGEST_BANNER] + block).rpartition(b"\n")
        rest = newline + rest
        yield _BANNER.findall(whole_lines)


def _settle(log: SavedLog, other: SavedLog, copies: dict[SavedLog, SavedLog], account: Inventory) -> None:
    """`log` has the line with which `other` starts."""
    overlap = _overlap(_lines_from(log, other.landmark), _lines_from(other, other.landmark))
    if overlap is None:
        return
    if overlap.ends_second:
        copies[other] = log
    elif log.landmark == other.landmark:
        copies[log] = other
    elif overlap.lines >= _LEAST_OVERLAP:
        other.repeated = max(other.repeated, _length(other, overlap.lines))
        account.leave_out(other.file.name, f"its start, which is the end of {log.file.name}")


def _overlap(first: Iterator[bytes], second: Iterator[bytes]) -> _Overlap | None:
    """`None` if they part before either ends. A last line may be cut."""
    count = 0
    for one, another in zip_longest(first, second):
        if one == another:
            count += 1
        elif one is None or (another and another.startswith(one) and not any(first)):
            return _Overlap(count, ends_second=not (another or any(second)))
        elif another is None or (one.startswith(another) and not any(second)):
            return _Overlap(count)
        else:
            return None
    return _Overlap(count)


def _length(log: SavedLog, count: int) -> int:
    """The bytes up to the end of so many lines from the landmark on."""
    length, started = 0, False
    for line in _lines(log):
        started = started or line == log.landmark
        length, count = length + len(line) + 1, count - started
        if not count:
            break
    return length


def _lines_from(log: SavedLog, start: bytes) -> Iterator[bytes]:
    return dropwhile(start.__ne__, _lines(log))


def _lines(log: SavedLog) -> Iterator[bytes]:
    return (line for lines in line_lists(log.blocks()) for line in lines)
