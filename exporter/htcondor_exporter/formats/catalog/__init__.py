"""Every log message that the exporter knows. A line counts as the first entry that matches it."""

from htcondor_exporter.formats.catalog import (
    access_points,
    central_manager,
    connections,
    daemons,
    dagman,
    execute_points,
    grid,
    hooks,
    jobs,
    network,
    setup,
)
from htcondor_exporter.formats.message import Message

COMMON = (*jobs.MESSAGES, *hooks.MESSAGES, *network.MESSAGES, *daemons.MESSAGES)
"""Those of these that give a finding have series from 0. The others get a series when they first occur."""
CATALOG = (
    *COMMON,
    *connections.MESSAGES,
    *setup.MESSAGES,
    *central_manager.MESSAGES,
    *access_points.MESSAGES,
    *execute_points.MESSAGES,
    *grid.MESSAGES,
    *dagman.MESSAGES,
)


def messages_of(log: str) -> list[Message]:
    return [message for message in CATALOG if not message.logs or log in message.logs]
