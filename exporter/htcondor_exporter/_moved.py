"""Keeps the Python names of earlier releases importable from their old paths. Nothing here uses them."""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

# A row is `module` or `module:name`, as it was released and as it is now.
MOVED = {
    "cli.arguments": "settings.flags",
    "cli.loading": "settings.loading",
    "cli.logs": "settings.own_log",
    "cli.replay_summary": "replay.summary",
    "cli.rules": "assets.rules",
    "cli.schema": "settings.schema",
    "cli.serve:once": "cli.once:once",
    "cli.settings": "settings.sections",
    "cli.shown_settings": "settings.shown",
    "cli.systemd": "runtime.systemd",
    "cli.terminal": "diagnosis.terminal",
    "collectors.base": "model.collector",
    "collectors.caps": "model.caps",
    "collectors.custom": "collectors.custom.collector",
    "collectors.custom_definitions": "collectors.custom.definitions",
    "collectors.daemon_statistics": "collectors.daemons.daemon_statistics",
    "collectors.daemons": "collectors.daemons.collector",
    "collectors.daemons:INFO": "collectors.daemons.presence:INFO",
    "collectors.daemons:LAST_HEARD": "collectors.daemons.presence:LAST_HEARD",
    "collectors.daemons:MISSED_UPDATES": "collectors.daemons.presence:MISSED_UPDATES",
    "collectors.daemons:PRESENT": "collectors.daemons.presence:PRESENT",
    "collectors.daemons:SHUT_DOWN": "collectors.daemons.presence:SHUT_DOWN",
    "collectors.daemons:VANISHED": "collectors.daemons.presence:VANISHED",
    "collectors.dagman_deaths": "collectors.dags.deaths",
    "collectors.dagman_deaths:Claim": "collectors.dags.deaths:LoggedDeath",
    "collectors.dagman_deaths:Inquest": "collectors.dags.deaths:DagmanDeaths",
    "collectors.dagman_deaths:Witness": "collectors.dags.deaths:DagmanAd",
    "collectors.dags": "collectors.dags.collector",
    "collectors.events": "collectors.events.collector",
    "collectors.events:HELD": "collectors.events.findings:HELD",
    "collectors.events:KILLED": "collectors.events.findings:KILLED",
    "collectors.events:LOST": "collectors.events.findings:LOST",
    "collectors.findings": "model.findings",
    "collectors.hooks": "collectors.hooks.collector",
    "collectors.jobs": "collectors.jobs.collector",
    "collectors.jobs:JOBS_HELD": "collectors.jobs.held:JOBS_HELD",
    "collectors.log_findings": "collectors.logs.findings",
    "collectors.logs": "collectors.logs.collector",
    "collectors.machines": "collectors.machines.collector",
    "collectors.memory": "model.memory",
    "collectors.metrics": "model.metrics",
    "collectors.negotiator": "collectors.negotiator.collector",
    "collectors.peers": "collectors.machines.peers",
    "collectors.readings": "model.readings",
    "collectors.roster": "collectors.daemons.membership",
    "collectors.roster:Roster": "collectors.daemons.membership:Membership",
    "collectors.roster:Witness": "collectors.daemons.membership:CollectorView",
    "collectors.run_sampler": "collectors.shadows.run_sampler",
    "collectors.schedd_statistics": "collectors.daemons.schedd_statistics",
    "collectors.shadows": "collectors.shadows.collector",
    "collectors.statistic": "model.statistic",
    "collectors.tally": "model.tally",
    "collectors.unrequested": "collectors.jobs.unrequested",
    "runtime.advice": "diagnosis.advice",
    "runtime.check": "diagnosis.check",
    "runtime.inspection": "diagnosis.inspection",
    "runtime.page": "runtime.metrics_page",
    "runtime.page:Page": "runtime.metrics_page:MetricsPage",
    "runtime.replay": "replay.playback",
    "runtime.replay_backfill": "replay.backfill",
    "runtime.report": "diagnosis.live_status",
    "runtime.status": "diagnosis.status",
    "runtime.status:FindingGroup": "diagnosis.verdict:FindingGroup",
    "runtime.status:Sighting": "diagnosis.verdict:Sighting",
    "runtime.status:ShownSetting": "runtime.options:ShownSetting",
    "runtime.watch": "runtime.supervisor",
    "runtime.watch:Watch": "runtime.supervisor:Supervisor",
    "runtime.wording": "diagnosis.wording",
    "sources.ads.agenda": "sources.ads.schedule",
    "sources.ads.agenda:Agenda": "sources.ads.schedule:QuerySchedule",
    "sources.base:Step": "sources.base:FixStep",
    "sources.canary.rota": "sources.canary.schedule",
    "sources.canary.rota:Rota": "sources.canary.schedule:CanarySchedule",
    "sources.files.feed:rivals": "sources.files.feed:preferred_files",
    "sources.files.glance": "sources.files.sampling",
    "sources.files.glance:Glance": "sources.files.sampling:FileSample",
    "sources.files.glance:glance_at": "sources.files.sampling:sample_file",
    "sources.files.tailer:Step": "sources.files.tailer:Chunk",
    "sources.saved": "replay",
    "sources.saved.account": "replay.inventory",
    "sources.saved.account:Account": "replay.inventory:Inventory",
    "sources.saved.answers": "replay.saved_pool",
    "sources.saved.copies": "replay.duplicate_files",
    "sources.saved.kinds": "replay.file_kinds",
    "sources.saved.logs": "replay.saved_log",
    "sources.saved.opening": "replay.opening",
    "sources.saved.repeats": "replay.duplicate_events",
    "sources.saved.rivals": "replay.duplicate_jobs",
    "sources.saved.rivals:Rival": "replay.duplicate_jobs:EndedJobs",
    "sources.saved.snapshots": "replay.snapshots",
    "sources.saved.stream": "replay.stream",
    "sources.saved.survey": "replay.survey",
    "sources.saved.timeline": "replay.timeline",
    "sources.saved.timeline:Step": "replay.timeline:TimedDelivery",
}

_PREFIX = f"{__package__}."
_OLD_MODULES = {_PREFIX + old.partition(":")[0] for old in MOVED}


def _forward(module: ModuleType) -> None:
    """Let the module find, when asked, the names that it no longer has."""
    old = module.__name__.removeprefix(_PREFIX)

    def moved_attribute(name: str) -> object:
        new_module, _, new_name = MOVED.get(f"{old}:{name}", MOVED.get(old, "")).partition(":")
        if new_module and name == "__all__":
            names = [*vars(importlib.import_module(_PREFIX + new_module))]
            names += [row.partition(":")[2] for row in MOVED if row.startswith(f"{old}:")]
            return [each for each in names if not each.startswith("_")]
        if not new_module or name.startswith("__"):
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(_PREFIX + new_module), new_name or name)

    vars(module)["__getattr__"] = moved_attribute


class _ForwardingLoader(SourceFileLoader):
    """Runs the module's file, if it still has one."""

    def exec_module(self, module: ModuleType) -> None:
        if self.path:
            super().exec_module(module)
        _forward(module)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _OLD_MODULES:
            return None
        spec = PathFinder.find_spec(name, path)
        # A folder that an upgrade left behind, with only its __pycache__, has no origin.
        if not spec or not spec.origin:
            spec = ModuleSpec(name, None, is_package=any(old.startswith(f"{name}.") for old in _OLD_MODULES))
        spec.loader = _ForwardingLoader(name, spec.origin or "")
        return spec


def install() -> None:
    sys.meta_path.insert(0, _Finder())
