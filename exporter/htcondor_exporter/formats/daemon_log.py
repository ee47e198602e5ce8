"""Daemon logs: the header in all its forms, and the catalog's messages, found with one search a block."""

import copy
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Hashable, Iterator
from functools import cached_property
from itertools import accumulate, takewhile
from operator import attrgetter, itemgetter

from htcondor_exporter.formats.log_grammar import UNKNOWN, Grammar, Meaning, error_words, grammar_of
from htcondor_exporter.formats.message import Message
from htcondor_exporter.formats.reader import Position, Reader, Reading, count_lines
from htcondor_exporter.formats.stamps import Clock, recognized_format

_ROTATION_EVENT = "log_rotated"
_SLOT_IN_FILE_NAME = re.compile(r"\.(slot\d+(?:_\d+)?)[^/]*$")
_LINES_SEARCHED_FOR_A_STAMP = 1000
_LINES_OF_A_FLOOD = 50
_PAGE = 4096
_IS_OF_THE_FLOOD = attrgetter("lastindex")
_START = attrgetter("_start")


class _Block:
    """Whole lines, each with a newline before it."""

    def __init__(self, text: bytes, position: Position, grammar: Grammar, clock: Clock, now: float) -> None:
        self.text = text
        self.position = position
        self.grammar = grammar
        self._clock = copy.copy(clock)
        self._now = now
        self._candidates: dict[bytes, list[float]] = {}
        self._last_dated = (-1, -1)
        # Findings ask for their places in any order, and none should count from the block's start.
        pages = (text[start : start + _PAGE] for start in range(0, len(text), _PAGE))
        self._newlines_before = list(accumulate(map(count_lines, pages), initial=0))
        self.lines = self._newlines_before[-1] - 1

    def position_at(self, start: int) -> Position:
        path, line, offset = self.position
        if line:
            page = start // _PAGE
            line += self._newlines_before[page] + self.text.count(b"\n", page * _PAGE, start)
        return Position(path, line, offset + start)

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
    def slot_in_name(self) -> str | None:
        found = _SLOT_IN_FILE_NAME.search(self.position.path)
        return found[1] if found else None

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

    def __init__(self, match: re.Match[bytes], block: _Block, meaning: Meaning | None = None) -> None:
        # The match itself has room for the groups of every wording: too large to keep.
        meaning = self._meaning = meaning or block.grammar.meanings[match.lastindex]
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
        names = self._meaning.names
        in_message = self._texts[names.index("job")] if "job" in names else None
        return in_message.decode() if in_message else self._from_header("job")

    @property
    def slot(self) -> str | None:
        """The slot that the header or the file's name gives, such as `slot1_2`."""
        return self._from_header("slot") or self._block.slot_in_name

    @property
    def position(self) -> Position:
        return self._block.position_at(self._start)

    def _from_header(self, name: str) -> str | None:
        pattern = self._block.grammar.header
        header = pattern.match(self._block.text, self._start) if name in pattern.groupindex else None
        text = header[name] if header else None
        return text.decode() if text else None


class Flood(LogMessage):
    """Many lines of one wording in a row, which would cost too much as a message each. It is their first."""

    __slots__ = ("_lines",)

    def __init__(self, lines: list[re.Match[bytes]], block: _Block, meaning: Meaning) -> None:
        super().__init__(lines[0], block, meaning)
        self._lines = lines

    def __len__(self) -> int:
        return len(self._lines)

    def line(self, index: int) -> LogMessage:
        return LogMessage(self._lines[index], self._block, self._meaning)

    def cases(self) -> list[bytes]:
        """For each line, a text that is equal for those with equal fields."""
        return list(map(itemgetter(1), self._lines))

    def counts_by(self, field: str) -> dict[str, int]:
        texts = list(map(itemgetter(self._lines[0].re.groupindex[field]), self._lines))
        counts = {texts[0]: len(texts)} if texts.count(texts[0]) == len(texts) else Counter(texts)
        return {text.decode(errors="replace"): count for text, count in counts.items()}


class DaemonLogReader(Reader[LogMessage]):
    """`log` is the default base name, which decides the messages that are looked for.

    With `joins_floods`, a long run of a message that has an `echo` is given as one `Flood`.
    """

    record_end = re.compile(rb"\n")
    longest_record = 1 << 20

    def __init__(self, path: str, offset: int, log: str, clock: Clock, *, joins_floods: bool = False) -> None:
        super().__init__(path, offset)
        self._joins_floods = joins_floods
        self._log = log
        self._clock = clock
        self._lines_to_search = _LINES_SEARCHED_FOR_A_STAMP

    def whole(self, data: bytes) -> int:
        return data.rfind(b"\n") + 1

    def _parse(self, block: bytes, position: Position, now: float, reading: Reading[LogMessage]) -> int:
        if self._clock.time_format is None:
            self._recognize_format(block)
        grammar = grammar_of(self._log, self._clock.time_format)
        lines = _Block(b"\n" + block, position, grammar, self._clock, now)
        messages = self._messages(lines)
        reading.entries += messages
        reading.rotations += [message.event for message in messages].count(_ROTATION_EVENT)
        if first := grammar.stamp.search(lines.text):
            reading.cover(lines.time_at(first.start()))
            reading.cover(lines.time_at(len(block)))
            self._clock.previous = reading.last or self._clock.previous
        return lines.lines

    def _messages(self, block: _Block) -> list[LogMessage]:
        messages: list[LogMessage] = []
        start = 0
        while True:
            known, flood, end = self._up_to_a_flood(block, start)
            unknown = list(_unknown_errors(block, known, start, _START(flood) if flood else end))
            messages += sorted(known + unknown, key=_START) if unknown else known
            if flood is None:
                return messages
            messages.append(flood)
            start = end

    def _up_to_a_flood(self, block: _Block, start: int) -> tuple[list[LogMessage], Flood | None, int]:
        """The known messages before the next flood, that flood, and where it or the block ends."""
        messages: list[LogMessage] = []
        grammar, too_short_until = block.grammar, 0
        floods = grammar.floods if self._joins_floods else {}
        for match in grammar.known_lines.finditer(block.text, start):
            meaning = grammar.meanings[match.lastindex]
            if meaning.wording in floods and match.start() >= too_short_until:
                pattern, its_meaning = floods[meaning.wording]
                lines = list(takewhile(_IS_OF_THE_FLOOD, pattern.finditer(block.text, match.start())))
                too_short_until = lines[-1].end()
                if len(lines) >= _LINES_OF_A_FLOOD:
                    return (
                        messages,
                        Flood(lines, block, its_meaning),
                        block.text.index(b"\n", lines[-1].end()),
                    )
            messages.append(LogMessage(match, block, meaning))
        return messages, None, len(block.text)

    def _recognize_format(self, block: bytes) -> None:
        """A saved log does not say its `DEBUG_TIME_FORMAT`; its first stamp shows it."""
        for line in block.split(b"\n", self._lines_to_search)[:-1]:
            self._lines_to_search -= 1
            self._clock.time_format = recognized_format(line[:100].decode(errors="replace"))
            if self._clock.time_format is not None:
                return


def _unknown_errors(block: _Block, known: list[LogMessage], start: int, end: int) -> Iterator[LogMessage]:
    words = error_words().finditer(block.text, start, end) if start < end else ()
    lines = [block.text.rfind(b"\n", 0, word.start()) for word in words]
    known_starts = set(map(_START, known)) if lines else ()
    for line in lines:
        if line not in known_starts and (match := block.grammar.unknown_error.match(block.text, line)):
            yield LogMessage(match, block, UNKNOWN)
