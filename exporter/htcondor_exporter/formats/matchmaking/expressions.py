"""Takes ClassAd expressions apart as text: their clauses, their comparisons and the attributes they read.

The bindings can evaluate an expression, but they give no access to its parts. Every text here was printed
by HTCondor, so it is well formed and has no comments.
"""

import math
import re
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

TextAd = Mapping[str, str]
"""A ClassAd as the text of each expression, by the attribute's name in lower case."""
Literal = bool | int | float | str

_STRING = r'"(?:[^"\\]|\\.)*+"'
_QUOTED_NAME = r"'(?:[^'\\]|\\.)*+'"
_NAME = rf"[A-Za-z_]\w*|{_QUOTED_NAME}"
_KEYWORDS = frozenset(("true", "false", "undefined", "error", "is", "isnt"))
_BETWEEN_ATTRIBUTES = re.compile(r"; \n {8}(?! )")
_ATTRIBUTE = re.compile(rf"({_NAME}) = (.*)", re.DOTALL)
_LINE_BREAK = re.compile(r" ?\n *")
_PLAIN = re.compile(rf"{_STRING}|-?\d+(?:\.\d+E[+-]\d+)?|true|false")
_SIMPLE = re.compile(r'"[^"\\]*"|-?[\d.]+(?:E[+-]\d+)?').fullmatch
_REFERENCE = re.compile(
    rf"{_STRING}|\d[\w.]*|(?:(my|self|target|other)\.)?({_NAME})((?:\.\w+)*)(\(| = )?", re.IGNORECASE
)
_PUNCTUATION = re.compile(
    rf"{_STRING}|{_QUOTED_NAME}|[][(){{}},?^]|&&?|\|\|?|<<|>>>?|[<>]=?|=[?!]=|[=!]=| is(?:nt)? "
)
_TIME = re.compile(rf"({_STRING})|\btime\(\)|\b(?:(?:my|target)\.)?CurrentTime\b", re.IGNORECASE)
_REAL = re.compile(rf"({_STRING})|\b\d\.\d+E[+-]\d+")
_OPERATOR_SPELLINGS = {"=?=": "is", "=!=": "isnt"}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!=", "is": "is", "isnt": "isnt"}
_CACHED = 4096


class Scope(Enum):
    MY = auto()
    TARGET = auto()
    EITHER = auto()
    """A bare name: the ad's own attribute if it has one, and else the other ad's."""
    FUNCTION = auto()


_SCOPES = {"my": Scope.MY, "self": Scope.MY, "target": Scope.TARGET, "other": Scope.TARGET, "": Scope.EITHER}


class Reference(NamedTuple):
    scope: Scope
    name: str
    """In lower case."""
    spelling: str


class Comparison(NamedTuple):
    left: str
    operator: str
    right: str

    def mirrored(self) -> "Comparison":
        return Comparison(self.right, _MIRRORED[self.operator], self.left)


def text_ad(ad: object) -> dict[str, str]:
    """From a `classad2.ClassAd`. Only its `str` is ASCII and has a line for each attribute."""
    inside = str(ad).strip()[1:-1].strip()
    return dict(map(_attribute, _BETWEEN_ATTRIBUTES.split(inside))) if inside else {}


@lru_cache(maxsize=_CACHED)
def _attribute(printed: str) -> tuple[str, str]:
    """Most of an ad's lines are the same in many others."""
    name, text = _ATTRIBUTE.findall(printed)[0]
    return _attribute_name(name), _LINE_BREAK.sub(" ", text).strip() if "\n" in text else text


@lru_cache(maxsize=_CACHED)
def _attribute_name(spelling: str) -> str:
    return spelling.strip("'").lower()


def references(text: str) -> tuple[Reference, ...]:
    """The attributes and functions that an expression names. A constant has none."""
    return () if _is_simple(text) else _named(text)


@lru_cache(maxsize=_CACHED)
def _is_simple(text: str) -> bool:
    """A quick test for constants, which differ from ad to ad and would crowd all else out of `_named`."""
    return text.isdecimal() or _SIMPLE(text) is not None


