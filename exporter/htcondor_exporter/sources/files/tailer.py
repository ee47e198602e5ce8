"""Follows one log through rotations, truncations and restarts: each line once, or a gap."""

import contextlib
import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from htcondor_exporter.formats.reader import Reading
from htcondor_exporter.sources.files.feed import Feed
from htcondor_exporter.sources.files.folder import Folder
from htcondor_exporter.sources.files.generation import Generation, Identity, Mark, Version
from htcondor_exporter.sources.files.names import Rotation

_PREDECESSORS_HELD = 2
"""A writer that opened a file just before it was renamed, or never noticed, still appends to it."""
_LOOKS_AT_A_CHANGING_FOLDER = 5


class Bookmark(msgspec.Struct, frozen=True, array_like=True):
    """All that a tail needs to go on. The empty one reads every file from its start."""

    marks: Sequence[Mark] = ()
    """Of the files in hand, oldest first."""
    settled: Sequence[Version] = ()
    """Rotated files that have been read, or that were there before the exporter."""
    since_ns: int = 0
    """A file last written before this is old, whatever else has happened to it."""


class Chunk(NamedTuple):
    """After each, the tail's bookmark lies just behind what was handed over."""

    path: str
    reading: Reading[Any]
    new_files: int = 0
    gaps: int = 0


class _Sibling(NamedTuple):
    rotation: Rotation
    status: os.stat_result

    @property
    def identity(self) -> Identity:
        return self.status.st_dev, self.status.st_ino


class _Survey(NamedTuple):
    live: Identity | None
    siblings: Mapping[str, _Sibling]
    fresh: Sequence[Generation]
    """The files that are neither in hand nor settled, newly opened, oldest first."""
    steady: bool


class _Trail(NamedTuple):
    """What has become of the file that was read last."""

    resumed: Sequence[Generation]
    """Fresh files that had been read in part, each now at its mark."""
    sequence: int | None
    found: bool
    doubtful: bool
    """Its last lines may be lost, or count twice."""


