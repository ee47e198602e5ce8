"""Fixes for what goes wrong on this machine, warnings of what fails quietly, and what more could be seen."""

import os
import zoneinfo
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from datetime import UTC, datetime, timedelta, tzinfo

from htcondor_exporter.collectors.process import FDS_READABLE
from htcondor_exporter.diagnosis.inspection import Inspection
from htcondor_exporter.diagnosis.status import Problem, Suggestion, Symptom
from htcondor_exporter.formats.runs import Outcome
from htcondor_exporter.runtime.exporter import Exporter
from htcondor_exporter.sources.base import Fix, FixStep, SourceKey
from htcondor_exporter.sources.files.needs import FileSpec
from htcondor_exporter.sources.files.sampling import FileSample
from htcondor_exporter.sources.fixes import START_HTCONDOR
from htcondor_exporter.sources.layout import Layout, LocalDaemon

_LEAST_RUNS_TO_JUDGE = 5
_RECONFIGURE = "Add this to HTCondor's configuration here, and run condor_reconfig:"

_COUNT_DESCRIPTORS: Fix = (
    FixStep(
        "Before Linux 6.2 that takes a capability, which a small unit of its own holds. Run this as root:",
        ("systemctl enable --now htcondor-exporter-fds.service",),
    ),
)


def fix_for(key: SourceKey, error: str, inspection: Inspection) -> Fix:
    """The exact fix that a look at the disk has found for a source's error, if there is one."""
    return inspection.permissions.get(error, ())


def warnings(exporter: Exporter, inspection: Inspection, *, master_runs: bool | None) -> Iterator[Problem]:
    if master_runs is False:
        yield _warning("master", "this configuration's condor_master does not run", START_HTCONDOR)
    yield from _wrong_zones(inspection.files, exporter.options.timezone)

    readable = next((f.series for f in exporter.page.families if f.metric is FDS_READABLE), {})
    if daemons := sorted(name or daemon for (daemon, name), value in readable.items() if not value):
        text = f"cannot be counted for {', '.join(daemons)}, so HTCondorFileDescriptorsHigh cannot fire"
        yield _warning("descriptors", text, _COUNT_DESCRIPTORS)

    loss = "a restart would lose the counters and the place in each log"
    if error := inspection.state_error:
        yield _warning("state", f"{error}, so {loss}", error.fix)
    elif exporter.state_saved is False:
        step = FixStep("The exporter's log says why, unless the disk is only slow.")
        yield _warning("state", f"it is not saved, so {loss}", (step,))
    if exporter.reload_failed:
        step = FixStep(
            "The exporter's log and --config.check name the mistake. Correct it, and reload again."
        )
        yield _warning("settings", "the last reload met a bad file, so the old settings stand", (step,))
    if not inspection.is_complete:
        step = FixStep("If it stays so, look for a hung mount under the logs or the state folder.")
        yield _warning(
            "files", "permissions, time zones and the state folder were not inspected in time", (step,)
        )


def _for_shadows_too(schedd: LocalDaemon, knob: str, path: str, *more: str) -> FixStep:
    """Shadows do not see `LOCALNAME.KNOB`, but they inherit their schedd's environment."""
    if not (name := schedd.local_name):
        return FixStep(_RECONFIGURE, (f"{knob} = {path}", *more))
    return FixStep(
        f"Add this to HTCondor's configuration here, in place of any {name}.{knob}. If {name}_ENVIRONMENT "
        "is set already, add the variable to it. Then restart that schedd:",
        (f'{name}_ENVIRONMENT = "_CONDOR_{knob}={path}.{name}"', *more),
    )


