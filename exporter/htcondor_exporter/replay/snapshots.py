"""Saved ads, sorted into snapshots so that two of the same thing are never added up."""

import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, zip_longest
from typing import Any

import classad2

from htcondor_exporter.formats.saved_ads import JOB, AdForm, SavedAd, read_ads
from htcondor_exporter.replay.inventory import FileRead, Inventory
from htcondor_exporter.replay.opening import SavedFile

_LONGEST_QUEUE_QUERY = 15
"""Jobs whose `ServerTime` lies further apart than this many seconds were not listed together."""
_AD_LIFETIME = 900
"""Files with different machines are parts of one pool if they were saved within this many seconds."""
_ONE_ROUND = 15


@dataclass(eq=False)
class Snapshot:
    """The ads of one type that one command printed; of jobs, those of one schedd."""

    number: int
    file: SavedFile
    printing: int
    """The same for all that were printed together."""
    ad_type: str
    schedd: str
    ads_time: float | None = None
    members: set[str] = field(default_factory=set)
    """The machines or daemons that it tells of."""
    from_collector: bool = False

    @property
    def time(self) -> float:
        return self.ads_time or self.file.modified


class _Printings:
    """Numbers the runs of a command whose output was appended to one file."""

    def __init__(self, numbers: Iterator[int]) -> None:
        self._numbers = numbers
        self._last: tuple[int, float | None] | None = None
        self._start_next()

    def number_of(self, saved: SavedAd) -> int:
        identity, time = hash(saved.identity), saved.time
        # One ad twice in a row is a flaw of the file, unless it is all that the command prints.
        is_double = (identity, time) == self._last and len(self._seen) > 1
        listed_at = self._listed_at.get(saved.schedd)
        is_later = time and listed_at and abs(time - listed_at) > _LONGEST_QUEUE_QUERY
        if is_later or (identity in self._seen and not is_double):
            self._start_next()
        self._seen.add(identity)
        self._last = (identity, time)
        if saved.schedd:
            self._listed_at[saved.schedd] = time
        return self._number

    def _start_next(self) -> None:
        self._number = next(self._numbers)
        self._seen: set[int] = set()
        self._listed_at: dict[str, float | None] = {}


class Snapshots:
    """The ads wait in a temporary file, since what a collector asks may depend on what it has seen."""

    def __init__(self) -> None:
        self._snapshots: list[Snapshot] = []
        self._printing_numbers = count()
        self._store = sqlite3.connect("")
        self._store.executescript("CREATE TABLE ads (snapshot, ad); CREATE INDEX ordered ON ads (snapshot)")

    def __iter__(self) -> Iterator[Snapshot]:
        """Oldest first."""
        return iter(sorted(self._snapshots, key=lambda snapshot: snapshot.time))

    def close(self) -> None:
        self._store.close()

    def add(self, file: SavedFile, form: AdForm, account: Inventory) -> None:
        read, skipped = FileRead(file.name, "", "ad"), 0
        printings = _Printings(self._printing_numbers)
        found: dict[tuple[int, str, str], Snapshot] = {}
        for saved in read_ads(file.text(), form):
            if saved is None:
                skipped += 1
                continue
            if (key := (printings.number_of(saved), saved.ad_type, saved.schedd)) not in found:
                found[key] = Snapshot(len(self._snapshots), file, *key)
                self._snapshots.append(found[key])
            self._keep(saved, found[key])
            read.count += 1
        account.warn_of_skipped(file.name, skipped, "ad")
        if found:
            read.content = "job ads" if all(each.ad_type == JOB for each in found.values()) else "pool ads"
            read.cover(*(snapshot.ads_time for snapshot in found.values()))
            account.read.append(read)
        elif not skipped:
            account.warn(file.name, "has no ad")

    def ads(self, snapshot: Snapshot) -> Iterator[Any]:
        rows = self._store.execute("SELECT ad FROM ads WHERE snapshot = ?", (snapshot.number,))
        return (classad2.ClassAd(text) for (text,) in rows)

    def _keep(self, saved: SavedAd, snapshot: Snapshot) -> None:
        self._store.execute("INSERT INTO ads VALUES (?, ?)", (snapshot.number, repr(saved.ad)))
        snapshot.ads_time = max(snapshot.ads_time or 0, saved.time or 0) or None
        if snapshot.ad_type != JOB:
            # Dynamic slots come and go, and their machine stays.
            machine = saved.text("Machine") if snapshot.ad_type == "machine" else ""
            snapshot.members.add(machine or saved.text("Name"))
            snapshot.from_collector |= "UpdatesSequenced" in saved.ad


def pool_views(oldest_first: Sequence[Snapshot]) -> Iterator[tuple[float, list[Snapshot]]]:
    """What a collector would have held at each time: a snapshot displaces those of the same things."""
    printed_at = {snapshot.printing: snapshot.time for snapshot in oldest_first}
    copied = {snapshot.ad_type for snapshot in oldest_first if snapshot.from_collector}
    usable = [each for each in oldest_first if each.from_collector or each.ad_type not in copied]
    usable.sort(key=lambda snapshot: printed_at[snapshot.printing])
    view: list[Snapshot] = []
    for snapshot, following in zip_longest(usable, usable[1:]):
        view = [*(earlier for earlier in view if not _displaces(snapshot, earlier)), snapshot]
        time = printed_at[snapshot.printing]
        if following is None or printed_at[following.printing] // _ONE_ROUND > time // _ONE_ROUND:
            yield time, view


def _displaces(later: Snapshot, earlier: Snapshot) -> bool:
    return later.ad_type == earlier.ad_type and (
        later.file is earlier.file
        or later.time - earlier.time > _AD_LIFETIME
        or not later.members.isdisjoint(earlier.members)
    )


def is_whole_pool(view: Sequence[Snapshot]) -> bool:
    """Only `condor_status -any` prints these two together, and then a type that is absent has no ads."""
    collectors, masters = (
        {snapshot.printing for snapshot in view if snapshot.ad_type == ad_type}
        for ad_type in ("collector", "daemonmaster")
    )
    return not collectors.isdisjoint(masters)
