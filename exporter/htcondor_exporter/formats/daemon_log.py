"""Daemon logs: the header in all its forms, and the catalog's messages, found with one search a block."""

import copy
import re
from bisect import bisect_right
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from htcondor_exporter.formats.catalog import messages_of
from htcondor_exporter.formats.catalog.unknown import UNKNOWN_ERROR
from htcondor_exporter.formats.message import Message, Wording
from htcondor_exporter.formats.reader import Position, Reader, Reading
from htcondor_exporter.formats.stamps import Clock, recognized_format, stamp_pattern, without_names

_ROTATION_EVENT = "log_rotated"

# Every line goes through these. For `re`, `(?:x|)` is much quicker than `(?:x)?`.
_TAGS = r"(?:\((?:pid:(?P<pid>\d{1,10})|(?:fd|tid|cid|bt):[-\w:]+|D_[\w:|]+)\) )*"
_USUAL_STAMP_AND_TAGS = r"\d\d/\d\d/\d\d \d\d:\d\d:\d\d (?:\(pid:\d{1,10}\) |)(?![. ]|\([a-zD])"
_SHADOW_PREFIX = r"(?:\((?:(?P<job>\d+\.-?\d+)|\?\.\?)\) \((?P<shadow>\d{1,10})(?:>\d+|)\): ?|)"
# A site may give its slots any name, and a fetched job has the id -1.-1.
_SLOT_PREFIX = r"(?:(?P<slot>[\w-]++(?<=\d))(?:\[(?:(?P<job>\d+\.\d+)|[-\d.]+)\]|): |)"
_LOCAL_STARTER_PREFIX = r"(?:\((?P<job>\d+\.\d+)\) |)"
_GRID_MANAGER_PREFIX = r"(?:\[\d{1,10}\] |)"
_PREFIXES = {
    "ShadowLog": _SHADOW_PREFIX,
    "StartLog": _SLOT_PREFIX,
    "StarterLog": _LOCAL_STARTER_PREFIX,
    "GridmanagerLog": _GRID_MANAGER_PREFIX,
}
_SLOT_IN_FILE_NAME = re.compile(r"\.(slot\d+(?:_\d+)?)[^/]*$")
_GROUP_NAME = re.compile(r"\(\?P<(\w+)>")
_LINES_SEARCHED_FOR_A_STAMP = 1000


@dataclass(frozen=True, eq=False, slots=True)
class _Meaning:
    message: Message
    wording: Wording
    names: Sequence[str]
    """Of the wording's groups, with `pid` last."""
    groups: Sequence[int]
    """Their numbers in `known_lines`, padded with the closing one so that `group` gives a tuple."""
    telling: int
    """How many of them tell one case from another: all but `pid`."""


@dataclass(frozen=True)
class _Grammar:
    stamp: re.Pattern[bytes]
    header: re.Pattern[bytes]
    has_prefix: bool
    known_lines: re.Pattern[bytes]
    """Each wording is a branch that closes with an empty group, which `lastindex` names."""
    meanings: Mapping[int | None, _Meaning]


@cache
def _grammar(log: str, time_format: str | None) -> _Grammar:
    stamp, prefix = stamp_pattern(time_format), _PREFIXES.get(log, "")
    any_start = f"{stamp} +{_TAGS}"
    start = any_start if time_format else f"(?:{_USUAL_STAMP_AND_TAGS}|{any_start})"
    messages = [*messages_of(log), UNKNOWN_ERROR]
    wordings = [(message, wording) for message in messages for wording in message.wordings]
    branches: dict[bool, list[str]] = {False: [], True: []}
    meanings: dict[int | None, _Meaning] = {}
    closing = 0
    for message, wording in sorted(wordings, key=lambda pair: pair[1].bare):
        branches[wording.bare].append(_GROUP_NAME.sub("(", wording.pattern) + "()")
        numbers = {name: at for at, name in enumerate(_GROUP_NAME.findall(wording.pattern), closing + 1)}
        closing += len(numbers) + 1
        names = sorted(numbers, key="pid".__eq__)
        groups = (*(numbers[name] for name in names), closing, closing)
        meanings[closing] = _Meaning(message, wording, names, groups, len(numbers.keys() - {"pid"}))
    headed, bare = ("|".join(group) or "(?!)" for group in branches.values())
    header = without_names(rf"{start}{prefix}[ \t]*")
    return _Grammar(
        stamp=re.compile(rf"\n({stamp}) ".encode()),
        header=re.compile(rf"\n{any_start}{prefix}".encode()),
        has_prefix=bool(prefix),
        known_lines=re.compile(rf"\n(?:(?>{header})(?:{headed})|{bare})".encode()),
        meanings=meanings,
    )


