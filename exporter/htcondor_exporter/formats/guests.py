"""Recognises, from their ads, the daemons that advertise in a pool without being the site's to look after.

There are two kinds: glideins and cloud machines, which are meant to go away, and schedds that flock in.
"""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple
from urllib.parse import urlsplit

_DEFAULT_COLLECTOR_PORT = 9618

# GLIDEIN_Site is no sign: sites give it to their own machines too, so that grid jobs match them.
IS_EPHEMERAL = " || ".join(
    (
        'regexp("(^|@)glidein_", Name) =?= true',
        "GLIDEIN_MASTER_NAME =!= undefined",
        "GLIDEIN_ToDie =!= undefined",
        "IsAnnex =?= true",
        "EC2InstanceID =!= undefined",
        *(f'!member(unparse({rule}), {{"", "false"}})' for rule in ("DaemonShutdown", "DaemonShutdownFast")),
    )
)
"""A ClassAd expression for the ad of a slot or a master: a glidein, an annex, or a daemon that ends itself.

Often only one of a machine's two daemons says so. It then holds for the other one of the same name too.
"""


class ListedSchedd(NamedTuple):
    name: str
    machine: str
    collector_host: str
    """`CollectorHost` in its ad: its own `COLLECTOR_HOST`, which a copy sent to another pool keeps."""


class HomePool:
    """Tells the pool's own schedds from those that flock in, and learns the other names of its collector."""

    def __init__(self, addresses: Iterable[str]) -> None:
        self._endpoints = _endpoints(",".join(addresses))
        self._aliases: set[str] = set()

    def strangers(self, schedds: Iterable[ListedSchedd]) -> list[ListedSchedd]:
        """Those whose `COLLECTOR_HOST` has no name that this pool is known by."""
        return [each for each in schedds if each.collector_host and not self._is_home(each.collector_host)]

    def learn_aliases(self, schedds: Iterable[ListedSchedd], with_master: Collection[str]) -> None:
        """A master advertises to its own pool alone. `with_master` are the machines that have one here."""
        self._aliases |= {each.collector_host for each in schedds if each.machine in with_master}

    def _is_home(self, collector_host: str) -> bool:
        return collector_host in self._aliases or bool(self._endpoints & _endpoints(collector_host))


def _endpoints(collector_host: str) -> set[tuple[str, int]]:
    return {_endpoint(entry) for entry in re.findall(r"[^\s,]+", collector_host)}


def _endpoint(entry: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{entry.strip('<>')}")
        return parts.hostname or entry, parts.port or _DEFAULT_COLLECTOR_PORT
    except ValueError:
        return entry, _DEFAULT_COLLECTOR_PORT
