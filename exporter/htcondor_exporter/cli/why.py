"""`why`: says why jobs do not run, from the live pool or from saved ads."""

import json
import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager

import msgspec

from htcondor_exporter.cli.offline import ignore_local_configuration
from htcondor_exporter.collectors.idle import Idle, IdleOptions
from htcondor_exporter.diagnosis.why import JOB_ID, Answer, Subject, answer, subject_of
from htcondor_exporter.formats.matchmaking.reasons import MEANINGS, Reason
from htcondor_exporter.formats.text import printable
from htcondor_exporter.settings.sections import Settings
from htcondor_exporter.sources.base import SourceError
from htcondor_exporter.sources.idle.queues import JobQueue, live_queues

_WIDEST = 100
_POOL_INTERVAL = 60


def run(
    settings: Settings, words: Sequence[str], user: str | None, schedd: str | None, output_format: str
) -> int:
    """Each word is a job, a cluster, or a file of saved ads."""
    ids = list(dict.fromkeys(word for word in words if JOB_ID.fullmatch(word)))
    subjects = [subject_of(job_id, user) for job_id in ids] or [subject_of(None, user)]
    try:
        with _queues(settings, [word for word in words if word not in ids], schedd) as queues:
            answers, failures = _ask(queues, subjects, settings.collect.timeout)
    except SourceError as error:
        _complain(error)
        return 1
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    if output_format == "json":
        print(json.dumps({"answers": msgspec.to_builtins(answers)}, indent=2))
    elif answers:
        print("\n\n".join("\n".join(_lines(each, name_schedd=len(queues) > 1)) for each in answers))
    for failure in failures:
        _complain(failure)
    return 1 if failures else 0


def _queues(
    settings: Settings, paths: Sequence[str], schedd: str | None
) -> AbstractContextManager[list[JobQueue]]:
    options = settings.selection.get(Idle)
    growth = options.pool_grows if isinstance(options, IdleOptions) else "auto"
    if not paths:
        timing = settings.for_runtime().timing(_POOL_INTERVAL)
        return live_queues(settings.htcondor.pool, schedd, settings.htcondor.token_dir, timing, growth)
    ignore_local_configuration()
    from htcondor_exporter.replay.queue_files import saved_queues

    return saved_queues(paths, schedd, growth, on_warning=lambda text: _say(f"warning: {text}"))


def _ask(
    queues: Sequence[JobQueue], subjects: Sequence[Subject], seconds: float
) -> tuple[list[Answer], list[SourceError]]:
    answers, failures = list[Answer](), dict[str, SourceError]()
    for subject in subjects:
        found = []
        for queue in (each for each in queues if each.schedd not in failures):
            try:
                found.append(answer(queue, subject, seconds))
            except SourceError as error:
                failures[queue.schedd] = SourceError(
                    f"cannot ask about the jobs of {queue.schedd}: {error}", error.fix
                )
        answers += [each for each in found if each.jobs] or found
    return answers, list(failures.values())


def _lines(answer: Answer, *, name_schedd: bool) -> Iterator[str]:
    if name_schedd:
        yield f"-- Schedd: {printable(answer.schedd)}"
    is_one_job = bool(answer.cases) and answer.summary == answer.cases[0].headline
    if not is_one_job:
        yield from _wrapped(answer.summary)
    if len(answer.cases) > 1 and answer.idle_jobs:
        yield ""
        yield f"{'Idle':>9}  Reason"
        for reason, jobs in answer.idle_jobs.items():
            yield f"{jobs:9,}  {reason:20}{MEANINGS[Reason(reason)]}"
    for case in answer.cases:
        if not is_one_job:
            yield ""
        yield from _wrapped(case.headline)
        for sentence in case.sentences:
            yield from _wrapped(sentence, "  ")
        # Left to the terminal to wrap, so that a command is copied as one line.
        yield from (f"    {command}" for command in case.commands)
    waiting = sum(answer.idle_jobs.values()) + answer.jobs.get("held", 0)
    if answer.cases and (rest := waiting - sum(case.jobs for case in answer.cases)) > 0:
        yield ""
        yield f"Name a job, a cluster or --user NAME to hear about the other {rest:,}."


def _wrapped(text: str, indent: str = "") -> list[str]:
    if not sys.stdout.isatty():
        return [indent + text]
    width = min(shutil.get_terminal_size().columns, _WIDEST)
    return textwrap.wrap(
        text,
        width,
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _complain(error: SourceError) -> None:
    _say(str(error))
    for step in error.fix:
        print(f"  {step.text}", *(f"    {printable(line)}" for line in step.lines), sep="\n", file=sys.stderr)


def _say(text: str) -> None:
    print(f"htcondor-exporter: {printable(text)}", file=sys.stderr)
