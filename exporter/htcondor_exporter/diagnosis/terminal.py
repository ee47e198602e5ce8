"""Printing reports for people, to a terminal or a pipe."""

import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from htcondor_exporter.diagnosis.verdict import FindingGroup, Sighting
from htcondor_exporter.formats.text import printable

WIDTH_OF_PROSE = 100
SEVERITY_STYLES = {"critical": "bold red", "warning": "bold yellow", "notice": "bold cyan"}

_WIDTH_WITHOUT_TERMINAL = 200


@contextmanager
def report_console() -> Iterator[Console]:
    """What is printed to it reaches standard output at the end, without the padding of tables' last cells."""
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    console = Console(width=None if sys.stdout.isatty() else _WIDTH_WITHOUT_TERMINAL, highlight=False)
    with console.capture() as captured:
        yield console
    sys.stdout.writelines(f"{line.rstrip()}\n" for line in captured.get().splitlines())


def plain(text: str, style: str = "") -> Text:
    """It is never read as markup, and its style does not spread to what is added to it."""
    return Text.assemble((printable(text), style))


def prose(text: str, width: int, indent: int = 2) -> Iterator[Text]:
    for line in textwrap.wrap(text, max(20, width - indent), break_on_hyphens=False, break_long_words=False):
        yield plain(" " * indent + line)


def fields_text(sighting: Sighting, group: FindingGroup) -> str:
    """A quoted reason comes last, since it may be long."""
    fields = sorted(sighting.fields.items(), key=lambda field: " " in field[1])
    text = " ".join(f"{name}={value}" for name, value in fields if name != "shape")
    return text if sighting.kind == group.kind else f"{sighting.summary.rstrip('.')}: {text}"


def advice_lines(group: FindingGroup, width: int) -> Iterator[Text]:
    """Print them with `soft_wrap`, so that a command is copied as one line."""
    label = "  Try: "
    for number, line in enumerate(prose(group.advice, width, len(label))):
        yield line if number else plain(label, "green") + line[len(label) :]
    yield from (plain(f"{'':{len(label)}}  {command}", "bold") for command in group.commands)
