"""Calls to the workers, with retries inside a deadline, and a record of the queries that we made."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import tenacity

from htcondor_exporter.sources.base import Reason, SourceError
from htcondor_exporter.sources.bindings import requests
from htcondor_exporter.sources.bindings.failures import silence
from htcondor_exporter.sources.bindings.process import NoAnswerError, WorkerProcess
from htcondor_exporter.sources.bindings.requests import ConfirmSettings, QueryDaemon, ReplyT, Request
from htcondor_exporter.sources.bindings.workers import EvictedError, Workers

_ATTEMPTS = 3
_BRIEF = 2
_WAIT_FOR_A_WORKER = 45
_SUSPECTS_WAIT = 20
"""A silent daemon then takes a whole time-out, and its source must not count as stuck by then."""
_MOST_SILENT = 10_000
_NEVER_GIVE_WAY = (
    *(requests.ReadConfiguration, requests.ReadKnob, ConfirmSettings),
    *(QueryDaemon, requests.QueryCollector, requests.SubmitJob, requests.RemoveJobs),
)
"""These are cheap, or few. Any other request may be costly, and come from a thousand schedds at once."""


@dataclass
class Budget:
    """A deadline that runs while a daemon has our query or we wait to retry, not while workers are busy."""

    seconds: float
    spent: float = 0
    paused: float = 0
    starved: bool = False
    """No worker came free in time, and to try again would be to wait as long again."""

    @property
    def left(self) -> float:
        return self.seconds - self.spent - self.paused


@dataclass
class QueryWindow:
    """While one of our queries was open, in seconds since boot: the clock of `/proc`."""

    daemon: tuple[str, str]
    opened: float
    closed: float = math.inf


class _Silence(NamedTuple):
    tried_at: float
    error: NoAnswerError | None
    """`None` while the daemon has only been slow, and has not had its whole time yet."""


class Client:
    def __init__(
        self, workers: Workers, on_query: Callable[[str], None], *, hurry: float | None = None
    ) -> None:
        """All else waits for settings to be confirmed; `hurry` seconds of a daemon's silence end that."""
        self._hurry = hurry
        self._workers = workers
        self._on_query = on_query
        self._silent: dict[str, _Silence] = {}
        """By address."""
        self._probes: dict[str, Future[NoAnswerError | None]] = {}
        """Those that are under way, by address."""
        self.windows: deque[QueryWindow] = deque(maxlen=64)
        """Our latest queries for which a local daemon may have forked."""

    def call(
        self,
        request: Request[ReplyT],
        budget: Budget,
        *,
        daemon: str = "",
        forks: str | None = None,
        probe: bool = False,
        urgent: bool = False,
    ) -> ReplyT:
        """One attempt. `forks` is the local name of the `daemon` here that may fork to answer it.

        A `probe` is a `QueryDaemon` for one of many daemons, and gives way when workers are scarce.
        An `urgent` request does not wait for the costly ones.
        """
        address = getattr(request, "address", "")
        with self._one_probe_at_a_time(address, budget) if probe else nullcontext():
            return self._call(request, budget, daemon, forks, probe=probe, urgent=urgent)

    @contextmanager
    def _one_probe_at_a_time(self, address: str, budget: Budget) -> Iterator[None]:
        """Several sources ask each schedd. A frozen one must hold one worker, not one for each of them."""
        mine: Future[NoAnswerError | None] = Future()
        while (ahead := self._probes.setdefault(address, mine)) is not mine:
            if theirs := ahead.result():
                budget.starved = True
                raise NoAnswerError(str(theirs), theirs.fix)
        failure = None
        try:
            yield
        except NoAnswerError as error:
            failure = NoAnswerError(str(error), error.fix)
            raise
        finally:
            del self._probes[address]
            mine.set_result(failure)

    def _call(
        self,
        request: Request[ReplyT],
        budget: Budget,
        daemon: str,
        forks: str | None,
        *,
        probe: bool,
        urgent: bool,
    ) -> ReplyT:
        address = getattr(request, "address", "")
        if self._hurry is not None and isinstance(request, ConfirmSettings):
            if self._silent:
                raise NoAnswerError("there is no time to ask")
            budget.seconds = min(budget.seconds, self._hurry)
        costly = not (urgent or isinstance(request, _NEVER_GIVE_WAY))
        try:
            with (
                self._worker(address, budget, probe=probe, costly=costly) as worker,
                self._noted(daemon, forks),
            ):
                began = time.monotonic()
                try:
                    if probe and address not in self._silent and self._workers.is_crowded:
                        reply = _ask_briefly(worker, request, budget)
                    else:
                        reply = worker.call(request, max(0, budget.left))
                finally:
                    budget.spent += time.monotonic() - began
        except EvictedError:
            self._note_silence(address, None)
            return self._call(request, budget, daemon, forks, probe=False, urgent=urgent)
        except NoAnswerError:
            if budget.starved:
                raise
            raise self._silence(address, budget.seconds) from None
        self._silent.pop(address, None)
        return reply

    @contextmanager
    def _worker(self, address: str, budget: Budget, *, probe: bool, costly: bool) -> Iterator[WorkerProcess]:
        last, worker = self._silent.get(address), None
        try:
            with self._workers.lend(
                suspect=last is not None,
                probe=probe,
                costly=costly,
                # One that has only been slow goes before those that are known to be silent.
                tried_at=last.tried_at if last and last.error else 0,
                patience=_SUSPECTS_WAIT if last else _WAIT_FOR_A_WORKER,
            ) as worker:
                yield worker
        except SourceError as error:
            budget.starved = worker is None and error.reason is Reason.NO_WORKER
            if budget.starved and last and last.error:
                # Silent daemons take turns. Its alert must not resolve while this one waits for its own.
                raise NoAnswerError(str(last.error), last.error.fix) from None
            raise

    def _silence(self, address: str, seconds: float) -> NoAnswerError:
        if not address:
            return NoAnswerError(f"no answer in {seconds:g} s")
        why = silence(address, seconds)
        self._note_silence(address, NoAnswerError(str(why), why.fix))
        return NoAnswerError(str(why), why.fix)

    def _note_silence(self, address: str, error: NoAnswerError | None) -> None:
        if len(self._silent) > _MOST_SILENT:  # The address of a daemon that is gone never answers again.
            self._silent.clear()
        self._silent[address] = _Silence(time.monotonic(), error)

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


def _ask_briefly(worker: WorkerProcess, request: Request[ReplyT], budget: Budget) -> ReplyT:
    """To find a frozen daemon this way costs no new worker, as an eviction does."""
    assert isinstance(request, QueryDaemon)
    began = time.monotonic()
    try:
        return cast("ReplyT", worker.call(replace(request, give_up_after=_BRIEF), max(0, budget.left)))
    except SourceError as error:
        if time.monotonic() - began < _BRIEF:
            raise
        raise EvictedError("it did not answer at once") from error


def with_retries(attempt: Callable[[], ReplyT], budget: Budget) -> ReplyT:
    """Try again what failed quickly. What was slow to fail has cost its daemon enough."""
    return _RETRYING(lambda _: attempt(), budget)


def _failed_quickly(state: tenacity.RetryCallState) -> bool:
    budget: Budget = state.args[0]
    error = state.outcome and state.outcome.exception()
    return isinstance(error, SourceError) and budget.left > budget.seconds / 2 and not budget.starved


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
