"""Lends worker processes to the sources. Another is started only when those that exist are stuck."""

import bisect
import itertools
import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import IntEnum, auto

from htcondor_exporter.sources.base import Reason, SourceError
from htcondor_exporter.sources.bindings.process import WorkerProcess

_MOST_WORKERS = 12
_KEPT_FOR_CHEAP_QUERIES = 2
_STUCK_AFTER = 0.3
_GROW_AFTER_WAITING = 3
_EVICT_AFTER = 5
_SPARE_LIFETIME = 120
_MOST_CALLS = 3000
"""A worker grows a little with every query, so it is replaced before that adds up."""


class EvictedError(SourceError):
    """A probe took long while all workers were busy, and gave way to the others."""


class _Priority(IntEnum):
    ORDINARY = auto()
    PROBE = auto()
    COSTLY = auto()
    SUSPECT = auto()


@dataclass(eq=False)
class _Loan:
    priority: _Priority
    place: tuple[float, int]
    """Orders those of one priority that wait."""
    turn: threading.Condition
    since: float = field(default_factory=time.monotonic)
    """When it began to wait, and later when its worker was ready."""
    worker: WorkerProcess | None = None
    evicted: bool = False


class Workers:
    def __init__(
        self, environment: Callable[[], Mapping[str, str]] = dict, most: int = _MOST_WORKERS
    ) -> None:
        """`environment` is called before each loan, and gives what a new worker's has besides ours."""
        self._environment = environment
        self._most = most
        self._lock = threading.Lock()
        """Never held while a process starts or ends."""
        self._idle_since: dict[WorkerProcess, float] = {}
        self._waiting: list[_Loan] = []
        """The next to be served first."""
        self._lent: set[_Loan] = set()
        self._starting: _Loan | None = None
        self._arrivals = itertools.count()
        self._closed = False

    @property
    def is_crowded(self) -> bool:
        """Callers have been waiting for a while, or soon will be."""
        with self._lock:
            waiting = (loan for loan in self._waiting if loan.priority < _Priority.COSTLY)
            is_late = (time.monotonic() - loan.since > _GROW_AFTER_WAITING for loan in waiting)
            return len(self._lent) >= self._most or any(is_late)

    @contextmanager
    def lend(
        self,
        *,
        suspect: bool = False,
        probe: bool = False,
        costly: bool = False,
        tried_at: float = 0,
        patience: float = math.inf,
    ) -> Iterator[WorkerProcess]:
        """Raises `SourceError` if no worker is free within `patience` seconds.

        A `probe` is the first, cheap query to one of many daemons. It may end in `EvictedError`.
        A `costly` query comes after the cheap ones, and never takes the last workers from them.
        A caller whose daemon was silent last time is `suspect`. Suspects come last, never hold more than
        half of the workers, and take turns by when each was `tried_at`.
        """
        environment = self._environment()
        usual = _Priority.PROBE if probe else _Priority.COSTLY if costly else _Priority.ORDINARY
        priority = _Priority.SUSPECT if suspect else usual
        loan = _Loan(priority, (tried_at, next(self._arrivals)), threading.Condition(self._lock))
        self._wait_for_room(loan, patience)
        try:
            yield loan.worker or self._start_worker(loan, environment)
        except SourceError as error:
            if loan.evicted:
                raise EvictedError("its worker was needed for another query") from error
            raise
        finally:
            self._release(loan)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            idle, self._idle_since = self._idle_since, {}
            busy = [loan.worker for loan in self._lent if loan.worker]
            for loan in self._waiting:
                loan.turn.notify()
        for worker in idle:
            worker.close()
        for worker in busy:
            worker.kill()

    def _wait_for_room(self, loan: _Loan, patience: float) -> None:
        """Afterwards the loan has an idle worker, or the right to start one."""
        deadline = loan.since + patience
        with self._lock:
            bisect.insort(self._waiting, loan, key=lambda each: (each.priority, each.place))
            try:
                while not self._closed:
                    is_next = loan is self._waiting[0]
                    if is_next and self._make_room(loan):
                        loan.since = time.monotonic()
                        self._lent.add(loan)
                        return
                    if (left := deadline - time.monotonic()) <= 0:
                        text = f"not asked: every worker process was busy for {patience:g} s"
                        raise SourceError(text, reason=Reason.NO_WORKER)
                    loan.turn.wait(min(left, _STUCK_AFTER if is_next else threading.TIMEOUT_MAX))
                raise SourceError("the exporter is stopping", reason=Reason.NO_WORKER)
            finally:
                self._waiting.remove(loan)
                self._wake_next()

    def _make_room(self, loan: _Loan) -> bool:
        if self._has_its_share(loan.priority):
            return False
        if self._idle_since:
            loan.worker, _ = self._idle_since.popitem()
            if loan.worker.alive:
                return True
            loan.worker.close()  # It has ended, so this waits for nothing.
            loan.worker = None
        if self._starting:
            return False
        now = time.monotonic()
        if len(self._lent) >= self._most:
            if loan.priority < _Priority.COSTLY:
                self._evict_a_probe(now)
            return False
        if now - loan.since > _GROW_AFTER_WAITING or all(now - at.since > _STUCK_AFTER for at in self._lent):
            self._starting = loan
        return self._starting is loan

    def _has_its_share(self, priority: _Priority) -> bool:
        slow = [loan.priority for loan in self._lent if loan.priority >= _Priority.COSTLY]
        if priority is _Priority.SUSPECT and slow.count(priority) >= (self._most + 1) // 2:
            return True
        return priority >= _Priority.COSTLY and len(slow) >= max(1, self._most - _KEPT_FOR_CHEAP_QUERIES)

    def _evict_a_probe(self, now: float) -> None:
        """Or daemons that freeze together would each keep the healthy ones waiting for a whole time-out."""
        probes = [loan for loan in self._lent if loan.priority is _Priority.PROBE]
        oldest = min(probes, key=lambda loan: loan.since, default=None)
        if oldest and oldest.worker and now - oldest.since > _EVICT_AFTER:
            oldest.evicted = True
            oldest.worker.interrupt()

    def _start_worker(self, loan: _Loan, environment: Mapping[str, str]) -> WorkerProcess:
        try:
            loan.worker = WorkerProcess(environment)
            if self._closed:
                raise SourceError("the exporter is stopping", reason=Reason.NO_WORKER)
            loan.worker.wait_until_ready()
        except OSError as error:
            text = f"cannot start a worker process: {error.strerror}"
            raise SourceError(text, reason=Reason.NO_WORKER) from error
        finally:
            with self._lock:
                self._starting, loan.since = None, time.monotonic()
                self._wake_next()
        return loan.worker

    def _release(self, loan: _Loan) -> None:
        with self._lock:
            now = time.monotonic()
            self._lent.remove(loan)
            spent = [idle for idle, since in self._idle_since.items() if now - since > _SPARE_LIFETIME]
            for spare in spent:
                del self._idle_since[spare]
            if worker := loan.worker:
                if worker.alive and worker.calls < _MOST_CALLS and not (loan.evicted or self._closed):
                    self._idle_since[worker] = now
                else:
                    spent.append(worker)
            self._wake_next()
        for worker in spent:
            worker.close()

    def _wake_next(self) -> None:
        if self._waiting:
            self._waiting[0].turn.notify()
