"""Snapshots answer the same needs as a pool does. A later answer from one source replaces an earlier."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from htcondor_exporter.formats.saved_ads import JOB, SavedAd
from htcondor_exporter.formats.table import Cell, Query, Table
from htcondor_exporter.formats.tabulate import matching, tabulate
from htcondor_exporter.replay.inventory import Inventory
from htcondor_exporter.replay.saved_queue import SavedMachines, SavedQueue
from htcondor_exporter.replay.snapshots import Snapshot, Snapshots, is_whole_pool, pool_views
from htcondor_exporter.replay.timeline import Round, TimedDelivery
from htcondor_exporter.sources.base import Need, SourceKey
from htcondor_exporter.sources.idle.requests import Effort
from htcondor_exporter.sources.idle.source import IdleReasons
from htcondor_exporter.sources.needs import Answer, DaemonAd, PoolAds, QueueAds
from htcondor_exporter.sources.needs import QueriesOf as QueriesOf

_ADS_AT_ONCE = 500
_EFFORT = Effort(seconds=60)
_UNKNOWN_SCHEDD = "__unknown__"
_DAEMON_OF_TYPE = {
    "scheduler": "schedd",
    "collector": "collector",
    "negotiator": "negotiator",
    "machine": "startd",
}
_SPEAKS_FOR_ITS_DAEMON = 'MyType != "Machine" || (SlotID == 1 && DynamicSlot =!= true)'


class SavedPool:
    def __init__(self, snapshots: Snapshots, needs: Sequence[Need[Any]], queries_of: QueriesOf) -> None:
        self._snapshots = snapshots
        self._needs = needs
        self._queries_of = queries_of
        self._machines: SavedMachines | None = None
        self._replied = {
            (snapshot.ad_type, name)
            for snapshot in snapshots
            if not snapshot.from_collector
            for name in snapshot.members
        }

    def rounds(self, account: Inventory) -> list[Round]:
        queues = [snapshot for snapshot in self._snapshots if snapshot.ad_type == JOB]
        others = [snapshot for snapshot in self._snapshots if snapshot.ad_type != JOB]
        views = list(pool_views(others))

        last_queues = {queue.schedd: queue for queue in queues}.values()
        standing = {snapshot.file for snapshot in (*last_queues, *(views[-1][1] if views else ()))}
        for file in {
            each.file: None for each in self._snapshots if each.ad_type == JOB or each.from_collector
        }:
            if file not in standing:
                account.leave_out(file.name, "from the final values: a later snapshot takes its place")

        return [
            *(Round(time, self._ask_pool(time, view)) for time, view in views),
            *(Round(snapshot.time, self._ask_daemons(snapshot)) for snapshot in others),
            *(Round(queue.time, self._ask_schedd(queue)) for queue in queues),
            *(Round(queue.time, self._ask_why_idle(queue, views)) for queue in queues),
        ]

    def _ask_why_idle(
        self, queue: Snapshot, views: Sequence[tuple[float, list[Snapshot]]]
    ) -> Iterator[TimedDelivery]:
        """The slots that were saved nearest in time stand for the pool. With none, nothing is said."""
        with_slots = [each for each in views if any(snapshot.ad_type == "machine" for snapshot in each[1])]
        needs = [need for need in self._needs if isinstance(need, IdleReasons)]
        if not (with_slots and needs):
            return
        _, view = min(with_slots, key=lambda each: abs(each[0] - queue.time))
        if self._machines is None or self._machines.view is not view:
            self._machines = SavedMachines(self._snapshots, view)
        name = queue.schedd or _UNKNOWN_SCHEDD
        for need in needs:
            saved = SavedQueue(name, self._snapshots, queue, self._machines, need.growth)
            yield TimedDelivery(queue.time, SourceKey("idle", name), {need: saved.idle_jobs("true", _EFFORT)})

    def _ask_schedd(self, queue: Snapshot) -> Iterator[TimedDelivery]:
        name = queue.schedd or _UNKNOWN_SCHEDD
        asked = {need: self._queries_of(need, name) for need in self._needs if isinstance(need, QueueAds)}
        yield TimedDelivery(
            queue.time, SourceKey("queue", name), self._answers(name, queue.time, [queue], asked)
        )

    def _ask_pool(self, time: float, view: Sequence[Snapshot]) -> Iterator[TimedDelivery]:
        asked = {need: self._queries_of(need, "") for need in self._needs if isinstance(need, PoolAds)}
        if not is_whole_pool(view):
            known = {"any", *(snapshot.ad_type for snapshot in view)}
            asked = {
                need: queries
                for need, queries in asked.items()
                if all(query.ad_type.lower() in known for query in queries)
            }
        yield TimedDelivery(time, SourceKey("pool"), self._answers("", time, view, asked))

    def _ask_daemons(self, snapshot: Snapshot) -> Iterator[TimedDelivery]:
        daemon = _DAEMON_OF_TYPE.get(snapshot.ad_type, "")
        needs = [need for need in self._needs if isinstance(need, DaemonAd) and need.daemon == daemon]
        for ad in matching(self._snapshots.ads(snapshot), _SPEAKS_FOR_ITS_DAEMON) if needs else ():
            saved = SavedAd(ad, snapshot.ad_type, "")
            name = saved.text("Name").removeprefix("slot1@")
            if snapshot.from_collector and (snapshot.ad_type, name) in self._replied:
                continue
            answers: dict[Need[Any], object] = {
                need: Answer(
                    name,
                    saved.time or snapshot.time,
                    [tabulate([ad], Query(daemon, ("Name", *need.attributes)))],
                )
                for need in needs
            }
            yield TimedDelivery(snapshot.time, SourceKey(daemon, name), answers)

    def _answers(
        self, name: str, time: float, snapshots: Sequence[Snapshot], asked: Mapping[Any, Sequence[Query]]
    ) -> dict[Need[Any], object]:
        counts: dict[Query, Counter[tuple[Cell, ...]]] = {
            query: Counter() for queries in asked.values() for query in queries
        }
        for snapshot in snapshots:
            queries = [query for query in counts if query.ad_type.lower() in ("any", snapshot.ad_type)]
            ads = self._snapshots.ads(snapshot)
            while queries and (some := list(islice(ads, _ADS_AT_ONCE))):
                for query in queries:
                    counts[query].update(tabulate(matching(some, query.constraint), query).counts)
        return {
            need: Answer(name, time, [Table(tabulate((), query).columns, counts[query]) for query in queries])
            for need, queries in asked.items()
            if queries
        }
