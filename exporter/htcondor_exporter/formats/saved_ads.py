"""What `condor_status` and `condor_q` print with `-long`, `-json` or `-xml`, read back as ClassAds."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from functools import lru_cache
from typing import Any, NamedTuple

import classad2

JOB = "job"
LONGEST_AD = 16 * 2**20
"""In characters. A real ad has about 5,000."""

_ATTRIBUTE = re.compile(r"^[A-Za-z_][^\s=]* = \S.*", re.MULTILINE)
_BANNER = re.compile(r"^-- (?:Schedd|Submitter): (\S+)", re.MULTILINE)
_BLANK_LINE = re.compile(r"\n[ \t]*\n")
_XML_END = re.compile("(?<=</c>)")
# A value with no parts, or one whose parts have each been replaced by a NUL.
_XML_VALUE = re.compile(
    r'<(s|i|r|e|at|rt)>[^<]*</\1>|<(?:b v="\w+"|un|er|s) ?/>'
    r'|<l>[\s\0]*</l>|<c>(?:\s*<a n="[^"<>]+">\s*\0\s*</a>)*+\s*</c>'
)
_XML_SCALAR = re.compile(r"<(?:[ire]|[ar]t)>[^<]*</\w+>|<s>[^<\\]*\\[^<]*</s>")
_DEEPEST_XML = 32
_JSON_START = re.compile(r'\{\s*"')
_JSON_EXPRESSION = re.compile(r"/Expr\((.*)\)/", re.DOTALL)
_LARGEST_INTEGER = 2**63 - 1

# The tools sort attributes by name, so an ad that was cut lacks some of these, which are never optional.
_LANDMARKS = (
    "Activity",
    "Arch",
    "ClusterId",
    "CondorVersion",
    "JobStatus",
    "MyType",
    "Name",
    "ProcId",
    "ServerTime",
    "State",
    "TotalSlots",
    "UpdateSequenceNumber",
)


class AdForm(Enum):
    LONG = "-long"
    JSON = "-json"
    XML = "-xml"


class SavedAd(NamedTuple):
    ad: Any
    ad_type: str
    """Its `MyType`, in lower case."""
    banner: str
    """The schedd that the last `-- Schedd:` line named."""

    def text(self, attribute: str) -> str:
        try:
            value = self.ad.get(attribute)
        except UnicodeDecodeError:
            return ""
        return value if type(value) is str else ""

    @property
    def time(self) -> float | None:
        """When it was listed, or last heard of."""
        names = ["ServerTime"] if self.ad_type == JOB else ["LastHeardFrom", "MyCurrentTime"]
        values = (self.ad.get(name) for name in names)
        return next((value for value in values if type(value) is int and 0 < value < 10**10), None)

    @property
    def schedd(self) -> str:
        """Of a job."""
        return (schedd_of(self.text("GlobalJobId")) or self.banner) if self.ad_type == JOB else ""

    @property
    def identity(self) -> tuple[str, ...]:
        """What no other ad of the same listing has."""
        if self.ad_type == JOB:
            return self.schedd, str(self.ad.get("ClusterId")), str(self.ad.get("ProcId"))
        return self.ad_type, *map(self.text, ("Name", "Machine", "ScheddName", "NegotiatorName"))


_Parsed = tuple[Any, str]
"""An ad, or `None` for one that is cut or too long, and the text above it."""


def form_of(head: str) -> AdForm | None:
    """How the ads in a text are written, going by its start."""
    if re.search(r'<a n="(?:MyType|ClusterId|Name)">', head):
        return AdForm.XML
    if re.search(r'"(?:MyType|ClusterId|Name)"\s*:', head):
        return AdForm.JSON
    if re.search(r"^(?:MyType|ClusterId|Name) = ", head, re.MULTILINE):
        return AdForm.LONG
    return None


def schedd_of(global_job_id: str) -> str:
    """The schedd's name in `NAME#CLUSTER.PROC#TIME`."""
    return global_job_id.partition("#")[0]


def read_ads(text: Iterable[str], form: AdForm) -> Iterator[SavedAd | None]:
    """The ads in pieces of text whose lines end in `\\n`. `None` stands for one that is cut or too long."""
    ads = _typed(_PARSERS[form](piece.replace("\0", "") for piece in text))
    return _without_cut_ends(ads) if form is AdForm.LONG else ads


def _typed(parsed: Iterable[_Parsed]) -> Iterator[SavedAd | None]:
    banner = ""
    for ad, above in parsed:
        banner = [banner, *_BANNER.findall(above)][-1]
        if ad is None:
            yield None
        elif ad:
            saved = SavedAd(ad, "", banner)
            ad_type = saved.text("MyType").lower() or _type_of_projection(ad)
            yield saved._replace(ad_type=ad_type) if ad_type else None


def _type_of_projection(ad: Any) -> str:
    """`-attributes` leaves `MyType` out."""
    if "JobStatus" in ad and "ClusterId" in ad:
        return JOB
    return "machine" if "State" in ad and "Name" in ad else ""