def suggestions(layout: Layout, collectors: Collection[str], inspection: Inspection) -> Iterator[Suggestion]:
    for schedd in layout.of_kind("schedd"):
        if "events" in collectors and "EVENT_LOG" not in schedd.settings:
            formatting = "EVENT_LOG_FORMAT_OPTIONS = ISO_DATE UTC SUB_SECOND"
            gain = f"Each hold, eviction and shadow exception of the jobs on {schedd.name}, as it happens"
            yield Suggestion(gain, (_for_shadows_too(schedd, "EVENT_LOG", "$(LOG)/EventLog", formatting),))
        if {"machines", "runs", "shadows"} & set(collectors) and "JOB_EPOCH_HISTORY" not in schedd.settings:
            gain = f"The outcome and machine of every run on {schedd.name}, not only of a job's last"
            yield Suggestion(gain, (_for_shadows_too(schedd, "JOB_EPOCH_HISTORY", "$(SPOOL)/epoch_history"),))

    outcomes = sum((sample.outcomes or Counter() for sample in inspection.files.values()), Counter[Outcome]())
    unjudged = outcomes[Outcome.SUCCESS_UNCHECKED]
    exited_0 = unjudged + outcomes[Outcome.SUCCESS] + outcomes[Outcome.EMPTY_OUTPUT]
    if "canary" not in collectors and exited_0 >= _LEAST_RUNS_TO_JUDGE and unjudged > exited_0 / 2:
        yield Suggestion(
            f"Machines that lose jobs' output: it cannot be judged for {unjudged} of the latest {exited_0} "
            "runs that exited 0",
            (
                FixStep(
                    "Turn on the canary, which submits a tiny job to each machine in turn:",
                    ("--collector.canary",),
                ),
            ),
        )


def run_as_root() -> Iterator[Problem]:
    if os.geteuid() == 0:
        command = "sudo -u htcondor-exporter htcondor-exporter check "
        command += "--config.file=/etc/htcondor-exporter/config.yml"
        step = FixStep(
            "Check as the user that the exporter runs as, with its settings. For the packages:", (command,)
        )
        yield _warning("user", "root may read what the exporter's own user may not", (step,))


def _wrong_zones(files: Mapping[FileSpec, FileSample], zone: tzinfo | None) -> Iterator[Problem]:
    by_offset: defaultdict[timedelta, list[FileSpec]] = defaultdict(list)
    for spec, sample in files.items():
        if sample.shift:
            assumed = datetime.fromtimestamp(sample.modified, UTC).astimezone(zone).utcoffset() or timedelta()
            by_offset[assumed + timedelta(seconds=sample.shift)].append(spec)
    for offset, specs in by_offset.items():
        shift = files[specs[0]].shift or 0
        way = "in the future" if shift > 0 else "in the past"
        text = f"the stamps are in {_offset_text(offset)}, and are read as {abs(shift) / 3600:g} h {way}"
        flag = f"--htcondor.timezone={_zone_with(offset, files[specs[0]].modified)}"
        fix = (
            FixStep(
                "Name the daemons' zone. This one fits now; the region's own name follows daylight time:",
                (flag,),
            ),
            FixStep(
                "If the daemons differ in their zones, have them write none:", ("LOGS_USE_TIMESTAMP = true",)
            ),
        )
        yield Problem(False, [Symptom([spec.log for spec in specs], text)], fix)


def _offset_text(offset: timedelta) -> str:
    hours, minutes = divmod(abs(offset) // timedelta(minutes=1), 60)
    return f"UTC{'-' if offset < timedelta() else '+'}{hours:02}:{minutes:02}"


def _zone_with(offset: timedelta, moment: float) -> str:
    hours = offset / timedelta(hours=1)
    if hours.is_integer():
        # The names under Etc have the opposite sign.
        return f"Etc/GMT{-hours:+.0f}" if hours else "UTC"
    names = sorted(name for name in zoneinfo.available_timezones() if "/" in name)
    fitting = (n for n in names if datetime.fromtimestamp(moment, zoneinfo.ZoneInfo(n)).utcoffset() == offset)
    return next(fitting, "REGION/CITY")


def _warning(subject: str, text: str, fix: Fix) -> Problem:
    return Problem(False, [Symptom([subject], text)], fix)
