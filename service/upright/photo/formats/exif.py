"""TIFF directories, which make up both EXIF blocks and TIFF files.

Edits never move existing bytes, because maker notes hold offsets that only their maker knows.
"""

import struct
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Literal, NamedTuple

from upright.photo.orientation import Orientation

WIDTH, HEIGHT, ORIENTATION, X_RESOLUTION, Y_RESOLUTION = 256, 257, 274, 282, 283
EXIF_DIRECTORY, PIXEL_WIDTH, PIXEL_HEIGHT = 34665, 40962, 40963
RESOLUTION_UNIT, GPS_DIRECTORY, INTEROPERABILITY_DIRECTORY = 296, 34853, 40965
SUBJECT_AREA, SUBJECT_LOCATION = 37396, 41492
BYTE, ASCII, SHORT, LONG, RATIONAL, DOUBLE = 1, 2, 3, 4, 5, 12

PREFIX = b"Exif\0\0"
EMPTY = b"MM\0*\0\0\0\x08" + bytes(6)

_SIZES = dict(enumerate((1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8), start=1))
_INTEGERS = {1: "B", 3: "H", 4: "I", 8: "h", 9: "i", 13: "I", 16: "Q", 18: "Q"}


class TagEntry(NamedTuple):
    kind: int
    length: int
    field: bytes
    """The value if it fits, otherwise its offset."""
    position: int


Block = bytes | bytearray | memoryview
Value = tuple[int, Sequence[int]]
"""A kind, with integers or with the bytes as they are stored."""
Changes = Mapping[int, Value | TagEntry | None]