class _Block:
    """Whole lines, each with a newline before it."""

    def __init__(self, text: bytes, position: Position, grammar: _Grammar, clock: Clock, now: float) -> None:
        self.text = text
        self.position = position
        self.grammar = grammar
        self._clock = copy.copy(clock)
        self._now = now
        self._candidates: dict[bytes, list[float]] = {}
        self._last_counted = (0, 0)
        self._last_dated = (-1, -1)

    def position_at(self, start: int) -> Position:
        # Messages are asked in order, so each count goes on from the last.
        since, lines = self._last_counted if self._last_counted[0] <= start else (0, 0)
        lines += self.text.count(b"\n", since, start)
        self._last_counted = (start, lines)
        path, line, offset = self.position
        return Position(path, line and line + lines, offset + start)

    def time_at(self, start: int) -> float | None:
        """Of the line whose newline is at `start`, or of the nearest above it that has a stamp."""
        line, (asked, answer) = start, self._last_dated
        while line >= 0 and not (stamp := self.grammar.stamp.match(self.text, line)):
            # Among many lines with no stamp, each search ends where the last one began.
            line = answer if line == asked != answer else self.text.rfind(b"\n", 0, line)
        self._last_dated = (start, line)
        if line < 0 or stamp is None:
            return self._clock.previous
        if (times := self._candidates.get(stamp[1])) is None:
            times = self._clock.candidates(stamp[1].decode(errors="replace"), self._now)
            self._candidates[stamp[1]] = times
        if len(times) <= 1:
            return times[0] if times else None
        starts, resolved = self._timeline
        return resolved[bisect_right(starts, line) - 1]

    @cached_property
    def _timeline(self) -> tuple[list[int], list[float | None]]:
        """Only a stamp with no year, or in a repeated hour, needs all the stamps before it."""
        clock, previous = copy.copy(self._clock), b""
        starts, times = [], []
        for stamp in self.grammar.stamp.finditer(self.text):
            if stamp[1] != previous:
                previous = stamp[1]
                starts.append(stamp.start())
                times.append(clock.resolve(previous.decode(errors="replace"), self._now))
        return starts, times


class LogMessage:
    """A line that the catalog knows, or an unknown error.

    Most are only counted, so all but `event` is worked out when asked.
    """

    __slots__ = ("_block", "_meaning", "_start", "_texts", "event")

    def __init__(self, match: re.Match[bytes], block: _Block) -> None:
        # The match itself has room for the groups of every wording: too large to keep.
        meaning = self._meaning = block.grammar.meanings[match.lastindex]
        self.event = meaning.message.event
        self._texts: tuple[bytes, ...] = match.group(*meaning.groups)
        self._start = match.start()
        self._block = block

    @property
    def entry(self) -> Message:
        return self._meaning.message

    @property
    def fields(self) -> dict[str, str]:
        """The wording's named groups and fixed fields. They are users' text."""
        found = zip(self._meaning.names, self._texts, strict=False)
        texts = {name: text.decode(errors="replace").strip() for name, text in found if text}
        return self._meaning.wording.fixed | texts

    @property
    def text(self) -> str:
        """The line without its header. It may hold secrets."""
        text, start = self._block.text, self._start
        header = self._block.grammar.header.match(text, start)
        start = header.end() if header else start + 1
        return text[start : text.index(b"\n", start)].decode(errors="replace").strip()

    def field(self, name: str) -> str:
        """One named group that the wording always has: quicker than `fields`."""
        return self._texts[self._meaning.names.index(name)].decode("utf-8", "replace")

    def case(self) -> Hashable:
        """Equal for a file's messages of one wording, job, slot and fields but `pid`, and quick to get."""
        meaning, block = self._meaning, self._block
        case = block.position.path, meaning, self._texts[: meaning.telling]
        return (
            (case, self._from_header("job"), self._from_header("slot")) if block.grammar.has_prefix else case
        )

    @property
    def time(self) -> float | None:
        return self._block.time_at(self._start)

    @property
    def pid(self) -> int | None:
        """The writer's, where the header has it."""
        pid = self._from_header("pid") or self._from_header("shadow")
        return int(pid) if pid else None

    @property
    def job(self) -> str | None:
        """The job that the message or its header names, such as `12.0`."""
        return self.fields.get("job") or self._from_header("job")

    @property
    def slot(self) -> str | None:
        """The slot that the header or the file's name gives, such as `slot1_2`."""
        in_name = _SLOT_IN_FILE_NAME.search(self._block.position.path)
        return self._from_header("slot") or (in_name[1] if in_name else None)

    @property
    def position(self) -> Position:
        return self._block.position_at(self._start)

    def _from_header(self, name: str) -> str | None:
        header = self._block.grammar.header.match(self._block.text, self._start)
        text = header.groupdict().get(name) if header else None
        return text.decode() if text else None


class DaemonLogReader(Reader[LogMessage]):
    """`log` is the default base name, which decides the messages that are looked for."""

    record_end = re.compile(rb"\n")
    longest_record = 1 << 20

    def __init__(self, path: str, offset: int, log: str, clock: Clock) -> None:
        super().__init__(path, offset)
        self._log = log
        self._clock = clock
        self._lines_to_search = _LINES_SEARCHED_FOR_A_STAMP

    def whole(self, data: bytes) -> int:
        return data.rfind(b"\n") + 1

    def _parse(self, block: bytes, position: Position, now: float, reading: Reading[LogMessage]) -> None:
        if self._clock.time_format is None:
            self._recognize_format(block)
        grammar = _grammar(self._log, self._clock.time_format)
        lines = _Block(b"\n" + block, position, grammar, self._clock, now)
        messages = [LogMessage(match, lines) for match in grammar.known_lines.finditer(lines.text)]
        reading.entries += messages
        reading.rotations += [message.event for message in messages].count(_ROTATION_EVENT)
        if first := grammar.stamp.search(lines.text):
            reading.cover(lines.time_at(first.start()))
            reading.cover(lines.time_at(len(block)))
            self._clock.previous = reading.last or self._clock.previous

    def _recognize_format(self, block: bytes) -> None:
        """A saved log does not say its `DEBUG_TIME_FORMAT`; its first stamp shows it."""
        for line in block.split(b"\n", self._lines_to_search)[:-1]:
            self._lines_to_search -= 1
            self._clock.time_format = recognized_format(line[:100].decode(errors="replace"))
            if self._clock.time_format is not None:
                return
