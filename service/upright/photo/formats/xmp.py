"""The orientation in an embedded XMP packet. It counts only where EXIF has none."""

import re

from upright.photo.formats import exif

_ORIENTATION = re.compile(rb"""(tiff:Orientation\s*(?:=\s*["']|>)\s*)(\d)(?!\d)""")


def effective_tag(exif_block: bytes, packet: bytes) -> int:
    if exif_block and (tag := exif.orientation(exif_block)):
        return tag
    match = _ORIENTATION.search(packet)
    return int(match[2]) if match and match[2] in b"12345678" else 1


def with_orientation(packet: bytes, tag: int) -> bytes:
    """The packet, of the same length, with any orientation that it has set to `tag`."""
    return _ORIENTATION.sub(rb"\g<1>%d" % tag, packet)
