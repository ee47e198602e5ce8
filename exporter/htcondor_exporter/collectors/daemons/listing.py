"""Reads the collector's lists of daemons: who is there, who is a guest, and which machines were retired."""

from collections.abc import Iterator
from typing import NamedTuple

from htcondor_exporter.collectors.daemons.membership import Daemon, Entry
from htcondor_exporter.formats.guests import IS_EPHEMERAL
from htcondor_exporter.formats.table import Query, Row, Table
from htcondor_exporter.model.readings import amount
from htcondor_exporter.sources.needs import OWN_AD_MARK, Answer

RETIRED_MARK = "Retired"
"""An admin retires a machine by advertising a master's ad for it in which this is true."""

_OF_EVERY_AD = (
    "Name",
    "Machine",
    "LastHeardFrom",
    "ClassAdLifetime",
    "DaemonStartTime",
    "UpdateSequenceNumber",
    "MyAddress",
)
_IS_WHOLE_SLOT = 'SlotType =!= "Dynamic"'
# The collector sorts out the glideins, which may be thousands, and sends little more than their names.
_QUERIES = {
    "master": Query("DaemonMaster", (*_OF_EVERY_AD, RETIRED_MARK), f"!({IS_EPHEMERAL})"),
    "negotiator": Query("Negotiator", _OF_EVERY_AD),
    "schedd": Query("Scheduler", _OF_EVERY_AD),
    "startd": Query(
        "Machine", (*_OF_EVERY_AD, "Offline", "TotalCpus"), f"{_IS_WHOLE_SLOT} && !({IS_EPHEMERAL})"
    ),
    "guest_master": Query("DaemonMaster", ("Name",), IS_EPHEMERAL),
    "guest_startd": Query("Machine", ("Name", "TotalCpus"), f"{_IS_WHOLE_SLOT} && ({IS_EPHEMERAL})"),
    # Last, so that a restart in the middle of a round shows in the collector's uptime.
    "collector": Query("Collector", (*_OF_EVERY_AD, OWN_AD_MARK, "StatsLastUpdateTime", "StatsLifetime")),
}
QUERIES = tuple(_QUERIES.values())
_KINDS = ("master", "negotiator", "schedd", "startd", "collector")


class Sighting(NamedTuple):
    entry: Entry
    mean_gap: float
    """Between its updates; 0 if its ad does not tell."""


class Listing:
    """The answer to `QUERIES`."""

    def __init__(self, answer: Answer) -> None:
        tables = dict(zip(_QUERIES, answer.tables, strict=True))
        self.collector_ads: Table = tables["collector"]
        self.daemons: dict[Daemon, Sighting] = {}
        self.hibernating: set[Daemon] = set()
        self.retired: dict[str, int] = {}
        """When each machine was."""
        self.guest_cpus = dict(_guests(tables["guest_master"], "master"))
        """By the name of each glidein, which its master and its startd share."""
        self.guest_cpus.update(_guests(tables["guest_startd"], "startd"))
        for kind in _KINDS:
            for row in tables[kind]:
                self._add(kind, row)

    def _add(self, kind: str, row: Row) -> None:
        name, heard = row.text("Name"), amount(row, "LastHeardFrom")
        if not (name and heard):
            return
        daemon = Daemon(kind, _daemon_name(kind, name))
        machine = row.text("Machine") or name.rpartition("@")[2]
        if kind == "master" and row.flag(RETIRED_MARK):
            self.retired[machine] = int(heard)
        elif kind == "startd" and row.flag("Offline"):
            # The machine has stopped its startd, and left an ad behind to be woken by.
            self.hibernating.add(daemon)
        # Of a startd's slots, the one that was heard last speaks for it.
        elif daemon not in self.daemons or heard >= self.daemons[daemon].entry.heard:
            lifetime = amount(row, "ClassAdLifetime", optional=True)
            cpus = _cpus(row) if kind == "startd" else 0
            behind_ccb = "CCBID=" in (row.text("MyAddress", "") or "")
            entry = Entry(machine, int(heard), int(lifetime or 0) or None, cpus=cpus, behind_ccb=behind_ccb)
            started = amount(row, "DaemonStartTime", optional=True)
            updates = amount(row, "UpdateSequenceNumber", optional=True)
            self.daemons[daemon] = Sighting(entry, (heard - started) / updates if started and updates else 0)


def _guests(table: Table, kind: str) -> Iterator[tuple[str, int]]:
    for row in table:
        if name := row.text("Name"):
            yield _daemon_name(kind, name), _cpus(row) if kind == "startd" else 0


def _daemon_name(kind: str, ad_name: str) -> str:
    return ad_name.split("@", 1)[-1] if kind == "startd" else ad_name


def _cpus(row: Row) -> int:
    return int(amount(row, "TotalCpus", optional=True) or 0)
