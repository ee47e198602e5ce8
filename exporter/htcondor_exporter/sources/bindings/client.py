"""Calls to the workers, with retries inside a deadline, and a record of the queries that we made."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import tenacity

from htcondor_exporter.sources.base import SourceError
from htcondor_exporter.sources.bindings.failures import silence
from htcondor_exporter.sources.bindings.process import NoAnswerError
from htcondor_exporter.sources.bindings.requests import ConfirmSettings, ReplyT, Request
from htcondor_exporter.sources.bindings.workers import Workers

_ATTEMPTS = 3


@dataclass
class Budget:
    """A deadline that runs while a daemon has our query or we wait to retry, not while workers are busy."""

    seconds: float
    spent: float = 0
    paused: float = 0

    @property
    def left(self) -> float:
        return self.seconds - self.spent - self.paused


@dataclass
class QueryWindow:
    """While one of our queries was open, in seconds since boot: the clock of `/proc`."""

    daemon: tuple[str, str]
    opened: float
    closed: float = math.inf


class Client:
    def __init__(
        self, workers: Workers, on_query: Callable[[str], None], *, hurry: float | None = None
    ) -> None:
        """All else waits for settings to be confirmed; `hurry` seconds of a daemon's silence end that."""
        self._hurry = hurry
        self._workers = workers
        self._on_query = on_query
        self._silent: set[str] = set()
        self.windows: deque[QueryWindow] = deque(maxlen=64)
        """Our latest queries for which a local daemon may have forked."""

    def call(
        self, request: Request[ReplyT], budget: Budget, *, daemon: str = "", forks: str | None = None
    ) -> ReplyT:
        """One attempt. `forks` is the local name of the `daemon` here that may fork to answer it."""
        address = getattr(request, "address", "")
        if self._hurry is not None and isinstance(request, ConfirmSettings):
            if self._silent:
                raise NoAnswerError("there is no time to ask")
            budget.seconds = min(budget.seconds, self._hurry)
        with self._workers.lend(suspect=address in self._silent) as worker, self._noted(daemon, forks):
            began = time.monotonic()
            try:
                reply = worker.call(request, max(0, budget.left))
            except NoAnswerError:
                raise self._silence(address, budget.seconds) from None
            finally:
                budget.spent += time.monotonic() - began
        self._silent.discard(address)
        return reply

    def _silence(self, address: str, seconds: float) -> NoAnswerError:
        if not address:
            return NoAnswerError(f"no answer in {seconds:g} s")
        why = silence(address, seconds)
        self._silent.add(address)
        return NoAnswerError(str(why), why.fix)

    @contextmanager
    def _noted(self, daemon: str, forks: str | None) -> Iterator[None]:
        if daemon:
            self._on_query(daemon)
        window = QueryWindow((daemon, forks or ""), time.clock_gettime(time.CLOCK_BOOTTIME))
        if forks is not None:
            self.windows.append(window)
        try:
            yield
        finally:
            window.closed = time.clock_gettime(time.CLOCK_BOOTTIME)


def with_retries(attempt: Callable[[], ReplyT], budget: Budget) -> ReplyT:
    """Try again what failed quickly. What was slow to fail has cost its daemon enough."""
    return _RETRYING(lambda _: attempt(), budget)


def _failed_quickly(state: tenacity.RetryCallState) -> bool:
    budget: Budget = state.args[0]
    error = state.outcome and state.outcome.exception()
    return isinstance(error, SourceError) and budget.left > budget.seconds / 2


def _backoff(state: tenacity.RetryCallState) -> float:
    budget: Budget = state.args[0]
    return tenacity.wait_random_exponential(multiplier=0.25, max=min(1, budget.seconds / 8))(state)


def _charge_pause(state: tenacity.RetryCallState) -> None:
    budget: Budget = state.args[0]
    budget.paused += state.upcoming_sleep


# One for all threads: a `Retrying` refers to itself, so one for each query would pile up until a collection.
_RETRYING = tenacity.Retrying(
    retry=_failed_quickly,
    wait=_backoff,
    before_sleep=_charge_pause,
    stop=tenacity.stop_after_attempt(_ATTEMPTS),
    reraise=True,
)
