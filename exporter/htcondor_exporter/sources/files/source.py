"""One source for each log: its tails, their checkpoint, and the pace at which they are polled."""

import errno
import os
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import tzinfo
from typing import Any

import msgspec

from htcondor_exporter.formats.reader import Reading
from htcondor_exporter.sources.base import Delivery, Need, Saved, Source, SourceError, SourceKey
from htcondor_exporter.sources.files.feed import Feed, feed_for, preferred_files
from htcondor_exporter.sources.files.folder import Folder
from htcondor_exporter.sources.files.names import is_slot_log
from htcondor_exporter.sources.files.needs import FileKind, FileSpec
from htcondor_exporter.sources.files.tailer import Bookmark, Chunk, Tail
from htcondor_exporter.sources.fixes import FIND_THE_FOLDER, unreadable

MOST_SLOT_LOGS = 20_000
_MOST_OPEN_LOGS = 64
_MOST_GATHERED = 200
_SMALL_STEP = 16 << 10
_LONGEST_ABSENCE = 3600
_ROTATING_INTERVAL = 0.1
_ROTATING_SECONDS = 30
_NOT_STARTED = msgspec.Raw(b"null")


class _Checkpoint(msgspec.Struct):
    path: str
    files: dict[str, msgspec.Raw]
    """Each file's bookmark stays encoded, since few of many slots' logs change in a round."""


def file_sources(
    specs: Sequence[FileSpec],
    needs: Sequence[Need[Any]],
    *,
    saved: Callable[[SourceKey], Saved | None],
    interval: float,
    timezone: tzinfo | None,
) -> "list[FileSource]":
    """A source for each file that some need wants. A file that two daemons share is followed once."""
    certain = [spec for spec in specs if not spec.presumed]
    sources: dict[str, FileSource] = {}
    for spec in specs:
        if spec.path not in sources and (feed := feed_for(spec, needs, certain, timezone)):
            sources[spec.path] = FileSource(feed, specs, saved, interval)
    return list(sources.values())


