"""Keeps as much of a file's old version as its new version does not hold.

Metadata lies at the two ends of a file, and picture data in between. So both ends are kept, and the
middle only if the correction changed it. The middle is found again by its content: the old version
can be had even after another program has rewritten the metadata around it.
"""

import struct
from collections.abc import Iterator

HEAD, TAIL = 128 << 10, 32 << 10
_ANCHOR, _SAMPLES, _TRIES = 64, 64, 16
_LAYOUT = struct.Struct(f"<QQQQ{_ANCHOR}s")
"""Lengths of head and middle, the middle's place in the new version, and an anchor within it."""
_PAIR = struct.Struct("<QQ")


def keep(old: bytes, new: bytes) -> bytes:
    """What `recover` needs to make `old` from `new`."""
    middle = old[HEAD:-TAIL]
    if len(middle) >= _ANCHOR:
        # The most varied sample, since a scan's white margin would be found everywhere.
        places = range(0, len(middle) - _ANCHOR + 1, len(middle) // _SAMPLES)
        at = max(places, key=lambda place: len(set(middle[place : place + _ANCHOR])))
        if (start := new.find(middle)) >= 0:
            layout = _LAYOUT.pack(HEAD, len(middle), start, at, middle[at : at + _ANCHOR])
            return layout + old[:HEAD] + old[-TAIL:]
    return _LAYOUT.pack(len(old), 0, 0, 0, b"") + old


def recover(kept: bytes, current: bytes) -> Iterator[bytes]:
    """What the old version may have been, likeliest first. The caller knows its hash."""
    if len(kept) < _LAYOUT.size:
        return
    head, length, start, at, anchor = _LAYOUT.unpack_from(kept)
    ends, found = kept[_LAYOUT.size :], at - 1
    for _ in range(_TRIES):
        yield ends[:head] + current[start : start + length] + ends[head:]
        if not length or found >= len(current) or (found := current.find(anchor, found + 1)) < 0:
            return
        start = found - at


def recover_format_1(kept: bytes, current: bytes) -> Iterator[bytes]:
    """The same for the first format of record, which holds only the blocks that differ.

    Those follow the lengths of the old head and of the tail that both versions share.
    Each is an offset, a length and that many bytes.
    """
    if len(kept) < _PAIR.size:
        return
    head, tail = _PAIR.unpack_from(kept)
    if tail > len(current) or head > len(current) + len(kept):
        return
    old, position = bytearray(current[:head].ljust(head, b"\0")), _PAIR.size
    while position + _PAIR.size <= len(kept):
        start, length = _PAIR.unpack_from(kept, position)
        position += _PAIR.size + length
        old[start : start + length] = kept[position - length : position]
    yield bytes(old) + current[len(current) - tail :]
