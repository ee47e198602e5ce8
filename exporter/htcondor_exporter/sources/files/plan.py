"""Which files the local daemons write, by their settings."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath

from htcondor_exporter.sources.files.names import DEFAULT_FILES, DefaultFile
from htcondor_exporter.sources.files.needs import FileKind, FileSpec
from htcondor_exporter.sources.knobs import PARTIAL_EVENT_LOG
from htcondor_exporter.sources.layout import Layout, LocalDaemon

_DEFAULT_TIME_FORMAT = "%m/%d/%y %H:%M:%S"
_BY_KNOB = {default.knob: default for default in DEFAULT_FILES}


def configured_files(layout: Layout) -> list[FileSpec]:
    """Each once, though two daemons may share it. What goes to syslog or a stream is left out."""
    by_path: dict[str, FileSpec] = {}
    for local in sorted(layout.daemons, key=lambda local: local.local_name):
        for spec in _files_of(local):
            if spec.path.startswith("/") and not spec.path.startswith("/dev/"):
                by_path.setdefault(spec.path, spec)
    return [_without_schedd_if_shared(spec, layout) for spec in by_path.values()]


def _without_schedd_if_shared(spec: FileSpec, layout: Layout) -> FileSpec:
    """An event does not name its schedd. A log without one displaces each history, so no job counts twice."""
    writers = [
        local
        for local in layout.of_kind("schedd")
        if local.settings.get("EVENT_LOG") == spec.path
        or (PARTIAL_EVENT_LOG in local.settings and not spec.local_name)
    ]
    return replace(spec, schedd="") if spec.kind is FileKind.EVENT_LOG and len(writers) > 1 else spec


def _files_of(local: LocalDaemon) -> Iterator[FileSpec]:
    settings = local.settings
    schedd = local.name if local.daemon == "schedd" else ""
    time_format = settings.get("DEBUG_TIME_FORMAT", _DEFAULT_TIME_FORMAT).strip('"')
    to_syslog = settings.get("LOG_TO_SYSLOG", "").lower() == "true"
    for knob, path in settings.items():
        default = _BY_KNOB.get(knob)
        if not default and knob == f"{local.daemon.upper()}_LOG":
            default = DefaultFile(PurePath(path).name, local.daemon, knob)
        if default and not (to_syslog and default.kind is FileKind.DAEMON_LOG):
            yield FileSpec(
                default.kind,
                path,
                default.log,
                default.daemon,
                local.local_name,
                schedd,
                per_slot=default.per_slot,
                time_format=None if time_format.strip() == _DEFAULT_TIME_FORMAT else time_format,
            )
