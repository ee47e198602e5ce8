"""`check`: the status after one round, as tables with the fixes below them, or as JSON."""

import dataclasses
import json
import logging
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec
from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from htcondor_exporter.diagnosis.check import check
from htcondor_exporter.diagnosis.status import Health, Problem, Status, by_kind
from htcondor_exporter.diagnosis.terminal import (
    SEVERITY_STYLES,
    WIDTH_OF_PROSE,
    advice_lines,
    fields_text,
    plain,
    prose,
    report_console,
)
from htcondor_exporter.diagnosis.verdict import EXIT_STATUS_FOR_TROUBLE, FindingGroup, Verdict
from htcondor_exporter.diagnosis.wording import some_of, took
from htcondor_exporter.settings.sections import Settings
from htcondor_exporter.settings.shown import shown_settings
from htcondor_exporter.sources.base import Fix
from htcondor_exporter.sources.proc.procfs import Procfs

_SHARE_TO_PRINT_AND_END = 0.08
_SHARE_OF_ONE_ANSWER = 0.3
_LONGEST_START = 4
_STYLES = {Health.OK: "green", Health.FAILING: "bold red", Health.WAITING: "bold yellow"}
_MOST_ROWS_OF_A_KIND = 12
_SYMPTOMS_SHOWN = 5


def run(settings: Settings, output_format: str, seconds: float, *, fail_on_trouble: bool = False) -> int:
    deadline = _start_time() + seconds * (1 - _SHARE_TO_PRINT_AND_END)
    options = settings.for_runtime()
    options = dataclasses.replace(options, timeout=min(options.timeout, seconds * _SHARE_OF_ONE_ANSWER))
    if settings.log.level != "debug":
        logging.disable()  # The report says it all.
    try:
        status = check(options, settings.state.directory(), deadline)
    except TimeoutError:
        hint = "look for a hung mount, or raise --check.timeout"
        print(f"htcondor-exporter: no source could start in time; {hint}", file=sys.stderr)
        return 1
    if output_format == "json":
        status = msgspec.structs.replace(status, settings=shown_settings(settings))
        print(json.dumps(msgspec.to_builtins(status), indent=2))
    else:
        print_status(status)
    if fail_on_trouble and status.verdict is Verdict.TROUBLE:
        return EXIT_STATUS_FOR_TROUBLE
    return 0 if status.ok else 1


def _start_time() -> float:
    """Python's start counts too. A process is older than that if a script became it by `exec`."""
    stat = Procfs(Path("/proc")).stat(os.getpid())
    age = time.clock_gettime(time.CLOCK_BOOTTIME) - stat.started if stat else 0
    return time.monotonic() - (age if 0 < age <= _LONGEST_START else time.process_time())


def print_status(status: Status) -> None:
    """The verdict comes last, where the terminal leaves it in sight."""
    with report_console() as console:
        console.print(_sources(status))
        # Left to the terminal to wrap, so that a command is copied as one line.
        for line in _below_the_table(status, min(console.width, WIDTH_OF_PROSE)):
            console.print(line, soft_wrap=True)


def _sources(status: Status) -> RenderableType:
    columns = [Column(name, overflow="fold") for name in ("Source", "State", "Took", "File or error")]
    table = Table(*columns, box=None, pad_edge=False)
    paths = {file.log: file.path for file in status.files}
    for (name, state), sources in by_kind(status.sources).items():
        word = plain(state, _STYLES[state])
        if len(sources) > _MOST_ROWS_OF_A_KIND:
            targets = some_of([source.target for source in sources])
            table.add_row(plain(f"{name}: {len(sources)} of them"), word, "", plain(targets, "dim"))
            continue
        for source in sources:
            detail = plain(
                source.last_error or paths.get(source.target, ""), "" if source.last_error else "dim"
            )
            table.add_row(plain(source.title), word, took(source.duration), detail)
    return table


def _below_the_table(status: Status, width: int) -> Iterator[Text]:
    yield plain("")
    yield plain("Groups of metrics", "bold")
    for state in Health:
        if names := [collector.name for collector in status.collectors if collector.state is state]:
            yield plain(f"  {state:9}", _STYLES.get(state, "dim")) + plain(", ".join(names))
    for suggestion in status.suggestions:
        yield plain("")
        yield plain("Could also see: ", "bold cyan") + plain(suggestion.gain)
        yield from _steps(suggestion.how, width)
    for group in reversed(status.findings):
        if group.active:
            yield plain("")
            yield from _finding(group, width)
    for problem in status.problems:
        yield plain("")
        yield from _problem(problem, width)

    warnings = sum(not problem.is_failure for problem in status.problems)
    checked = f"{status.sources_summary or status.headline} on {status.machine}, checked as {status.user}."
    checked += f" Warnings: {warnings}." if warnings else ""
    yield plain("")
    if status.verdict is Verdict.TROUBLE:
        yield plain(checked)
        yield plain(f"Verdict: trouble. {status.headline}.", "bold red")
    else:
        yield plain(f"{checked} ") + plain("Verdict: healthy.", "bold green")


def _finding(group: FindingGroup, width: int) -> Iterator[Text]:
    yield plain(f"Found ({group.severity}): ", SEVERITY_STYLES[group.severity]) + plain(group.headline)
    active = [sighting for sighting in group.sightings if sighting.active]
    for sighting in active[:_SYMPTOMS_SHOWN]:
        place = f"  ({sighting.place})" if sighting.place else ""
        yield plain(f"  {fields_text(sighting, group)}") + plain(place, "dim")
    if rest := active[_SYMPTOMS_SHOWN:]:
        yield plain(f"  {len(rest)} more alike; --format=json lists them")
    yield from advice_lines(group, width)


def _problem(problem: Problem, width: int) -> Iterator[Text]:
    label = plain("Fails: ", "bold red") if problem.is_failure else plain("Warning: ", "bold yellow")
    for symptom in problem.symptoms[:_SYMPTOMS_SHOWN]:
        yield label + plain(f"{some_of(symptom.subjects)}: ", "bold") + plain(symptom.text)
    if rest := problem.symptoms[_SYMPTOMS_SHOWN:]:
        yield label + plain(f"{len(rest)} more alike; --format=json lists them")
    yield from _steps(problem.fix, width)


def _steps(fix: Fix, width: int) -> Iterator[Text]:
    for step in fix:
        yield from prose(step.text, width)
        yield from (plain(f"      {line}", "bold") for line in step.lines)
