"""The PNG text chunks that hold metadata: XMP, and ImageMagick's copies of EXIF, XMP and IPTC."""

import re
import zlib
from typing import NamedTuple

from upright.photo.formats import exif

_MAX_TEXT = 16 << 20
_KEYWORD = rb"(XML:com.adobe.xmp|exif:Orientation|Raw profile type (exif|APP1|xmp|iptc|8bim))\0"
_HEADS = {
    b"tEXt": re.compile(_KEYWORD + b"()"),
    b"zTXt": re.compile(_KEYWORD + rb"(\0)"),
    b"iTXt": re.compile(_KEYWORD + rb"(?:\0|(\x01)).[^\0]*\0[^\0]*\0", re.DOTALL),
}
KINDS = frozenset(_HEADS)
_SUBJECTS = {b"XML:com.adobe.xmp": "xmp", b"exif:Orientation": "tag", b"APP1": "exif"}


class TextChunk(NamedTuple):
    subject: str
    """`exif`, `xmp`, `iptc`, `8bim` (Photoshop's resources) or `tag`."""
    content: bytes
    head: bytes
    compressed: bool
    hexadecimal: bool

    def body(self, content: bytes) -> bytes:
        """The chunk's body with other content."""
        if self.hexadecimal:
            content = exif.PREFIX * (self.subject == "exif") + content
            content = f"\n{self.subject}\n{len(content):8}\n{content.hex(chr(10), -36)}\n".encode()
        return self.head + (zlib.compress(content) if self.compressed else content)


def read(kind: bytes, body: memoryview) -> TextChunk | None:
    """The chunk's metadata, unless it has none, or that is damaged or too long."""
    if kind not in _HEADS or not (match := _HEADS[kind].match(body)):
        return None
    keyword, profile, compressed = (bytes(group or b"") for group in match.groups())
    content = bytes(body[match.end() :])
    try:
        if compressed:
            inflater = zlib.decompressobj()
            content = inflater.decompress(content, _MAX_TEXT)
            if not inflater.eof:
                return None
        if profile:  # An empty line, a name, a length, and then lines of hexadecimal.
            content = exif.unprefixed(bytes.fromhex(content.split(b"\n", 3)[-1].decode()))
    except (ValueError, zlib.error):
        return None
    subject = _SUBJECTS.get(profile or keyword, profile.decode())
    if subject == "exif" and not exif.directory(content):
        return None
    return TextChunk(subject, content, bytes(body[: match.end()]), bool(compressed), bool(profile))


def holds_metadata(body: memoryview) -> bool:
    """Whether a text chunk is a block of metadata or a copy of one, and not plain text."""
    return bytes(body[:20]).startswith((b"XML:", b"exif:", b"Raw profile type"))


def profile(body: bytes) -> bytes:
    """The profile in an `iCCP` chunk, or nothing if it is damaged."""
    try:
        return zlib.decompressobj().decompress(body.partition(b"\0")[2][1:], _MAX_TEXT)
    except zlib.error:
        return b""
