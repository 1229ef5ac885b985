"""The metadata that a part cut out of a scan inherits: what is still true of it.

EXIF is built anew from chosen entries, since an edited copy would still hold the bytes of the
scan's thumbnail, and with it the other prints.
"""

import struct
from contextlib import suppress
from dataclasses import replace

from upright.errors import FileRefused
from upright.photo.description import iptc_block
from upright.photo.formats import exif
from upright.photo.formats.exif import Directory
from upright.photo.metadata import Metadata
from upright.photo.xmp import XmpPacket

_DESCRIPTIVE = frozenset({269, 270, 271, 272, 285, 305, 306, 315, 316, 18246, 18249, 33432})
"""Names, captions, the device, the software, the date, the rating and the copyright."""
_WINDOWS_TEXT = frozenset(range(40091, 40096))
_MAKER_NOTE, _UNIQUE_ID = 37500, 42016
_STALE = frozenset(
    {exif.PIXEL_WIDTH, exif.PIXEL_HEIGHT, exif.SUBJECT_AREA, exif.SUBJECT_LOCATION, _UNIQUE_ID}
    | {_MAKER_NOTE, exif.ORIENTATION}
)
"""Maker notes hold offsets that cannot be moved, and often a preview."""
_CHILDREN = {
    0: (exif.EXIF_DIRECTORY, exif.GPS_DIRECTORY),
    exif.EXIF_DIRECTORY: (exif.INTEROPERABILITY_DIRECTORY,),
}
"""The directories that hang from the first one, and from the EXIF directory."""
_POINTERS = frozenset(tag for tags in _CHILDREN.values() for tag in tags)


def inherited_metadata(scan: Metadata, *, is_sideways: bool) -> Metadata:
    dpi = scan.dpi[::-1] if scan.dpi and is_sideways else scan.dpi
    order = scan.first.order if scan.first else "<"
    block = bytearray(exif.empty(order))
    if scan.first:
        copy_entries(scan.first, block)
    if dpi:
        across, down = (struct.pack(order + "II", round(100 * dots), 100) for dots in dpi)
        Directory(block).edit(
            {
                exif.X_RESOLUTION: (exif.RATIONAL, across),
                exif.Y_RESOLUTION: (exif.RATIONAL, down),
                exif.RESOLUTION_UNIT: (exif.SHORT, [2]),
            }
        )
    packet = b""
    with suppress(FileRefused):  # What cannot be parsed cannot be cleared of stale regions.
        if scan.xmp:
            parsed = XmpPacket(scan.xmp)
            parsed.drop_geometry()
            packet = parsed.to_bytes()
    first = Directory(bytes(block)) if scan.first or dpi else None
    profile = b"" if scan.icc_profile[16:20] == b"Lab " else scan.icc_profile  # Lab becomes sRGB.
    iptc = iptc_block(scan.iptc)
    return replace(scan, first=first, xmp=packet, iptc=iptc, icc_profile=profile, density=dpi)


def copy_entries(
    source: Directory, block: bytearray, name: int = 0, pointer: slice | None = None
) -> None:
    """Add the inherited entries to an EXIF block or a TIFF file of the same byte order.

    `name` and `pointer` are for the recursion: a child directory's tag, and its place in `block`.
    """
    tags = source.entries.keys() - _STALE if name else _DESCRIPTIVE | _WINDOWS_TEXT
    values = {tag: (source.entries[tag].kind, v) for tag in tags if (v := source.value(tag))}
    plain = {t: v for t, v in values.items() if v[0] <= exif.DOUBLE and t not in _POINTERS}
    Directory(block, pointer).edit(dict(sorted(plain.items())))
    for tag in _CHILDREN.get(name, ()):
        if child := source.child(tag):
            block.extend(bytes(len(block) % 2 + 16))  # An empty directory, in TIFF or BigTIFF.
            Directory(block, pointer).edit({tag: (exif.LONG, [len(block) - 16])})
            copy_entries(child, block, tag, Directory(block, pointer).pointers(tag)[0])