class Tail:
    def __init__(self, name: str, folder: Folder, feed: Feed, bookmark: Bookmark | None) -> None:
        """Without a bookmark it starts at the end."""
        self.path = os.path.join(folder.path, name)
        self.rotated_at = 0.0
        self._name = name
        self._folder = folder
        self._feed = feed
        self._clock = feed.clock()
        self._started = bookmark is not None
        self._first_seen: os.stat_result | None = None
        self._held: list[Generation] = []
        """Oldest first."""
        marks, settled, self._since_ns = msgspec.structs.astuple(bookmark or Bookmark())
        self._released: list[Mark] = list(marks)
        """Of the files that were in hand when the descriptors were given up."""
        self._settled: set[Version] = set(settled)
        self._polled: list[Version | None] = []
        """The live file, or its absence, as the last whole poll found it."""

    @property
    def holds_files(self) -> bool:
        return bool(self._held)

    def bookmark(self) -> Bookmark | None:
        marks = [mark for mark in (*self._released, *(file.mark for file in self._held)) if mark.offset]
        return Bookmark(marks, sorted(self._settled), self._since_ns) if self._started else None

    def release(self) -> None:
        """Give up the descriptors. A later poll finds the files again by their content."""
        for file in self._held:
            if file.mark.offset:
                self._released.append(file.mark)
            file.close()
        self._held = []

    def rests(self) -> bool:
        """Whether a poll would find nothing new. Raises `OSError`."""
        live = _status(self.path)
        if self._polled != [live and Version.of(live)]:
            return False
        # Any other file in hand could grow while the live one rests.
        identity = live and (live.st_dev, live.st_ino)
        return not self._held or (len(self._held) == 1 and self._held[0].identity == identity)

    def poll(self, now: float) -> Iterator[Chunk]:
        """Raises `OSError`, and goes on from the same place next time."""
        if self.rests():
            return
        live = _status(self.path)
        self._polled = []
        if not self._started:
            lost = self._start_at_end(live)
        else:
            lost = not self._in_place(live) and self._find_files(now)
        if lost:
            yield Chunk(self.path, Reading(), gaps=1)
        yield from self._read(now)
        self._polled = [live and Version.of(live)]

    def _start_at_end(self, live: os.stat_result | None) -> bool:
        # A file that cannot be opened yet is later read from where it ended at the first try.
        first = self._first_seen = self._first_seen or live
        file = self._open(self.path)
        with contextlib.ExitStack() as undo:
            same = False
            if file:
                undo.callback(file.close)
                status = file.status()
                same = first is None or (first.st_ino == status.st_ino and first.st_size <= status.st_size)
                file.seek_record_before(first.st_size if first and same else status.st_size)
            siblings = [s for s in self._siblings().values() if not file or s.identity != file.identity]
            undo.pop_all()
        self._held = [file] if file else []
        self._settled = {Version.of(sibling.status) for sibling in siblings}
        self.rotated_at = max((sibling.status.st_mtime for sibling in siblings), default=0)
        self._started = True
        return first is not live and not same

    def _in_place(self, live: os.stat_result | None) -> bool:
        if not self._held or not self._held[-1].intact():
            return False
        # With nothing read, nothing would show that the file had been copied and truncated.
        if not self._held[-1].mark.offset and self._held[-1].changed():
            return False
        # While the path is absent, the daemon may well be writing to the file that was moved away.
        return live is None or self._held[-1].identity == (live.st_dev, live.st_ino)

    def _read(self, now: float) -> Iterator[Chunk]:
        spent = []
        for file in self._held:
            status = file.status()
            newest = file is self._held[-1]
            if newest:
                self._since_ns = status.st_mtime_ns
            for reading in file.read(status, now):
                # Reported with its first record, since until then no bookmark remembers the file.
                new_files = int(file.follows_another and file.mark.offset > 0)
                file.follows_another &= not new_files
                yield Chunk(file.path, reading, new_files)
            if not newest and (not status.st_nlink or file in self._held[: -1 - _PREDECESSORS_HELD]):
                spent.append((file, status))
        # Only now: until a later file has a mark, theirs tell a restart that nothing lies between.
        for file, status in spent:
            self._held.remove(file)
            self._settled.add(Version.of(status))
            file.close()
            yield Chunk(file.path, file.finish(now))

    def _find_files(self, now: float) -> bool:
        """Take every file in hand that has unread lines. Returns whether some may have been lost."""
        kept = [file for file in self._held if file.intact()]
        newest_kept = bool(kept) and kept[-1] is self._held[-1]
        with contextlib.ExitStack() as undo:
            survey = self._survey(kept, undo)
            trail = self._follow_held(survey) if newest_kept else self._follow_marks(survey)
            current = [*kept[-1:], *trail.resumed[-1:], *(f for f in survey.fresh if f.path == self.path)]
            if trail.found and any(file.status().st_mtime_ns < self._since_ns for file in current):
                self._since_ns = 0  # The clock was set back, so a new file may look old.
            unread = self._unread(survey.fresh, trail.resumed)
            rotated = [file for file in unread if file.path != self.path]
            skipped = _skips_a_sequence(trail.sequence, unread)
            if skipped is None:
                # Once the last file read is gone, the one after it may be gone too.
                skipped = bool(rotated and not trail.found) or any(
                    survey.siblings[file.path].rotation.named_by_second and not file.lived_a_second(now)
                    for file in rotated
                )
            undo.pop_all()
        for file in unread:
            file.follows_another = bool(self._held or self._released) or file is not unread[0]
            self.rotated_at = now if file.follows_another else self.rotated_at
        held = kept + [file for file in survey.fresh if file in trail.resumed or file in unread]
        held.sort(key=lambda file: file.identity == survey.live)
        if rotated and held[-1] in kept and not held[-1].mark.offset:
            held[-1].seek(0)
        self._replace_held(held, survey)
        return skipped or trail.doubtful or not survey.steady

    def _follow_held(self, survey: _Survey) -> _Trail:
        newest = self._held[-1]
        found = newest.identity in {sibling.identity for sibling in survey.siblings.values()}
        copy = None
        if not found and newest.mark.offset and not newest.said_farewell():
            copy = _seek_to(newest.mark, [file for file in survey.fresh if file.path == self.path])
        # In a folder that was replaced by its copy, the writers may have used either file.
        return _Trail([copy] if copy else [], newest.sequence(), found, doubtful=copy is not None)

    def _follow_marks(self, survey: _Survey) -> _Trail:
        """After a restart, or after the live file was truncated."""
        marks = self._released + [file.mark for file in self._held[-1:] if file.mark.offset]
        if not marks:
            return _Trail([], None, found=False, doubtful=bool(self._held))
        files = [_seek_to(mark, survey.fresh) for mark in marks]
        newest = files[-1]
        # Files that were begun within one second have the same first lines, so a later one can pass for it.
        doubtful = (
            newest is None
            or newest.mark.reuses_inode_of(marks[-1])
            or (newest.path == self.path and any(f not in files and f.holds(marks[-1]) for f in survey.fresh))
        )
        return _Trail(list(filter(None, files)), marks[-1].sequence, newest is not None, doubtful)

    def _unread(self, fresh: Sequence[Generation], resumed: Sequence[Generation]) -> list[Generation]:
        if any(file.path == self.path for file in resumed):
            return []
        return [
            file
            for file in fresh
            if file not in resumed and (file.path == self.path or file.status().st_mtime_ns >= self._since_ns)
        ]

    def _replace_held(self, held: list[Generation], survey: _Survey) -> None:
        for file in {*self._held, *survey.fresh} - set(held):
            file.close()
        self._held, self._released = held, []
        in_hand = {file.identity for file in held}
        self._settled = {Version.of(s.status) for s in survey.siblings.values() if s.identity not in in_hand}

    def _survey(self, kept: Sequence[Generation], undo: contextlib.ExitStack) -> _Survey:
        """Looks again if a rotation came in between, since it may have hidden a file."""
        in_hand = {file.identity for file in kept}
        for _ in range(_LOOKS_AT_A_CHANGING_FOLDER):
            undo.close()
            live, siblings = _identity(self.path), self._siblings()
            paths = [
                path
                for path, sibling in siblings.items()
                if sibling.identity not in in_hand and Version.of(sibling.status) not in self._settled
            ]
            opened: dict[Identity, Generation] = {}
            for file in filter(None, map(self._open, paths if live in in_hand else [*paths, self.path])):
                undo.callback(file.close)
                opened[file.identity] = file
            before, after = (
                {path: s.identity for path, s in look.items()} for look in (siblings, self._siblings())
            )
            steady = before == after and live == _identity(self.path)
            if steady:
                break
        return _Survey(live, siblings, list(opened.values()), steady)

    def _siblings(self) -> dict[str, _Sibling]:
        """By path, oldest first."""
        # Among thousands of slots' logs, the source has listed the folder in this round already.
        rotations = self._folder.listing(hurried=self._feed.spec.per_slot).get(self._name, {})
        paths = {os.path.join(self._folder.path, name): rotation for name, rotation in rotations.items()}
        found = [(path, _Sibling(paths[path], status)) for path in paths if (status := _status(path))]
        return dict(sorted(found, key=lambda pair: (pair[1].status.st_mtime_ns, pair[1].rotation.order)))

    def _open(self, path: str) -> Generation | None:
        try:
            return Generation(path, self._feed, self._clock)
        except FileNotFoundError:
            return None


def _status(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except FileNotFoundError:
        return None


def _identity(path: str) -> Identity | None:
    status = _status(path)
    return (status.st_dev, status.st_ino) if status else None


def _seek_to(mark: Mark, files: Sequence[Generation]) -> Generation | None:
    """Find the marked file, or else its copy, and go on there."""
    unplaced = [file for file in files if not file.mark.offset]
    for file in sorted(unplaced, key=lambda file: file.mark.inode != mark.inode):
        copy = file.mark.inode != mark.inode
        if copy and file.said_farewell():
            continue
        size = file.status().st_size
        # A copy that was made before a truncation can end short of what was read.
        if file.holds(mark) or (copy and size < mark.offset and file.begins_like(mark)):
            file.seek(min(size, mark.offset))
            return file
    return None


def _skips_a_sequence(last: int | None, unread: Sequence[Generation]) -> bool | None:
    """Event logs number their files, which tells a gap exactly. `None` where the numbers cannot tell."""
    numbers = [last, *(file.sequence() for file in unread if file.status().st_size)]
    known = [number for number in numbers if number is not None]
    if known != numbers or known != sorted(set(known)):
        return None
    return any(after != before + 1 for before, after in itertools.pairwise(known))
