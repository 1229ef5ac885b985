"""An embedded XMP packet. It is parsed only if pixels rotate; a new tag changes one byte."""

import re

from upright.errors import FileRefused
from upright.photo.orientation import Orientation

_ORIENTATION = re.compile(rb"""(tiff:Orientation\s*(?:=\s*["']|>)\s*)(\d)(?!\d)""")


def orientation(packet: bytes) -> int | None:
    match = _ORIENTATION.search(packet)
    return int(match[2]) if match and match[2] in b"12345678" else None


def retagged(packet: bytes, tag: int) -> bytes:
    """The packet, of the same length, with any orientation that it has set to `tag`."""
    return _ORIENTATION.sub(rb"\g<1>%d" % tag, packet)


def transformed(packet: bytes, transform: Orientation, *, alone: bool = False) -> bytes:
    """The packet with its regions moved. `alone`: the picture has lost its gain map and video."""
    from upright.photo.xmp import XmpPacket  # Importing lxml is slow, and seldom needed.

    packet = retagged(packet, 1)
    try:
        parsed = XmpPacket(packet)
    except FileRefused:
        return packet
    changes = parsed.follow(1, transform), alone and parsed.drop_attachments()
    return parsed.to_bytes() if any(changes) else packet
