"""Tunes Python and glibc's allocator for a daemon that runs for months and has bursts of work."""

import ctypes
import gc
import sys
import time

# From malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_TRIM_INTERVAL = 5


class Allocator:
    """Make it once, after the imports and before the first thread, which would get a heap of its own."""

    def __init__(self) -> None:
        # A scrape takes the GIL several times, and each time waits this long for a thread that reads a log.
        sys.setswitchinterval(0.0005)
        # A block of a log is thousands of objects that die together, and need no search for cycles.
        gc.freeze()
        gc.set_threshold(20_000)
        self._libc = ctypes.CDLL(None)
        # Under the GIL more heaps gain nothing, and each would stay as large as its threads ever made it.
        self._libc.mallopt(_M_ARENA_MAX, 1)
        # Left alone, glibc soon puts large blocks in the heap too, where each leaves a hole. A log's chunks
        # stay below both limits, so that their pages are used again.
        self._libc.mallopt(_M_MMAP_THRESHOLD, 768 << 10)
        self._libc.mallopt(_M_TRIM_THRESHOLD, 2 << 20)
        self._trim_at = 0.0

    def give_back_free_memory(self) -> None:
        """Call it often. By itself, glibc keeps every hole in its heap, and 2 MiB at the top."""
        if time.monotonic() >= self._trim_at:
            self._trim_at = time.monotonic() + _TRIM_INTERVAL
            self._libc.malloc_trim(0)
