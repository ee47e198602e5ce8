"""Reads many attributes of a history record in one pass, and the ads that are nested in a value."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby

from htcondor_exporter.formats.history import HistoryRecord

_STRING = re.compile(r'"((?:[^"]|(?<=\\)")*)"')
_NESTED_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|[\[\]{}();]')
_MOST_EXACT = 2.0**53


class Attributes(dict[str, str]):
    """Values as the file spells them, by name. Only literals count: an expression reads as missing."""

    def amount(self, name: str, most: float = _MOST_EXACT) -> float | None:
        """A number from 0 to `most`."""
        if name not in self:
            return None
        try:
            value = float(self[name])
        except ValueError:
            return None
        return value if 0.0 <= value <= most else None

    def text(self, name: str) -> str:
        """Empty if it is missing."""
        value = self.get(name, "").rstrip()
        if value.count('"') == 2 and value[0] == value[-1] == '"':
            return value[1:-1]
        string = _STRING.fullmatch(value)
        return string[1].replace('\\"', '"') if string else ""

    def flag(self, name: str) -> bool:
        """Whether it is `true`; a missing one is not."""
        return self.get(name, "").rstrip().lower() == "true"


class Projection:
    """Picks attributes out of records, as HTCondor spells them: to match any case is much slower.

    Give in `any_case` those whose spelling varies, or is a user's or a site's. They start with a capital.
    """

    def __init__(self, *names: str, any_case: Collection[str] = ()) -> None:
        self.names = frozenset((*names, *any_case))
        self._by_lower_case = {name.lower(): name for name in any_case}
        words = [*map(tuple, names), *((name[0], f"(?i:{name[1:]})") for name in any_case)]
        self._pattern = re.compile(rf"\n({_any_of(words)}) = (.*)", re.ASCII)

    def of(self, record: HistoryRecord) -> Attributes:
        picked = Attributes(self._pattern.findall(record.lines.decode(errors="replace")))
        if not self.names.issuperset(picked):
            for spelling in picked.keys() - self.names:
                picked[self._by_lower_case[spelling.lower()]] = picked.pop(spelling)
        return picked


def nested_ads(value: str) -> Iterator[Attributes]:
    """The outermost ads of `[ a = 1 ]` or `{ [ a = 1 ], [ b = "x" ] }`, with their names in lower case."""
    ad, start, depth = Attributes(), 0, 0
    for token in _NESTED_TOKEN.finditer(value, int(value.startswith("{"))):
        if depth == 1 and token[0] in ";]":
            name, equals, text = value[start : token.start()].partition("=")
            if equals:
                ad[name.strip().lower()] = text.strip()
            start = token.end()
        depth += (token[0] in "[{(") - (token[0] in "]})")
        if depth == 1 and token[0] == "[":
            ad, start = Attributes(), token.end()
        elif depth == 0 and token[0] == "]":
            yield ad


def _any_of(words: Iterable[tuple[str, ...]]) -> str:
    """A pattern in which words share their common start, which is much faster than a list of them."""
    branches = [
        start[0] + _any_of(word[1:] for word in alike) if start else ""
        for start, alike in groupby(sorted(words), lambda word: word[:1])
    ]
    return branches[0] if len(branches) == 1 else f"(?:{'|'.join(branches)})"
