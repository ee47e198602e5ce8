"""`htcondor-exporter replay`."""

import sys
from collections.abc import Sequence

from htcondor_exporter.cli.offline import ignore_local_configuration
from htcondor_exporter.diagnosis.verdict import EXIT_STATUS_FOR_TROUBLE, Verdict, verdict_of
from htcondor_exporter.replay.backfill import Backfill
from htcondor_exporter.replay.inventory import Inventory
from htcondor_exporter.replay.playback import replay
from htcondor_exporter.replay.progress import progress_bar, say
from htcondor_exporter.replay.summary import groups_of, print_json, print_summary
from htcondor_exporter.runtime.hub import Hub
from htcondor_exporter.runtime.metrics_page import MetricsPage
from htcondor_exporter.settings.sections import Settings


def run(
    settings: Settings, paths: Sequence[str], output_format: str, *, fail_on_trouble: bool = False
) -> int:
    ignore_local_configuration()
    hub, zone = Hub(settings.selection, settings.caps), settings.htcondor.timezone
    target_labels = {"job": settings.backfill.job, "instance": settings.backfill.instance}
    backfill = Backfill(hub, settings.backfill.step, target_labels) if output_format == "backfill" else None
    account = Inventory()
    with progress_bar(account):
        faults = replay(hub, paths, account, zone, backfill)

    # A summary has what was left out in its own text.
    for file, why in account.left_out if output_format not in ("summary", "json") or not account.read else ():
        say(f"note: {file}: left out: {why}")
    for file, problem in account.warnings:
        say(f"warning: {file}: {problem}")
    for fault in faults:
        say(f"error: {fault}")
    if not account.read:
        say(f"error: nothing could be read in {', '.join(paths)}")
        return 1

    if backfill:
        sys.stdout.buffer.writelines(backfill.finish())
    elif output_format == "metrics":
        sys.stdout.buffer.write(MetricsPage(hub.families()).body())
    elif output_format == "json":
        print_json(account, hub.findings)
    else:
        print_summary(account, hub.findings, zone)
    if fail_on_trouble and verdict_of(groups_of(account, hub.findings)) is Verdict.TROUBLE:
        return EXIT_STATUS_FOR_TROUBLE
    return 1 if faults else 0
