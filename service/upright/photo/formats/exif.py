"""TIFF directories, which make up both EXIF blocks and TIFF files.

Edits never move existing bytes, because maker notes hold offsets that only their maker knows.
"""

import struct
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from upright.photo.orientation import Orientation

WIDTH, HEIGHT, ORIENTATION, X_RESOLUTION, Y_RESOLUTION = 256, 257, 274, 282, 283
EXIF_DIRECTORY, PIXEL_WIDTH, PIXEL_HEIGHT = 34665, 40962, 40963
SHORT, LONG = 3, 4

PREFIX = b"Exif\0\0"
EMPTY = b"MM\0*\0\0\0\x08" + bytes(6)

_SIZES = dict(enumerate((1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8), start=1))
_INTEGERS = {1: "B", 3: "H", 4: "I", 8: "h", 9: "i", 13: "I", 16: "Q", 18: "Q"}
_UNREADABLE = (ValueError, struct.error)


class Entry(NamedTuple):
    kind: int
    length: int
    field: bytes
    """The value if it fits, otherwise its offset."""
    position: int


class Directory:
    """The entries that lie inside `block`, of the directory at `start` or else the first one."""

    def __init__(self, block: bytes | bytearray, start: int | None = None) -> None:
        if block[:2] not in (b"II", b"MM"):
            raise ValueError("no TIFF header")
        self.block = block
        self.order = "<" if block[:2] == b"II" else ">"
        big = struct.unpack_from(self.order + "H", block, 2)[0] == 43
        self.word = struct.Struct(self.order + ("Q" if big else "I"))
        self._count = struct.Struct(self.order + ("Q" if big else "H"))
        self._entry = struct.Struct(self.order + ("HHQ8s" if big else "HHI4s"))
        if start is None:
            start = self.word.unpack_from(block, self.word.size)[0]
        if not 8 <= start < len(block):
            raise ValueError("a directory lies beyond the end of file")
        self.start = start
        first = start + self._count.size
        count = self._count.unpack_from(block, start)[0]
        if count > 0xFFFF:
            raise ValueError("a directory has too many entries")
        self.link = first + count * self._entry.size
        """Where the offset of the next directory is kept."""
        self.entries: dict[int, Entry] = {}
        for at in range(first, min(self.link, len(block) - self._entry.size + 1), self._entry.size):
            tag, kind, length, field = self._entry.unpack_from(block, at)
            self.entries[tag] = Entry(kind, length, field, at)

    def span(self, tag: int) -> slice | None:
        """Where the value lies, if the entry exists and is whole."""
        if (entry := self.entries.get(tag)) is None:
            return None
        size = _SIZES.get(entry.kind, 0) * entry.length
        start = entry.position + 4 + self.word.size
        if size > self.word.size:
            start = self.word.unpack(entry.field)[0]
        return slice(start, start + size) if start + size <= len(self.block) else None

    def value(self, tag: int) -> bytes:
        return bytes(self.block[self.span(tag) or slice(0, 0)])

    def child(self, tag: int) -> "Directory | None":
        """The directory that an entry points to, if it can be read."""
        starts = self.integers(tag)
        return directory(self.block, starts[0]) if starts else None

    @property
    def orientation(self) -> int | None:
        values = self.integers(ORIENTATION)
        return Orientation.from_exif(values[0]).exif if values else None

    def integers(self, tag: int) -> tuple[int, ...]:
        span = self.span(tag)
        if span is None or (entry := self.entries[tag]).kind not in _INTEGERS:
            return ()
        layout = f"{self.order}{entry.length}{_INTEGERS[entry.kind]}"
        return struct.unpack_from(layout, self.block, span.start)

    def edited(self, changes: Mapping[int, tuple[int, Sequence[int]] | None]) -> bytearray:
        """The block with entries set to a kind and integers, or removed.

        Entries that exist are overwritten. Adding or removing one appends a new first directory.
        """
        block = bytearray(self.block)
        records = {tag: self._entry.pack(tag, *entry[:3]) for tag, entry in self.entries.items()}
        for tag, change in changes.items():
            if change is None:
                records.pop(tag, None)
                continue
            kind, values = change
            field = struct.pack(f"{self.order}{len(values)}{_INTEGERS[kind]}", *values)
            if len(field) > self.word.size:
                field = self._append(block, field)
            records[tag] = self._entry.pack(tag, kind, len(values), field)
        if records.keys() == self.entries.keys():
            for tag in changes.keys() & records.keys():
                at = self.entries[tag].position
                block[at : at + self._entry.size] = records[tag]
            return block
        link = self.block[self.link : self.link + self.word.size]
        table = self._count.pack(len(records)) + b"".join(records[tag] for tag in sorted(records))
        table += link if len(link) == self.word.size else bytes(self.word.size)
        block[self.word.size : 2 * self.word.size] = self._append(block, table)
        return block

    def _append(self, block: bytearray, content: bytes) -> bytes:
        block += bytes(len(block) % 2) + content
        return self.word.pack(len(block) - len(content))


def directory(block: bytes | bytearray, start: int | None = None) -> Directory | None:
    try:
        return Directory(block, start)
    except _UNREADABLE:
        return None


def is_readable(block: bytes) -> bool:
    return directory(block) is not None


def orientation(block: bytes) -> int | None:
    """The tag's value, or None if it is absent or unreadable."""
    return first.orientation if (first := directory(block)) else None


def with_orientation(block: bytes | bytearray, tag: int) -> bytes:
    first = Directory(block)
    # Readers stop at an entry whose value lies outside the block, and would miss the tag after it.
    broken = [other for other in first.entries if other < ORIENTATION and not first.span(other)]
    return bytes(first.edited({**dict.fromkeys(broken), ORIENTATION: (SHORT, [tag])}))


def describing_turned(block: bytes | bytearray, turn: Orientation, size: tuple[int, int]) -> bytes:
    """The block, of the same length, once the pixels have been turned and have the given size."""

    def overwrite(directory: Directory, values: dict[int, int]) -> bytearray:
        present = values.keys() & directory.entries.keys()
        return directory.edited(
            {tag: (SHORT if values[tag] < 1 << 16 else LONG, [values[tag]]) for tag in present}
        )

    first = Directory(block)
    edited = overwrite(first, {ORIENTATION: 1, WIDTH: size[0], HEIGHT: size[1]})
    across, down = first.entries.get(X_RESOLUTION), first.entries.get(Y_RESOLUTION)
    if turn.quarters % 2 and across and down:
        a, b = (slice(e.position + 2, e.position + 4 + 2 * first.word.size) for e in (across, down))
        edited[a], edited[b] = edited[b], edited[a]
    with suppress(*_UNREADABLE):
        for start in first.integers(EXIF_DIRECTORY)[:1]:
            sizes = {PIXEL_WIDTH: size[0], PIXEL_HEIGHT: size[1]}
            edited = overwrite(Directory(edited, start), sizes)
    return bytes(edited)


def for_turned_pixels(block: bytes, turn: Orientation, size: tuple[int, int]) -> bytes:
    """An EXIF block for the turned picture. Its thumbnail would lie the old way, so is unlinked."""
    if not is_readable(block):
        return block
    first = Directory(block)
    unlinked = bytearray(block)
    link = slice(first.link, first.link + first.word.size)
    unlinked[link] = bytes(len(unlinked[link]))
    return describing_turned(unlinked, turn, size)
