"""Tells containers apart by their first bytes, and reports damage to any of them in one way.

A container is a module with `read(data, limits)` and `turn_pixels(data, turn)`. It has
`retag(data, total)` if viewers obey its orientation tag, and `extras(data)`, the names of what a
file holds besides the picture, if turning pixels can drop any. TIFF takes a turn for each page,
and PDF has only `read` and `rotated`.
"""

import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from types import ModuleType

import cv2
from PIL import Image

from upright.errors import DamagedPhoto, TooManyPixels, UnsupportedFormat, UprightError

_SIGNATURES = re.compile(
    rb"(?P<jpeg>\xff\xd8\xff)"
    rb"|(?P<png>\x89PNG\r\n\x1a\n)"
    rb"|(?P<webp>RIFF....WEBP)"
    rb"|(?P<tiff>II[*+]\0|MM\0[*+])"
    rb"|(?P<gif>GIF8[79]a)"
    rb"|(?P<bmp>BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0)"
    rb"|(?P<pnm>P[1-6]\s+[#\d])"
    rb"|(?P<heif>....ftyp(?:avi[fs]|hei[cxms]|hev[cxms]|mif1|msf1))"
    rb"|(?P<pdf>.{0,1019}?%PDF-\d)",
    re.DOTALL,
)

DAMAGE: tuple[type[Exception], ...] = (
    ArithmeticError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
    Image.DecompressionBombError,
    cv2.error,
    struct.error,
    zlib.error,
)
"""What the parsers and Pillow's decoders raise on bytes that break their format's rules."""

_UNSUPPORTED = re.compile("Unsupported (BMP|feature)|unknown pixel mode")
_CUT_SHORT = re.compile("truncated|not enough|end of file|unpack|buffer is smaller", re.IGNORECASE)


def container_of(data: bytes) -> ModuleType:
    match = _SIGNATURES.match(data)
    if match is None:
        raise UnsupportedFormat(
            "This is not a supported picture. "
            "Use JPEG, PNG, WebP, TIFF, GIF, BMP, AVIF, HEIC, PDF or PBM/PGM/PPM."
        )
    return _module(match.lastgroup)


def is_pdf(head: bytes) -> bool:
    match = _SIGNATURES.match(head)
    return match is not None and match.lastgroup == "pdf"


@cache
def _module(name: str) -> ModuleType:
    return import_module(f"upright.photo.formats.{name}")


@contextmanager
def reporting_damage() -> Iterator[None]:
    try:
        yield
    except UprightError:
        raise
    except DAMAGE as error:
        raise _damaged(error) from error


def _damaged(error: Exception) -> UprightError:
    cause = " ".join(str(error).split())[:200].rstrip(".")
    if isinstance(error, Image.DecompressionBombError):
        return TooManyPixels(
            "The picture has more pixels than its decoder allows. Use PNG or JPEG."
        )
    if _UNSUPPORTED.search(cause):
        return UnsupportedFormat(
            f"This variant of the format is not supported ({cause}). Convert it to PNG or JPEG."
        )
    if isinstance(error, EOFError) or _CUT_SHORT.search(cause):
        return DamagedPhoto(
            "The photo is truncated: the file ends before the picture does. "
            "Copy or upload it again."
        )
    return DamagedPhoto(
        f"The photo is damaged or truncated ({cause}). Copy it again, or save it from its source."
    )
