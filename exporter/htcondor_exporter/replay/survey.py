"""From paths to streams: what each file is, which belong together, and which would count twice."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from datetime import datetime, tzinfo
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from htcondor_exporter.formats.saved_ads import AdForm
from htcondor_exporter.replay.archives import is_archive, unpacked
from htcondor_exporter.replay.duplicate_events import Repeats
from htcondor_exporter.replay.duplicate_files import without_copies
from htcondor_exporter.replay.duplicate_jobs import EndedJobs
from htcondor_exporter.replay.file_kinds import UNKNOWN_LOG, Log, head_of, identify, is_whole
from htcondor_exporter.replay.inventory import Inventory, Remark, counted
from htcondor_exporter.replay.opening import SavedFile, Scratch, find_files
from htcondor_exporter.replay.pasted import as_plain_text, mended, split_at_headings, without_prefixes
from htcondor_exporter.replay.saved_log import EVENT_KINDS, SavedLog, plausible
from htcondor_exporter.replay.saved_pool import QueriesOf, SavedPool
from htcondor_exporter.replay.snapshots import Snapshots
from htcondor_exporter.replay.stream import LogStream
from htcondor_exporter.replay.timeline import TimedDelivery, merged
from htcondor_exporter.sources.base import Need
from htcondor_exporter.sources.files.feed import feed_for, preferred_files
from htcondor_exporter.sources.files.needs import FileKind, FileSpec, HistoryRecords

_T = TypeVar("_T")

_MOST_WRAPPINGS = 4
_HALF_A_YEAR = 182 * 24 * 3600
_EXCERPT_OF = {"MatchLog": "NegotiatorLog", "SchedAuditLog": "SchedLog"}
"""Logs of one debug category, which repeat lines of the daemon's main log."""
_OF_A_SCHEDD = ("SchedLog", "SchedAuditLog", "ShadowLog", "EventLog", "UserLog")


def replay_steps(
    paths: Iterable[str],
    needs: Sequence[Need[Any]],
    queries_of: QueriesOf,
    account: Inventory,
    zone: tzinfo | None,
    interval: float | None = None,
) -> Iterator[TimedDelivery]:
    """All that the files hold for the needs, in the order of time. `interval` is a backfill's."""
    with ExitStack() as cleanup, closing(Snapshots()) as snapshots:
        files = find_files(paths, account, cleanup)
        logs = _sort_out(files, snapshots, account, zone, Scratch(cleanup, account.note_progress))
        _date_by_neighbours(logs, snapshots, zone)
        _name_schedds(logs, snapshots)
        logs = _without_excerpts(without_copies(logs, account), account)
        _note_guessed_years(logs, account, zone)

        # A queue's snapshot comes before the history of the same second.
        rounds = SavedPool(snapshots, needs, queries_of).rounds(account)
        streams = list(_streams(logs, needs, account, zone, cleanup, dated_lines=interval is not None))
        account.begin("Reading", sum(log.file.size for log in logs))
        yield from merged([*rounds, *streams], interval)

        names = {read.name for read in account.read}
        for file in dict.fromkeys([*files, *(log.file for log in logs)]):
            if file.error and file.name in names:
                account.warn(file.name, f"was read only in part: {file.error}")


def _sort_out(
    files: Sequence[SavedFile],
    snapshots: Snapshots,
    account: Inventory,
    zone: tzinfo | None,
    scratch: Scratch,
) -> list[SavedLog]:
    account.begin("Sorting", sum(file.size for file in files))
    logs = []
    for file, head in _as_written(files, scratch, account):
        what = identify(file, head)
        if isinstance(what, AdForm):
            snapshots.add(file, what, account)
        elif isinstance(what, Log):
            logs.append(SavedLog(file, what))
            logs[-1].look_at_start(zone, plausible(file.modified))
            _warn_of_doubts(logs[-1], account)
        else:
            (account.leave_out if what.expected else account.warn)(file.name, what.why)
    # Of two files with the same content, the one with the plainer name is the one to read.
    return sorted(logs, key=lambda log: (log.what.kind is FileKind.USER_LOG, len(log.file.name)))


