"""Reads which formats and encodings a client accepts, by the quality values of its headers."""

import re

_QUALITY = re.compile(r";\s*q\s*=\s*(\d+(?:\.\d*)?)", re.ASCII)


def prefers_openmetrics(accept: str) -> bool:
    qualities = _qualities(accept)
    quality = qualities.get("application/openmetrics-text", 0)
    return quality > 0 and quality >= qualities.get("text/plain", 0)


def accepts_gzip(accept_encoding: str) -> bool:
    return _qualities(accept_encoding).get("gzip", 0) > 0


def _qualities(header: str) -> dict[str, float]:
    """Prometheus lists a type once for each of its versions, of which the best counts."""
    qualities: dict[str, float] = {}
    for entry in header.lower().split(","):
        name, given = entry.partition(";")[0].strip(), _QUALITY.search(entry)
        qualities[name] = max(qualities.get(name, 0), float(given[1]) if given else 1)
    return qualities