@lru_cache(maxsize=_CACHED)
def _named(text: str) -> tuple[Reference, ...]:
    found = (
        Reference(Scope.FUNCTION if after else _SCOPES[scope.lower()], _attribute_name(name), name)
        for scope, name, _, after in _REFERENCE.findall(text)
        if name and after != " = " and name.lower() not in _KEYWORDS
    )
    return tuple(dict.fromkeys(found))


def shape_of(ad: TextAd) -> object:
    """Equal for ads that differ only in constants. Strings with escapes count: they may not be UTF-8."""
    return tuple([name if _is_simple(text) else (name, text) for name, text in ad.items()])


def expression_in(ad: TextAd, name: str) -> str | None:
    """An attribute's text, unless it is missing or a constant."""
    return text if (text := ad.get(name)) and references(text) else None


@lru_cache(maxsize=_CACHED)
def sole_reference(text: str) -> Reference | None:
    """The attribute, if the expression is nothing but its name."""
    match = _REFERENCE.fullmatch(unwrapped(text))
    return _named(text)[0] if match and _named(text) and not match[3] else None


def literal(text: str | None) -> Literal | None:
    """The value of a number, a boolean or a string. Bytes that are not UTF-8 raise `UnicodeDecodeError`."""
    if text is None or not (text.isdecimal() or _PLAIN.fullmatch(text)):
        return None
    if text[0] == '"':
        return unescaped(text[1:-1])
    if text[0] in "tf":
        return text == "true"
    number = float(text) if "." in text else int(text)
    return number if math.isfinite(number) else None


def unescaped(text: str) -> str:
    """HTCondor prints each byte beyond ASCII as an octal escape."""
    return text.encode().decode("unicode_escape").encode("latin-1").decode() if "\\" in text else text


def readable(text: str) -> str:
    """With real numbers as people write them, and not as 7.500000000000000E+00."""
    return _REAL.sub(lambda match: match[1] or repr(float(match[0])), text)


def at_time(text: str, now: float) -> str:
    """With the clock stopped, so that saved ads are judged as of when they were saved."""
    return _TIME.sub(lambda match: match[1] or str(int(now)), text)


@lru_cache(maxsize=_CACHED)
def unwrapped(text: str) -> str:
    """Without the parentheses that enclose all of it."""
    while text[0] == "(" and next(_outermost(text)).end() == len(text):
        text = text[1:-1].strip()
    return text


@lru_cache(maxsize=_CACHED)
def operands(text: str, operator: str) -> tuple[str, ...]:
    """What `&&`, `||` or `,` joins at the top of an expression, or else the whole expression alone."""
    text = unwrapped(text)
    marks = list(_outermost(text))
    weaker = {",": (), "||": ("?",), "&&": ("?", "||")}[operator]
    cuts = [mark for mark in marks if mark[0] == operator]
    if not cuts or any(mark[0] in weaker for mark in marks):
        return (text,)
    starts, ends = [0, *(cut.end() for cut in cuts)], [*(cut.start() for cut in cuts), len(text)]
    parts = (text[start:end].strip() for start, end in zip(starts, ends, strict=True))
    return tuple(each for part in parts for each in operands(part, operator))


@lru_cache(maxsize=_CACHED)
def comparison(text: str) -> Comparison | None:
    """Its two sides, if the expression is one comparison."""
    marks = [mark for mark in _outermost(text) if mark[0] not in ")]}"]
    if len(marks) != 1:
        return None
    operator = _OPERATOR_SPELLINGS.get(marks[0][0], marks[0][0].strip())
    left, right = text[: marks[0].start()].strip(), text[marks[0].end() :].strip()
    return Comparison(left, operator, right) if operator in _MIRRORED else None


def _outermost(text: str) -> Iterator[re.Match[str]]:
    """The operators that are outside all brackets, and the closing brackets that lead back there."""
    depth = 0
    for mark in _PUNCTUATION.finditer(text):
        first = mark[0][0]
        if first in "([{":
            depth += 1
        elif first not in "\"'":
            depth -= first in ")]}"
            if depth == 0:
                yield mark
