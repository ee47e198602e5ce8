"""A replay for people: what was read, then what went wrong, worst first."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, tzinfo
from itertools import groupby

from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from htcondor_exporter.diagnosis.terminal import WIDTH_OF_PROSE, report_console
from htcondor_exporter.formats.text import printable as printable
from htcondor_exporter.model.findings import Finding, FindingKind, Severity
from htcondor_exporter.replay.inventory import FileRead, Inventory, Remark, counted

_STYLES = {Severity.CRITICAL: "bold red", Severity.WARNING: "bold yellow", Severity.NOTICE: "bold cyan"}
_FILES_NAMED = 3
_CASES_SHOWN = 8


def print_summary(account: Inventory, findings: Iterable[Finding], zone: tzinfo | None) -> None:
    with report_console() as console:
        for part in _Summary(account, zone).parts(findings):
            console.print(part)


class _Summary:
    def __init__(self, account: Inventory, zone: tzinfo | None) -> None:
        self._inventory = account
        self._zone = zone
        self._whole = _together(account.read)
        names = [read.name for read in account.read] + [remark.file for remark in account.left_out]
        self._folder = _shared_folder(names)
        days = {self._moment(time).date() for time in (self._whole.first, self._whole.last) if time}
        self._time_format = "%H:%M:%S" if len(days) == 1 else "%Y-%m-%d %H:%M:%S"

    def parts(self, findings: Iterable[Finding]) -> Iterator[RenderableType]:
        yield self._headline()
        yield self._files()
        if self._inventory.left_out:
            yield Text("\nLeft out", "bold")
            yield self._remarks(self._inventory.left_out)
        by_kind = [(kind, list(cases)) for kind, cases in groupby(findings, lambda finding: finding.kind)]
        by_kind.sort(key=lambda each: (-each[0].severity, -sum(case.count for case in each[1])))
        yield self._verdict([kind for kind, _ in by_kind])
        for kind, cases in by_kind:
            yield from self._finding(kind, cases)

    def _headline(self) -> Text:
        text = f"Read {counted(len(self._inventory.read), 'file')}"
        text += f" in {self._folder}" if self._folder else ""
        if self._whole.first is None or self._whole.last is None:
            return Text(printable(text), "bold")
        first, last = self._moment(self._whole.first), self._time(self._whole.last)
        span = f"{first:%Y-%m-%d %H:%M:%S} to {last} {self._moment(self._whole.last):%Z}"
        return Text.assemble(
            (printable(text), "bold"), f"\n{span}, {_length(self._whole.last - self._whole.first)}\n"
        )

    def _files(self) -> RenderableType:
        alike: defaultdict[tuple[str, str], list[FileRead]] = defaultdict(list)
        for read in sorted(self._inventory.read, key=lambda read: (read.first or 0, read.name)):
            alike[os.path.dirname(read.name), read.content].append(read)
        table = _table("File", "Read as", "Size", "From", "To", right="Size")
        for files in sorted(alike.values(), key=lambda files: os.path.split(files[0].name)):
            for group in [[file] for file in files] if len(files) <= _FILES_NAMED else [files]:
                row = _together(group)
                name = self._short(row.name) + (f" and {len(group) - 1} more" if len(group) > 1 else "")
                size = counted(row.count, row.unit)
                table.add_row(
                    *map(_text, (name, row.content, size, self._time(row.first), self._time(row.last)))
                )
        return _indented(table)

    def _remarks(self, remarks: Iterable[Remark]) -> RenderableType:
        table = Table.grid(Column(overflow="fold"), Column(overflow="fold"), padding=(0, 2))
        for file, text in sorted(remarks):
            table.add_row(_text(self._short(file)), _text(self._short(text), "dim"))
        return _indented(table)

    def _verdict(self, kinds: Sequence[FindingKind]) -> Text:
        worst = max((kind.severity for kind in kinds), default=None)
        if worst is None:
            verdict = Text("\nNothing wrong found.", "bold green")
        elif worst is Severity.NOTICE:
            verdict = Text(f"\nNothing wrong found, and {counted(len(kinds), 'notice')}.", "bold green")
        else:
            verdict = Text(f"\n{counted(len(kinds), 'finding')}, worst first.", "bold")
        if warnings := len(self._inventory.warnings):
            return Text.assemble(
                verdict, f" The files themselves gave {counted(warnings, 'warning')}, above."
            )
        return verdict

    def _finding(self, kind: FindingKind, cases: Sequence[Finding]) -> Iterator[RenderableType]:
        total = sum(case.count for case in cases)
        yield Text.assemble(
            (f"\n{kind.severity.name}", _STYLES[kind.severity]),
            (f"  {kind.summary.rstrip('.')}", "bold"),
            f"  ({counted(total, 'time')})" if len(cases) > 1 and not kind.lasting else "",
        )
        table = _table("Count", "First", "Last", "First seen at", "Detail", right="Count")
        shown, rest = (
            (cases, ()) if len(cases) <= _CASES_SHOWN + 1 else (cases[:_CASES_SHOWN], cases[_CASES_SHOWN:])
        )
        for case in shown:
            table.add_row(
                *self._case([case], " ".join(f"{name}={value}" for name, value in case.fields.items()))
            )
        if rest:
            table.add_row(*self._case(rest, "(others)"))
        yield _indented(table)
        advice = Table.grid(
            Column(style="green", no_wrap=True), Column(max_width=WIDTH_OF_PROSE), padding=(0, 1)
        )
        advice.add_row("Try:", _text(kind.advice))
        yield _indented(advice)

    def _case(self, cases: Sequence[Finding], detail: str) -> Iterable[Text]:
        earliest = min(cases, key=lambda case: case.first or 0)
        last = max(case.last or 0 for case in cases)
        place = earliest.place
        where = self._short(place.path) + (f":{place.line}" if place.line else "") if place else "-"
        count = f"{sum(case.count for case in cases):,}"
        return map(_text, (count, self._time(earliest.first), self._time(last), where, detail))

    def _short(self, text: str) -> str:
        """Without the folder that all files share."""
        return f" {text}".replace(f" {self._folder}{os.sep}", " ")[1:] if self._folder else text

    def _time(self, time: float | None) -> str:
        return f"{self._moment(time):{self._time_format}}" if time else "-"

    def _moment(self, time: float) -> datetime:
        return datetime.fromtimestamp(time, self._zone).astimezone(self._zone)


def _shared_folder(names: Iterable[str]) -> str:
    try:
        return os.path.commonpath([os.path.dirname(name) for name in names]).rstrip(os.sep)
    except ValueError:  # Some are absolute, and some relative.
        return ""


def _together(files: Sequence[FileRead]) -> FileRead:
    together = FileRead(files[0].name, files[0].content, files[0].unit, sum(file.count for file in files))
    together.cover(*(time for file in files for time in (file.first, file.last)))
    return together


def _length(seconds: float) -> str:
    """Its two largest units."""
    parts: list[str] = []
    rest = round(seconds)
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1)):
        count, rest = divmod(rest, length)
        if count or parts:
            parts.append(counted(count, unit) if count else "")
    return " ".join(filter(None, parts[:2])) or "one moment"


def _table(*headers: str, right: str) -> Table:
    columns = (
        Column(header, justify="right" if header == right else "left", overflow="fold") for header in headers
    )
    return Table(*columns, box=None, header_style="dim", pad_edge=False)


def _indented(part: RenderableType) -> RenderableType:
    return Padding(part, (0, 0, 0, 2), expand=False)


def _text(text: str, style: str = "") -> Text:
    """As a `Text`, it is never read as markup."""
    return Text(printable(text), style)
