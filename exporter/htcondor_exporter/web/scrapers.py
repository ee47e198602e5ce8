"""Remembers who scrapes the exporter, so that it can tell each of them that its host is shutting down."""

import threading
import time
from collections.abc import Callable

LONGEST_INTERVAL = 65
"""The rules need a scrape each minute, and one may come late."""
_MOST_CLIENTS = 100


class Scrapers:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._last_scrapes: dict[str, float] = {}

    def note(self, client: str) -> None:
        """Call it before the page is taken."""
        with self._lock:
            self._last_scrapes.pop(client, None)
            self._last_scrapes[client] = self._clock()
            if len(self._last_scrapes) > _MOST_CLIENTS:
                del self._last_scrapes[next(iter(self._last_scrapes))]

    def any_due(self, since: float) -> bool:
        """Whether one has not scraped since that time, and may still be expected."""
        with self._lock:
            return any(
                self._clock() - LONGEST_INTERVAL < last < since for last in self._last_scrapes.values()
            )