class FileSource(Source):
    def __init__(
        self,
        feed: Feed,
        beside: Sequence[FileSpec],
        saved: Callable[[SourceKey], Saved | None],
        interval: float,
    ) -> None:
        spec = self.spec = feed.spec
        name = f"{spec.log}.{spec.local_name}" if spec.local_name else spec.log
        self.key = SourceKey(spec.kind.value, spec.path if spec.kind is FileKind.USER_LOG else name)
        self.needs = feed.needs
        self.interval = self._usual_interval = interval
        self._feed = feed
        self._saved = saved
        self._stem = os.path.basename(spec.path)
        self._folder = _folder_of(spec)
        self._foreign_stems = [
            os.path.basename(other.path) for other in beside if other.path.startswith(f"{spec.path}.")
        ]
        self._preferred_files = {
            need: list(map(_Presence, preferred_files(need, spec, beside))) for need in feed.needs
        }
        self._tails: dict[str, Tail] = {}
        self._open_tails: dict[Tail, None] = {}
        """The one that has rested longest first."""
        self._bookmarks: dict[str, msgspec.Raw] = {}
        self._gathered: list[Chunk] = []
        """Read and bookmarked, but not delivered yet."""
        self._changed = True
        self._gaps = 0
        """From before the first round. They go with its first checkpoint, which erases their trace."""
        self._first_failure: tuple[float, OSError] | None = None

    def poll(self) -> Iterator[Delivery]:
        now = time.time()
        resting = [
            need for need, files in self._preferred_files.items() if any(file.exists() for file in files)
        ]
        try:
            vanished = self._update_tails(now)
        except OSError as error:
            raise self._explained(error, self._folder.path) from error
        failure = None
        for name, tail in list(self._tails.items()):
            try:
                if tail.rests():
                    continue
                for step in self._steps(name, tail, now):
                    self._gathered.append(step)
                    if not self._can_wait(step):
                        yield self._delivery(now, resting, caught_up=False)
            except OSError as error:
                failure = failure or self._explained(error, tail.path)
                if error.errno == errno.ESTALE:
                    tail.release()
        self._drop(vanished)
        self.interval = self._interval_at(now)
        if self._gathered or (failure and self._gaps):
            yield self._delivery(now, resting, caught_up=False)
        if failure:
            yield Delivery(checkpoint=self._checkpoint())
            raise failure
        yield self._delivery(now, resting, caught_up=True)

    def close(self) -> None:
        for tail in self._tails.values():
            tail.release()

    def _interval_at(self, now: float) -> float:
        rotating = any(abs(now - tail.rotated_at) < _ROTATING_SECONDS for tail in self._tails.values())
        return min(self._usual_interval, _ROTATING_INTERVAL) if rotating else self._usual_interval

    def _steps(self, name: str, tail: Tail, now: float) -> Iterator[Chunk]:
        active = tail not in self._open_tails
        for step in tail.poll(now):
            active = True
            self._note_bookmark(name)
            yield step
        if active and (tail.holds_files or self._bookmarks[name] == _NOT_STARTED):
            self._note_bookmark(name)
            self._open_tails.pop(tail, None)
            if tail.holds_files:
                self._open_tails[tail] = None
        if len(self._open_tails) > _MOST_OPEN_LOGS:
            resting = next(iter(self._open_tails))
            del self._open_tails[resting]
            resting.release()

    def _can_wait(self, step: Chunk) -> bool:
        """A checkpoint names every slot's log, so one for each of them would take quadratic time."""
        is_small = sum(map(len, step.reading.blocks)) < _SMALL_STEP
        # A loss is reported with the path of the last step.
        is_whole = not (step.gaps or step.reading.skipped)
        return self.spec.per_slot and is_small and is_whole and len(self._gathered) < _MOST_GATHERED

    def _delivery(self, now: float, resting: list[Any], *, caught_up: bool) -> Delivery:
        step, self._gathered = _joined(self._gathered or [Chunk(self.spec.path, Reading())]), []
        gaps, self._gaps = step.gaps + self._gaps, 0
        batches = self._feed.batches(
            step.path,
            step.reading,
            now,
            new_files=step.new_files,
            gaps=gaps,
            caught_up=caught_up,
            resting=resting,
        )
        checkpoint = self._checkpoint()
        return Delivery(batches, checkpoint, is_news=checkpoint is not None or gaps > 0)

    def _update_tails(self, now: float) -> set[str]:
        """Returns the slots' logs that have been deleted."""
        try:
            names = self._names()
        except OSError as error:
            self._first_failure = self._first_failure or (now, error)
            raise
        first_round = not self._tails
        for name, bookmark in (self._first_bookmarks(names) if first_round else {}).items():
            self._add(name, bookmark)
        for name in sorted(names - self._tails.keys()):
            self._add(name, Bookmark())
        return self._tails.keys() - names

    def _names(self) -> set[str]:
        if not self.spec.per_slot:
            # Raises where the folder is missing; a missing file is no error.
            os.stat(os.path.join(self._folder.path, "."))
            return {self._stem}
        names = {name for name in self._folder.listing() if name in self._tails or self._is_mine(name)}
        if len(names) > MOST_SLOT_LOGS:
            raise SourceError(
                f"{self.spec.path}.* is more than {MOST_SLOT_LOGS} files; "
                "delete the old ones, or unset STARTER_LOG_NAME_APPEND"
            )
        return names | {self._stem}

    def _is_mine(self, name: str) -> bool:
        foreign = any(name == stem or name.startswith(f"{stem}.") for stem in self._foreign_stems)
        return is_slot_log(name, self._stem) and not foreign

    def _first_bookmarks(self, names: set[str]) -> dict[str, Bookmark | None]:
        if saved := self._saved(self.key):
            if saved.age <= _LONGEST_ABSENCE and (bookmarks := _decoded(saved.checkpoint, self.spec.path)):
                # A file that could never be opened has no bookmark, and starts at its end again.
                self._gaps += None in bookmarks.values()
                return bookmarks
            self._gaps += 1
        elif self._first_failure:
            since, error = self._first_failure
            written = {name for name in names if _modified(os.path.join(self._folder.path, name)) > since - 1}
            if isinstance(error, FileNotFoundError):
                return dict.fromkeys(names - written)
            self._gaps += bool(written)
        return dict.fromkeys(names)

    def _add(self, name: str, bookmark: Bookmark | None) -> None:
        self._tails[name] = Tail(name, self._folder, self._feed, bookmark)
        self._note_bookmark(name)

    def _drop(self, vanished: set[str]) -> None:
        for name in vanished:
            tail = self._tails[name]
            # A listing can miss a file that is being renamed.
            if not os.path.exists(tail.path) and name not in self._folder.listing(hurried=True):
                tail.release()
                self._open_tails.pop(tail, None)
                del self._tails[name], self._bookmarks[name]
                self._changed = True

    def _note_bookmark(self, name: str) -> None:
        encoded = msgspec.Raw(msgspec.json.encode(self._tails[name].bookmark()))
        self._changed |= encoded != self._bookmarks.get(name)
        self._bookmarks[name] = encoded

    def _checkpoint(self) -> bytes | None:
        changed, self._changed = self._changed, False
        return msgspec.json.encode(_Checkpoint(self.spec.path, self._bookmarks)) if changed else None

    def _explained(self, error: OSError, path: str) -> SourceError:
        fix = {
            errno.EACCES: f"; let the exporter's user (uid {os.geteuid()}) read it and list its folder",
            errno.ENOENT: f"; create or mount the folder, or correct the path of {self.spec.log}",
        }.get(error.errno or 0, "")
        path = os.path.normpath(error.filename or path)
        return unreadable(f"cannot read {path}: {error.strerror}{fix}", path, error, FIND_THE_FOLDER)


class _Presence:
    """Whether a presumed file has ever been seen. It is briefly absent whenever it rotates."""

    def __init__(self, spec: FileSpec) -> None:
        self._spec = spec
        self._seen = False

    def exists(self) -> bool:
        self._seen = self._seen or os.path.exists(self._spec.path)
        return self._seen


def _joined(steps: Sequence[Chunk]) -> Chunk:
    if len(steps) == 1:
        return steps[0]
    reading: Reading[Any] = Reading(skipped=steps[-1].reading.skipped)
    for step in steps:
        reading.entries += step.reading.entries
        reading.blocks += step.reading.blocks
        reading.lines += step.reading.lines
        reading.rotations += step.reading.rotations
    return Chunk(steps[-1].path, reading, sum(step.new_files for step in steps), steps[-1].gaps)


def _folder_of(spec: FileSpec) -> Folder:
    folder, stem = os.path.split(spec.path)
    return Folder(folder or ".", stem, spec.per_slot)


def _decoded(checkpoint: bytes, path: str) -> dict[str, Bookmark | None] | None:
    try:
        saved = msgspec.json.decode(checkpoint, type=_Checkpoint)
        decoder = msgspec.json.Decoder(Bookmark | None)
        return (
            {name: decoder.decode(raw) for name, raw in saved.files.items()} if saved.path == path else None
        )
    except msgspec.DecodeError:
        return None


def _modified(path: str) -> float:
    return os.path.getmtime(path) if os.path.exists(path) else 0
