"""A hub that remembers failures: the last of each source and need, with its fix."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

from htcondor_exporter.runtime.hub import Hub
from htcondor_exporter.sources.base import Delivery, Fix, Need, SourceError, SourceKey


class Failure(NamedTuple):
    time: float
    key: SourceKey
    text: str
    fix: Fix


class RememberingHub(Hub):
    @cached_property
    def last_failures(self) -> dict[SourceKey | Need[Any], Failure]:
        return {}

    def deliver(self, key: SourceKey, delivery: Delivery, now: float) -> None:
        with self.lock:
            super().deliver(key, delivery, now)
            for need, record in delivery.records.items():
                if isinstance(record, SourceError):
                    self.last_failures[need] = Failure(now, key, str(record), record.fix)

    def fail(self, key: SourceKey, needs: Iterable[Need[Any]], error: SourceError, now: float) -> None:
        with self.lock:
            super().fail(key, needs, error, now)
            self.last_failures[key] = Failure(now, key, str(error), error.fix)

    def forget(self, key: SourceKey, needs: Iterable[Need[Any]]) -> None:
        with self.lock:
            super().forget(key, needs)
            self.last_failures.pop(key, None)
