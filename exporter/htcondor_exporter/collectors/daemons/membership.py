"""Tracks which daemons belong to the pool, and why an ad has left the collector.

A daemon that shuts down withdraws its ad. The ad of one that dies stays until it is older than
`CLASSAD_LIFETIME`. So an ad that leaves while it is younger was withdrawn, if the collector ran all along.
"""

import zlib
from collections.abc import Callable, Iterator, Mapping
from enum import IntEnum
from typing import NamedTuple

import msgspec

DEFAULT_AD_LIFETIME = 900
_MOST_DEPARTED = 20_000


class Standing(IntEnum):
    PRESENT = 1
    AWAITED = 2
    """It has not had the time to report to a collector that has just started."""
    MISSING = 3
    SHUT_DOWN = 4


class Daemon(NamedTuple):
    kind: str
    name: str


class Entry(NamedTuple):
    machine: str
    heard: int
    """By the collector's clock, as all times here."""
    own_lifetime: int | None = None
    """An ad's `ClassAdLifetime` takes the place of the collector's."""
    standing: Standing = Standing.PRESENT
    left: int = 0
    cpus: int = 0
    """Of a startd."""
    behind_ccb: bool = False
    unreported: bool = False
    """It left with a collector's restart, and so may have shut down unseen."""


class CollectorView(NamedTuple):
    """The collector that answered."""

    now: float
    started: float
    ad_lifetime: float | None
    lag: float = 0
    """By how much `now` may be behind: a collector dates its statistics only when an update comes."""


class Membership:
    def __init__(
        self, packed: bytes, retention: float, is_ephemeral: Callable[[Daemon, Entry], bool]
    ) -> None:
        """Raises `msgspec.DecodeError` if `packed` is not what `pack` gave."""
        self._retention = retention
        self._is_ephemeral = is_ephemeral
        try:
            pairs = (
                msgspec.json.decode(zlib.decompress(packed), type=list[tuple[Daemon, Entry]])
                if packed
                else []
            )
        except zlib.error as error:
            raise msgspec.DecodeError(str(error)) from error
        self.entries: dict[Daemon, Entry] = dict(pairs)

    def pack(self) -> bytes:
        """Small, since it changes in most rounds and is saved each time."""
        pairs = [
            (daemon, entry if entry.behind_ccb or entry.unreported else entry[:-2])
            for daemon, entry in sorted(self.entries.items())
        ]
        return zlib.compress(msgspec.json.encode(pairs))

    def update(self, listed: Mapping[Daemon, Entry], witness: CollectorView) -> None:
        departed = sorted(self._departed(listed, witness), key=lambda each: (each[1].standing, -each[1].left))
        awaited = sum(entry.standing is Standing.AWAITED for _, entry in departed)
        self.entries = dict(departed[: awaited + _MOST_DEPARTED]) | dict(listed)

    def forget(self, is_unwanted: Callable[[Daemon, Entry], bool]) -> None:
        self.entries = {
            daemon: entry for daemon, entry in self.entries.items() if not is_unwanted(daemon, entry)
        }

    def _departed(
        self, listed: Mapping[Daemon, Entry], witness: CollectorView
    ) -> Iterator[tuple[Daemon, Entry]]:
        for daemon, entry in self.entries.items():
            if daemon in listed or self._is_ephemeral(daemon, entry):
                continue
            if entry.standing in (Standing.PRESENT, Standing.AWAITED):
                standing = _why_absent(daemon, entry, witness)
                if standing is not entry.standing:
                    unreported = Standing.AWAITED in (entry.standing, standing)
                    entry = entry._replace(standing=standing, left=int(witness.now), unreported=unreported)
            if witness.now - entry.left <= self._retention:
                yield daemon, entry


def _why_absent(daemon: Daemon, entry: Entry, witness: CollectorView) -> Standing:
    # A collector renews its own ad so seldom that the ad may expire while it runs.
    if daemon.kind == "collector":
        return Standing.AWAITED
    lifetime = entry.own_lifetime or witness.ad_lifetime
    if entry.heard < witness.started:
        in_grace = witness.now - witness.started <= (lifetime or DEFAULT_AD_LIFETIME)
        return Standing.AWAITED if in_grace else Standing.MISSING
    age = witness.now + witness.lag - entry.heard
    return Standing.SHUT_DOWN if lifetime and age <= lifetime else Standing.MISSING
