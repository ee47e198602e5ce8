"""Restores logs that were passed on: with a prefix on each line, wrapped by a mail program, or cut short."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import PurePath

from htcondor_exporter.formats.stamps import stamp_pattern
from htcondor_exporter.replay.opening import SavedFile, Scratch, line_lists

_RECORD_START = rf"{stamp_pattern()} |\d{{3}} \(-?\d+\.-?\d+\.-?\d+\) "
_STARTS_A_RECORD = re.compile(_RECORD_START)
_ISO_TIME = r"\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)"
_SYSLOG_TIME = rf"(?:[A-Z][a-z][a-z] +\d\d? [\d:.]+|{_ISO_TIME}|[A-Z][a-z][a-z] [\d-]+ [\d:]+ \w+)"
_SYSLOG_WRITER = r"(?P<origin>[\w.-]+ [\w.@-]+)(?:\[\d+\])?:(?: |$)"

# `origin` tells which log a line is from. `kept` stays in the prefix's place.
_PREFIXES = tuple(
    re.compile(prefix)
    for prefix in (
        rf"{_SYSLOG_TIME} {_SYSLOG_WRITER}",  # journalctl, syslog
        r"(?P<origin>[\w.-]+) +\|(?: |$)",  # docker compose
        r"\[(?P<origin>pod/\S+)\] ",  # kubectl logs --prefix
        rf"{_ISO_TIME} (?:std(?:out|err) [FP] )?",  # docker and kubectl with time stamps, /var/log/pods
        r"\d+[:-]| *\d+\t",  # grep -n, cat -n
        r"(?P<origin>[^\s:]+?)(?::\d+:|-\d+-(?!\d\d-\d\d[T ]))",  # grep -n in several files
        rf"(?P<origin>[^\s:]+?)(?::|-(?={_RECORD_START}|\s|\.\.\.$))",  # grep in several files
        r"(?:> ?)+",  # a quote in a mail
        r"(?:#+|//) ?",  # a comment in a script
        r" {1,4}|\t",  # an indented block
    )
)
# With LOG_TO_SYSLOG, a message has no stamp but that of syslog.
_SYSLOG_ALONE = re.compile(rf"(?P<kept>{_SYSLOG_TIME} )(?=\S+ (?i:condor|htcondor)){_SYSLOG_WRITER}")

_STARTS_AN_EVENT = re.compile(r"\d{3} \(\d+\.\d+\.\d+\) \d")
_FILE_HEADING = re.compile(r"^==> (?P<origin>.+) <==$", re.MULTILINE)  # head and tail of several files

_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")
_COPIED_FROM_A_SCREEN = re.compile(rf"\A{_COLOUR.pattern}|^[\d/:.() -]*\xa0", re.MULTILINE)

_LINES_TRIED, _LENGTH_TRIED = 200, 1 << 14
_LINES_OF_A_RECORD = 20
_MOST_LAYERS = 3
_MOST_ORIGINS = 200
_WIDTHS = range(60, 101)
_LINES_FOR_EACH_LONG_ONE = 8
_TERMINAL_WIDTH, _FULL_LINES_OF_A_CUT = 80, 3
_NEVER_A_CONTINUATION = re.compile(
    rf"{_RECORD_START}|\s|$|\.\.\.|Caught signal|Stack dump|\S+\[0x[\da-f]+\]$|\*\*\*|\[\.\.\."
)
# What is read of these two events must be there: a hold's codes, and the way in which a job ended.
_UNCLOSED_EVENT = re.compile(
    r"\s*(?:012 \(\d(?s:.*)\n\s*Code \d+ Subcode -?\d|005 \(\d.*\n\s*\(\d\) \w+ termination \([\w -]+\)"
    r"|(?!005|012)\d{3} \(\d.*[\n>])"
)
# An event that ends inside a line was cut by a full disk or a partial copy, and stays unread.
_END_OF_A_LINE = re.compile(r"(?:[\n)>]|Subcode -?\d+|By Job|rescheduling job)\Z")
_LAST_PROMPT = re.compile(r"^(?:\S.{0,200}|)[$#]\s*\Z", re.MULTILINE)


def as_plain_text(file: SavedFile, head: str, scratch: Scratch) -> list[SavedFile] | None:
    """A copy without a terminal's colours and a web page's no-break spaces; `None` if it shows neither."""
    # Within a message they are a user's text.
    if not _COPIED_FROM_A_SCREEN.search(head[:_LENGTH_TRIED]):
        return None
    lines = (_COLOUR.sub("", line).replace("\xa0", " ") for line in _lines(file))
    copy = scratch.save(file.name, (f"{line}\n".encode() for line in lines), file.modified)
    copy.origin, copy.error = file.origin, file.error
    return [copy]


def split_at_headings(file: SavedFile, head: str, scratch: Scratch) -> list[SavedFile] | None:
    """The logs in the output of `tail` on several files; `None` for any other file."""
    headings = list(_FILE_HEADING.finditer(head))
    # Further down, a heading could be a user's text in a log.
    if not headings or _records_in(head[: headings[0].start()].split("\n")):
        return None
    if (
        not 1
        < len({found["origin"] for found in map(_FILE_HEADING.match, _lines(file)) if found})
        <= _MOST_ORIGINS
    ):
        return None

    def parts() -> Iterator[tuple[str, bytes]]:
        name = ""
        for line in _lines(file):
            if heading := _FILE_HEADING.match(line):
                name = os.path.join(file.name, _as_path(heading["origin"]))
            elif name and line:
                yield name, f"{line}\n".encode()

    return scratch.save_each(parts(), file.modified)


def without_prefixes(file: SavedFile, head: str, scratch: Scratch) -> list[SavedFile] | None:
    """The logs in a file whose lines have a prefix, one for each origin; `None` if they have none."""
    prefixes = _prefixes_of(head.split("\n", _LINES_TRIED)[:_LINES_TRIED])
    if not prefixes:
        return None
    names: dict[str, None] = {}
    for origin, _ in _stripped(_lines(file), prefixes):
        if origin and len(names) <= _MOST_ORIGINS:
            names[origin] = None
    if not 1 < len(names) <= _MOST_ORIGINS:
        lines = (line for _, line in _stripped(_lines(file), prefixes))
        part = scratch.save(file.name, (f"{line}\n".encode() for line in lines), file.modified)
        part.origin, part.error = next(iter(names), ""), file.error
        return [part]
    parts = (
        (os.path.join(file.name, _as_path(origin)), f"{line}\n".encode())
        for origin, line in _stripped(_lines(file), prefixes)
        if origin
    )
    return scratch.save_each(parts, file.modified)


def mended(file: SavedFile, text: str, scratch: Scratch) -> SavedFile | None:
    """A copy with wrapped lines joined and events closed; `None` if it needs neither.

    `text` is all of the file: nobody pastes a long one.
    """
    lines = list(_unwrapped(text.split("\n")))
    closed = _close_bare_events(lines)
    whole = "\n".join(lines)
    events = _LAST_PROMPT.sub("", whole)
    last = events.rpartition("\n...")[2]
    if closed or (_UNCLOSED_EVENT.match(last) and _END_OF_A_LINE.search(last)):
        whole = f"{events.rstrip()}\n...\n"
    if whole == text:
        return None
    copy = scratch.save(file.name, [whole.encode()], file.modified)
    copy.origin, copy.added_lines = file.origin, closed
    return copy


def _close_bare_events(lines: list[str]) -> list[int]:
    """Puts back the dots between events where grep has left none at all. Gives those lines' numbers."""
    starts = [at for at, line in enumerate(lines) if _STARTS_AN_EVENT.match(line)]
    if any(line.startswith("...") for line in lines) or len(starts) < _records_in(lines):
        return []
    for at in starts[1:]:
        lines[at] = f"...\n{lines[at]}"
    return [at + added for added, at in enumerate(starts[1:], 1)]


