"""One canary: its folder, its submit description, and what its files say of it."""

import os
import secrets
import time
from pathlib import Path

from htcondor_exporter.formats.events import EventReader, JobEvent
from htcondor_exporter.formats.runs import CANARY_ATTRIBUTE
from htcondor_exporter.formats.stamps import Clock
from htcondor_exporter.sources.canary.needs import Canaries, Ending, Mode, Result, Target

FOLDERS = "canary-" + "[0-9a-f]" * 16
"""A glob that matches the canaries' folders, and hardly anything of an admin's."""

_DEFAULTS = {"request_cpus": "1", "request_memory": "64", "request_disk": "1024"}
_MOST_BYTES = 1 << 20
# A shared file system may show the output a moment after the job's end.
_SETTLING_TIME = 3


class Job:
    """It prints its folder's name, which nothing else would."""

    def __init__(self, target: Target, need: Canaries, directory: Path) -> None:
        self.target = target
        self.name = f"canary-{secrets.token_hex(8)}"
        self.path = os.path.join(directory, self.name)
        """Of its folder. A `Path` would intern each name, which Python 3.12 never frees."""
        self._need = need
        self._deadline = time.monotonic() + need.timeout
        self._doubted_since: float | None = None

    @property
    def folder(self) -> Path:
        """For callers of the first release."""
        return Path(self.path)

    def description(self) -> dict[str, str]:
        # Naming Arch and OpSys stops HTCondor from asking for those of the submit host.
        requirements = (
            f'TARGET.Machine == "{self.target.machine}" && TARGET.Arch =!= "" && TARGET.OpSys =!= "WINDOWS"'
        )
        if extra := self._need.commands.get("requirements"):
            requirements += f" && ({extra})"
        return {
            **_DEFAULTS,
            **self._need.commands,
            "executable": "/bin/echo",
            "arguments": self.name,
            "transfer_executable": "false",
            "should_transfer_files": "YES" if self.target.mode is Mode.TRANSFER else "NO",
            "initialdir": self.path,
            "output": "output",
            "log": "log",
            "requirements": requirements,
            "notification": "never",
            "batch_name": "htcondor-exporter-canary",
            # In case the exporter never comes back.
            "periodic_remove": f"time() - QDate > {self._need.timeout:.0f}",
            f"My.{CANARY_ATTRIBUTE}": "true",
        }

    def ending(self) -> Ending | None:
        """`None` while it waits or runs."""
        events = EventReader("", 0, Clock()).feed(self._read("log"), time.time()).entries
        for event in events:
            if event.event == "terminated":
                result = self._result(event)
                return Ending(self.target, result) if result else None
            if event.event == "held":
                return Ending(self.target, Result.HELD, event.hold_code)
        if time.monotonic() > self._deadline or any(event.event == "aborted" for event in events):
            return Ending(self.target, Result.NOT_RUN)
        return None

    def _result(self, termination: JobEvent) -> Result | None:
        if termination.signal is not None:
            return Result.SIGNAL
        if termination.exit_code:
            return Result.EXIT_NONZERO
        # A site's wrapper may print lines of its own.
        if self.name.encode() in (output := self._read("output")):
            return Result.SUCCESS
        self._doubted_since = self._doubted_since or time.monotonic()
        if self.target.mode is Mode.SHARED_FS and time.monotonic() - self._doubted_since < _SETTLING_TIME:
            return None
        return Result.WRONG_OUTPUT if output else Result.EMPTY_OUTPUT

    def _read(self, name: str) -> bytes:
        try:
            with open(os.path.join(self.path, name), "rb") as file:
                return file.read(_MOST_BYTES)
        except FileNotFoundError:
            return b""
