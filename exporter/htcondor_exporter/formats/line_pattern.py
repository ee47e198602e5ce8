"""A site's own regular expression over log lines.

Users write part of every log, so the engine is RE2: its time is linear in the text, whatever the pattern.
"""

from collections import Counter
from collections.abc import Iterable

import re2

Captures = tuple[str, ...]


class LinePattern:
    def __init__(self, pattern: str) -> None:
        """Raises `ValueError` for what RE2 does not take, such as a back reference or a look-ahead."""
        options = re2.Options()
        options.never_nl, options.log_errors = True, False
        try:
            self._compiled = re2.compile(f"(?m){pattern}".encode(), options)
        except re2.error as error:
            reason = error.args[0].decode(errors="replace").replace("(?m)", "")
            raise ValueError(f"not an RE2 regular expression: {reason}") from error
        self.groups: dict[str, int] = {name.decode(): at for name, at in self._compiled.groupindex.items()}
        """The numbers of the named groups."""

    def count(self, blocks: Iterable[bytes]) -> list[tuple[Captures, int]]:
        """How many lines match with each set of named groups. A block is whole lines."""
        counts: Counter[tuple[bytes | None, ...]] = Counter()
        for block in blocks:
            # RE2's `.` would stop at a byte that is not UTF-8, and its `$` at a carriage return.
            text, start = block.decode(errors="replace").encode().replace(b"\r\n", b"\n"), 0
            while (found := self._compiled.search(text, start)) and found.start() < len(text):
                counts[tuple([found[at] for at in self.groups.values()])] += 1
                start = text.find(b"\n", found.end()) + 1 or len(text)
        return [
            (tuple((part or b"").decode(errors="replace") for part in parts), count)
            for parts, count in counts.items()
        ]
