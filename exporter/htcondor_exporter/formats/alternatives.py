"""Joins many patterns into one that `re` is quick to try, and that prefers the same one as `a|b|c` would."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

_TOKEN = re.compile(r"\\.|\[(?:\\.|[^\]])*\]|.")
_FIRST_CHARACTER = re.compile(r"(?:[^\\.^$*+?{\[()|]|\\[.^$*+?{\[()|])(?![*+?{])")
_FIRST_CLASS = re.compile(r"(\[[\w-]+\])(?![*?{])|\(\?=(\[[\w-]+\])\)")
_LAST_LAZY_GAP = re.compile(r"((?<!\\)\.\{\d+,\d+\})\?(?=[\w ]+$)")


def first_of(patterns: Sequence[str]) -> str:
    """`ab|c|ad` as `a(?:b|d)|c`, since `re` tries each branch in turn. A `|` must be within a group."""
    if len(patterns) <= 1:
        return patterns[0] if patterns else "(?!)"
    branches: list[tuple[str, list[str]]] = []
    # A pattern may join an earlier branch only past those that cannot match the same text.
    joinable: dict[str, list[str]] = {}
    for pattern in patterns:
        if not (first := _FIRST_CHARACTER.match(pattern)):
            branches.append(("", [pattern]))
            joinable = {start: rests for start, rests in joinable.items() if _rules_out(pattern, start[-1])}
            continue
        if first[0] not in joinable:
            branches.append((first[0], joinable.setdefault(first[0], [])))
        joinable[first[0]].append(pattern[first.end() :])
    joined = "|".join(start + first_of(rests) for start, rests in branches)
    return f"(?:{joined})" if branches[1:] else joined


def quick_forms(pattern: str) -> Iterator[str]:
    """Tried in order, these match the same lines with the same groups, but the match may end later."""
    # A greedy gap looks for the next character in a tight loop, and a lazy one tries the rest at each step.
    return _starting_plainly(_LAST_LAZY_GAP.sub(r"\1", pattern))


def _rules_out(pattern: str, first_character: str) -> bool:
    allowed = _FIRST_CLASS.match(pattern)
    return allowed is not None and not re.match(allowed[1] or allowed[2], first_character)


def _starting_plainly(pattern: str) -> Iterator[str]:
    """`(?:a|b)c` as `ac` and `bc`: `re` skips a branch at once if it starts with another letter."""
    if not pattern.startswith("(?:"):
        yield pattern
        return
    depth, cuts = 0, [2]
    for token in _TOKEN.finditer(pattern):
        depth += (token[0] == "(") - (token[0] == ")")
        if depth == 0 or (depth == 1 and token[0] == "|"):
            cuts.append(token.start())
        if depth == 0:
            break
    choices, rest = [pattern[a + 1 : b] for a, b in pairwise(cuts)], pattern[cuts[-1] + 1 :]
    if rest.startswith(("*", "+", "{")):
        yield pattern
        return
    for choice in [*choices, ""] if rest.startswith("?") else choices:
        yield from _starting_plainly(choice + rest.removeprefix("?"))
