"""One round of every source, given up at a deadline. It keeps no state and submits no job."""

import threading
import time
from concurrent.futures import Future
from contextlib import closing
from pathlib import Path

import msgspec

from htcondor_exporter.diagnosis.advice import run_as_root
from htcondor_exporter.diagnosis.inspection import Inspector
from htcondor_exporter.diagnosis.live_status import report
from htcondor_exporter.diagnosis.look_back import look_back
from htcondor_exporter.diagnosis.pool_membership import membership_problems
from htcondor_exporter.diagnosis.status import Health, Problem, Status, Symptom
from htcondor_exporter.diagnosis.verdict import Verdict
from htcondor_exporter.runtime.exporter import Exporter
from htcondor_exporter.runtime.options import RuntimeOptions
from htcondor_exporter.sources.base import FixStep
from htcondor_exporter.sources.files.source import FileSource

_FOR_THE_INSPECTION = 1
_LOGS_UNREAD = "The check did not finish, so it cannot vouch for this host"
_OUT_OF_TIME = FixStep(
    "Look for a frozen daemon or a hung mount. On a busy machine or in a large pool the time may only be too "
    "short: raise --check.timeout."
)


def check(options: RuntimeOptions, state_dir: Path, deadline: float) -> Status:
    """`deadline` is on the monotonic clock. Raises `TimeoutError` if no source could even be started."""
    started: Future[Exporter] = Future()
    membership: list[Problem] = []
    logs_read = threading.Event()
    last_step = deadline - _FOR_THE_INSPECTION

    def one_round() -> None:
        # To start is to list the folder of logs, which can hang.
        exporter = Exporter(options, None, repeat=False, hurried=True)
        started.set_result(exporter)
        while not exporter.ready and time.monotonic() < last_step:
            exporter.step()
        with exporter.watch.hub.lock:
            files = [source for source in exporter.watch.sources if isinstance(source, FileSource)]
        look_back(exporter.watch.hub, files, options.timezone)
        logs_read.set()
        membership.extend(membership_problems(exporter.watch, options.timeout, options.timezone))

    thread = threading.Thread(target=one_round, name="check", daemon=True)
    thread.start()
    thread.join(last_step - time.monotonic())
    exporter, has_looked_back = started.result(timeout=0), logs_read.is_set() and not thread.is_alive()
    with exporter.watch.hub.lock, closing(exporter):
        # A source that has just answered may have named others, which must show as not heard.
        exporter.watch.tend()
        status = report(exporter, Inspector(state_dir), deadline - time.monotonic())

    problems = [*status.problems, *membership, *run_as_root()]
    if late := [source.title for source in status.sources if source.state is Health.WAITING]:
        problems.append(Problem(True, [Symptom(late, "no result before the time ran out")], (_OUT_OF_TIME,)))
    elif not has_looked_back:
        text = "their latest lines were not read before the time ran out, so findings may be missing"
        problems.append(Problem(False, [Symptom(["logs"], text)], (_OUT_OF_TIME,)))
        if status.verdict is Verdict.HEALTHY:
            status = msgspec.structs.replace(status, verdict=Verdict.TROUBLE, headline=_LOGS_UNREAD)
    problems.sort(key=lambda problem: not problem.is_failure)
    if failure := next((problem.symptoms[0] for problem in membership if problem.is_failure), None):
        headline = f"The {failure.subjects[0]}: {failure.text}"
        status = msgspec.structs.replace(status, ok=False, verdict=Verdict.TROUBLE, headline=headline)
    return msgspec.structs.replace(status, problems=problems)
