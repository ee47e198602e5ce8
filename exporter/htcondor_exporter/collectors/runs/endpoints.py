"""Tells an endpoint that fails its users from one that has a failure now and then."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from htcondor_exporter.collectors.runs.transfers import Transfer
from htcondor_exporter.formats.text import quote

WINDOW = 3600
_MOST_ENDPOINTS, _MOST_USERS, _MOST_REPORTED = 200, 200, 20


class Endpoint(msgspec.Struct):
    """It is watched from a failure until it has had none for `WINDOW` seconds."""

    failed: dict[str, int] = {}
    succeeded: dict[str, int] = {}
    """Each user is in the one that their latest transfer belongs to, with its time."""
    error: str = ""


class FailingEndpoint(NamedTuple):
    name: str
    users: int
    error: str


class Endpoints:
    def __init__(self, watched: dict[str, Endpoint]) -> None:
        self._watched = watched

    def add(self, transfer: Transfer, time: float) -> None:
        if not transfer.endpoint or transfer.is_users_mistake:
            return
        endpoint = self._watched.get(transfer.endpoint)
        if endpoint is None:
            if transfer.succeeded:
                return
            if len(self._watched) >= _MOST_ENDPOINTS:
                del self._watched[min(self._watched, key=lambda name: len(self._watched[name].failed))]
            endpoint = self._watched[transfer.endpoint] = Endpoint()
        endpoint.failed.pop(transfer.user, None)
        endpoint.succeeded.pop(transfer.user, None)
        users = endpoint.succeeded if transfer.succeeded else endpoint.failed
        users[transfer.user] = int(time)
        if len(users) > _MOST_USERS:
            del users[next(iter(users))]
        if not transfer.succeeded:
            endpoint.error = quote(transfer.error)

    def failing(self, now: float) -> list[FailingEndpoint]:
        """Those that failed at least half of their recent users, the worst first."""
        return sorted(self._failing(now), key=lambda each: -each.users)[:_MOST_REPORTED]

    def _failing(self, now: float) -> Iterator[FailingEndpoint]:
        for name, endpoint in list(self._watched.items()):
            for users in (endpoint.failed, endpoint.succeeded):
                while users and now - users[oldest := next(iter(users))] > WINDOW:
                    del users[oldest]
            if not endpoint.failed:
                del self._watched[name]
            elif len(endpoint.failed) >= len(endpoint.succeeded):
                yield FailingEndpoint(name, len(endpoint.failed), endpoint.error)
