"""Time stamps to Unix time. Most have no zone, some no year, and one hour a year comes twice."""

import calendar
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache

END_OF_TIME = 10**10
"""A later time is damage, and may be more than a `datetime` holds."""

_DAY = 24 * 3600
_DISORDER = 60
"""How far a stamp may lie before the one above it, or from the moment at which it was read."""
_A_LEAP_DAY = 951_782_400
_FORMATS_REMEMBERED = 512
"""Each line that starts almost like a stamp has others tried on it."""
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_TIME = r"(?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d)"
_FRACTION = r"(?: ?(?P<fraction>\.\d{1,9}))?"
_OFFSET = r"(?P<offset>Z|[+-]\d\d:?\d\d)"
_OWN_FORMS = (
    rf"(?P<month>\d\d?)/(?P<day>\d\d?)(?:/(?P<year>\d\d(?:\d\d)?))? {_TIME}{_FRACTION}{_OFFSET}?",
    rf"(?P<year>\d{{4}})-(?P<month>\d\d)-(?P<day>\d\d)[T ]{_TIME}(?P<early_offset>[+-]\d{{4}})?"
    rf"{_FRACTION}{_OFFSET}?",
    rf"(?P<epoch>\d{{10}}){_FRACTION}",
)
_USUAL_FORM = re.compile(r"(?P<minute>\d\d/\d\d/\d\d \d\d:\d\d):(?P<second>[0-5]\d)", re.ASCII)

_SHORTHANDS = {
    "D": "%m/%d/%y",
    "x": "%m/%d/%y",
    "F": "%Y-%m-%d",
    "T": "%H:%M:%S",
    "X": "%H:%M:%S",
    "R": "%H:%M",
    "r": "%I:%M:%S %p",
    "c": "%a %b %e %H:%M:%S %Y",
    "%": "%%",
}
_CONVERSIONS = {
    conversion: field
    for conversions, field in {
        "Y": ("year", r"(?:19|20)\d\d"),
        "y": ("year", r"\d\d"),
        "m": ("month", r" ?\d\d?"),
        "bBh": ("month", r"[A-Za-z]{3,9}"),
        "aA": ("weekday", r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6}"),
        "de": ("day", r" ?\d\d?"),
        "HIkl": ("hour", r" ?\d\d?"),
        "M": ("minute", r"\d\d?"),
        "S": ("second", r"\d\d?"),
        "pP": ("half", r"[AaPp][Mm]"),
        "s": ("epoch", r"\d{10}"),
        "z": ("offset", r"[+-]\d{4}"),
        "Z": ("zone", r"[A-Z]{2,5}|[+-]\d{2,4}"),
        "%": ("percent", "%"),
    }.items()
    for conversion in conversions
}
_CONVERSION = re.compile(r"%[-_0^#EO]?(.)")

