"""The orientation in an embedded XMP packet. It counts only where EXIF has none."""

import re

_ORIENTATION = re.compile(rb"""(tiff:Orientation\s*(?:=\s*["']|>)\s*)(\d)(?!\d)""")


def orientation(packet: bytes) -> int | None:
    match = _ORIENTATION.search(packet)
    return int(match[2]) if match and match[2] in b"12345678" else None


def with_orientation(packet: bytes, tag: int) -> bytes:
    """The packet, of the same length, with any orientation that it has set to `tag`."""
    return _ORIENTATION.sub(rb"\g<1>%d" % tag, packet)
