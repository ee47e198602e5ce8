"""Keeps an event from being counted twice when it is in several event logs."""

from collections import OrderedDict
from collections.abc import Iterable

from htcondor_exporter.formats.events import JobEvent
from htcondor_exporter.replay.saved_log import SavedLog
from htcondor_exporter.sources.files.needs import FileKind

_REMEMBERED = 50_000
"""The files are read side by side, so an event's twin is never far behind."""
_QUARTER_HOUR = 900


class Repeats:
    def __init__(self, logs: Iterable[SavedLog]) -> None:
        # Beside stamps in UTC, local ones are right only if the zone was given. All zones agree on this much.
        self._zone_matters = len({log.events_in_utc for log in logs}) > 1
        self._sightings: OrderedDict[tuple[str, str, int], dict[SavedLog, int]] = OrderedDict()

    def first_seen_in(self, event: JobEvent, log: SavedLog) -> SavedLog:
        """`log` itself, unless the event has been counted from another."""
        second = int(event.time or 0)
        key = (event.job, event.event, second % _QUARTER_HOUR if self._zone_matters else second)
        counts = self._sightings.setdefault(key, {})
        counts[log] = counts.get(log, 0) + 1
        if len(self._sightings) > _REMEMBERED:
            self._sightings.popitem(last=False)
        # Two global event logs are of two schedds, or of two times.
        others = (other for other in counts if FileKind.USER_LOG in (log.what.kind, other.what.kind))
        return next((other for other in others if other is not log and counts[other] >= counts[log]), log)