_OPENINGS, _CLOSINGS = ("[", ""), ("]:", "]", ":", " -", " |", "")
_DATES = (
    *("%F", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%y%m%d", "%Y-%b-%d"),
    *("%m/%d/%Y", "%D", "%d/%m/%Y", "%d/%m/%y", "%m/%d", "%d/%m", "%d.%m.%Y", "%d.%m.%y", "%d.%m.", "%d.%m"),
    *("%d-%m-%Y", "%m-%d-%Y", "%y-%m-%d", "%m-%d-%y", "%m-%d"),
    *("%b %e, %Y", "%b %e %Y", "%b %e", "%d %b %Y", "%d %b", "%d-%b-%Y", "%d-%b-%y", "%d/%b/%Y"),
)
_LAYOUTS = (
    (_OPENINGS, ("%s", "%Y%m%d%H%M%S"), _CLOSINGS),
    (
        _OPENINGS,
        ("%a, ", "%a ", ""),
        _DATES,
        (" ", "T", "_", "-", ":", ", ", " - "),
        ("%r", "%T", "%H%M%S", "%H.%M.%S", "%H-%M-%S", "%R"),
        (" %z", "%z", " %Z", ""),
        (" %Y", " %Y %Z", ""),
        _CLOSINGS,
    ),
)
"""A site's format is one choice from each part. Where two fit a stamp, the earlier is taken."""


def without_names(pattern: str) -> str:
    """The same pattern with no named group, so that it can be one branch of many."""
    return re.sub(r"\(\?P<\w+>", "(?:", pattern)


def stamp_pattern(time_format: str | None = None) -> str:
    """Matches a stamp in HTCondor's own forms, or in a site's strftime format. It captures nothing."""
    forms = [without_names(form.pattern) for form in _forms(time_format)]
    if not time_format:
        # The next form matches it too, but slowly, for all its optional parts.
        forms.insert(0, rf"{without_names(_USUAL_FORM.pattern)}(?= [^.])")
    return f"(?:{'|'.join(forms)})"


def recognized_format(line: str) -> str | None:
    """The format of the stamp that starts a line: "" for one of HTCondor's own, `None` for no stamp."""
    for time_format in (each for layout in _LAYOUTS for each in _fitting(line, layout)):
        stamp = re.match(f"{_from_strftime(time_format)}(?= )", line)
        # A banner or a word such as ERROR must not pass for a zone's name.
        if not stamp or not re.fullmatch(r"UTC|[A-Z]{2,3}T|[+-]\d+", stamp.groupdict().get("zone", "UTC")):
            continue
        if Clock(UTC).candidates(stamp[0], _A_LEAP_DAY):
            return ""
        if Clock(UTC, time_format).candidates(stamp[0], _A_LEAP_DAY):
            return time_format
    return "" if re.match(f"{stamp_pattern()} ", line) else None


def _fitting(line: str, parts: Sequence[Sequence[str]], start: str = "") -> Iterator[str]:
    """The formats that match the start of a line."""
    for time_format in (start + choice for choice in parts[0]):
        if re.match(_from_strftime(time_format), line):
            yield from _fitting(line, parts[1:], time_format) if parts[1:] else [time_format]


class Clock:
    """Resolves the stamps of one file, in the file's order."""

    def __init__(self, zone: tzinfo | None = None, time_format: str | None = None) -> None:
        self.zone = zone
        """The writer's; `None` is this machine's."""
        self.time_format = time_format
        self.previous: float | None = None
        self._minute = ""
        self._starts_of_minute: list[float] = []

    def resolve(self, stamp: str, now: float) -> float | None:
        """The next stamp's time, if it is one. `now` is when it was written at the latest."""
        times = self.candidates(stamp, now)
        if not times:
            return None
        self.previous = times[0] if len(times) == 1 else self._choose(times, now)
        return self.previous

    def candidates(self, stamp: str, now: float) -> list[float]:
        """Every time that the stamp may mean, earliest first."""
        if self.time_format or not (usual := _USUAL_FORM.fullmatch(stamp)):
            return self._candidates(stamp, now)
        # No zone changes within a minute, and a busy log has a stamp for each of its seconds.
        if usual["minute"] != self._minute:
            self._minute = usual["minute"]
            self._starts_of_minute = self._candidates(f"{self._minute}:00", now)
        return [start + int(usual["second"]) for start in self._starts_of_minute]

    def _candidates(self, stamp: str, now: float) -> list[float]:
        found = next(filter(None, (form.fullmatch(stamp) for form in _forms(self.time_format))), None)
        if found is None:
            return []
        fields = {name: text.strip() for name, text in found.groupdict().items() if text}
        fraction = float(fields.get("fraction", 0))
        if "epoch" in fields:
            return [int(fields["epoch"]) + fraction]
        if "year" in fields:
            years = [int(fields["year"]) + (2000 if len(fields["year"]) == 2 else 0)]
        else:
            near = datetime.fromtimestamp(now if self.previous is None else self.previous, UTC).year
            years = [near - 1, near, near + 1]
            if fields.get("day") == "29":
                years.append(next(year for year in range(near, 0, -1) if calendar.isleap(year)))
        times = (time for year in years for time in self._times(year, fields))
        return sorted({time + fraction for time in times if 0 < time < END_OF_TIME})

    def _times(self, year: int, fields: dict[str, str]) -> list[float]:
        try:
            name = fields["month"]
            month = int(name) if name.isdigit() else _MONTHS.index(name[:3].lower()) + 1
            hour, minute, second = (int(fields.get(part, 0)) for part in ("hour", "minute", "second"))
            if "half" in fields:
                hour = hour % 12 + (12 if fields["half"].lower() == "pm" else 0)
            zone = _named_zone(fields) or self.zone
            moment = datetime(year, month, int(fields["day"]), hour, minute, second, tzinfo=zone)
            return [moment.timestamp(), moment.replace(fold=1).timestamp()]
        except (KeyError, ValueError, OverflowError):
            return []

    def _choose(self, times: list[float], now: float) -> float:
        if just_written := [time for time in times if abs(time - now) <= _DISORDER]:
            return just_written[0]
        # First the year, which leaves at most the two passes of a repeated hour.
        if self.previous is None:
            near = max((time for time in times if time <= now + _DAY), default=times[0])
            return min(time for time in times if abs(time - near) < _DAY)
        near = min((time for time in times if time >= self.previous - 30 * _DAY), default=times[-1])
        passes = [time for time in times if abs(time - near) < _DAY]
        return min((time for time in passes if time >= self.previous - _DISORDER), default=passes[-1])


def _named_zone(fields: dict[str, str]) -> tzinfo | None:
    offset = fields.get("offset") or fields.get("early_offset")
    if offset == "Z" or fields.get("zone") in ("UTC", "GMT"):
        return UTC
    if offset is None:
        return None
    shift = timedelta(hours=int(offset[1:3]), minutes=int(offset[-2:]))
    return timezone(-shift if offset[0] == "-" else shift)


@lru_cache(maxsize=_FORMATS_REMEMBERED)
def _forms(time_format: str | None) -> tuple[re.Pattern[str], ...]:
    own = [_from_strftime(time_format)] if time_format and time_format.strip('" ') else []
    return tuple(re.compile(form, re.ASCII) for form in (*own, *_OWN_FORMS))


@lru_cache(maxsize=_FORMATS_REMEMBERED)
def _from_strftime(time_format: str) -> str:
    """`strptime` cannot find where a stamp ends, and knows neither `%s` nor `%e` nor `%F`."""
    spelled_out = _CONVERSION.sub(
        lambda found: _SHORTHANDS.get(found[1], found[0]), time_format.strip('"').rstrip()
    )
    pattern = ""
    for index, part in enumerate(_CONVERSION.split(spelled_out)):
        if index % 2 == 0:
            pattern += re.escape(part)
        else:
            name, text = _CONVERSIONS.get(part, ("other", r"\w+"))
            pattern += f"(?:{text})" if f"(?P<{name}>" in pattern else f"(?P<{name}>{text})"
    return pattern + _FRACTION
