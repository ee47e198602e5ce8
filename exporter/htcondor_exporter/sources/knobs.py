"""Which of HTCondor's knobs matter here, and how a daemon would look them up."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import PurePath

from htcondor_exporter.sources.layout import Layout, LocalDaemon

HOOK_KINDS = {
    "startd": ("FETCH_WORK", "REPLY_FETCH", "EVICT_CLAIM"),
    "starter": ("PREPARE_JOB", "PREPARE_JOB_BEFORE_TRANSFER", "UPDATE_JOB_INFO", "JOB_EXIT"),
    "shadow": ("SHADOW_PREPARE_JOB",),
    "job_router": ("TRANSLATE_JOB", "UPDATE_JOB_INFO", "JOB_EXIT", "JOB_FINALIZE", "JOB_CLEANUP"),
}
"""By the subsystem that runs them."""
JOB_PROCESSES = {"schedd": "shadow", "startd": "starter"}
"""What a daemon starts for each job."""
PARTIAL_EVENT_LOG = "PARTIAL_EVENT_LOG"
"""Stands in a schedd's settings in place of an `EVENT_LOG` that its shadows do not write to."""

_OF_EVERY_DAEMON = ("LOG", "DEBUG_TIME_FORMAT", "LOG_TO_SYSLOG")
_OF_DAEMON = {
    "master": ("LOCK", "MASTER_INSTANCE_LOCK"),
    "collector": ("COLLECTOR_QUERY_WORKERS", "SPOOL"),
    "negotiator": ("SPOOL",),
    "schedd": ("SCHEDD_QUERY_WORKERS", "SPOOL", "EVENT_LOG", "HISTORY", "JOB_EPOCH_HISTORY"),
    "startd": ("EXECUTE",),
}
_KNOWN = {*_OF_DAEMON, "shared_port"}


def read_layout(config: Mapping[str, str], is_folder: Callable[[str], bool]) -> Layout:
    """`config` has its names in upper case."""
    machine = config.get("FULL_HOSTNAME", "")
    entries = list(dict.fromkeys(["MASTER", *_items(config.get("DAEMON_LIST", "").upper())]))
    # MASTER alone is the default, and so what a machine with only the tools has.
    if len(entries) == 1 and not is_folder(config.get("LOG", "")):
        entries = []
    elif "SHARED_PORT" not in entries and config.get("USE_SHARED_PORT", "").lower() == "true":
        entries.append("SHARED_PORT")
    return Layout(
        machine,
        tuple(dict.fromkeys(_items(config.get("COLLECTOR_HOST", "")))),
        tuple(local for entry in entries if (local := _daemon(config, entry, machine))),
    )


def read_settings(config: Mapping[str, str], daemon: str, local_name: str) -> dict[str, str]:
    names = (*_OF_EVERY_DAEMON, *_OF_DAEMON.get(daemon, ()))
    settings = {name: _look_up(config, name, local_name, daemon) for name in names}
    settings |= _hooks(config, daemon, local_name, daemon)
    if daemon == "schedd" and _shadows_miss_event_log(config, local_name):
        settings[PARTIAL_EVENT_LOG] = settings.pop("EVENT_LOG")

    log_knob = f"{daemon.upper()}_LOG"
    if local_name:
        default = f"{settings['LOG']}/{local_name.capitalize()}Log"
        settings[log_knob] = config.get(f"{local_name.upper()}.{log_knob}") or default
    else:
        settings[log_knob] = _look_up(config, log_knob, daemon)

    if child := JOB_PROCESSES.get(daemon):
        settings[f"{child.upper()}_LOG"] = _look_up(config, f"{child.upper()}_LOG", child)
        settings |= _hooks(config, child, child)
    return {name: value for name, value in settings.items() if value}


def _shadows_miss_event_log(config: Mapping[str, str], local_name: str) -> bool:
    """A shadow does not see what is set for its schedd alone, and it is the shadow that logs a job's end."""
    scoped = (f"{scope.upper()}.EVENT_LOG" for scope in (local_name, "schedd") if scope)
    own = next((config[name] for name in scoped if name in config), None)
    return bool(own) and own != config.get("SHADOW.EVENT_LOG")


def _daemon(config: Mapping[str, str], entry: str, machine: str) -> LocalDaemon | None:
    program = PurePath(config.get(entry, "")).name
    if entry.lower() not in _KNOWN and not program.startswith("condor_"):
        return None
    daemon = entry.lower() if entry.lower() in _KNOWN else program.removeprefix("condor_")
    named = re.search(r"-local-name\s+([\w.-]+)", config.get(f"{entry}_ARGS", ""))
    local_name = named[1] if named else "" if daemon == entry.lower() else entry

    address_knob = f"{daemon}_ADDRESS_FILE".upper()
    if local_name:
        address_file = config.get(f"{local_name.upper()}.{address_knob}", "")
    else:
        address_file = _look_up(config, address_knob, daemon)
    name = _look_up(config, f"{daemon}_NAME".upper(), local_name, daemon) or machine
    if "@" not in name and name not in (machine, machine.partition(".")[0]):
        name = f"{name}@{machine}"
    return LocalDaemon(daemon, local_name, name, address_file, read_settings(config, daemon, local_name))


def _hooks(config: Mapping[str, str], runner: str, *scopes: str) -> dict[str, str]:
    endings = tuple(f"_HOOK_{kind}" for kind in HOOK_KINDS.get(runner, ()))
    names = {name for name in _unscoped_names(config) if name.endswith(endings)}
    if names and runner == "startd":
        # Any job may choose a starter's hook, but only the configuration chooses a startd's.
        choices = {name for name in _unscoped_names(config) if name.endswith("_JOB_HOOK_KEYWORD")}
        keywords = {_look_up(config, name, *scopes).upper() for name in choices}
        names = {name for name in names if name.rpartition("_HOOK_")[0] in keywords}
    return {name: _look_up(config, name, *scopes) for name in sorted(names)}


def _unscoped_names(config: Mapping[str, str]) -> Iterator[str]:
    return (name.rpartition(".")[2] for name in config)


def _look_up(config: Mapping[str, str], name: str, *scopes: str) -> str:
    """`SCHEDD.X` beats `X`."""
    candidates = [*(f"{scope.upper()}.{name}" for scope in scopes if scope), name]
    return next((config[candidate] for candidate in candidates if candidate in config), "")


def _items(text: str) -> list[str]:
    return text.replace(",", " ").split()
