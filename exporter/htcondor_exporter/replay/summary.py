"""A replay for people: what was read, then what went wrong, worst first."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, tzinfo

import msgspec
from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from htcondor_exporter.diagnosis.terminal import (
    SEVERITY_STYLES,
    WIDTH_OF_PROSE,
    advice_lines,
    fields_text,
    plain,
    report_console,
)
from htcondor_exporter.diagnosis.verdict import FindingGroup, Sighting, Verdict, past_groups, verdict_of
from htcondor_exporter.formats.text import printable as printable
from htcondor_exporter.formats.text import quote
from htcondor_exporter.model.findings import Finding
from htcondor_exporter.replay.inventory import FileRead, Inventory, Remark, counted

_FILES_NAMED, _FOLDERS_NAMED = 3, 20
_CASES_SHOWN = 8


def groups_of(account: Inventory, findings: Iterable[Finding]) -> list[FindingGroup]:
    return past_groups(findings, _together(account.read).last)


def print_summary(account: Inventory, findings: Iterable[Finding], zone: tzinfo | None) -> None:
    with report_console() as console:
        summary = _Summary(account, zone, min(console.width, WIDTH_OF_PROSE))
        for part in summary.parts(groups_of(account, findings)):
            # Lines are left to the terminal to wrap, so that a reason or a command is copied whole.
            console.print(part, soft_wrap=isinstance(part, Text))


def print_json(account: Inventory, findings: Iterable[Finding]) -> None:
    groups, whole = groups_of(account, findings), _together(account.read)
    report = {
        "verdict": verdict_of(groups),
        "first": whole.first,
        "last": whole.last,
        "findings": groups,
        "files": account.read,
        "left_out": [{"file": file, "text": quote(text)} for file, text in account.left_out],
        "notes": [{"file": file, "text": quote(text)} for file, text in account.notes],
        "warnings": [{"file": file, "text": quote(text)} for file, text in account.warnings],
    }
    print(json.dumps(msgspec.to_builtins(report), indent=2))


class _Summary:
    def __init__(self, account: Inventory, zone: tzinfo | None, width: int) -> None:
        self._inventory = account
        self._width = width
        self._zone = zone
        self._whole = _together(account.read)
        names = [read.name for read in account.read] + [remark.file for remark in account.left_out]
        self._folder = _shared_folder(names)
        days = {self._moment(time).date() for time in (self._whole.first, self._whole.last) if time}
        self._time_format = "%H:%M:%S" if len(days) == 1 else "%Y-%m-%d %H:%M:%S"

    def parts(self, groups: Sequence[FindingGroup]) -> Iterator[RenderableType]:
        yield self._headline()
        yield self._files()
        if self._inventory.left_out:
            yield Text("\nLeft out", "bold")
            yield self._remarks(self._inventory.left_out)
        if self._inventory.notes:
            yield Text("\nGuessed", "bold")
            yield self._remarks(self._inventory.notes)
        yield self._verdict(groups)
        for group in groups:
            yield from self._finding(group)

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
        by_folder = len({os.path.dirname(read.name) for read in self._inventory.read}) <= _FOLDERS_NAMED
        for read in sorted(self._inventory.read, key=lambda read: (read.first or 0, read.name)):
            alike[os.path.dirname(read.name) if by_folder else "", read.content].append(read)
        table = _table("File", "Read as", "Size", "From", "To", right="Size")
        for files in sorted(alike.values(), key=lambda files: os.path.split(files[0].name)):
            for group in [[file] for file in files] if len(files) <= _FILES_NAMED else [files]:
                row = _together(group)
                name = self._short(row.name) + (f" and {len(group) - 1} more" if len(group) > 1 else "")
                size = counted(row.count, row.unit)
                table.add_row(
                    *map(plain, (name, row.content, size, self._time(row.first), self._time(row.last)))
                )
        return _indented(table)

    def _remarks(self, remarks: Iterable[Remark]) -> RenderableType:
        table = Table.grid(Column(overflow="fold"), Column(overflow="fold"), padding=(0, 2))
        for file, text in sorted(remarks):
            table.add_row(plain(self._short(file)), plain(quote(self._short(text)), "dim"))
        return _indented(table)

    def _verdict(self, groups: Sequence[FindingGroup]) -> Text:
        if verdict_of(groups) is Verdict.TROUBLE:
            verdict = Text(f"\nVerdict: trouble. {counted(len(groups), 'finding')}, worst first.", "bold red")
        else:
            found = f"{counted(len(groups), 'notice')} to read" if groups else "Nothing wrong found"
            verdict = Text(f"\nVerdict: healthy. {found}.", "bold green")
        if warnings := len(self._inventory.warnings):
            return Text.assemble(
                verdict, f" The files themselves gave {counted(warnings, 'warning')}, above."
            )
        return verdict

    def _finding(self, group: FindingGroup) -> Iterator[Text]:
        cases = group.sightings
        notes = [counted(group.count, "time")] if 1 < len(cases) < group.count else []
        notes += [] if group.active else ["over by the end"]
        yield Text.assemble(
            (f"\n{group.severity.upper()}", SEVERITY_STYLES[group.severity]),
            plain(f"  {group.summary.rstrip('.')}", "bold"),
            f"  ({', '.join(notes)})" if notes else "",
        )
        # Every kind that was joined gets its rows, or the most frequent would hide the others.
        by_kind: defaultdict[str, list[Sighting]] = defaultdict(list)
        for case in cases:
            by_kind[case.kind].append(case)
        rows = [("Count", "First", "Last", "First seen at", "Detail")]
        for alike in by_kind.values():
            shown = len(alike) if len(alike) <= _CASES_SHOWN + 1 else _CASES_SHOWN
            rows += [self._row([case], fields_text(case, group)) for case in alike[:shown]]
            rows += [self._row(alike[shown:], "(others)")] if alike[shown:] else []
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for number, (count, *middle, detail) in enumerate(rows):
            cells = (count.rjust(widths[0]), *map(str.ljust, middle, widths[1:]), detail)
            yield plain(f"  {'  '.join(cells)}", "" if number else "dim")
        yield from advice_lines(group, self._width)

    def _row(self, cases: Sequence[Sighting], detail: str) -> tuple[str, str, str, str, str]:
        earliest = min(cases, key=lambda case: case.first or 0)
        last = max(case.last or 0 for case in cases)
        where = self._short(earliest.file or "-") + (f":{earliest.line}" if earliest.line else "")
        count = f"{sum(case.count for case in cases):,}"
        return count, self._time(earliest.first), self._time(last), where, detail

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
