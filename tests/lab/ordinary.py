"""Run this machine's programs as an ordinary user: `nobody` under root, else the present user."""

import os
import pwd
import stat
import sys
from pathlib import Path

from lab.machine import CHECKOUT, IS_ROOT, SYSTEM_PATH

USER = pwd.getpwnam("nobody") if IS_ROOT else pwd.getpwuid(os.geteuid())

_PYTHON_NEEDS = sorted(
    {
        Path(each).resolve()
        for each in (sys.prefix, sys.base_prefix, CHECKOUT / "exporter", CHECKOUT / "tests")
    }
)

# Arguments: FROM TO pairs, "--", the command. The mounts end with the command's namespace.
_BIND = 'while [ "$1" != -- ]; do mount --rbind "$1" "$2"; shift 2; done; shift; exec "$@"'


def as_ordinary(words, env):
    """The command line that runs `words` with no privilege, and with `env` alone."""
    become = ["setpriv", f"--reuid={USER.pw_uid}", f"--regid={USER.pw_gid}", "--clear-groups"]
    variables = [f"{name}={value}" for name, value in ({"PATH": SYSTEM_PATH} | env).items()]
    # A test run that is killed takes the process with it.
    prefix = [*become, "--pdeathsig=KILL"] if IS_ROOT else []
    return [str(word) for word in (*prefix, "env", "-i", *variables, *words)]


def python_as_ordinary(words, env, scratch):
    """The same for this very interpreter, with its packages and this checkout's source.

    Those may lie below a folder that only root can enter. The command then sees, in that folder's
    place, an open one (made in `scratch`) that holds them and nothing else.
    """
    source = f"{CHECKOUT / 'exporter'}:{CHECKOUT / 'tests'}"
    command = as_ordinary([sys.executable, *words], {"PYTHONPATH": source, "LANG": "C.UTF-8"} | env)
    binds, stand_ins = [], {}
    for needed in _PYTHON_NEEDS if IS_ROOT else []:
        if closed := _outermost_closed_parent(needed):
            stand_in = stand_ins.setdefault(closed, scratch / f".open{len(stand_ins)}")
            mount_point = stand_in / needed.relative_to(closed)
            mount_point.mkdir(parents=True, exist_ok=True)
            binds += [needed, mount_point]
    for closed, stand_in in stand_ins.items():
        binds += [stand_in, closed]
    if not binds:
        return command
    return ["unshare", "--mount", "sh", "-ec", _BIND, "-", *map(str, binds), "--", *command]


def give(path):
    """Make a file or folder the ordinary user's own."""
    if IS_ROOT:
        os.chown(path, USER.pw_uid, USER.pw_gid)


def _outermost_closed_parent(path):
    return next((each for each in reversed(path.parents) if not each.stat().st_mode & stat.S_IXOTH), None)
