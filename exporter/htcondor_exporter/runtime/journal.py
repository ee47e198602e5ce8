"""The changes since the state was last written whole, appended to a file beside it.

The file starts with the SHA-256 of the whole state that it continues. Each record is a length, a CRC-32
and a delta in MessagePack. A record that a crash has cut is ignored: it was never served.
"""

import hashlib
import os
import struct
import zlib
from pathlib import Path

import msgspec

from htcondor_exporter.runtime.delta import applied, delta_between

_RECORD_HEAD = struct.Struct("<II")
_MOST_PIECES = 4000
_LARGEST_JOURNAL = 4
"""Times the size of the state."""
_MOST_RECORDS = 3600
"""A start applies them all."""


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._saved = b""
        """The state that the files add up to; empty if that is not certain."""
        self._header = b""
        self._size = self._records = 0

    def replay(self, whole: bytes) -> bytes:
        """The state after all the changes. Raises `OSError`."""
        try:
            content = self.path.read_bytes()
        except FileNotFoundError:
            return whole
        header = hashlib.sha256(whole).digest()
        at = len(header) if content.startswith(header) else len(content)
        while at + _RECORD_HEAD.size < len(content):
            length, checksum = _RECORD_HEAD.unpack_from(content, at)
            at += _RECORD_HEAD.size + length
            record = content[at - length : at]
            if not record or zlib.crc32(record) != checksum:
                break
            whole = applied(whole, msgspec.msgpack.decode(record, type=list[tuple[int, int] | bytes]))
        return whole

    def append(self, state: bytes) -> bool:
        """False if the state should be written whole instead, as it must be after a failure."""
        before, self._saved = self._saved, b""
        if not before or self._records >= _MOST_RECORDS:
            return False
        if not (delta := delta_between(before, state, _MOST_PIECES)):
            return False
        body = msgspec.msgpack.encode(delta)
        record = (b"" if self._size else self._header) + _RECORD_HEAD.pack(len(body), zlib.crc32(body)) + body
        if self._size + len(record) > _LARGEST_JOURNAL * len(state):
            return False
        try:
            with open(self.path, "ab", opener=private_file) as file:
                if file.tell() != self._size:  # Someone has deleted it.
                    return False
                file.write(record)
                file.flush()
                os.fsync(file.fileno())
        except OSError:
            return False
        self._saved, self._size, self._records = state, self._size + len(record), self._records + 1
        return True

    def stop(self) -> None:
        """The state is about to be written whole, which may fail halfway."""
        self._saved = b""

    def start_after(self, whole: bytes) -> None:
        """The state has just been written whole. Raises `OSError`."""
        self.path.unlink(missing_ok=True)
        self._saved, self._header = whole, hashlib.sha256(whole).digest()
        self._size = self._records = 0


def private_file(path: str, flags: int) -> int:
    """An `opener` for a file that only its owner may read."""
    return os.open(path, flags, 0o600)
