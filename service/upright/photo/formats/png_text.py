"""The two PNG text chunks that can hold an orientation: XMP, and ImageMagick's copy of EXIF."""

import re
import zlib
from collections.abc import Iterable
from typing import NamedTuple

from upright.photo.formats import exif, xmp

XMP, EXIF, IPTC = b"XML:com.adobe.xmp", b"Raw profile type exif", b"Raw profile type iptc"

_MAX_TEXT = 16 << 20
_KEYWORD = b"(" + re.escape(XMP) + b"|" + EXIF + b"|" + IPTC + rb")\0"
_HEADS = {
    b"tEXt": re.compile(_KEYWORD + b"()"),
    b"zTXt": re.compile(_KEYWORD + rb"(\0)"),
    b"iTXt": re.compile(_KEYWORD + rb"(?:\0|(\x01)).[^\0]*\0[^\0]*\0", re.DOTALL),
}


class _Head(NamedTuple):
    keyword: bytes
    compressed: bool
    length: int


def _head(kind: bytes, body: memoryview) -> _Head | None:
    match = _HEADS[kind].match(body) if kind in _HEADS else None
    return _Head(bytes(match[1]), bool(match[2]), match.end()) if match else None


def _text(head: _Head, body: memoryview) -> bytes:
    """The text, or nothing if it is damaged or too long."""
    if not head.compressed:
        return bytes(body[head.length :])
    inflater = zlib.decompressobj()
    try:
        text = inflater.decompress(body[head.length :], _MAX_TEXT)
    except zlib.error:
        return b""
    return text if inflater.eof else b""


def read(chunks: Iterable[tuple[bytes, memoryview]]) -> dict[bytes, bytes]:
    """The first text under each of the two keywords."""
    texts: dict[bytes, bytes] = {}
    for kind, body in chunks:
        if (head := _head(kind, body)) and head.keyword not in texts:
            texts[head.keyword] = _text(head, body)
    return texts


def profile(text: bytes) -> bytes:
    """The text is an empty line, a name, a length, and then lines of hexadecimal."""
    try:
        return bytes.fromhex(text.split(b"\n", 3)[-1].decode()).removeprefix(exif.PREFIX)
    except ValueError:
        return b""


def in_step(kind: bytes, body: memoryview, tag: int) -> bytes | None:
    """The chunk's body made to agree with `tag`, or None if it does."""
    if (head := _head(kind, body)) is None:
        return None
    text = old = _text(head, body)
    if head.keyword == XMP:
        text = xmp.with_orientation(old, tag)
    elif head.keyword == EXIF and exif.orientation(block := profile(old)) not in (None, tag):
        content = exif.PREFIX + exif.with_orientation(block, tag)
        text = f"\nexif\n{len(content):8}\n{content.hex(chr(10), -36)}\n".encode()
    if text == old:
        return None
    return bytes(body[: head.length]) + (zlib.compress(text) if head.compressed else text)
