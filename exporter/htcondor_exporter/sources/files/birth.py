"""When a file was created. That tells it from a deleted one whose inode it was given."""

import ctypes
import struct

# From linux/stat.h, whose layout is the same on every processor. Python has no statx before 3.15.
_AT_EMPTY_PATH, _STATX_BTIME = 0x1000, 0x800
_MASK_AND_BTIME = struct.Struct("=I76xqI164x")
_LIBC = ctypes.CDLL(None)


def born_ns(descriptor: int) -> int | None:
    """`None` where the file system keeps no such time."""
    answer = ctypes.create_string_buffer(_MASK_AND_BTIME.size)
    failed = _LIBC.statx(descriptor, b"", _AT_EMPTY_PATH, _STATX_BTIME, answer)
    mask, seconds, nanoseconds = _MASK_AND_BTIME.unpack(answer)
    return seconds * 10**9 + nanoseconds if not failed and mask & _STATX_BTIME else None
