"""Durations as Prometheus writes them: `500ms`, `30s`, `1h30m`."""

import re

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_PART = re.compile(r"(\d+(?:\.\d+)?)(ms|[smhdw])")


class Duration(float):
    """Seconds. Declare a setting with this type to have it read with its unit."""

    @classmethod
    def parse(cls, text: str) -> "Duration":
        if not re.fullmatch(f"(?:{_PART.pattern})+", text):
            raise ValueError(f"{text!r} is not a duration such as 500ms, 30s or 1h30m")
        seconds = sum(float(amount) * _UNITS[unit] for amount, unit in _PART.findall(text))
        if not _UNITS["ms"] <= seconds <= 365 * _UNITS["d"]:
            raise ValueError(f"{text!r} is not between 1ms and 365d")
        return cls(seconds)

    def __str__(self) -> str:
        unit = next((unit for unit in ("d", "h", "m", "s") if self % _UNITS[unit] == 0), "ms")
        return f"{self / _UNITS[unit]:.12g}{unit}"
