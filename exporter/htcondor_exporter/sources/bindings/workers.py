"""As few workers as isolation needs: another is started only when those that exist are stuck."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from htcondor_exporter.sources.base import SourceError
from htcondor_exporter.sources.bindings.process import WorkerProcess

_MOST_WORKERS = 12
_STUCK_AFTER = 0.3
_LONGEST_WAIT = 3
_SPARE_LIFETIME = 120
_MOST_CALLS = 3000
"""A worker grows a little with every query, so it is replaced before that adds up."""


class Workers:
    def __init__(
        self, environment: Callable[[], Mapping[str, str]] = dict, most: int = _MOST_WORKERS
    ) -> None:
        """`environment` is called before each loan, and gives what a new worker's has besides ours."""
        self._environment = environment
        self._most = most
        self._changed = threading.Condition()
        self._idle_since: dict[WorkerProcess, float] = {}
        self._busy_since: dict[WorkerProcess, float] = {}
        self._starting: WorkerProcess | None = None
        self._closed = False
        self._room_for_suspects = threading.Semaphore(max(1, most // 2))

    @contextmanager
    def lend(self, *, suspect: bool = False) -> Iterator[WorkerProcess]:
        """Callers whose daemon was silent last time are `suspect`, and never hold more than half."""
        if suspect:
            with self._room_for_suspects, self.lend() as worker:
                yield worker
            return
        worker = self._acquire(self._environment())
        try:
            if worker is self._starting:
                self._await_start(worker)
            yield worker
        finally:
            self._release(worker)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            while self._idle_since:
                self._idle_since.popitem()[0].close()
            for worker in self._busy_since:
                worker.kill()
            self._changed.notify_all()

    def _acquire(self, environment: Mapping[str, str]) -> WorkerProcess:
        asked = time.monotonic()
        with self._changed:
            while not self._closed:
                now = time.monotonic()
                if self._idle_since:
                    worker, _ = self._idle_since.popitem()
                    if not worker.alive:
                        worker.close()
                        continue
                elif self._should_grow(now, asked):
                    try:
                        worker = self._starting = WorkerProcess(environment)
                    except OSError as error:
                        raise SourceError(f"cannot start a worker process: {error.strerror}") from error
                else:
                    self._changed.wait(_STUCK_AFTER)
                    continue
                self._busy_since[worker] = now
                return worker
        raise SourceError("the exporter is stopping")

    def _should_grow(self, now: float, asked: float) -> bool:
        if self._starting or len(self._busy_since) >= self._most:
            return False
        return now - asked > _LONGEST_WAIT or all(now - at > _STUCK_AFTER for at in self._busy_since.values())

    def _await_start(self, worker: WorkerProcess) -> None:
        try:
            worker.wait_until_ready()
        finally:
            with self._changed:
                self._starting = None
                self._busy_since[worker] = time.monotonic()

    def _release(self, worker: WorkerProcess) -> None:
        with self._changed:
            now = time.monotonic()
            del self._busy_since[worker]
            for spare in [idle for idle, since in self._idle_since.items() if now - since > _SPARE_LIFETIME]:
                del self._idle_since[spare]
                spare.close()
            if worker.alive and worker.calls < _MOST_CALLS and not self._closed:
                self._idle_since[worker] = now
            else:
                worker.close()
            self._changed.notify()
