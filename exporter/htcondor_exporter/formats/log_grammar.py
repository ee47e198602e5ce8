"""Compiles the catalog and the forms of a line's header into the patterns that read one daemon log."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import re2

from htcondor_exporter.formats.alternatives import first_of, quick_forms
from htcondor_exporter.formats.catalog import messages_of
from htcondor_exporter.formats.catalog.unknown import ERROR_WORDS, UNKNOWN_ERROR
from htcondor_exporter.formats.message import Message, Wording
from htcondor_exporter.formats.stamps import stamp_pattern, without_names

# Every line goes through these. For `re`, `(?:x|)` is much quicker than `(?:x)?`, and `.` than `\d`.
_TAGS = r"(?:\((?:pid:(?P<pid>\d{1,10})|(?:fd|tid|cid|bt):[-\w:]+|D_[\w:|]+)\) )*"
_USUAL_STAMP_AND_TAGS = r"\d./../.. ..:..:.. (?:\(pid:\d{1,10}+\) |)"
_NO_MORE_OF_THEM = r"(?![. ]|\([a-zD])"
_PREFIXES = {
    "ShadowLog": r"(?:\((?:(?P<job>\d++\.-?+\d++)|\?\.\?)\) \((?P<shadow>\d{1,10}+)(?:>\d+|)\): ?+|)",
    # A site may give its slots any name, and a fetched job has the id -1.-1.
    "StartLog": r"(?:(?P<slot>[\w-]++(?<=\d))(?:\[(?:(?P<job>\d+\.\d+)|[-\d.]+)\]|): |)",
    "StarterLog": r"(?:\((?P<job>\d+\.\d+)\) |)",
    "GridmanagerLog": r"(?:\[\d{1,10}\] |)",
}
_GROUP_NAME = re.compile(r"\(\?P<(\w+)>")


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
    floods: Mapping[Wording, tuple[re.Pattern[bytes], Meaning]]
    """Each passes over the echo, and matches a line of its wording as group 1 and any other with no group."""


UNKNOWN = Meaning(UNKNOWN_ERROR, UNKNOWN_ERROR.wordings[0], (), (0, 0), 0)


@cache
def grammar_of(log: str, time_format: str | None) -> Grammar:
    stamp, prefix = stamp_pattern(time_format), _PREFIXES.get(log, "")
    any_start = f"{stamp} +{_TAGS}"
    start = any_start if time_format else f"(?:{_USUAL_STAMP_AND_TAGS}{_NO_MORE_OF_THEM}|{any_start})"
    header = without_names(rf"(?>{start}{prefix}[ \t]*+)")
    # Before a flood's first words, the usual header needs no proof that it has ended.
    flood_header = header if time_format else f"(?:{_USUAL_STAMP_AND_TAGS}|{header})"
    wordings = [(message, wording) for message in messages_of(log) for wording in message.wordings]
    forms = [
        (message, wording, form) for message, wording in wordings for form in quick_forms(wording.pattern)
    ]
    branches: dict[bool, list[str]] = {False: [], True: []}
    for number, (_, wording, form) in enumerate(forms):
        branches[wording.bare].append(_GROUP_NAME.sub(rf"(?P<\1_{number}>", form) + f"(?P<end_{number}>)")
    known_lines = re.compile(
        rf"\n(?:{header}{first_of(branches[False])}|{first_of(branches[True])})".encode()
    )
    meanings = [
        _meaning(message, wording, form, known_lines, suffix=f"_{number}")
        for number, (message, wording, form) in enumerate(forms)
    ]
    return Grammar(
        stamp=re.compile(rf"\n({stamp}) ".encode()),
        header=re.compile(rf"\n{any_start}{prefix}".encode()),
        has_prefix=bool(prefix),
        known_lines=known_lines,
        meanings={meaning.groups[-1]: meaning for meaning in meanings},
        unknown_error=re.compile(rf"\n{header}{UNKNOWN.wording.pattern}".encode()),
        floods={
            wording: _flood(message, wording, flood_header) for message, wording in wordings if message.echo
        },
    )


@cache
def error_words() -> Any:
    """Finds the lines that may be errors. RE2 does so at a tenth of the cost of `re`."""
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    return re2.compile(rf"[ \t]{ERROR_WORDS}(?:[^-\w/@=\[\n].*|(?m:$))".encode(), options)


def _flood(message: Message, wording: Wording, header: str) -> tuple[re.Pattern[bytes], Meaning]:
    pattern = re.compile(rf"\n(?:{header}(?P<end>{wording.pattern})|(?!{header}{message.echo}))".encode())
    return pattern, _meaning(message, wording, wording.pattern, pattern)


def _meaning(
    message: Message, wording: Wording, form: str, within: re.Pattern[bytes], suffix: str = ""
) -> Meaning:
    """`form` is the wording as it stands `within` a larger pattern, where its names have a `suffix`."""
    names = sorted(_GROUP_NAME.findall(form), key="pid".__eq__)
    groups = tuple(within.groupindex[name + suffix] for name in (*names, "end", "end"))
    return Meaning(message, wording, names, groups, len(names) - names.count("pid"))
