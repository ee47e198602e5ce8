"""Keeps a job from being counted twice when it is in both `history` and an event log."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC

from htcondor_exporter.formats.events import JobEvent
from htcondor_exporter.formats.history import HistoryRecord
from htcondor_exporter.replay.saved_log import SavedLog
from htcondor_exporter.sources.files.feed import Feed
from htcondor_exporter.sources.files.needs import FileSpec


class EndedJobs:
    """The jobs whose end is in some logs. They are kept in a temporary file, since they may be millions."""

    def __init__(self, logs: Sequence[SavedLog]) -> None:
        self.name = logs[-1].file.name
        self._jobs = sqlite3.connect("")
        self._jobs.execute("CREATE TABLE ended (job PRIMARY KEY) WITHOUT ROWID")
        for log in logs:
            self._jobs.executemany("INSERT OR IGNORE INTO ended VALUES (?)", zip(_ended(log)))

    def close(self) -> None:
        self._jobs.close()

    def leaves(self, records: Iterable[HistoryRecord]) -> list[HistoryRecord]:
        """The records of other jobs."""
        is_known = "SELECT 1 FROM ended WHERE job = ?"
        return [each for each in records if not self._jobs.execute(is_known, [_job(each)]).fetchone()]


def _ended(log: SavedLog) -> Iterator[str]:
    for entry in _entries(log):
        if isinstance(entry, JobEvent):
            if entry.event in ("terminated", "aborted"):
                yield entry.job
        elif entry.type == "EPOCH":
            yield _job(entry)


def _entries(log: SavedLog) -> Iterator[JobEvent | HistoryRecord]:
    reader = Feed(FileSpec(log.what.kind, log.file.name, log.what.log), (), UTC).reader(log.file.name)
    for block in log.blocks():
        yield from reader.feed(block, log.written_by).entries
    yield from reader.finish(log.written_by).entries


def _job(record: HistoryRecord) -> str:
    return f"{record.number('ClusterId')}.{record.number('ProcId')}"
