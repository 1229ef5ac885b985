"""What a file says about its picture, in EXIF, XMP and IPTC. Damaged parts are passed over."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from upright.photo.formats import exif, xmp

_DESCRIPTION, _RATING, _XP_TITLE, _XP_COMMENT, _XP_KEYWORDS = 270, 18246, 40091, 40092, 40094
_EXPOSURE_TIME, _SHUTTER_SPEED, _USER_COMMENT, _FILE_SOURCE = 33434, 37377, 37510, 41728
_SCANNERS = (b"\1", b"\2")
_IPTC_TITLE, _IPTC_KEYWORD, _IPTC_CAPTION = 5, 25, 120
_IPTC_RESOURCE = b"8BIM\4\4"


class Description(NamedTuple):
    """What people wrote about a photo, outside its XMP."""

    title: str = ""
    caption: str = ""
    keywords: tuple[str, ...] = ()
    rating: int | None = None


@dataclass(frozen=True, slots=True)
class Metadata:
    first: exif.Directory | None = None
    """The first EXIF directory, or the directory of a TIFF page."""
    xmp: bytes = b""
    iptc: bytes = b""
    """IPTC records, bare or among Photoshop's resources."""
    malformed: bool = False
    """The EXIF block is wrapped in a way that only some programs see through."""
    misplaced: bool = False
    """The EXIF block lies where browsers do not look."""
    decides: bool = True
    """False where the container keeps the orientation itself."""

    @property
    def exif_tag(self) -> int | None:
        return self.first.orientation if self.first else None

    @property
    def tag(self) -> int:
        """The orientation. XMP's counts only where EXIF has none."""
        return self.exif_tag or xmp.orientation(self.xmp) or 1

    @property
    def is_disputed(self) -> bool:
        """Whether a fault in the EXIF block makes programs read different orientations."""
        twice = self.first is not None and self.first.states_two_orientations
        return self.decides and (twice or (self.malformed and self.tag != 1))

    @property
    def is_missed_by_browsers(self) -> bool:
        return self.decides and self.tag != 1 and (self.misplaced or self.exif_tag is None)

    @property
    def extras(self) -> set[str]:
        return {"thumbnail"} if self.first and self.first.number(self.first.link) else set()

    @property
    def has_exposure(self) -> bool:
        """Scanners write a make and a model too, but no exposure, or else they name their kind."""
        if self.first is None:
            return False
        details = self.first.child(exif.EXIF_DIRECTORY) or self.first
        exposed = not details.entries.keys().isdisjoint((_EXPOSURE_TIME, _SHUTTER_SPEED))
        return exposed and details.value(_FILE_SOURCE)[:1] not in _SCANNERS

    @property
    def description(self) -> Description:
        first = self.first or exif.Directory(exif.EMPTY)
        details = first.child(exif.EXIF_DIRECTORY) or first
        records = list(_iptc_records(self.iptc))

        def iptc(number: int) -> list[str]:
            return [_text(value) for kind, value in records if kind == number]

        def windows(tag: int) -> str:
            return _text(first.value(tag), "utf-16-le")

        comment = details.value(_USER_COMMENT)
        wide = "utf-16-le" if first.order == "<" else "utf-16-be"
        captions = [
            *iptc(_IPTC_CAPTION),
            _text(first.value(_DESCRIPTION)),
            _text(comment[8:], wide if comment.startswith(b"UNICODE") else "utf-8"),
            windows(_XP_COMMENT),
        ]
        keywords = map(str.strip, [*iptc(_IPTC_KEYWORD), *windows(_XP_KEYWORDS).split(";")])
        return Description(
            next(filter(None, [*iptc(_IPTC_TITLE), windows(_XP_TITLE)]), ""),
            next(filter(None, captions), ""),
            tuple(dict.fromkeys(filter(None, keywords))),
            next(iter(first.integers(_RATING)), None),
        )


def _text(value: bytes, encoding: str = "utf-8") -> str:
    """Text up to its terminator, without the control characters that XML cannot hold."""
    try:
        text = value.decode(encoding)
    except UnicodeDecodeError:
        text = value.decode("cp1252" if encoding == "utf-8" else encoding, "replace")
    kept = (c for c in text.partition("\0")[0] if c in "\t\n\r" or " " <= c not in "\ufffe\uffff")
    return "".join(kept).lstrip("\ufeff").strip()


def _iptc_records(data: bytes) -> Iterator[tuple[int, bytes]]:
    """The number and value of each dataset of the application record."""
    at = 0
    if not data.startswith(b"\x1c") and (found := data.find(_IPTC_RESOURCE)) >= 0:
        name = int.from_bytes(data[found + 6 : found + 7])
        at = found + 6 + (name + 2) // 2 * 2 + 4
    while data[at : at + 1] == b"\x1c" and at + 5 <= len(data):
        record, number, length = struct.unpack_from(">BBH", data, at + 1)
        at += 5 + length
        if record == 2:
            yield number, data[at - length : at]
