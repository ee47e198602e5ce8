"""Prometheus HTTP service discovery: the pool's hosts, with their roles.

A host stays listed when its daemons leave, however they do: that is when its own exporter has most to tell.
"""

import json
import re
from collections.abc import Mapping, Sequence

from htcondor_exporter.collectors.daemons.collector import Daemons
from htcondor_exporter.collectors.daemons.presence import Host
from htcondor_exporter.runtime.hub import Hub

_DEFAULT_PORT = "10618"
_ROLES = {
    "access_point": {"schedd"},
    "central_manager": {"collector", "negotiator"},
    "execute_point": {"startd"},
}
# Any machine may advertise what it likes, and Prometheus puts a target into a URL.
_HOST_NAME = re.compile(r"[\w.-]{1,253}", re.ASCII)


class HostsUnknownError(Exception):
    """An empty list would make Prometheus drop every target; after an error it keeps those it has."""


def target_groups(hub: Hub, query: Mapping[str, Sequence[str]]) -> bytes:
    """Raises `ValueError` for a bad query."""
    wanted = {role for roles in query.get("role", ()) for role in roles.split(",")}
    if unknown := sorted(wanted - _ROLES.keys()):
        raise ValueError(f"No role is called {unknown[0]!r}. These are: {', '.join(_ROLES)}.")
    port = query.get("port", [_DEFAULT_PORT])[-1]
    if not (re.fullmatch(r"[1-9][0-9]{0,4}", port) and int(port) <= 65535):
        raise ValueError(f"{port!r} is not a port.")

    groups = []
    for machine, host in sorted(_hosts(hub).items()):
        roles = [role for role, kinds in _ROLES.items() if kinds & host.daemons]
        if _HOST_NAME.fullmatch(machine) and (not wanted or wanted.intersection(roles)):
            labels = {
                "__meta_htcondor_machine": machine,
                "__meta_htcondor_roles": ",".join(roles),
                "__meta_htcondor_shut_down": str(host.shut_down).lower(),
                "__meta_htcondor_behind_ccb": str(host.behind_ccb).lower(),
                **{f"__meta_htcondor_role_{role}": str(role in roles).lower() for role in _ROLES},
            }
            groups.append({"targets": [f"{machine}:{port}"], "labels": labels})
    return json.dumps(groups).encode()


def _hosts(hub: Hub) -> Mapping[str, Host]:
    for hosted in hub.collectors:
        if isinstance(hosted.collector, Daemons):
            if hosts := hosted.collector.hosts:
                return hosts
            raise HostsUnknownError("No central manager lists the hosts: none answers, or pool scope is off.")
    raise HostsUnknownError("The daemons collector is off.")
