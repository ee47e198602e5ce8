"""Unpacks tar and zip archives into temporary files."""

import os
import tarfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import IO

from xopen import xopen

from htcondor_exporter.replay.opening import SavedFile, Scratch

_Member = tuple[str, float, IO[bytes]]


def is_archive(head: str) -> bool:
    return head.startswith("PK\x03\x04") or "\0ustar" in head[:300]


def unpacked(archive: SavedFile, head: str, scratch: Scratch) -> Iterator[SavedFile]:
    """Its files, named as if it were a folder. No name in it decides where anything is written."""
    try:
        for name, modified, content in _of_zip(archive) if head.startswith("PK\x03") else _of_tar(archive):
            parts = [part for part in PurePosixPath(name).parts if part not in ("/", "..")]
            if not any(part.startswith((".", "__MACOSX")) for part in parts):
                blocks = iter(lambda content=content: content.read(1 << 16), b"")  # type: ignore[misc]
                yield scratch.save(os.path.join(archive.name, *parts), blocks, modified)
    except Exception as error:  # Each format's library has errors of its own.
        archive.error = getattr(error, "strerror", None) or str(error)


def _of_zip(archive: SavedFile) -> Iterator[_Member]:
    with zipfile.ZipFile(archive.path) as members:
        for member in members.infolist():
            if member.flag_bits & 1:
                raise ValueError("it is protected by a password")
            if not member.is_dir():
                with members.open(member) as content:
                    yield member.filename, time.mktime((*member.date_time, 0, 0, -1)), content


def _of_tar(archive: SavedFile) -> Iterator[_Member]:
    with (
        open(os.open(archive.path, os.O_RDONLY), "rb") as raw,
        xopen(raw, "rb", threads=0) as plain,
        tarfile.open(fileobj=plain, mode="r|") as members,
    ):
        for member in members:
            if member.isfile() and (content := members.extractfile(member)):
                yield member.name, member.mtime, content
