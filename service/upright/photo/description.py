"""A photo's title, caption, keywords and rating, as EXIF and IPTC hold them."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from upright.photo.formats import exif

_DESCRIPTION, _RATING, _USER_COMMENT = 270, 18246, 37510
_XP_TITLE, _XP_COMMENT, _XP_KEYWORDS = 40091, 40092, 40094
_IPTC_TITLE, _IPTC_KEYWORD, _IPTC_CAPTION = 5, 25, 120
_IPTC_UTF8 = b"\x1c\1Z\0\3\x1b%G"
IPTC_RESOURCE = b"8BIM\4\4"


class Description(NamedTuple):
    """What people wrote about a photo, outside its XMP."""

    title: str = ""
    caption: str = ""
    keywords: tuple[str, ...] = ()
    rating: int | None = None


def read_description(first: exif.Directory | None, iptc_data: bytes) -> Description:
    first = first or exif.Directory(exif.EMPTY)
    details = first.child(exif.EXIF_DIRECTORY) or first
    records = list(_iptc_records(iptc_data))

    def iptc(number: int) -> list[str]:
        return [decode_text(value) for kind, value in records if kind == number]

    def windows(tag: int) -> str:
        return decode_text(first.value(tag), "utf-16-le")

    comment = details.value(_USER_COMMENT)
    wide = "utf-16-le" if first.order == "<" else "utf-16-be"
    captions = [
        *iptc(_IPTC_CAPTION),
        decode_text(first.value(_DESCRIPTION)),
        decode_text(comment[8:], wide if comment.startswith(b"UNICODE") else "utf-8"),
        windows(_XP_COMMENT),
    ]
    keywords = map(str.strip, [*iptc(_IPTC_KEYWORD), *windows(_XP_KEYWORDS).split(";")])
    return Description(
        next(filter(None, [*iptc(_IPTC_TITLE), windows(_XP_TITLE)]), ""),
        next(filter(None, captions), ""),
        tuple(dict.fromkeys(filter(None, keywords))),
        next(iter(first.integers(_RATING)), None),
    )


def decode_text(value: bytes, encoding: str = "utf-8") -> str:
    """Text up to its terminator, without the control characters that XML cannot hold."""
    try:
        text = value.decode(encoding)
    except UnicodeDecodeError:
        text = value.decode("cp1252" if encoding == "utf-8" else encoding, "replace")
    kept = (c for c in text.partition("\0")[0] if c in "\t\n\r" or " " <= c not in "\ufffe\uffff")
    return "".join(kept).lstrip("\ufeff").strip()


def iptc_block(data: bytes) -> bytes:
    """The IPTC text alone: without Photoshop's other resources, a preview or an orientation."""
    kept = [(n, value) for n, value in _iptc_records(data) if n < 125 and len(value) < 1 << 15]
    records = [b"\x1c\2" + struct.pack(">BH", number, len(value)) + value for number, value in kept]
    return b"".join([_IPTC_UTF8 * (_IPTC_UTF8 in data), *records]) if records else b""


def _iptc_records(data: bytes) -> Iterator[tuple[int, bytes]]:
    """The number and value of each dataset of the application record."""
    at = 0
    if not data.startswith(b"\x1c") and (found := data.find(IPTC_RESOURCE)) >= 0:
        name = int.from_bytes(data[found + 6 : found + 7])
        at = found + 6 + (name + 2) // 2 * 2 + 4
    while data[at : at + 1] == b"\x1c" and at + 5 <= len(data):
        record, number, length = struct.unpack_from(">BBH", data, at + 1)
        at += 5 + length
        if record == 2:
            yield number, data[at - length : at]
