"""Reads the records of formats 1 and 2: one line of JSON, and then parts of the old files."""

import struct
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from upright.library.decision import RunId
from upright.library.record import Edit, PageRecord, Record
from upright.photo.orientation import Orientation

_PAIR = struct.Struct("<QQ")
_LAYOUT = struct.Struct("<QQQQ64s")
_TRIES = 16


def from_json(fields: dict[str, Any]) -> Record:
    if "format" not in fields:
        edit = Edit(fields["name"], fields["before"], fields["after"])
        pages = {0: PageRecord("verdict", 0)}
        return Record(
            name=edit.name, run=RunId(0), content=edit.after, edits=(edit,), pages=pages, format=1
        )
    run, meaning = fields["run"], fields["meaning"]
    rotation, chosen = Orientation.clockwise(meaning["turn"]), PageRecord("person", run)
    # `pages` lists the settled ones if there are others. `choice` is what the file still needs.
    pages = dict.fromkeys(meaning["pages"], chosen)
    others = chosen if meaning["choice"] is not None and not pages else PageRecord()
    first = pages.get(0, others)
    if first is chosen:
        first = replace(first, pending=Orientation.clockwise(meaning["choice"] or 0))
    elif meaning["turn"]:
        first = PageRecord("verdict", run)
    fingerprint = bytes.fromhex(meaning["sketch"])
    pages[0] = replace(first, fingerprint=fingerprint, change=rotation, total=rotation)
    return Record(
        name=fields["name"],
        run=RunId(run),
        time_ns=run,
        content=fields["content"],
        stamp=tuple(fields["stamp"]),
        edits=tuple(Edit(**edit) for edit in fields["edits"]),
        pages=pages,
        other_pages=others,
        format=2,
    )


def recover(format: int, kept: bytes, current: bytes) -> Iterator[bytes]:
    """What the old file may have been, likeliest first. The caller knows its hash."""
    return _from_blocks(kept, current) if format == 1 else _from_ends(kept, current)


def _from_blocks(kept: bytes, current: bytes) -> Iterator[bytes]:
    """Format 1 has the lengths of the old head and of the shared tail, then the blocks that differ.

    Each block is an offset, a length and that many bytes.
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


def _from_ends(kept: bytes, current: bytes) -> Iterator[bytes]:
    """Format 2 has the two ends of the old file, and takes the middle from the current one.

    They follow the lengths of head and middle, the middle's place in the new version, and the place
    and bytes of an anchor, by which the middle is found again after an edit has moved it.
    """
    if len(kept) < _LAYOUT.size:
        return
    head, length, start, at, anchor = _LAYOUT.unpack_from(kept)
    ends, found = kept[_LAYOUT.size :], at - 1
    for _ in range(_TRIES):
        yield ends[:head] + current[start : start + length] + ends[head:]
        if not length or found >= len(current) or (found := current.find(anchor, found + 1)) < 0:
            return
        start = found - at
