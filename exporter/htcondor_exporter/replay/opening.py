"""From the paths on a command line to text, however it was packed and saved."""

import itertools
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

import webencodings
from xopen import xopen

from htcondor_exporter.replay.inventory import Inventory

_BLOCK = 1 << 16
_LONGEST_LINE = 1 << 20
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
    origin: str = ""
    """What a prefix on its lines called it, such as the file that grep searched."""
    added_lines: Sequence[int] = ()
    """The numbers of the lines that the user's own file does not have."""

    @cached_property
    def folder(self) -> Path:
        return Path(os.path.abspath(self.name)).parent

    def text(self) -> Iterator[str]:
        """In pieces that may end anywhere. Lines end in `\\n` alone."""
        pieces, _ = webencodings.iter_decode(self._bytes(), webencodings.UTF8)
        for piece in pieces:
            # To look first is many times faster than to replace nothing.
            yield piece.replace("\r", "" if "\n" in piece else "\n") if "\r" in piece else piece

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


class Scratch:
    """Temporary files, which are removed when `cleanup` closes."""

    def __init__(self, cleanup: ExitStack, on_read: Callable[[int], None]) -> None:
        self._cleanup = cleanup
        self._on_read = on_read
        self._numbers = itertools.count()

    def save(self, name: str, blocks: Iterable[bytes], modified: float) -> SavedFile:
        path = self._new_path()
        with path.open("wb") as file:
            file.writelines(blocks)
        return SavedFile(name, path, path.stat().st_size, modified, self._on_read)

    def save_each(self, blocks: Iterable[tuple[str, bytes]], modified: float) -> list[SavedFile]:
        """One file for each name among the blocks."""
        files: dict[str, IO[bytes]] = {}
        with ExitStack() as opened:
            for name, block in blocks:
                if name not in files:
                    files[name] = opened.enter_context(self._new_path().open("wb"))
                files[name].write(block)
        paths = {name: Path(file.name) for name, file in files.items()}
        return [
            SavedFile(name, path, path.stat().st_size, modified, self._on_read)
            for name, path in paths.items()
        ]

    def _new_path(self) -> Path:
        return self._folder / str(next(self._numbers))

    @cached_property
    def _folder(self) -> Path:
        return Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="htcondor-exporter-")))


def line_lists(blocks: Iterable[bytes]) -> Iterator[list[bytes]]:
    """The lines that end in each block. A very long one is cut."""
    rest = b""
    for block in blocks:
        *lines, rest = (rest[:_LONGEST_LINE] + block).split(b"\n")
        yield lines
    if rest:
        yield [rest]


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
