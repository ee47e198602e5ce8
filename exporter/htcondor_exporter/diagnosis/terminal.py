"""Printing reports for people, to a terminal or a pipe."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console

WIDTH_OF_PROSE = 100

_WIDTH_WITHOUT_TERMINAL = 200


@contextmanager
def report_console() -> Iterator[Console]:
    """What is printed to it reaches standard output at the end, without the padding of tables' last cells."""
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    console = Console(width=None if sys.stdout.isatty() else _WIDTH_WITHOUT_TERMINAL, highlight=False)
    with console.capture() as captured:
        yield console
    sys.stdout.writelines(f"{line.rstrip()}\n" for line in captured.get().splitlines())
