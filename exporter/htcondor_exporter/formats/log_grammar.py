"""Compiles the catalog and the forms of a line's header into the patterns that read one daemon log."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import re2

from htcondor_exporter.formats.catalog import messages_of
from htcondor_exporter.formats.catalog.unknown import ERROR_WORDS, UNKNOWN_ERROR
from htcondor_exporter.formats.message import Message, Wording
from htcondor_exporter.formats.stamps import stamp_pattern, without_names

# Every line goes through these. For `re`, `(?:x|)` is much quicker than `(?:x)?`, and `.` than `\d`.
_TAGS = r"(?:\((?:pid:(?P<pid>\d{1,10})|(?:fd|tid|cid|bt):[-\w:]+|D_[\w:|]+)\) )*"
_USUAL_STAMP_AND_TAGS = r"\d./../.. ..:..:.. (?:\(pid:\d{1,10}+\) |)(?![. ]|\([a-zD])"
_PREFIXES = {
    "ShadowLog": r"(?:\((?:(?P<job>\d++\.-?\d++)|\?\.\?)\) \((?P<shadow>\d{1,10}+)(?:>\d+|)\): ?|)",
    # A site may give its slots any name, and a fetched job has the id -1.-1.
    "StartLog": r"(?:(?P<slot>[\w-]++(?<=\d))(?:\[(?:(?P<job>\d+\.\d+)|[-\d.]+)\]|): |)",
    "StarterLog": r"(?:\((?P<job>\d+\.\d+)\) |)",
    "GridmanagerLog": r"(?:\[\d{1,10}\] |)",
}
_GROUP_NAME = re.compile(r"\(\?P<(\w+)>")
_PATTERN_TOKEN = re.compile(r"\\.|\[(?:\\.|[^\]])*\]|.")


@dataclass(frozen=True, eq=False, slots=True)
class Meaning:
    """What a match stands for, and where its fields are."""

    message: Message
    wording: Wording
    names: Sequence[str]
    """Of the wording's groups, with `pid` last."""
    groups: Sequence[int]
    """Their numbers, padded with the closing one so that `group` gives a tuple."""
    telling: int
    """How many of them tell one case from another: all but `pid`."""


@dataclass(frozen=True)
class Grammar:
    stamp: re.Pattern[bytes]
    header: re.Pattern[bytes]
    has_prefix: bool
    known_lines: re.Pattern[bytes]
    """Each wording is a branch that closes with an empty group, which `lastindex` names."""
    meanings: Mapping[int | None, Meaning]
    unknown_error: re.Pattern[bytes]
    floods: Mapping[Wording, re.Pattern[bytes]]
    """Match a line of that wording as group 1, its echo as a later group, and any other line as none."""


UNKNOWN = Meaning(UNKNOWN_ERROR, UNKNOWN_ERROR.wordings[0], (), (0, 0), 0)


@cache
def grammar_of(log: str, time_format: str | None) -> Grammar:
    stamp, prefix = stamp_pattern(time_format), _PREFIXES.get(log, "")
    any_start = f"{stamp} +{_TAGS}"
    start = any_start if time_format else f"(?:{_USUAL_STAMP_AND_TAGS}|{any_start})"
    header = without_names(rf"(?>{start}{prefix}[ \t]*)")
    wordings = [(message, wording) for message in messages_of(log) for wording in message.wordings]
    branches: dict[bool, list[str]] = {False: [], True: []}
    meanings: dict[int | None, Meaning] = {}
    closing = 0
    for message, wording in sorted(wordings, key=lambda pair: pair[1].bare):
        for pattern in _starting_plainly(wording.pattern):
            branches[wording.bare].append(_GROUP_NAME.sub("(", pattern) + "()")
            numbers = {name: at for at, name in enumerate(_GROUP_NAME.findall(pattern), closing + 1)}
            closing += len(numbers) + 1
            names = sorted(numbers, key="pid".__eq__)
            groups = (*(numbers[name] for name in names), closing, closing)
            meanings[closing] = Meaning(message, wording, names, groups, len(numbers.keys() - {"pid"}))
    headed, bare = ("|".join(group) or "(?!)" for group in branches.values())
    return Grammar(
        stamp=re.compile(rf"\n({stamp}) ".encode()),
        header=re.compile(rf"\n{any_start}{prefix}".encode()),
        has_prefix=bool(prefix),
        known_lines=re.compile(rf"\n(?:{header}(?:{headed})|{bare})".encode()),
        meanings=meanings,
        unknown_error=re.compile(rf"\n{header}{UNKNOWN.wording.pattern}".encode()),
        floods={
            wording: re.compile(rf"\n(?:{header}(?:({wording.pattern}).*+|{message.echo}())|)".encode())
            for message, wording in wordings
            if message.echo
        },
    )


@cache
def error_words() -> Any:
    """Finds the lines that may be errors. RE2 does so at a tenth of the cost of `re`."""
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    return re2.compile(rf"[ \t]{ERROR_WORDS}(?:[^-\w/@=\[\n].*|(?m:$))".encode(), options)


def _starting_plainly(pattern: str) -> Iterator[str]:
    """`(?:a|b)c` as `ac` and `bc`: `re` skips a branch at once if it starts with another letter."""
    if not pattern.startswith("(?:"):
        yield pattern
        return
    depth, cuts = 0, [2]
    for token in _PATTERN_TOKEN.finditer(pattern):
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
