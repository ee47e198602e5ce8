"""Describes one text by the pieces that it shares with another, so that a small change is small to save."""

from collections.abc import Sequence

Delta = Sequence[tuple[int, int] | bytes]
"""Each piece is the start and end of a slice of the old text, or new bytes."""

_ANCHOR = 32
_NEARBY = 4096


def delta_between(old: bytes, new: bytes, most_pieces: int) -> Delta | None:
    """`None` if they differ in too many places."""
    pieces: list[tuple[int, int] | bytes] = []
    in_old = in_new = 0
    while in_new < len(new):
        if len(pieces) > most_pieces:
            return None
        shared = _shared_length(old, in_old, new, in_new)
        pieces.append((in_old, in_old + shared))
        in_new += shared
        in_old, resumed = _next_match(old, in_old + shared, new, in_new)
        pieces.append(new[in_new:resumed])
        in_new = resumed
    return pieces


def applied(old: bytes, delta: Delta) -> bytes:
    view = memoryview(old)
    return b"".join([piece if isinstance(piece, bytes) else view[piece[0] : piece[1]] for piece in delta])


def _shared_length(old: bytes, in_old: int, new: bytes, in_new: int) -> int:
    """Compares long blocks first, since each comparison is one fast call."""
    view, length, block = memoryview(new)[in_new:], 0, 1 << 16
    while block:
        if length + block <= len(view) and old.startswith(view[length : length + block], in_old + length):
            length += block
        else:
            block >>= 2
    return length


def _next_match(old: bytes, in_old: int, new: bytes, in_new: int) -> tuple[int, int]:
    """Where the two go on alike. It looks ever further ahead in the new text, and around in the old."""
    skipped = 8
    while len(anchor := new[in_new + skipped : in_new + skipped + _ANCHOR]) == _ANCHOR:
        reach = _NEARBY + 16 * skipped
        found = old.find(anchor, in_old, in_old + reach)
        if found < 0:
            found = old.rfind(anchor, max(0, in_old - reach), in_old + _ANCHOR)
        if found >= 0:
            return found, in_new + skipped
        skipped *= 2
    return len(old), len(new)
