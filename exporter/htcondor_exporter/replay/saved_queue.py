"""Says why the idle jobs of a saved queue wait, from the slots that were saved with it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

from htcondor_exporter.formats.codes import IDLE
from htcondor_exporter.formats.matchmaking import circumstances
from htcondor_exporter.formats.matchmaking.circumstances import Circumstances, Growth, PoolFacts
from htcondor_exporter.formats.matchmaking.expressions import TextAd, literal, references, text_ad
from htcondor_exporter.formats.matchmaking.reads import job_attributes_read
from htcondor_exporter.formats.matchmaking.reasons import IdleJobs, JobKind
from htcondor_exporter.formats.matchmaking.slots import Slots
from htcondor_exporter.formats.table import Query, Table
from htcondor_exporter.formats.tabulate import matching, tabulate
from htcondor_exporter.replay.snapshots import Snapshot, Snapshots, is_whole_pool
from htcondor_exporter.sources.idle.analysis import Memory, analyse
from htcondor_exporter.sources.idle.requests import Effort

_TAKES_PART = "DynamicSlot =!= true || size(AvailableGPUs) > 0"


class SavedMachines:
    """One view of the pool."""

    def __init__(self, snapshots: Snapshots, view: Sequence[Snapshot]) -> None:
        self._snapshots = snapshots
        self.view = view

    def ask(self, query: Query) -> Table | None:
        """`None` if no ads of that type were saved."""
        ad_type = query.ad_type.lower()
        if not is_whole_pool(self.view) and all(each.ad_type != ad_type for each in self.view):
            return None
        return tabulate(matching(self._ads(ad_type), query.constraint), query)

    @cached_property
    def slots(self) -> Slots:
        slots = Slots(map(text_ad, matching(self._ads("machine"), _TAKES_PART)))
        if not {"mytype", "requirements"} <= slots.now.keys():  # They were saved with -attributes.
            slots.asked = set(slots.now)
        return slots

    def facts(self, now: float) -> PoolFacts:
        grows = any(map(self.ask, circumstances.EPHEMERAL))
        return circumstances.pool_facts(self.ask, now).told("yes" if grows else "no")

    def _ads(self, ad_type: str) -> Iterator[Any]:
        return chain.from_iterable(self._snapshots.ads(each) for each in self.view if each.ad_type == ad_type)


class SavedQueue:
    def __init__(
        self, name: str, snapshots: Snapshots, queue: Snapshot, machines: SavedMachines, growth: Growth
    ) -> None:
        self.schedd = name
        self.is_default = True
        self._snapshots = snapshots
        self._queue = queue
        self._machines = machines
        self._growth = growth

    def table(self, query: Query) -> Table:
        return tabulate(self._jobs(query.constraint), query)

    def history(self, query: Query) -> None:
        return None

    def idle_jobs(self, constraint: str, effort: Effort) -> IdleJobs:
        now = self._queue.time
        if not (kinds := self._kinds(f"JobStatus == {IDLE} && ({constraint})")):
            return IdleJobs(self.schedd, now, Counter())
        facts = self._machines.facts(now).told(self._growth)
        schedds = self._machines.ask(Query("Scheduler", circumstances.SCHEDD_ATTRIBUTES)) or ()
        own_ad = next((row for row in schedds if row.cell("Name") == self.schedd), None)
        rejections = self.table(circumstances.rejections_query(facts, now))
        around = Circumstances(self.schedd, now, facts, own_ad, {}, rejections)
        return analyse(kinds, self._machines.slots, around, Memory(), effort)[0]

    def _jobs(self, constraint: str) -> Iterator[Any]:
        return iter(matching(self._snapshots.ads(self._queue), constraint))

    def _kinds(self, constraint: str) -> list[JobKind]:
        """Groups the jobs as the schedd would."""
        kinds: dict[object, JobKind] = {}
        for ad in map(text_ad, self._jobs(constraint)):
            attributes = _with_references(ad, self._attributes)
            since = literal(ad.get("enteredcurrentstatus", "").strip('"') or None)
            job = f"{ad.get('clusterid')}.{ad.get('procid')}"
            first = JobKind(attributes, 0, job, since if type(since) is int and since > 0 else None)
            kind = kinds.setdefault(key := tuple(attributes.items()), first)
            kinds[key] = kind._replace(jobs=kind.jobs + 1)
        return list(kinds.values())

    @cached_property
    def _attributes(self) -> list[str]:
        return sorted(circumstances.JOB_ATTRIBUTES | job_attributes_read(self._machines.slots))


def _with_references(ad: TextAd, names: Sequence[str]) -> dict[str, str]:
    found, pending = dict[str, str](), list(names)
    while pending:
        if (name := pending.pop()) in ad and name not in found:
            found[name] = ad[name]
            pending += [each.name for each in references(ad[name])]
    return found
