"""Errors that several sources meet, and the fixes that they carry."""

import errno
import os
from dataclasses import dataclass

from htcondor_exporter.sources.base import Fix, FixStep, SourceError

START_HTCONDOR: Fix = (
    FixStep(
        "Start HTCondor on that machine. If it runs, its MasterLog says why the daemon does not.",
        ("systemctl start condor",),
    ),
)
MEND_CONFIGURATION: Fix = (
    FixStep(
        "Correct that line, or let the exporter's user read that file. Run as that user, this lists the "
        "files once they all load:",
        ("condor_config_val -config",),
    ),
)
NAME_HTCONDOR: Fix = (
    FixStep(
        "Where HTCondor's daemons run, name their configuration:",
        ("CONDOR_CONFIG=/etc/condor/condor_config",),
    ),
    FixStep(
        "Elsewhere, name a central manager or a folder of logs:",
        ("--htcondor.pool=HOST[:PORT]", "--htcondor.log-dir=/var/log/condor"),
    ),
)
FIND_THE_FOLDER: Fix = (
    FixStep(
        "Create or mount the folder, or correct --htcondor.log-dir or --htcondor.user-logs. "
        "This says where HTCondor's logs are:",
        ("condor_config_val LOG",),
    ),
)


@dataclass(frozen=True, kw_only=True)
class GrantAccess(FixStep):
    """The exact command takes a look at the disk, which is left until someone asks for the status."""

    path: str


def unreadable(text: str, path: str | os.PathLike[str], error: OSError, if_absent: Fix = ()) -> SourceError:
    if error.errno == errno.EACCES:
        return SourceError(text, (GrantAccess("Let the exporter's user read it.", path=os.fspath(path)),))
    return SourceError(text, if_absent if error.errno == errno.ENOENT else ())
