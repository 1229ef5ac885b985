"""The file formats, each with its abilities declared once. Imports no imaging library."""

import re
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from upright.errors import UnsupportedFormat

if TYPE_CHECKING:
    from upright.photo.stored import Codec


@dataclass(frozen=True)
class Format:
    name: str
    media_type: str
    suffixes: tuple[str, ...]
    """File name suffixes, in lower case. The first is the usual one."""
    signature: bytes
    """A regular expression that the start of the file matches."""
    module: str
    """The module of `upright.photo.formats` that defines its `CODEC`."""
    is_lossy: bool = False
    """Rotating the pixels compresses them again, which loses some detail."""
    is_document: bool = False
    """Its pages are rendered, by a child process, and have no stored pixels to rotate."""
    decodes_reduced: bool = False
    """Decoding at a reduced size is cheaper, and each size is a decode of its own."""
    shown_by_browsers: bool = False
    encoder_bytes_per_pixel: int = 0
    """Memory for encoding, beyond that for decoding. It is 0 where encoding goes row by row."""

    @property
    def codec(self) -> "Codec":
        """Imported on first use, so that no format's libraries delay reading another."""
        codec: Codec = import_module(f"upright.photo.formats.{self.module}").CODEC
        return codec

    def memory_to_open(self, file_bytes: int) -> int:
        """Bytes that `open_photo` takes besides the file. Only a child process takes many."""
        return (64 << 20) + 2 * file_bytes if self.is_document else 0

    @property
    def has_orientation_tag(self) -> bool:
        """Whether viewers obey an orientation in the file, so that no pixel has to move."""
        return self.is_document or self.codec.set_orientation is not None


# fmt: off
JPEG = Format("JPEG", "image/jpeg", (".jpg", ".jpeg", ".jpe", ".jfi", ".jfif", ".jif", ".mpo"),
              rb"\xff\xd8\xff", "jpeg", is_lossy=True, decodes_reduced=True, shown_by_browsers=True)
PNG = Format("PNG", "image/png", (".png", ".apng"),
             rb"\x89PNG\r\n\x1a\n", "png", shown_by_browsers=True)
WEBP = Format("WEBP", "image/webp", (".webp",),
              rb"RIFF....WEBP", "webp", shown_by_browsers=True, encoder_bytes_per_pixel=2)
TIFF = Format("TIFF", "image/tiff", (".tif", ".tiff"), rb"II[*+]\0|MM\0[*+]", "tiff")
GIF = Format("GIF", "image/gif", (".gif",), rb"GIF8[79]a", "gif", shown_by_browsers=True)
BMP = Format("BMP", "image/bmp", (".bmp", ".dib"),
             rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0", "bmp", shown_by_browsers=True)
PPM = Format("PPM", "image/x-portable-anymap", (".pnm", ".pbm", ".pgm", ".ppm"),
             rb"P[1-6]\s+[#\d]", "pnm")
AVIF = Format("AVIF", "image/avif", (".avif", ".avifs"),
              rb"....ftyp(?:(?:mif1|msf1)(?:....){1,16}?)?avi[fs]", "heif",
              is_lossy=True, shown_by_browsers=True, encoder_bytes_per_pixel=16)
HEIF = Format("HEIF", "image/heif", (".heic", ".heics", ".heif", ".heifs", ".hif"),
              rb"....ftyp(?:hei[cxms]|hev[cxms]|mif1|msf1)", "heif",
              is_lossy=True, encoder_bytes_per_pixel=12)
PDF = Format("PDF", "application/pdf", (".pdf",), rb".{0,1019}?%PDF-\d", "pdf", is_document=True)
# fmt: on

FORMATS = (JPEG, PNG, WEBP, TIFF, GIF, BMP, PPM, AVIF, HEIF, PDF)
_SIGNATURES = re.compile(b"|".join(b"(%b)" % each.signature for each in FORMATS), re.DOTALL)


def format_of(head: bytes) -> Format:
    """The format of a file, told from its first 1,024 bytes."""
    if (match := _SIGNATURES.match(head)) and match.lastindex:
        return FORMATS[match.lastindex - 1]
    raise UnsupportedFormat(
        "This is not a supported picture. "
        "Use JPEG, PNG, WebP, TIFF, GIF, BMP, AVIF, HEIC, PDF or PBM/PGM/PPM."
    )


def is_pdf(head: bytes) -> bool:
    return _SIGNATURES.match(head) is not None and format_of(head) is PDF
