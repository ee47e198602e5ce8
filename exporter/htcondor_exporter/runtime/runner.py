"""Runs one source in a thread of its own, so that no source can delay another."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

from htcondor_exporter.runtime.hub import Hub, SourceStatus
from htcondor_exporter.sources.base import Delivery, Need, Reason, Source, SourceError

_log = logging.getLogger(__name__)


class Runner:
    def __init__(
        self, source: Source, hub: Hub, on_progress: Callable[[], None], timeout: float = 30
    ) -> None:
        self.source = source
        self._hub = hub
        self._on_progress = on_progress
        self._timeout = timeout
        self._stopped = threading.Event()
        self._was_stuck = False
        self._began = 0.0
        self._last_progress: float | None = None
        self._answered: set[Need[Any]] = set()
        self._errors: dict[Need[Any] | None, str] = {}

    def start(self, *, repeat: bool) -> None:
        threading.Thread(target=self._run, args=(repeat,), name=str(self.source.key), daemon=True).start()

    def stop(self) -> None:
        """Nothing of this source reaches the hub from now on; its thread ends when it can."""
        with self._hub.lock:
            self._stopped.set()

    def fail_if_stuck(self, limit: float) -> None:
        limit = limit * (1 if self.source.may_hang else 2) + self.source.longest_step
        with self._hub.lock:
            since = self._last_progress
            if since is not None and time.monotonic() - since > limit:
                self._answered.clear()
                self._was_stuck = True
                text = f"stuck for over {limit:g} s; is its file system hung?"
                self._finish(SourceError(text, reason=Reason.STUCK))
                self._on_progress()

    def _run(self, repeat: bool) -> None:
        try:
            self._round()
            while repeat and not self._stopped.wait(self._began + self.source.interval - time.monotonic()):
                self._round()
        finally:
            self.source.close()

    def _round(self) -> None:
        self._began = self._last_progress = time.monotonic()
        self._answered = set()
        error = None
        # A first round is news, and so is the one after a failure.
        has_news = self.source.key not in self._hub.sources or bool(self._errors)
        try:
            if self._was_stuck:
                self._was_stuck = False
                self.source.start_over()
            step_began = time.monotonic()
            for delivery in self.source.poll():
                asked_at = delivery.asked_at or step_began
                limit = self._age_limit(delivery, time.monotonic() - asked_at)
                with self._hub.lock:
                    if self._stopped.is_set():
                        return
                    self._hub.deliver(self.source.key, delivery, time.time(), limit, asked_at)
                    self._answered.update(delivery.records)
                    self._last_progress = step_began = time.monotonic()
                    for need, record in delivery.records.items():
                        self._report(need, record if isinstance(record, SourceError) else None)
                if delivery.is_news:
                    has_news = True
                    self._on_progress()
        except SourceError as failure:
            # Its traceback holds this frame, and the two would keep the round's records until a collection.
            error = failure.with_traceback(None)
        except Exception as fault:
            error = SourceError(f"a fault in the exporter ({type(fault).__name__})", reason=Reason.FAULT)
            if self._errors.get(None) != str(error) and not self._stopped.is_set():
                _log.exception("%s failed", self.source.key)
        self._finish(error)
        if has_news or error:
            self._on_progress()

    def _age_limit(self, delivery: Delivery, age: float) -> float:
        """One answer may be missed, and the next may take all of its time. Rests begin at an answer."""
        waits = 2 * max(delivery.next_in, self.source.interval) + min(int(age), self._timeout)
        return waits + self._timeout + self.source.longest_step

    def _finish(self, error: SourceError | None) -> None:
        key, needs, now = self.source.key, self.source.needs, time.time()
        with self._hub.lock:
            self._last_progress = None
            if self._stopped.is_set():
                return
            if error:
                self._hub.fail(key, [need for need in needs if need not in self._answered], error, now)
            duration = time.monotonic() - self._began
            status = SourceStatus(
                needs, str(error) if error else None, duration, reason=error.reason if error else None
            )
            self._hub.finish_round(key, status, self._answered, now)
            self._report(None, error)

    def _report(self, need: Need[Any] | None, error: SourceError | None) -> None:
        """One line when a failure begins or changes, and one when the source is back."""
        before = self._errors.pop(need, None)
        if error:
            is_news = str(error) != before and str(error) not in self._errors.values()
            self._errors[need] = str(error)
            if is_news:
                _log.error("%s: %s", self.source.key, error)
        elif before and need is None:
            _log.info("%s works again", self.source.key)
