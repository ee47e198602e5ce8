"""What HTCondor calls its files, and their rotated siblings."""

import contextlib
import os
import re
from typing import NamedTuple

from htcondor_exporter.sources.files.needs import FileKind, FileSpec


class DefaultFile(NamedTuple):
    log: str
    """The default base name, which is the `log` label."""
    daemon: str
    knob: str
    kind: FileKind = FileKind.DAEMON_LOG
    per_slot: bool = False


DEFAULT_FILES = (
    DefaultFile("MasterLog", "master", "MASTER_LOG"),
    DefaultFile("CollectorLog", "collector", "COLLECTOR_LOG"),
    DefaultFile("NegotiatorLog", "negotiator", "NEGOTIATOR_LOG"),
    DefaultFile("SchedLog", "schedd", "SCHEDD_LOG"),
    DefaultFile("ShadowLog", "shadow", "SHADOW_LOG"),
    DefaultFile("StartLog", "startd", "STARTD_LOG"),
    DefaultFile("StarterLog", "starter", "STARTER_LOG", per_slot=True),
    DefaultFile("SharedPortLog", "shared_port", "SHARED_PORT_LOG"),
    DefaultFile("JobRouterLog", "job_router", "JOB_ROUTER_LOG"),
    DefaultFile("CredLog", "credd", "CREDD_LOG"),
    DefaultFile("DefragLog", "defrag", "DEFRAG_LOG"),
    DefaultFile("HADLog", "had", "HAD_LOG"),
    DefaultFile("ReplicationLog", "replication", "REPLICATION_LOG"),
    DefaultFile("EventLog", "schedd", "EVENT_LOG", FileKind.EVENT_LOG),
    DefaultFile("history", "schedd", "HISTORY", FileKind.HISTORY),
    DefaultFile("epoch_history", "schedd", "JOB_EPOCH_HISTORY", FileKind.EPOCH_HISTORY),
)

_ROTATED = re.compile(
    r"(?P<base>.+)(?:\.old|\.(?P<stamp>\d{8}T\d{6})|\.(?P<number>\d{1,6})|-(?P<date>\d{8}(?:\d\d)?))"
)
_NO_LOG = re.compile(r".*(?:\.(?:gz|bz2|xz|zst|zip|tar|tgz|lock|bak|save|orig|copy|sw.|tmp|txt|log)|~)")
_LOCAL_NAME = re.compile(r"[A-Za-z][\w-]*")


class Rotation(NamedTuple):
    base: str
    """The name that the file had while it was written."""
    order: tuple[int, str]
    """Sorts the siblings of one log, oldest first."""
    named_by_second: bool
    """A second rotation in the same second would have taken the same name."""


def rotation_of(name: str, slot_stem: str | None = None) -> Rotation | None:
    """`None` for a file that is not rotated. Under `slot_stem`, `StarterLog.12.0` is the log of a job."""
    found = _ROTATED.fullmatch(name)
    if found is None or (slot_stem and re.fullmatch(rf"{re.escape(slot_stem)}\.\d+(?:\.\d+)?", name)):
        return None
    order = (-int(found["number"] or 0), found["stamp"] or found["date"] or "")
    return Rotation(found["base"], order, bool(found["stamp"]))


def is_slot_log(name: str, stem: str) -> bool:
    return name.startswith(f"{stem}.") and not _NO_LOG.fullmatch(name)


def specs_in(directory: str | os.PathLike[str]) -> list[FileSpec]:
    """The default names there, whether or not they exist yet, and the logs of second daemons that do."""
    folder = os.path.abspath(directory)
    names: list[str] = []
    # Each source says for itself that the folder cannot be read.
    with contextlib.suppress(OSError):
        names = sorted(os.listdir(folder))
    specs = []
    for log, daemon, _, kind, per_slot in DEFAULT_FILES:
        path = os.path.join(folder, log)
        specs.append(FileSpec(kind, path, log, daemon, per_slot=per_slot, presumed=True))
        if kind is FileKind.DAEMON_LOG and not per_slot:
            suffixes = [name[len(log) + 1 :] for name in names if is_slot_log(name, log)]
            specs += [
                FileSpec(kind, f"{path}.{suffix}", log, daemon, local_name=suffix)
                for suffix in suffixes
                if _LOCAL_NAME.fullmatch(suffix) and not rotation_of(f"{log}.{suffix}")
            ]
    return specs
