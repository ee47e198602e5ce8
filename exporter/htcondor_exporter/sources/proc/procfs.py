"""The few files of /proc that we read. A process may end between any two reads."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_TICKS = os.sysconf("SC_CLK_TCK")
_PAGE_SIZE = os.sysconf("SC_PAGE_SIZE")


@dataclass(frozen=True, slots=True)
class ProcessStat:
    pid: int
    parent: int
    command: str
    """Cut to 15 characters by the kernel."""
    started: float
    """In seconds since boot."""
    cpu_seconds: float
    resident_bytes: int


class Procfs:
    def __init__(self, root: Path) -> None:
        self.root = root

    def boot_time(self) -> float:
        with open(self._path("stat"), "rb") as file:
            found = re.search(rb"^btime (\d+)", file.read(), re.MULTILINE)
        if not found:
            raise OSError(0, "its stat file has no btime")
        return int(found[1])

    def processes(self) -> list[ProcessStat]:
        """All but the dead."""
        return [stat for name in os.listdir(self.root) if name.isdigit() and (stat := self.stat(int(name)))]

    def stat(self, pid: int) -> ProcessStat | None:
        head, _, tail = self._read(f"{pid}/stat").rpartition(b") ")
        fields = tail.split()
        if len(fields) < 22 or fields[0] in (b"Z", b"X"):
            return None
        return ProcessStat(
            pid,
            parent=int(fields[1]),
            command=head.partition(b" (")[2].decode(errors="replace"),
            started=int(fields[19]) / _TICKS,
            cpu_seconds=(int(fields[11]) + int(fields[12])) / _TICKS,
            resident_bytes=int(fields[21]) * _PAGE_SIZE,
        )

    def arguments(self, pid: int) -> list[str]:
        return self._read(f"{pid}/cmdline").decode(errors="replace").removesuffix("\0").split("\0")

    def open_fds(self, pid: int) -> int | None:
        with suppress(OSError):
            # From Linux 6.2 anyone may read the count as the folder's size. A folder on a real
            # file system has a size too, but one that means nothing: only procfs has 1 KiB blocks.
            stat = os.stat(self._path(f"{pid}/fd"))
            if stat.st_size and stat.st_blksize == 1024 and not stat.st_blocks:
                return stat.st_size
        return self.listed_fds(pid)

    def listed_fds(self, pid: int) -> int | None:
        try:
            return len(os.listdir(self._path(f"{pid}/fd"))) or None
        except OSError:
            return None

    def max_fds(self, pid: int) -> int | None:
        found = re.search(rb"^Max open files +(\d+)", self._read(f"{pid}/limits"), re.MULTILINE)
        return int(found[1]) if found else None

    def lock_holders(self, path: str) -> list[int]:
        try:
            stat = os.stat(path)
        except OSError:
            return []
        file = f"{os.major(stat.st_dev):02x}:{os.minor(stat.st_dev):02x}:{stat.st_ino}"
        return [int(pid) for pid in re.findall(rf"WRITE +(\d+) {file} ", self._read("locks").decode())]

    def _path(self, name: str) -> str:
        """Not a `Path`, which interns its parts: each poll would use up places in Python's table of those."""
        return f"{self.root}/{name}"

    def _read(self, name: str) -> bytes:
        try:
            with open(self._path(name), "rb", buffering=0) as file:
                return file.read()
        except OSError:
            return b""