def _without_cut_ends(ads: Iterator[SavedAd | None]) -> Iterator[SavedAd | None]:
    """Nothing marks where a `-long` ad starts or ends, so the first and last are judged by a neighbour."""
    before: SavedAd | None = None
    for held in ads:
        is_first = True
        for following in ads:
            yield None if is_first and _lacks_landmarks(held, following) else held
            before, held, is_first = held, following, False
        yield None if _lacks_landmarks(held, before) else held


def _lacks_landmarks(ad: SavedAd | None, neighbour: SavedAd | None) -> bool:
    if ad is None or neighbour is None or ad.ad_type != neighbour.ad_type:
        return False
    return any(name in neighbour.ad and name not in ad.ad for name in _LANDMARKS)


def _records(text: Iterable[str], end: re.Pattern[str]) -> Iterator[str | None]:
    """What lies between the ends, and after the last one. `None` stands for a record that is too long."""
    rest, too_long = "", False
    for piece in text:
        *records, rest = end.split(rest + piece)
        for record in records:
            yield None if too_long else record
            too_long = False
        if len(rest) > LONGEST_AD:
            rest, too_long = "", True
    yield None if too_long else rest


def _parse_long(text: Iterable[str]) -> Iterator[_Parsed]:
    for record in _records(text, _BLANK_LINE):
        if record is None:
            yield None, ""
            continue
        lines = _ATTRIBUTE.findall(record)
        ad = classad2.parseOne("\n".join(lines) + "\n", classad2.ParserType.Old)
        if len(ad) < len(lines):
            # The parser stops at a line that it cannot read, which should cost that line alone.
            for line in lines:
                ad.update(classad2.parseOne(line + "\n", classad2.ParserType.Old))
        yield ad, record


def _parse_xml(text: Iterable[str]) -> Iterator[_Parsed]:
    pending = ""
    for part in _records(text, _XML_END):
        if part is None or (pending and ("<classads>" in part or len(pending) > LONGEST_AD)):
            yield None, ""
            pending = ""
        pending += part or ""
        if pending.count("<c>") > pending.count("</c>"):
            continue  # An ad inside another has ended.
        (above, start, body), pending = pending.partition("<c>"), ""
        if "<a n=" in above:
            yield None, above
        elif start:
            yield _from_xml(start + body), above
    if pending:
        yield None, ""


def _is_well_formed(text: str) -> bool:
    for _ in range(_DEEPEST_XML):
        text, replaced = _XML_VALUE.subn("\0", text)
        if not replaced:
            break
    return text == "\0"


@lru_cache(maxsize=4096)
def _is_readable(scalar: str) -> bool:
    return bool(_parsed_xml(f'<c><a n="x">{scalar}</a></c>'))


def _from_xml(text: str) -> Any:
    """HTCondor's parser hangs or crashes on a list that is not closed, or has a value that it cannot read."""
    lists = text.partition("<l>")[2].rpartition("</l>")[0]
    is_safe = _is_well_formed(text) and all(map(_is_readable, _XML_SCALAR.findall(lists)))
    return _parsed_xml(text) if is_safe else None


def _parsed_xml(text: str) -> Any:
    try:
        return classad2.parseOne(text, classad2.ParserType.XML) or None
    except (ValueError, SystemError):  # The second, for a name that is not UTF-8.
        return None


def _parse_json(text: Iterable[str]) -> Iterator[_Parsed]:
    # HTCondor's own parser fails on some of what its tools print.
    decode = json.JSONDecoder(strict=False).raw_decode
    pieces, rest, position = iter(text), "", 0
    while True:
        start = _JSON_START.search(rest, position)
        try:
            values, end = decode(rest, start.start() if start else len(rest))
        except (ValueError, RecursionError):
            if len(rest) - position <= LONGEST_AD and (piece := next(pieces, None)) is not None:
                rest, position = rest[position:] + piece, 0
                continue
            if not start and len(rest) - position <= LONGEST_AD:
                return
            values, end = None, start.end() if start else len(rest)
        above, position = rest[position : start.start() if start else end], end
        if values is None or '":' in above:
            yield None, above
        if values is not None:
            yield classad2.ClassAd(_from_json(values)), above


def _from_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {_valid(name): _from_json(each) for name, each in value.items() if name}
    if isinstance(value, list):
        return [_from_json(each) for each in value]
    if isinstance(value, str):
        return _string_or_expression(_valid(value))
    return classad2.Value.Error if isinstance(value, int) and abs(value) > _LARGEST_INTEGER else value


def _string_or_expression(text: str) -> Any:
    if not (expression := _JSON_EXPRESSION.fullmatch(text)):
        return text
    try:
        return classad2.ExprTree(expression[1])
    except classad2.ClassAdException:
        return classad2.Value.Error


def _valid(text: str) -> str:
    """JSON can spell a NUL and half a surrogate pair, and the bindings cannot hold them."""
    return text.encode(errors="replace").decode().replace("\0", "")


_PARSERS: dict[AdForm, Callable[[Iterable[str]], Iterator[_Parsed]]] = {
    AdForm.LONG: _parse_long,
    AdForm.JSON: _parse_json,
    AdForm.XML: _parse_xml,
}
