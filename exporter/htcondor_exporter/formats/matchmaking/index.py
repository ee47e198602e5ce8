"""Answers comparisons such as `Memory >= 2048` for all slots at once.

Nearly every slot has its own amount of free disk and every cluster its own request, so these are the
clauses that no grouping of equal values makes cheap.
"""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from htcondor_exporter.formats.matchmaking.evaluation import set_of
from htcondor_exporter.formats.matchmaking.slots import SlotSet, slot_set


class ValueIndex:
    """Over the value that one expression has in each slot."""

    def __init__(self, values: Sequence[Any]) -> None:
        self._values = values

    def compare(self, operator: str, value: Any) -> tuple[SlotSet, SlotSet]:
        """The slots for which `theirs OPERATOR value` is true, and those for which this can tell.

        It tells only where both are numbers or both are strings. The rest is for HTCondor's evaluator.
        """
        if _is_number(value) and operator not in ("is", "isnt"):
            return self._compare_number(operator, value), self._numeric
        if _is_string(value) and operator in ("==", "!=", "is", "isnt"):
            alike = self._by_lower_case.get(value.lower(), [])
            equal = set_of([i for i in alike if operator in ("==", "!=") or self._values[i] == value])
            return equal if operator in ("==", "is") else self._strings & ~equal, self._strings
        return 0, 0

    def _compare_number(self, operator: str, value: float) -> SlotSet:
        if operator in ("==", "!="):
            equal = self._compare_number(">=", value) & self._compare_number("<=", value)
            return equal if operator == "==" else self._numeric & ~equal
        find = bisect_left if operator in (">=", "<") else bisect_right
        above = self._ranked_from(find(self._numbers, value))
        return above if operator in (">=", ">") else self._numeric & ~above

    def _ranked_from(self, rank: int) -> SlotSet:
        """Compares all ranks with this one as binary numbers, from the lowest bit to the highest."""
        slots = self._numeric
        for have_bit in self._rank_bits:
            slots = slots & have_bit if rank & 1 else slots | have_bit
            rank >>= 1
        return slots

    @cached_property
    def _numeric(self) -> SlotSet:
        return slot_set(map(_is_number, self._values))

    @cached_property
    def _numbers(self) -> list[float]:
        return sorted(set(filter(_is_number, self._values)))

    @cached_property
    def _rank_bits(self) -> list[SlotSet]:
        """For each binary digit of a value's rank among `_numbers`, the slots in which it is 1."""
        width = len(self._numbers).bit_length()
        ranks = {number: f"{rank:0{width}b}" for rank, number in enumerate(self._numbers)}
        digits = "".join(
            [ranks[each] if _is_number(each) else "0" * width for each in reversed(self._values)]
        )
        return [int(digits[place::width], 2) for place in reversed(range(width))]

    @cached_property
    def _strings(self) -> SlotSet:
        return slot_set(map(_is_string, self._values))

    @cached_property
    def _by_lower_case(self) -> dict[str, list[int]]:
        indexes = defaultdict(list)
        for index, value in enumerate(self._values):
            if _is_string(value):
                indexes[value.lower()].append(index)
        return indexes


def _is_number(value: object) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _is_string(value: object) -> bool:
    """HTCondor ignores the case of ASCII letters only."""
    return type(value) is str and value.isascii()
