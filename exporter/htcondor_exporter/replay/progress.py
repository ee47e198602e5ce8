"""Tells the person at the terminal, on standard error, how the reading of saved files goes."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TimeRemainingColumn

from htcondor_exporter.formats.text import printable, redact
from htcondor_exporter.replay.inventory import Inventory


def say(text: str) -> None:
    print(printable(redact(text)), file=sys.stderr)


@contextmanager
def progress_bar(account: Inventory) -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    columns = (TextColumn("{task.description}"), BarColumn(), DownloadColumn(), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Looking for files", total=None)

        def show(account: Inventory) -> None:
            if not account.done_bytes:
                bar.reset(task, description=account.stage, total=account.stage_bytes)
            bar.update(task, completed=min(account.done_bytes, account.stage_bytes))

        account.on_progress = show
        yield
