"""`htcondor-exporter report`."""

import time
from collections.abc import Sequence

from htcondor_exporter.cli.offline import ignore_local_configuration
from htcondor_exporter.replay.inventory import Inventory
from htcondor_exporter.replay.progress import progress_bar, say
from htcondor_exporter.report.compose import compose
from htcondor_exporter.report.printing import PRINTERS
from htcondor_exporter.report.reading import local_history_files, read_accounts
from htcondor_exporter.settings.sections import Settings
from htcondor_exporter.sources.base import SourceError


def run(
    settings: Settings, paths: Sequence[str], output_format: str, age: float | None, user: str | None
) -> int:
    # An empty variable in a script must not send one user everybody's report.
    if user is not None and not user.strip():
        say("htcondor-exporter: --user needs a name")
        return 2
    try:
        paths = paths or local_history_files(settings.for_runtime().timeout)
    except SourceError as error:
        say(f"error: {error}")
        return 1
    ignore_local_configuration()
    since, zone, inventory = time.time() - age if age else 0, settings.htcondor.timezone, Inventory()
    with progress_bar(inventory):
        accounts = read_accounts(paths, inventory, zone, since, user)

    for file, problem in inventory.warnings:
        say(f"warning: {file}: {problem}")
    if not inventory.read:
        say(f"error: found no history or epoch history in {', '.join(paths)}")
        return 1
    PRINTERS[output_format](compose(accounts, inventory, zone, since, user))
    return 0
