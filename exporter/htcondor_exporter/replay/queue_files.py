"""Reads the files that `why` is given: saved queues, and the pool's ads that go with them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from fnmatch import fnmatchcase

from htcondor_exporter.formats.matchmaking.circumstances import Growth
from htcondor_exporter.formats.saved_ads import JOB, form_of
from htcondor_exporter.model.metrics import UNKNOWN
from htcondor_exporter.replay.file_kinds import head_of
from htcondor_exporter.replay.inventory import Inventory
from htcondor_exporter.replay.opening import find_files
from htcondor_exporter.replay.saved_queue import SavedMachines, SavedQueue
from htcondor_exporter.replay.snapshots import Snapshots, pool_views
from htcondor_exporter.sources.base import SourceError
from htcondor_exporter.sources.idle.queues import JobQueue


@contextmanager
def saved_queues(
    paths: Sequence[str], schedd: str | None, growth: Growth, on_warning: Callable[[str], None]
) -> Iterator[list[JobQueue]]:
    """The latest queue of each schedd, with the latest view of the pool."""
    with ExitStack() as cleanup:
        account, snapshots = Inventory(), cleanup.enter_context(closing(Snapshots()))
        for file in find_files(paths, account, cleanup):
            if form := form_of(head_of(file.text())):
                snapshots.add(file, form, account)
            if file.error:
                account.warn(file.name, f"cannot be read to its end: {file.error}")
            elif not form and file.name in paths:
                account.warn(file.name, "has no ads")
        for name, problem in account.warnings:
            on_warning(f"{name}: {problem}")

        latest = {each.schedd or UNKNOWN: each for each in snapshots if each.ad_type == JOB}
        if not (names := [name for name in sorted(latest) if fnmatchcase(name, schedd or "*")]):
            whose = f" of {schedd}" if schedd else ""
            raise SourceError(
                f"there are no job ads{whose} in {', '.join(paths)}: give a job such as 12.0, "
                "--user NAME, or the saved output of condor_q -long and condor_status -long"
            )
        views = list(pool_views([each for each in snapshots if each.ad_type != JOB]))
        machines = SavedMachines(snapshots, views[-1][1] if views else ())
        if not machines.slots.count:
            on_warning("no slots were saved: add the output of condor_status -long")
        yield [SavedQueue(name, snapshots, latest[name], machines, growth) for name in names]
