"""The worker's side of the requests about idle jobs."""

import pickle
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import classad2
import htcondor2

from htcondor_exporter.formats.codes import IDLE
from htcondor_exporter.formats.matchmaking.expressions import shape_of, text_ad
from htcondor_exporter.formats.matchmaking.reads import job_attributes_read, slot_attributes_read
from htcondor_exporter.formats.matchmaking.reasons import IdleJobs, JobKind
from htcondor_exporter.formats.matchmaking.slots import DEVICES, Slots
from htcondor_exporter.formats.table import Table
from htcondor_exporter.formats.tabulate import references, tabulate
from htcondor_exporter.sources.bindings.schedds import schedd_at
from htcondor_exporter.sources.idle.analysis import Memory, analyse
from htcondor_exporter.sources.idle.requests import (
    AnalyseIdleJobs,
    Fetched,
    FetchIdleJobs,
    FetchSlots,
    QueryHistory,
    ReadDaemonKnobs,
)

_MOST_SLOT_ATTRIBUTES = 400
# The collector leaves out the ads of absent machines unless the constraint names Absent.
_WHOLE_SLOTS = "DynamicSlot =!= true && (Absent =?= true || true)"
_SLOTS_WITH_DEVICES = "DynamicSlot =?= true && size(AvailableGPUs) > 0"


def fetch_idle_jobs(request: FetchIdleJobs) -> Fetched:
    kinds = _kinds(request, request.constraint, request.constraint)
    if request.beside:
        others = _kinds(request, f"({request.beside}) && ({request.constraint}) =!= true", request.beside)
        kinds += [kind._replace(is_counted=False) for kind in others]
    wanted = Counter(name for names in _slot_attributes_of(kinds) for name in names)
    reads = frozenset(name for name, _ in wanted.most_common(_MOST_SLOT_ATTRIBUTES))
    return Fetched(pickle.dumps(kinds), len(kinds), request.attributes, reads)


def fetch_slots(request: FetchSlots) -> Fetched:
    query = htcondor2.Collector(request.address).query
    ads = query(htcondor2.AdType.Startd, _WHOLE_SLOTS, _names(request.attributes))
    if DEVICES in request.attributes:
        ads += query(htcondor2.AdType.Startd, _SLOTS_WITH_DEVICES, ["Name", "DynamicSlot", DEVICES])
    slots = Slots(_as_text(ads), request.attributes)
    return Fetched(
        pickle.dumps(slots), slots.count, request.attributes, frozenset(job_attributes_read(slots))
    )


def read_daemon_knobs(request: ReadDaemonKnobs) -> dict[str, str]:
    knobs = htcondor2.RemoteParam(classad2.ClassAd({"MyAddress": request.address, "MyType": "Any"}))
    values = ((name.upper(), knobs[name]) for name in knobs if name.upper() in request.names)
    return {name: str(value) for name, value in values if value not in (None, "Not defined")}


def query_history(request: QueryHistory) -> Table:
    query = request.query
    return tabulate(
        schedd_at(request.address).history(query.constraint, list(query.attributes), match=1), query
    )


def analyse_idle_jobs(request: AnalyseIdleJobs) -> tuple[IdleJobs, bytes]:
    kinds, slots = pickle.loads(request.jobs), pickle.loads(request.slots)
    memory = pickle.loads(request.memory) if request.memory else Memory()
    idle, memory = analyse(kinds, slots, request.circumstances, memory, request.effort)
    return idle, pickle.dumps(memory)


HANDLERS = (fetch_idle_jobs, fetch_slots, read_daemon_knobs, query_history, analyse_idle_jobs)


def _names(attributes: Iterable[str]) -> list[str]:
    """A projection is a list of words, so a quoted name with a space in it cannot be asked for."""
    return sorted(name for name in attributes if name.isidentifier())


def _as_text(ads: list[Any]) -> Iterator[dict[str, str]]:
    """Empties the list, so that no ad is held in both forms."""
    ads.reverse()
    while ads:
        yield text_ad(ads.pop())


def _kinds(request: FetchIdleJobs, constraint: str, of_groups: str) -> list[JobKind]:
    """The schedd applies the constraint to the groups too, so they need what `of_groups` reads."""
    projection = {*request.attributes, "jobstatus", *(name.lower() for name in references(of_groups))}
    groups = schedd_at(request.address).query(
        f"JobStatus == {IDLE} && ({constraint})", _names(projection), opts=htcondor2.QueryOpt.GroupBy
    )
    return [_kind(ad) for ad in _as_text(groups)]


def _kind(group: dict[str, str]) -> JobKind:
    del group["id"]
    count, ids = group.pop("jobcount"), group.pop("jobids")
    return JobKind(group, int(count), ids.strip('"').partition(" ")[0])


def _slot_attributes_of(kinds: Iterable[JobKind]) -> Iterator[set[str]]:
    examples = {shape_of(kind.attributes): kind.attributes for kind in kinds}
    return map(slot_attributes_read, examples.values())
