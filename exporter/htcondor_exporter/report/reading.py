"""Finds this host's history files, and reads saved ones into a report's accounts."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import tzinfo
from pathlib import Path

from htcondor_exporter.collectors.runs.ended_run import EndedRun
from htcondor_exporter.collectors.runs.reader import RunReader
from htcondor_exporter.replay.inventory import Inventory
from htcondor_exporter.replay.survey import replay_steps
from htcondor_exporter.report.accounts import Accounts
from htcondor_exporter.sources.base import SourceError, SourceKey
from htcondor_exporter.sources.bindings.client import Budget, Client
from htcondor_exporter.sources.bindings.requests import ReadConfiguration
from htcondor_exporter.sources.bindings.workers import Workers
from htcondor_exporter.sources.files.names import rotation_of
from htcondor_exporter.sources.files.needs import Batch, FileKind, HistoryRecords
from htcondor_exporter.sources.files.plan import configured_files

_NEEDS = (
    HistoryRecords(FileKind.EPOCH_HISTORY),
    HistoryRecords(FileKind.HISTORY, unless=FileKind.EPOCH_HISTORY),
)


def local_history_files(timeout: float) -> list[str]:
    """Those that HTCondor's configuration names, with their rotated siblings. Raises `SourceError`."""
    with closing(Workers()) as workers:
        layout = Client(workers, lambda _: None).call(ReadConfiguration(), Budget(timeout))
    kinds = [need.kind for need in _NEEDS]
    paths = [Path(spec.path) for spec in configured_files(layout) if spec.kind in kinds] if layout else []
    if not paths:
        raise SourceError("no schedd keeps a history here: run this on an access point, or name the files")
    if files := [file for path in paths for file in _generations(path)]:
        return files
    raise SourceError(f"no job has ended here yet: there is no {' or '.join(map(str, paths))}")


def _generations(path: Path) -> Iterator[str]:
    try:
        names = sorted(os.listdir(path.parent))
    except OSError as error:
        raise SourceError(f"cannot read {path.parent}: {error.strerror}") from error
    for name in names:
        rotation = rotation_of(name)
        if path.name in (name, rotation and rotation.base):
            yield str(path.parent / name)


def read_accounts(
    paths: Sequence[str], inventory: Inventory, zone: tzinfo | None, since: float, user: str | None
) -> Accounts:
    """Of the runs that ended from `since` on. `user` may be given with or without the domain."""
    accounts = Accounts()
    readers: defaultdict[SourceKey, RunReader] = defaultdict(lambda: RunReader({}))
    for step in replay_steps(paths, _NEEDS, lambda *_: (), inventory, zone):
        reader = readers[step.key]
        for batch in step.records.values():
            assert isinstance(batch, Batch)
            timed, ended = None, 0.0
            for record, item in reader.read(batch):
                if record is not timed:
                    timed, ended = record, record.time or batch.time
                if ended < since or (user and not _is_same_user(user, item.user)):
                    continue
                if isinstance(item, EndedRun):
                    accounts.add_run(item, ended)
                else:
                    accounts.add_transfer(item)
    # A folder such as SPOOL holds much that a report has no use for.
    wanted = {*paths, *(file.name for file in inventory.read)}
    inventory.warnings = [
        warning
        for warning in inventory.warnings
        if warning.file in wanted or "hist" in Path(warning.file).name.lower() or os.path.isdir(warning.file)
    ]
    return accounts


def _is_same_user(one: str, other: str) -> bool:
    if "@" in one and "@" in other:
        return one == other
    return one.partition("@")[0] == other.partition("@")[0]