def _prefixes_of(lines: Sequence[str]) -> list[re.Pattern[str]]:
    """Those without which the most lines start a record, outermost first."""
    lines = [line for line in lines if line.strip()]
    best: list[re.Pattern[str]] = []
    most = _records_in(lines)
    if lines and re.match(_ISO_TIME, lines[0]):
        # A container's stamp passes for the start of a record, unless many have a second one behind it.
        most //= _LINES_OF_A_RECORD
    elif not lines or _STARTS_A_RECORD.match(lines[0]):
        return []
    candidates: list[tuple[list[re.Pattern[str]], list[str]]] = [([], lines)]
    for _ in range(_MOST_LAYERS):
        candidates = [
            ([*outer, prefix], [line for _, line in _stripped(rest, [prefix])])
            for outer, rest in candidates
            for prefix in _PREFIXES
            if 2 * sum(bool(prefix.match(line)) for line in rest) > len(rest)
        ]
        for prefixes, rest in candidates:
            if (records := _records_in(rest)) > most:
                best, most = prefixes, records
    if not best and any(_SYSLOG_ALONE.match(line) for line in lines):
        return [_SYSLOG_ALONE]
    return best


def _records_in(lines: Iterable[str]) -> int:
    return sum(bool(_STARTS_A_RECORD.match(line)) for line in lines)


