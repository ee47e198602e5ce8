"""What HTCondor's configuration says about this machine."""

import os
from collections.abc import Iterator

import msgspec

from htcondor_exporter.sources.base import SourceError
from htcondor_exporter.sources.fixes import START_HTCONDOR, unreadable


def _open_without_waiting(path: str, flags: int) -> int:
    """A FIFO in a file's place would block for ever, even once the file is back."""
    return os.open(path, flags | os.O_NONBLOCK)


class LocalDaemon(msgspec.Struct, frozen=True):
    """One entry of `DAEMON_LIST`."""

    daemon: str
    """The subsystem in lower case."""
    local_name: str = ""
    name: str = ""
    """Its ad's `Name`."""
    address_file: str = ""
    settings: dict[str, str] = {}
    """The knobs of `sources/knobs.py` that have a value for this daemon."""
    confirmed: bool = False
    """The settings are the daemon's own answer. Until then the defaults are the bindings' own."""

    def address(self) -> str:
        try:
            with open(self.address_file, errors="replace", opener=_open_without_waiting) as file:
                first_line = file.readline().strip()
        except FileNotFoundError as error:
            text = f"the {self.daemon} is not running: {self.address_file} is absent"
            raise SourceError(text, START_HTCONDOR) from error
        except OSError as error:
            raise unreadable(
                f"cannot read {self.address_file}: {error.strerror}", self.address_file, error
            ) from error
        if not first_line.startswith("<"):
            raise SourceError(f"{self.address_file} holds no address")
        return first_line


class Layout(msgspec.Struct, frozen=True):
    machine: str
    collector_hosts: tuple[str, ...] = ()
    daemons: tuple[LocalDaemon, ...] = ()
    """Empty where HTCondor is not configured to run here."""

    def of_kind(self, daemon: str) -> Iterator[LocalDaemon]:
        return (local for local in self.daemons if local.daemon == daemon)
