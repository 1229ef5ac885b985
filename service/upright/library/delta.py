"""Keeps what is needed to make a file's old version from its new one, and no more.

A delta is a series of steps. Each step gives some bytes that only the old version had, and then
names a stretch of the new version to copy. A changed tag so leaves a few bytes, and none of the
metadata around it, which its owner may want to remove later.
"""

import struct

import numpy as np

_STEP = struct.Struct("<QQQ")
"""The count of bytes that follow, and the start and length of the stretch to copy after them."""
_SHORTEST_COPY = 8
_SEARCH_RANGE = 1 << 16
"""How far a stretch is sought from where it would lie if nothing had moved."""
_LONG_GAP, _MOST_FAR_SEARCHES = 32, 16
"""After a gap of so many bytes, something large may have moved, and the whole file is searched."""
_MOST_MISSES = 1 << 15
"""After so many bytes that are not found, the rest is kept whole."""


def whole(old: bytes) -> bytes:
    """A delta that needs nothing of the new version."""
    return _STEP.pack(len(old), 0, 0) + old


def keep(old: bytes, new: bytes) -> bytes:
    steps: list[bytes] = []
    done = position = shift = misses = far_searches = 0
    while position + _SHORTEST_COPY <= len(old) and misses < _MOST_MISSES:
        piece = old[position : position + _SHORTEST_COPY]
        start = _find(piece, new, position + shift)
        if start < 0 and position - done == _LONG_GAP and far_searches < _MOST_FAR_SEARCHES:
            start, far_searches = new.find(piece), far_searches + 1
        if start < 0:
            position, misses = position + 1, misses + 1
            continue
        length = _common_length(memoryview(old)[position:], memoryview(new)[start:])
        steps += [_STEP.pack(position - done, start, length), old[done:position]]
        if length > 4 * _SHORTEST_COPY:  # A short stretch may be found anywhere by chance.
            shift = start - position
        done = position = position + length
        misses += 1
    return b"".join([*steps, whole(old[done:])])


def recover(kept: bytes, new: bytes, size: int) -> bytes:
    """The old version, of `size` bytes. The caller checks its hash, as either may be damaged."""
    old, position = bytearray(), 0
    while position + _STEP.size <= len(kept) and len(old) < size:
        count, start, length = _STEP.unpack_from(kept, position)
        position += _STEP.size + count
        old += kept[position - count : position]
        old += memoryview(new)[start : start + length]
    return bytes(old)


def _find(piece: bytes, data: bytes, expected: int) -> int:
    """Where `piece` lies in `data`: where expected, else after that, else before it, else -1."""
    expected = max(expected, 0)
    after = data.find(piece, expected, expected + _SEARCH_RANGE + len(piece))
    return after if after >= 0 else data.rfind(piece, max(expected - _SEARCH_RANGE, 0), expected)


def _common_length(one: memoryview, other: memoryview) -> int:
    length, size, most = 0, 256, min(len(one), len(other))
    while length < most:
        end = min(length + size, most)
        differs = np.asarray(one[length:end]) != np.asarray(other[length:end])
        if differs.any():
            return length + int(differs.argmax())
        length, size = end, min(8 * size, 1 << 20)
    return most