def _stripped(lines: Iterable[str], prefixes: Sequence[re.Pattern[str]]) -> Iterator[tuple[str, str]]:
    """Each line without the prefixes, after its origin. A line that has none belongs to the one above."""
    origin = ""
    for line in lines:
        rest = "" if line == "--" else line
        for prefix in prefixes:
            if found := prefix.match(rest):
                named = found.groupdict()
                origin, rest = named.get("origin", origin), named.get("kept", "") + rest[found.end() :]
        yield origin, rest


def _lines(file: SavedFile) -> Iterator[str]:
    return (
        line.decode(errors="replace")
        for lines in line_lists(piece.encode() for piece in file.text())
        for line in lines
    )


def _as_path(origin: str) -> str:
    """`host unit` and `/var/log/condor/SchedLog` as paths below the file."""
    return "/".join(part for part in PurePath(origin.replace(" ", "/")).parts if part not in ("/", ".."))


def _width_of(lines: Sequence[str]) -> int:
    # A word that is longer than the width gets a line to itself.
    lengths = sorted(len(line.rstrip()) for line in lines if " " in line.strip())
    # Where most records go on in another line, a few long lines are the sender's own, or were edited.
    if 2 * sum(not _NEVER_A_CONTINUATION.match(line) for line in lines) >= _records_in(lines):
        usual = lengths[: len(lengths) - len(lengths) // _LINES_FOR_EACH_LONG_ONE]
        if usual and usual[-1] in _WIDTHS:
            return usual[-1]
    return lengths[-1] if lengths else 0


def _unwrapped(lines: Sequence[str]) -> Sequence[str]:
    """Joins a line to the one above if its first word would not have fitted there.

    An empty line takes its place, so that the line numbers stay true.
    """
    width = _width_of(lines)
    if width not in _WIDTHS or not _records_in(lines):
        return lines
    # `fold` and terminals cut in the middle of a word, and so fill every line that goes on.
    pairs = [
        (above, line)
        for above, line in pairwise(lines)
        if len(above) > width // 2 and not _NEVER_A_CONTINUATION.match(line)
    ]
    # One message that repeats can fill its lines by chance.
    different = {re.sub(r"\d", "0", above) for above, _ in pairs}
    is_no_chance = len(pairs) > 1 if width == _TERMINAL_WIDTH else len(different) >= _FULL_LINES_OF_A_CUT
    is_cut = is_no_chance and all(len(above) == width for above, _ in pairs)
    joined: list[str] = []
    start = None
    for above, line in pairwise(["", *lines]):
        if is_cut:
            goes_on = len(above) == width and not _STARTS_A_RECORD.match(line) and line != "..."
        else:
            did_not_fit = len(above.expandtabs()) + 1 + len(line.partition(" ")[0]) > width
            goes_on = did_not_fit and not _NEVER_A_CONTINUATION.match(line)
        if start is not None and goes_on:
            joined[start] = joined[start] + line if is_cut else f"{joined[start].rstrip()} {line}"
            joined.append("")
        else:
            start = len(joined) if start is not None or _STARTS_A_RECORD.match(line) else None
            joined.append(line)
    return joined
