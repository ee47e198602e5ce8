"""A saved file that was once appended to: where its records start, and when."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import tzinfo
from pathlib import Path

from htcondor_exporter.formats.events import FileHeader, file_header
from htcondor_exporter.formats.history import HistoryRecord
from htcondor_exporter.formats.saved_ads import AdForm, SavedAd, read_ads, schedd_of
from htcondor_exporter.formats.stamps import recognized_format
from htcondor_exporter.replay.file_kinds import Log, head_of, writers_of
from htcondor_exporter.replay.opening import SavedFile
from htcondor_exporter.sources.files.feed import Feed
from htcondor_exporter.sources.files.names import Rotation, rotation_of
from htcondor_exporter.sources.files.needs import FileKind, FileSpec

EVENT_KINDS = (FileKind.EVENT_LOG, FileKind.USER_LOG)

_DAY = 24 * 3600
_YEAR = 366 * _DAY
_PACKED = re.compile(r"\.(?:gz|bz2|xz|zst)$")
_PROMPT_OR_BANNER = re.compile(
    r"\s*$|-- |==> |(?:[\[(][^\n]*[\])]|PS [^\n]*|\S*) ?[$#%>](?: |$)"
    # A prompt can look like anything, so the command gives it away.
    r'|[^="]{0,200}\b(?:[a-z]{0,4}cat|tail|head|type|condor_history|condor_fetchlog) \S'
)
_FIRST_JOB_EVENT = re.compile(rb"^\d{3} \(\d|^ +(?:<a n=)?\"EventTime\"")
_ZONED_EVENT = re.compile(r":\d\d(?:\.\d+)?Z[ \"<]")


@dataclass(eq=False)
class SavedLog:
    file: SavedFile
    what: Log
    written_by: float = 0
    """No record is later than this, which gives a year to stamps that have none."""
    first: float | None = None
    has_year: bool = False
    schedd: str = ""
    header: FileHeader | None = None
    events_in_utc: bool = False
    preamble: int = 0
    """How many lines lie above the file's own: a shell prompt, a banner, the rest of a cut line."""
    starts_cut: bool = False
    landmark: bytes = b""
    """The first line that no other file is likely to have, unless it is a copy."""
    repeated: int = 0
    """How many of its first bytes another file has too."""
    other_writers: set[str] = field(default_factory=set)
    """Daemons whose banners it has, although it is read as another's log."""
    cut_ads: int = 0
    """In what `condor_history` printed. Known once it has been read."""

    @property
    def rotation(self) -> Rotation | None:
        # A number at the end of a user log's name is a job's.
        is_rotated = self.what.kind is not FileKind.USER_LOG
        return rotation_of(self._plain_name, "StarterLog") if is_rotated else None

    @property
    def live_path(self) -> Path:
        """What it was called before it was rotated and packed."""
        added = self._unpacked_name.removeprefix(self._plain_name)
        return self.file.folder / (self.rotation.base + added if self.rotation else self._unpacked_name)

    @property
    def _unpacked_name(self) -> str:
        return _PACKED.sub("", Path(self.file.name).name)

    @property
    def _plain_name(self) -> str:
        """Mail programs and ticket systems want an extension."""
        return self._unpacked_name.removesuffix(".txt").removesuffix(".log")

    def blocks(self) -> Iterator[bytes]:
        """As HTCondor would have written it."""
        if self.what.printed_as is None:
            return (piece.encode() for piece in self.file.text())
        return self._printed_jobs(self.what.printed_as)

    def _printed_jobs(self, form: AdForm) -> Iterator[bytes]:
        self.cut_ads = 0
        for job in read_ads(self.file.text(), form):
            if job is None:
                self.cut_ads += 1
            else:
                yield _as_history(job)

    def look_at_start(self, zone: tzinfo | None, written_by: float) -> None:
        head = head_of(block.decode() for block in self.blocks())
        feed = Feed(FileSpec(self.what.kind, self.file.name, self.what.log), (), zone)
        start = f"{head}\n".encode()
        reading, a_year_on = (feed.reader("").feed(start, now) for now in (written_by, written_by + _YEAR))
        self.written_by, self.first = written_by, reading.first
        self.has_year = reading.first is not None and reading.first == a_year_on.first
        # The year must suit the last stamp too, which may be past New Year or a 29 February.
        for years_back in () if self.has_year else range(4):
            latest = written_by - years_back * (_YEAR - _DAY)
            dated = feed.reader("").feed(start, latest)
            if dated.first and dated.last and dated.first - _DAY < dated.last < written_by + _DAY:
                self.written_by, self.first = latest, dated.first
                break

        lines = head.split("\n")
        self.preamble = next((n for n, line in enumerate(lines) if not _PROMPT_OR_BANNER.match(line)), 0)
        if self.what.kind is FileKind.DAEMON_LOG:
            stamped = next(n for n, line in enumerate(lines) if recognized_format(line[:100]) is not None)
            self.landmark = lines[stamped].encode()
            self.other_writers = writers_of(head) - {self.what.daemon}
            if not any(message.position.line <= stamped for message in reading.entries[:1]):
                self.starts_cut, self.preamble = self.preamble < stamped, stamped
        elif self.what.kind in EVENT_KINDS:
            self.header, self.events_in_utc = file_header(head[:4096]), bool(_ZONED_EVENT.search(head))
            # A header is written again when its file rotates, so two copies may differ in it.
            after_header = reading.entries[0].position.offset if reading.entries else len(start)
            self.landmark = next(filter(_FIRST_JOB_EVENT.match, start[after_header:].split(b"\n")), b"")
        else:
            self.landmark = next((line.encode() for line in lines if line.startswith("*** ")), b"")
            self.schedd = next(filter(None, map(_schedd, reading.entries)), "")


def plausible(modified: float) -> float:
    """Some archives date every file to 1970 or 1980."""
    return modified if modified > 30 * _YEAR else time.time()


def _schedd(record: HistoryRecord) -> str:
    return schedd_of(record.text("GlobalJobId") or "")


def _as_history(job: SavedAd) -> bytes:
    banner = f'*** ClusterId = {job.ad.get("ClusterId")} ProcId = {job.ad.get("ProcId")} Owner = ""'
    return f"{job.ad.printOld().strip()}\n{banner}\n".encode()