def _as_written(
    files: Iterable[SavedFile], scratch: Scratch, account: Inventory, depth: int = 0
) -> Iterator[tuple[SavedFile, str]]:
    """The files as HTCondor wrote them, however they were passed on, each with its first lines."""
    for file in files:
        head = head_of(file.text())
        if depth < _MOST_WRAPPINGS and is_archive(head):
            file.error = None
            yield from _as_written(unpacked(file, head, scratch), scratch, account, depth + 1)
            if file.error:
                account.warn(file.name, f"could not be unpacked to its end: {file.error}")
        elif depth < _MOST_WRAPPINGS and (
            parts := as_plain_text(file, head, scratch)
            or split_at_headings(file, head, scratch)
            or without_prefixes(file, head, scratch)
        ):
            yield from _as_written(parts, scratch, account, depth + 1)
        elif is_whole(head) and not file.error and (copy := mended(file, head, scratch)):
            yield copy, head_of(copy.text())
        else:
            yield file, head


def _note_guessed_years(logs: Sequence[SavedLog], account: Inventory, zone: tzinfo | None) -> None:
    by_year: defaultdict[int, list[SavedLog]] = defaultdict(list)
    for log in logs:
        if log.first and not log.has_year:
            by_year[datetime.fromtimestamp(log.first, zone).year].append(log)
    for year, (first, *others) in by_year.items():
        whose = f"its times and those of {counted(len(others), 'other file')}" if others else "its times"
        account.notes.append(Remark(first.file.name, f"{whose} have no year, so {year} is a guess"))


def _warn_of_doubts(log: SavedLog, account: Inventory) -> None:
    if log.what.log == UNKNOWN_LOG:
        account.warn(
            log.file.name,
            "does not show which daemon wrote it, so only the messages that all daemons share count: "
            "give it its usual name, such as SchedLog",
        )
    if log.other_writers:
        account.warn(
            log.file.name,
            f"is read as {log.what.log}, so what the {' and '.join(sorted(log.other_writers))} wrote in it "
            "may not count: give each log a file of its own, under its usual name",
        )
    if log.header and log.first:
        # An event log is made for its first event, and its header has that moment in Unix time.
        quarters, rest = divmod(log.first - log.header.created + 5, 900)
        if rest <= 10 and 0 < abs(quarters) <= 26 * 4:
            off = f"{abs(quarters) / 4:g} h {'late' if quarters > 0 else 'early'}"
            account.warn(log.file.name, f"its times come out {off}: name its zone with --htcondor.timezone")


def _date_by_neighbours(logs: Sequence[SavedLog], snapshots: Snapshots, zone: tzinfo | None) -> None:
    """A copy has lost its date, so a stamp with no year takes the one nearest to the files beside it."""
    of_logs = ((log.file, log.first) for log in logs if log.has_year and log.first)
    of_ads = ((snapshot.file, snapshot.ads_time) for snapshot in snapshots if snapshot.ads_time)
    dated = _by_folder([*of_logs, *of_ads])
    for log in logs:
        if not log.has_year and (times := _nearest(log.file, dated)):
            log.look_at_start(zone, min(max(times) + _HALF_A_YEAR, time.time()))


def _name_schedds(logs: Sequence[SavedLog], snapshots: Snapshots) -> None:
    """Only ads name their schedd, so a log takes the name that the nearest files give, if they agree."""
    in_history = _by_folder((log.file, log.schedd) for log in logs if log.schedd)
    in_ads = _by_folder(
        (snapshot.file, name)
        for snapshot in snapshots
        for name in (snapshot.members if snapshot.ad_type == "scheduler" else [snapshot.schedd])
        if name
    )
    witnesses = in_ads | in_history
    for log in logs:
        if log.what.log in _OF_A_SCHEDD and len(names := _nearest(log.file, witnesses)) == 1:
            (log.schedd,) = names