class Directory:
    """The entries that lie inside `block`, of the first directory or that named at `pointer`."""

    def __init__(self, block: Block, pointer: slice | None = None) -> None:
        if block[:2] not in (b"II", b"MM"):
            raise ValueError("no TIFF header")
        self.block = block
        self.order = "<" if block[:2] == b"II" else ">"
        self._endian: Literal["little", "big"] = "little" if self.order == "<" else "big"
        big = struct.unpack_from(self.order + "H", block, 2)[0] == 43
        self.word = 8 if big else 4
        self._count = struct.Struct(self.order + ("Q" if big else "H"))
        self._entry = struct.Struct(self.order + ("HHQ8s" if big else "HHI4s"))
        self.pointer = pointer or slice(self.word, 2 * self.word)
        self.start = self.number(self.pointer)
        if not 8 <= self.start < len(block):
            raise ValueError("a directory lies beyond the end of file")
        first = self.start + self._count.size
        count = self._count.unpack_from(block, self.start)[0]
        if count > 0xFFFF:
            raise ValueError("a directory has too many entries")
        end = first + count * self._entry.size
        self.link = slice(end, end + self.word)
        """Where the offset of the next directory is kept."""
        self._records: list[tuple[int, TagEntry]] = []
        for at in range(first, min(end, len(block) - self._entry.size + 1), self._entry.size):
            tag, kind, length, field = self._entry.unpack_from(block, at)
            self._records.append((tag, TagEntry(kind, length, field, at)))
        self.entries = dict(reversed(self._records))
        """Of an entry that stands twice the first counts, as in libvips and ImageMagick."""

    def number(self, where: slice) -> int:
        return int.from_bytes(self.block[where], self._endian)

    def span(self, tag: int) -> slice | None:
        """Where the value lies, if the entry exists and is whole."""
        if (entry := self.entries.get(tag)) is None:
            return None
        size = _SIZES.get(entry.kind, 0) * entry.length
        start = entry.position + 4 + self.word
        if size > self.word:
            start = int.from_bytes(entry.field, self._endian)
        return slice(start, start + size) if start + size <= len(self.block) else None

    def value(self, tag: int) -> bytes:
        return bytes(self.block[self.span(tag) or slice(0, 0)])

    def integers(self, tag: int) -> tuple[int, ...]:
        span = self.span(tag)
        if span is None or (entry := self.entries[tag]).kind not in _INTEGERS:
            return ()
        layout = f"{self.order}{entry.length}{_INTEGERS[entry.kind]}"
        return struct.unpack_from(layout, self.block, span.start)

    def integer(self, tag: int, default: int = 0) -> int:
        return next(iter(self.integers(tag)), default)

    def fraction(self, tag: int) -> float:
        if len(value := self.value(tag)) != 8 or self.entries[tag].kind != RATIONAL:
            return self.integer(tag)
        numerator, denominator = struct.unpack(self.order + "II", value)
        return float(numerator / denominator) if denominator else 0

    def pointers(self, tag: int) -> list[slice]:
        """Where an entry keeps the offset of each directory that it names."""
        if not (span := self.span(tag)) or not self.integers(tag):
            return []
        size = _SIZES[self.entries[tag].kind]
        return [slice(at, at + size) for at in range(span.start, span.stop, size)]

    def child(self, tag: int) -> "Directory | None":
        return next((directory(self.block, pointer) for pointer in self.pointers(tag)), None)

    @property
    def size(self) -> tuple[int, int]:
        return self.integer(WIDTH), self.integer(HEIGHT)

    @property
    def orientation(self) -> int | None:
        values = self.integers(ORIENTATION)
        return Orientation.from_exif(values[0]).exif if values else None

    @property
    def states_two_orientations(self) -> bool:
        return len({entry.field[:2] for tag, entry in self._records if tag == ORIENTATION}) > 1

    def writes(self, changes: Changes) -> list[tuple[int, bytes]]:
        """What to write where, to set entries, or to remove those set to None.

        Entries that exist are overwritten. Adding or removing one appends a new directory.
        """
        end, tail = len(self.block), bytearray()

        def append(content: bytes, pointer_size: int) -> bytes:
            tail.extend(bytes((end + len(tail)) % 2) + content)
            return (end + len(tail) - len(content)).to_bytes(pointer_size, self._endian)

        def record(tag: int, value: Value | TagEntry) -> bytes:
            if isinstance(value, TagEntry):
                return self._entry.pack(tag, *value[:3])
            kind, field = value
            if not isinstance(field, bytes):
                field = struct.pack(f"{self.order}{len(field)}{_INTEGERS[kind]}", *field)
            stored = append(field, self.word) if len(field) > self.word else field
            return self._entry.pack(tag, kind, len(field) // _SIZES[kind], stored)

        new = {tag: record(tag, value) for tag, value in changes.items() if value is not None}
        if new.keys() == changes.keys() & self.entries.keys():
            writes = [(entry.position, new[tag]) for tag, entry in self._records if tag in new]
        else:
            kept = [(tag, record(tag, entry)) for tag, entry in self._records if tag not in changes]
            records = [pair[1] for pair in sorted([*kept, *new.items()], key=itemgetter(0))]
            link = bytes(self.block[self.link] if self.link.stop <= end else self.word)
            table = b"".join([self._count.pack(len(records)), *records, link])
            writes = [(self.pointer.start, append(table, self.pointer.stop - self.pointer.start))]
        return [*writes, (end, bytes(tail))]

    def edit(self, changes: Changes) -> None:
        """Make the `writes` in a block that is a bytearray. It must then be read afresh."""
        assert isinstance(self.block, bytearray)
        for at, content in self.writes(changes):
            self.block[at : at + len(content)] = content

    def tag_changes(self, tag: int) -> Changes:
        # Readers stop at an entry whose value lies outside the block, and miss the tag after it.
        broken = [other for other in self.entries if other < ORIENTATION and not self.span(other)]
        return {**dict.fromkeys(broken), ORIENTATION: (SHORT, [tag])}

    def follow_pixels(self, transform: Orientation, size: tuple[int, int]) -> None:
        """Describe a picture of `size` once its pixels are rotated. The block keeps its length."""
        width, height = transform.size(*size)
        if details := self.child(EXIF_DIRECTORY):
            changes = {PIXEL_WIDTH: _whole(width), PIXEL_HEIGHT: _whole(height)}
            details._overwrite(changes)
            for tag in (SUBJECT_AREA, SUBJECT_LOCATION):
                details._move_subject(tag, transform, size)
        own: dict[int, Value | TagEntry] = {ORIENTATION: _whole(1)}
        own |= {WIDTH: _whole(width), HEIGHT: _whole(height)}
        across, down = self.entries.get(X_RESOLUTION), self.entries.get(Y_RESOLUTION)
        if transform.quarters % 2 and across and down:
            own |= {X_RESOLUTION: down, Y_RESOLUTION: across}
        self._overwrite(own)

    def _overwrite(self, changes: Changes) -> None:
        self.edit({tag: changes[tag] for tag in changes.keys() & self.entries.keys()})

    def _move_subject(self, tag: int, transform: Orientation, size: tuple[int, int]) -> None:
        """The entry is a centre, then a diameter, or a width and a height, or nothing."""
        values, span = self.integers(tag), self.span(tag)
        if span and 2 <= len(values) <= 4 and self.entries[tag].kind == SHORT:
            x, y, _, _ = transform.box((values[0], values[1], 0, 0), *size)
            moved = x, y, *values[2:][:: -1 if transform.quarters % 2 else 1]
            if min(moved) >= 0 and max(moved) <= 0xFFFF:
                struct.pack_into(f"{self.order}{len(moved)}H", self.block, span.start, *moved)


def _whole(value: int) -> Value:
    return SHORT if value < 1 << 16 else LONG, [value]


def directory(block: Block, pointer: slice | None = None) -> Directory | None:
    """The directory, or None if it cannot be read."""
    try:
        return Directory(block, pointer)
    except (ValueError, struct.error):
        return None


def empty(order: str) -> bytes:
    """A block without entries, in the byte order "<" or ">"."""
    return (b"II" if order == "<" else b"MM") + struct.pack(order + "HI6x", 42, 8)


def unprefixed(block: bytes) -> bytes:
    """Some programs write the prefix twice, or where the container wants none."""
    return block.removeprefix(PREFIX).removeprefix(PREFIX)


def orientation(block: bytes) -> int | None:
    """The tag's value, or None if it is absent or unreadable."""
    return first.orientation if (first := directory(block)) else None


def edited(block: bytes, changes: Changes) -> bytes:
    first = Directory(bytearray(block))
    first.edit(changes)
    return bytes(first.block)


def with_orientation(block: bytes, tag: int) -> bytes:
    """The block with the tag set. A new block takes the place of one that cannot be read."""
    first = directory(bytearray(block)) or Directory(bytearray(EMPTY))
    first.edit(first.tag_changes(tag))
    return bytes(first.block)


def retagged(block: bytes, tag: int) -> bytes:
    """The block, of the same length, with any orientation that it has set to `tag`."""
    return edited(block, {ORIENTATION: _whole(tag)}) if orientation(block) else block


def transformed(block: bytes, transform: Orientation, size: tuple[int, int]) -> bytes:
    """The block, of the same length, once a picture of `size` has been rotated.

    Its thumbnail would keep the old orientation, so it is unlinked.
    """
    rotated = bytearray(block)
    if first := directory(rotated):
        rotated[first.link] = bytes(len(rotated[first.link]))
        first.follow_pixels(transform, size)
    return bytes(rotated)
