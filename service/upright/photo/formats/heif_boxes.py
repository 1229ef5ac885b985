"""The boxes of HEIC and AVIF files: their items, where those lie, and their properties."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

_MAX_ENTRIES = 100_000


class IsoBox(NamedTuple):
    kind: bytes
    start: int
    body: int
    end: int


class Field(NamedTuple):
    """A big-endian number in the file."""

    position: int
    size: int
    value: int

    def write(self, data: bytearray, value: int) -> None:
        data[self.position : self.position + self.size] = value.to_bytes(self.size)


class Extent(NamedTuple):
    start: int
    end: int
    base: Field
    offset: Field
    in_meta: bool


class Association(NamedTuple):
    """An item's properties: each entry is an index, from 1, under an 'essential' bit."""

    length: Field
    entries: list[Field]
    entry_size: int
    table: IsoBox

    @property
    def essential(self) -> int:
        return 1 << (8 * self.entry_size - 1)


class _Cursor:
    def __init__(self, data: bytes, box: IsoBox) -> None:
        """Start inside a box that begins with a version and flags."""
        self.data, self.at, self.end = data, box.body, box.end
        self.version, self.flags = self.number(1), self.number(3)

    def field(self, size: int) -> Field:
        start, self.at = self.at, self.at + size
        if self.at > self.end:
            raise ValueError("a box is shorter than its content")
        return Field(start, size, int.from_bytes(self.data[start : self.at]))

    def number(self, size: int) -> int:
        return self.field(size).value


def boxes(data: bytes, start: int, end: int) -> Iterator[IsoBox]:
    """The boxes in a range, up to the first that does not fit in it."""
    for _ in range(_MAX_ENTRIES):
        size, body = int.from_bytes(data[start : start + 4]), start + 8
        if size == 1:
            size, body = int.from_bytes(data[body : body + 8]), body + 8
        stop = start + size if size else end
        if not body <= stop <= end:
            return
        yield IsoBox(data[start + 4 : start + 8], start, body, stop)
        start = stop
    raise ValueError("too many boxes")


class MetaBox:
    """The `meta` box, which describes the still pictures of a file and their metadata."""

    def __init__(self, data: bytes, box: IsoBox) -> None:
        self.data, self.box = data, box
        self.children = {child.kind: child for child in boxes(data, box.body + 4, box.end)}
        if not self.children.keys() >= {b"pitm", b"iinf", b"iloc", b"iprp"}:
            raise ValueError("the description of the picture is incomplete")
        cursor = _Cursor(data, self.children[b"pitm"])
        self._primary = cursor.field(4 if cursor.version else 2)
        self.primary = self._primary.value
        self.types = dict(self._types())
        self.references = list(self._references())
        self.extents = self._extents()
        inside = list(boxes(data, *self.children[b"iprp"][2:]))
        if not inside or inside[0].kind != b"ipco":
            raise ValueError("the picture has no properties")
        self.container = inside[0]
        self._properties = list(boxes(data, *self.container[2:]))
        self.property_count = len(self._properties)
        tables = (table for table in inside if table.kind == b"ipma")
        self.associations = dict(pair for table in tables for pair in self._associations(table))

    def properties(self, item: int) -> list[tuple[Field, IsoBox]]:
        """The item's properties in order, each with the entry that points to it."""
        if (association := self.associations.get(item)) is None:
            return []
        indices = ((entry, entry.value % association.essential) for entry in association.entries)
        return [(entry, self._properties[index - 1]) for entry, index in indices if index]

    def items(self, kind: bytes) -> list[int]:
        return [item for item, field in self.types.items() if field.value.to_bytes(4) == kind]

    def find(self, item: int, kind: bytes) -> tuple[Field, IsoBox] | None:
        return next((pair for pair in self.properties(item) if pair[1].kind == kind), None)

    def size(self, item: int) -> tuple[int, int]:
        """The item's width and height as stored, or zeros if it states none."""
        found = self.find(item, b"ispe")
        return struct.unpack_from(">4xII", self.data, found[1].body) if found else (0, 0)

    def spans(self, kind: bytes) -> list[slice]:
        """Where the picture's items of a kind lie: `Exif`, from the TIFF header on, or `mime`."""
        described = {item: targets for name, item, targets in self.references if name == b"cdsc"}
        spans = []
        for item in self.items(kind):
            extents = self.extents.get(item, [])
            if len(extents) == 1 and self.primary in described.get(item, [self.primary]):
                start, end = extents[0][:2]
                if kind == b"Exif":
                    start += 4 + int.from_bytes(self.data[start : start + 4])
                spans.append(slice(start, end))
        return spans

    def promote(self, patched: bytearray, item: int) -> None:
        """Make a tile or a thumbnail the picture of the file, in a copy of it."""
        self._primary.write(patched, item)
        patched[self.types[item].position - 3 - self._primary.size] &= ~1  # Its "hidden" flag.
        references = self.children[b"iref"]
        patched[references.start + 4 : references.start + 8] = b"free"

    def _types(self) -> Iterator[tuple[int, Field]]:
        table = _Cursor(self.data, self.children[b"iinf"])
        table.number(4 if table.version else 2)
        for entry in boxes(self.data, table.at, table.end):
            cursor = _Cursor(self.data, entry)
            if cursor.version >= 2:
                item, _ = cursor.number(2 if cursor.version == 2 else 4), cursor.number(2)
                yield item, cursor.field(4)

    def _references(self) -> Iterator[tuple[bytes, int, list[int]]]:
        """The kind of each reference, the item it is from, and the items it is to."""
        if b"iref" not in self.children:
            return
        table = _Cursor(self.data, self.children[b"iref"])
        size = 4 if table.version else 2
        for entry in boxes(self.data, table.at, table.end):
            table.at, table.end = entry.body, entry.end
            source = table.number(size)
            yield entry.kind, source, [table.number(size) for _ in range(table.number(2))]

    def _extents(self) -> dict[int, list[Extent]]:
        cursor = _Cursor(self.data, self.children[b"iloc"])
        offset_size, length_size = divmod(cursor.number(1), 16)
        base_size, index_size = divmod(cursor.number(1), 16)
        id_size, total = 4 if cursor.version == 2 else 2, 0
        extents: dict[int, list[Extent]] = {}
        for _ in range(cursor.number(id_size)):
            item = cursor.number(id_size)
            method = cursor.number(2 if cursor.version else 0) & 15
            external, base, count = cursor.number(2), cursor.field(base_size), cursor.number(2)
            if (total := total + count + 1) > _MAX_ENTRIES:
                raise ValueError("too many extents")
            origin = self.children[b"idat"].body if method == 1 else 0
            for _ in range(count):
                cursor.number(index_size if cursor.version else 0)
                offset, length = cursor.field(offset_size), cursor.number(length_size)
                start = origin + base.value + offset.value
                if method <= 1 and not external:
                    extent = Extent(start, start + length, base, offset, method == 1)
                    extents.setdefault(item, []).append(extent)
        return extents

    def _associations(self, table: IsoBox) -> Iterator[tuple[int, Association]]:
        cursor = _Cursor(self.data, table)
        size = 2 if cursor.flags & 1 else 1
        for _ in range(min(cursor.number(4), _MAX_ENTRIES)):
            item, length = cursor.number(4 if cursor.version else 2), cursor.field(1)
            entries = [cursor.field(size) for _ in range(length.value)]
            yield item, Association(length, entries, size, table)


def find_meta(data: bytes) -> MetaBox | None:
    box = next((box for box in boxes(data, 0, len(data)) if box.kind == b"meta"), None)
    return MetaBox(data, box) if box else None
