"""The difference between two versions of a file: a few bytes when only a tag was changed."""

import struct

_BLOCK = 512
_PAIR = struct.Struct("<QQ")


def difference(old: bytes, new: bytes) -> bytes:
    """What `restore` needs to make `old` from `new`.

    The lengths of old's head and of the tail that both share, then the offset, length and bytes of
    each block of the head that differs. The tail covers insertions, the blocks edits in place.
    """
    tail, shortest = 0, min(len(old), len(new))
    while tail + _BLOCK <= shortest and _from_end(old, tail) == _from_end(new, tail):
        tail += _BLOCK
    head = len(old) - tail
    pieces = [_PAIR.pack(head, tail)]
    for start in range(0, head, _BLOCK):
        block = old[start : min(start + _BLOCK, head)]
        if not new.startswith(block, start):
            pieces += _PAIR.pack(start, len(block)), block
    return b"".join(pieces)


def restore(new: bytes, delta: bytes, size: int) -> bytes:
    """The old version, of `size` bytes. `ValueError` if `delta` is malformed."""
    head, tail = _pair(delta, 0)
    if head + tail != size or tail > len(new) or head > len(new) + len(delta):
        raise ValueError("the lengths do not add up")
    old = bytearray(new[:head].ljust(head, b"\0"))
    position = _PAIR.size
    while position < len(delta):
        start, length = _pair(delta, position)
        position += _PAIR.size + length
        if start + length > head or position > len(delta):
            raise ValueError("a block is out of bounds")
        old[start : start + length] = delta[position - length : position]
    return bytes(old) + new[len(new) - tail :]


def _from_end(data: bytes, skipped: int) -> bytes:
    return data[len(data) - skipped - _BLOCK : len(data) - skipped]


def _pair(delta: bytes, position: int) -> tuple[int, int]:
    if position + _PAIR.size > len(delta):
        raise ValueError("it is cut short")
    first, second = _PAIR.unpack_from(delta, position)
    return first, second
