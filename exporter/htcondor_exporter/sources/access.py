"""Which permission this process lacks on the way to a file. It looks, and never tries by writing."""

import os
import pwd
import shlex
from pathlib import Path

from htcondor_exporter.sources.base import Fix, FixStep, SourceError

_BITS = {"r": os.R_OK, "x": os.X_OK}


def user_name() -> str:
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return str(os.geteuid())


def fix_for_reading(path: str) -> Fix:
    """For a file, or a folder that is to be listed. A link's way and its target's must both be open."""
    target = Path(os.path.realpath(path))
    wanted = dict.fromkeys([*reversed(Path(path).parents), *reversed(target.parents)], "x")
    wanted[target] = "rx" if os.path.isdir(target) else "r"
    lacking = {
        each: bits
        for each, bits in wanted.items()
        if os.path.exists(each) and not os.access(each, sum(_BITS[bit] for bit in bits))
    }
    commands = tuple(filter(None, (_chmod(each, bits) for each, bits in lacking.items())))
    user = user_name()
    if not commands:
        return (
            FixStep(f"Its mode lets {user} read it, so look at its ACL, SELinux and the service's sandbox."),
        )
    further = " What lies behind a closed folder cannot be seen yet, so check again afterwards."
    return (
        FixStep("Run this as root:", commands),
        FixStep(
            f"To let in no other user than {user}, use setfacl -m u:{user}:rX instead of chmod."
            + ("" if os.path.exists(target) else further)
        ),
    )


def why_unwritable(folder: Path) -> SourceError | None:
    """What would keep this user from making the state folder, and from using the files in it."""
    nearest = next(each for each in (folder, *folder.parents) if os.path.exists(each))
    user, quoted = user_name(), shlex.quote(str(folder))
    elsewhere = FixStep("Name another folder with --state.dir.")

    def closed(reason: str, command: str) -> SourceError:
        return SourceError(
            reason, (FixStep("Name another folder with --state.dir, or run this as root:", (command,)),)
        )

    if not nearest.is_dir():
        return SourceError(f"{nearest} is not a folder", (elsewhere,))
    room = os.statvfs(nearest)
    if room.f_flag & os.ST_RDONLY:
        return SourceError(f"{nearest} is on a read-only file system", (elsewhere,))
    if nearest != folder and not os.access(nearest, os.X_OK):
        return closed(f"{user} may not enter {nearest}", _chmod(nearest, "x") or f"getfacl {quoted}")
    if not os.access(nearest, os.W_OK | os.X_OK):
        return closed(f"{user} may not write in {nearest}", f"install -d -m 0700 -o {user} {quoted}")
    for file in (folder / "state.json", folder / "state.journal", folder / "lock"):
        if file.exists() and not os.access(file, os.R_OK | os.W_OK):
            return closed(f"{user} may not use {file}", f"chown {user} {shlex.quote(str(file))}")
    if room.f_blocks and not room.f_bavail:
        return SourceError(f"the file system of {nearest} is full", (FixStep("Make room there."),))
    return None


def _chmod(path: Path, bits: str) -> str | None:
    """`None` where the mode is not what stands in the way."""
    status = path.stat()
    is_member = status.st_gid in (os.getegid(), *os.getgroups())
    who, shift = ("u", 6) if status.st_uid == os.geteuid() else ("g", 3) if is_member else ("o", 0)
    missing = "".join(bit for bit in bits if not status.st_mode >> shift & _BITS[bit])
    return f"chmod {who}+{missing} {shlex.quote(str(path))}" if missing else None
