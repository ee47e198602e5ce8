"""Logs of numbered records, and a file source that notes which of them it was handed."""

import itertools
import os
import resource
import shutil
from collections import Counter
from contextlib import suppress
from datetime import UTC
from pathlib import Path

from htcondor_exporter.sources.base import Saved, SourceError
from htcondor_exporter.sources.files.needs import (
    FileKind,
    FileSpec,
    JobEvents,
    LogMessages,
)
from htcondor_exporter.sources.files.source import file_sources


class Log:
    """Writes numbered records as HTCondor would, and rotates in each of the ways that occur."""

    def __init__(self, folder, name="SchedLog"):
        self.path = Path(folder) / name
        self.spec = FileSpec(FileKind.DAEMON_LOG, str(self.path), "SchedLog")
        self.need = LogMessages()
        self.written = []
        self.second = 1798196400
        self._rest = b""

    def record(self, number):
        return f"{self.second} Putting job {number}.0 on hold\n"

    def number_of(self, entry):
        return int(entry.job[:-2])

    def append(self, text, path=None):
        with (path or self.path).open("ab") as file:
            file.write(self._rest + text.encode())
        self._rest = b""

    def write(self, count=1, path=None):
        numbers = range(len(self.written), len(self.written) + count)
        self.append("".join(map(self.record, numbers)), path)
        self.written += numbers

    def write_half(self):
        text = self.record(len(self.written))
        self.written.append(len(self.written))
        self.append(text[:20])
        self._rest = text[20:].encode()

    def tick(self):
        self.second += 1

    def sibling(self, suffix):
        return self.path.with_name(f"{self.path.name}.{suffix}")

    def rotate(self, suffix="old"):
        self.append(f'{self.second} Saving log file to "{self.sibling(suffix)}"\n')
        self.path.rename(self.sibling(suffix))
        self.append(f"{self.second} Now in new log file {self.path}\n")

    def rotate_by_stamp(self):
        self.rotate(f"20261225T{self.second % 1_000_000:06}")
        for surplus in sorted(self.path.parent.glob("*.2026*"))[:-3]:
            surplus.rename(self.sibling("old"))

    def shift_numbers(self):
        for number in (2, 1):
            if self.sibling(number).exists():
                self.sibling(number).rename(self.sibling(number + 1))

    def copytruncate(self):
        self.append("")
        self.shift_numbers()
        shutil.copy(self.path, self.sibling(1))
        self.truncate()

    def truncate(self):
        self.append("")
        os.truncate(self.path, 0)


class EventLog(Log):
    def __init__(self, folder):
        super().__init__(folder, "EventLog")
        self.spec = FileSpec(FileKind.EVENT_LOG, str(self.path), "EventLog")
        self.need = JobEvents()
        self.sequence = 1
        self.append(self.header(0))

    def header(self, size):
        text = f"Global JobLog: ctime=1 id=0.7.{self.sequence} sequence={self.sequence} size={size} events=0"
        return f"008 (-01.-01.-01) 12/25 05:00:{size % 60:02} {text:<250}\n...\n"

    def record(self, number):
        return f"000 ({number + 1:03}.000.000) 12/25 05:00:20 Job submitted from host: <192.0.2.1>\n...\n"

    def number_of(self, entry):
        return int(entry.job[:-2]) - 1

    def rotate(self):
        self.append("")
        with self.path.open("r+") as file:
            file.write(self.header(self.path.stat().st_size))
        self.shift_numbers()
        self.path.rename(self.sibling(1))
        self.sequence += 1
        self.append(self.header(0))


class Watcher:
    def __init__(self, log, *, poll=True):
        self.log = log
        self.seen, self.totals, self.checkpoints = [], Counter(), []
        self.source = None
        self.restart()
        if poll:
            self.poll()

    def restart(self, absence=0):
        if self.source:
            self.source.close()
        (self.source,) = file_sources(
            [self.log.spec],
            [self.log.need],
            saved=lambda _: Saved(self.checkpoints[-1], absence) if self.checkpoints else None,
            interval=1,
            timezone=UTC,
        )

    def poll(self, deliveries=None):
        for delivery in itertools.islice(self.source.poll(), deliveries):
            for batch in delivery.records.values():
                self.seen += [self.log.number_of(e) for e in batch.entries if e.job and "-" not in e.job]
                self.totals.update(gaps=batch.gaps, rotations=batch.rotations, lines=batch.lines)
            if delivery.checkpoint:
                self.checkpoints.append(delivery.checkpoint)

    def die_within_a_poll(self):
        self.poll(deliveries=1)
        self.restart()

    def stay_away(self):
        """Longer than the exporter catches up on."""
        self.restart(absence=86400)

    def poll_without_descriptors(self):
        """No file can be opened, not even by root, but those in hand can be read."""
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
        try:
            with suppress(SourceError):
                self.poll()
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)

    def assert_exact(self, since=0):
        self.poll()
        assert (sorted(self.seen), self.totals["gaps"]) == (self.log.written[since:], 0)
