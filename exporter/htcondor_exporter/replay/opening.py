"""From the paths on a command line to text, however it was packed and saved."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import webencodings
from xopen import xopen

from htcondor_exporter.replay.inventory import Inventory

_BLOCK = 1 << 16
_STANDARD_INPUT = "-"


@dataclass(eq=False)
class SavedFile:
    name: str
    """As the user would write it."""
    path: Path
    size: int
    modified: float
    on_read: Callable[[int], None]
    """Is told of the bytes that are taken from the disk."""
    error: str | None = None
    """Why it could not be read to its end."""

    @property
    def folder(self) -> Path:
        return Path(os.path.abspath(self.name)).parent

    def text(self) -> Iterator[str]:
        """In pieces that may end anywhere. Lines end in `\\n` alone."""
        pieces, _ = webencodings.iter_decode(self._bytes(), webencodings.UTF8)
        return (piece.replace("\r", "" if "\n" in piece else "\n") for piece in pieces)

    def _bytes(self) -> Iterator[bytes]:
        # The last block is given after the file is closed, so that many small files can be read side by side.
        block = b""
        try:
            # By its descriptor the file has no name, which leaves its content to tell how it is packed.
            with open(os.open(self.path, os.O_RDONLY), "rb") as raw, xopen(raw, "rb", threads=0) as unpacked:
                taken = 0
                while more := unpacked.read1(_BLOCK):  # type: ignore[attr-defined]
                    self.on_read(raw.tell() - taken)
                    taken = raw.tell()
                    if len(block) >= _BLOCK:
                        yield block
                        block = b""
                    block += more
        except Exception as error:  # Each format's library has errors of its own.
            self.error = getattr(error, "strerror", None) or str(error)
        yield block


def find_files(paths: Iterable[str], account: Inventory, cleanup: ExitStack) -> list[SavedFile]:
    """Every file once. What can be read only once, such as a pipe, is copied to a temporary file."""
    found: dict[tuple[int, int], SavedFile] = {}
    for name in _names(dict.fromkeys(paths), account):
        try:
            if name == _STANDARD_INPUT:
                name, path = "standard input", _copied(sys.stdin.buffer, cleanup)
            elif not (path := Path(name)).is_file():
                with path.open("rb") as stream:
                    path = _copied(stream, cleanup)
            status = path.stat()
        except OSError as error:
            account.warn(name, f"cannot be read: {error.strerror}")
            continue
        file = SavedFile(name, path, status.st_size, status.st_mtime, account.note_progress)
        found.setdefault((status.st_dev, status.st_ino), file)
    return list(found.values())


def _names(paths: Iterable[str], account: Inventory) -> Iterator[str]:
    def on_error(error: OSError) -> None:
        account.warn(error.filename, f"cannot be read: {error.strerror}")

    for path in paths:
        if path == _STANDARD_INPUT or not os.path.isdir(path):
            yield path
            continue
        # A live log folder also has pipes, and hidden files with addresses and secrets.
        for folder, subfolders, names in os.walk(path, onerror=on_error):
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
            files = (Path(folder, name) for name in sorted(names) if not name.startswith("."))
            yield from (str(file) for file in files if os.path.isfile(file) or not os.path.exists(file))


def _copied(stream: IO[bytes], cleanup: ExitStack) -> Path:
    copy = cleanup.enter_context(tempfile.NamedTemporaryFile(prefix="htcondor-exporter-"))  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    copy.flush()
    return Path(copy.name)
