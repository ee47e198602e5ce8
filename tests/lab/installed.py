"""The programs that are already installed on this machine, in the place of a Debian tree."""

import os
import shutil
from pathlib import Path

from lab.machine import SYSTEM_PATH, UnavailableError, run
from lab.ordinary import USER, as_ordinary

_PATH = f"{os.environ.get('PATH', '')}:{SYSTEM_PATH}"


class Installed:
    """Runs everything as one ordinary user, whichever user is asked for."""

    version = "installed"
    daemon_user = USER.pw_name

    def __init__(self, program="condor_master"):
        if not (found := shutil.which(program, path=_PATH)):
            raise UnavailableError(f"{program} is not installed")
        self._release = Path(found).resolve().parents[1]

    @property
    def layout(self):
        """Where HTCondor's programs are: all that is taken from the machine's own configuration."""
        settings = {"RELEASE_DIR": self._release}
        if (self._release / "libexec/condor").is_dir():
            settings["LIBEXEC"] = self._release / "libexec/condor"
        ask = shutil.which("condor_config_val", path=f"{self._release}/bin:{_PATH}")
        for name in ("BIN", "SBIN", "LIB", "LIBEXEC") if ask else ():
            answer = run([ask, name], check=False).stdout.strip()
            if answer and Path(answer).is_dir():
                settings[name] = answer
        return "\n".join(f"{name} = {value}" for name, value in settings.items())

    def command(self, words, *, user=None, cwd="/", env=None):
        """The command line that runs `words`."""
        variables = {"PATH": f"{self._release}/sbin:{self._release}/bin:{_PATH}", "HOME": cwd, **(env or {})}
        return as_ordinary(["sh", "-c", 'cd "$0" && exec "$@"', cwd, *words], variables)