def _by_folder(facts: Iterable[tuple[SavedFile, _T]]) -> dict[Path, set[_T]]:
    by_folder: defaultdict[Path, set[_T]] = defaultdict(set)
    for file, fact in facts:
        by_folder[file.folder].add(fact)
    return by_folder


def _nearest(file: SavedFile, facts: dict[Path, set[_T]]) -> set[_T]:
    """Those of the file's own folder, else of the smallest tree around it that has any."""
    if file.folder in facts:
        return facts[file.folder]
    for around in (file.folder, *file.folder.parents):
        if found := [each for folder, each in facts.items() if folder.is_relative_to(around)]:
            return set().union(*found)
    return set()


def _without_excerpts(logs: Sequence[SavedLog], account: Inventory) -> list[SavedLog]:
    main_logs = {(log.what.log, log.file.folder): log for log in reversed(logs)}
    histories = {log.schedd: log for log in logs if log.what == Log(FileKind.HISTORY, "history")}
    kept = []
    for log in logs:
        if main := main_logs.get((_EXCERPT_OF.get(log.what.log, ""), log.file.folder)):
            account.leave_out(log.file.name, f"its messages are counted from {main.file.name}")
        elif log.what.printed_as and log.schedd in histories:
            account.leave_out(log.file.name, f"its jobs are counted from {histories[log.schedd].file.name}")
        else:
            kept.append(log)
    return kept


def _streams(
    logs: Sequence[SavedLog],
    needs: Sequence[Need[Any]],
    account: Inventory,
    zone: tzinfo | None,
    cleanup: ExitStack,
    *,
    dated_lines: bool,
) -> Iterator[LogStream]:
    chains = _chains(logs)
    event_logs = [log for log in logs if log.what.kind in EVENT_KINDS]
    has_user_logs = any(log.what.kind is FileKind.USER_LOG for log in event_logs)
    repeats = Repeats(event_logs) if has_user_logs and len(event_logs) > 1 else None
    histories = [spec for spec in chains if spec.kind is FileKind.HISTORY]

    @cache
    def ended_jobs(*specs: FileSpec) -> EndedJobs:
        return cleanup.enter_context(closing(EndedJobs([log for spec in specs for log in chains[spec]])))

    for spec, chain in chains.items():
        # A user log stands down for history as a whole, as it does in the daemon; history does job by job.
        feed = feed_for(spec, needs, histories, zone)
        if feed is None:
            for log in chain:
                account.leave_out(log.file.name, "no collector that is on reads it")
            continue
        displaced: dict[Need[Any], EndedJobs] = {
            need: ended_jobs(*others)
            for need in feed.needs
            if isinstance(need, HistoryRecords) and (others := preferred_files(need, spec, chains))
        }
        its_repeats = repeats if spec.kind in EVENT_KINDS else None
        yield LogStream(chain, feed, account, its_repeats, displaced, dated_lines=dated_lines)


def _chains(logs: Iterable[SavedLog]) -> dict[FileSpec, list[SavedLog]]:
    """Each log's generations, oldest first."""
    siblings: defaultdict[object, list[SavedLog]] = defaultdict(list)
    for log in logs:
        siblings[log.what, log.live_path].append(log)
    chains = [sorted(chain, key=_age) for chain in siblings.values()]
    with_event_log = {chain[-1].schedd for chain in chains if chain[-1].what.kind is FileKind.EVENT_LOG}
    return {_spec(chain[-1], with_event_log): chain for chain in chains}


def _age(log: SavedLog) -> tuple[object, ...]:
    # In the repeated hour of autumn the stamps mislead, and the file that is not rotated is still the last.
    sequence = log.header.sequence if log.header else 0
    return not log.rotation, int(log.first or 0), sequence, log.rotation and log.rotation.order


def _spec(log: SavedLog, schedds_with_event_log: set[str]) -> FileSpec:
    kind = log.what.kind
    if kind is FileKind.USER_LOG and log.schedd in schedds_with_event_log:
        # With its repeats taken out, it only adds what the event log has rotated away.
        kind = FileKind.EVENT_LOG
    return FileSpec(kind, log.file.name, log.what.log, log.what.daemon, schedd=log.schedd)
