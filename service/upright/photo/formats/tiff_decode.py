"""Decodes one picture of a TIFF, by showing Pillow a plain header that describes nothing else.

So a page costs the same wherever it lies, and no metadata can stop or mislead the decoder.
"""

import io
import math
import sys
from operator import itemgetter
from typing import Any

import numpy as np
from PIL import Image, ImageFile
from PIL import TiffImagePlugin as Tags

from upright.errors import CannotCorrect
from upright.photo import quiet
from upright.photo.formats import exif
from upright.photo.formats.exif import Directory
from upright.photo.formats.tiff_pages import extents
from upright.photo.raster import Raster, Samples
from upright.photo.stored import image_memory

LAYOUT = frozenset(
    {258, 259, 262, 266, 273, 278, 279, 284, 292, 293, 317, 322, 323, 324, 325, 347}
    | {*range(512, 522), *range(529, 533)}
)
"""The tags that say how pixels are coded: strips, tiles, fax, JPEG and YCbCr."""

_NEEDED = LAYOUT | {256, 257, 277, 320, 332, 338, 339}
_OLD_JPEG_TABLES, _OLD_JPEG_LENGTH = (513, 519, 520, 521), 514
_OFFSETS = (Tags.STRIPOFFSETS, Tags.TILEOFFSETS, *_OLD_JPEG_TABLES)
_LONG8 = 16
_TABLE_BYTES = 2048
_ZERO_IS_WHITE, _YCBCR, _OLD_JPEG = 0, 6, 6
_PHOTOMETRIC = {"1": 1, "L": 1, "LA": 1, "RGB": 2, "RGBA": 2, "P": 3, "CMYK": 5}
_OTHER_END = {"L": "B", "B": "L", "N": "B" if sys.byteorder == "little" else "L"}

quiet.silence_tiff_libraries()


def is_compressed(picture: Directory) -> bool:
    return picture.integer(Tags.COMPRESSION, 1) != 1


def piece(picture: Directory) -> tuple[int, int]:
    """The size of a tile or strip."""
    if Tags.TILEWIDTH in picture.entries:
        return picture.integer(Tags.TILEWIDTH), picture.integer(Tags.TILELENGTH)
    width, height = picture.size
    return width, min(picture.integer(Tags.ROWSPERSTRIP, height), height)


def _misleads_libtiff(picture: Directory) -> bool:
    """It would rotate each strip of YCbCr by the tag, and may stop at an entry that is broken."""
    return is_compressed(picture) and (
        picture.integer(Tags.PHOTOMETRIC_INTERPRETATION) == _YCBCR
        or picture.integer(Tags.COMPRESSION) == _OLD_JPEG
        or not all(map(picture.span, picture.entries))
    )


def _span(picture: Directory) -> slice:
    """The part of the file from the picture's first byte to its last."""
    parts = extents(picture)
    start, end = min(parts, default=(0, 0))[0], max(map(itemgetter(1), parts), default=0)
    if (
        picture.link.start > len(picture.block)
        or any(not picture.span(tag) for tag in LAYOUT & picture.entries.keys())
        or (is_compressed(picture) and end > len(picture.block))
    ):
        raise EOFError
    for table in filter(None, (at for tag in _OLD_JPEG_TABLES for at in picture.integers(tag))):
        length = picture.integer(_OLD_JPEG_LENGTH) + _TABLE_BYTES
        start, end = min(start, table), max(end, table + length)
    return slice(start, end or None)


def _head(picture: Directory, shift: int = 0) -> bytes:
    """A classic TIFF header with the entries that decoding needs, and its offsets shifted."""
    changes: dict[int, exif.Value] = {}
    for tag in _NEEDED & picture.entries.keys():
        kind, numbers = picture.entries[tag].kind, picture.integers(tag)
        if tag in _OFFSETS:
            changes[tag] = exif.LONG, [offset and offset + shift for offset in numbers]
        elif kind == _LONG8:
            changes[tag] = exif.LONG, numbers
        elif value := picture.value(tag):
            changes[tag] = kind, value
    return exif.edited(exif.empty(picture.order), changes)


class TiffImage(Tags.TiffImageFile):
    """A picture as stored, under our limit on pixels and not Pillow's."""

    def __init__(self, directory: Directory, *, low_bytes: bool = False) -> None:
        self._directory, span = directory, _span(directory)
        self.depth = max(directory.integers(Tags.BITSPERSAMPLE), default=1)
        head = _head(directory)
        self._copied = _misleads_libtiff(directory)
        if self._copied:  # The picture's bytes will follow the head, in a file of their own.
            head = _head(directory, len(head) - span.start)
        self.encoded = head, memoryview(directory.block)[span]
        with quiet.no_warnings():
            super().__init__(io.BytesIO(head))
        tiles: Any = self.tile
        if is_compressed(directory) and not self._copied:  # libtiff reads the file's own directory.
            self.tile = tiles = [t._replace(args=(*t.args[:-1], directory.start)) for t in tiles]
        interleaved = directory.integer(Tags.PLANAR_CONFIGURATION, 1) == 1
        self._deep = interleaved and self.mode in ("RGB", "RGBA", "CMYK") and self.depth == 16
        if low_bytes:  # Pillow keeps the high byte of 16-bit colour, so swapped, the low one.
            self.tile = [
                t._replace(args=(t.args[0][:-1] + _OTHER_END[t.args[0][-1]], *t.args[1:]))
                for t in tiles
            ]

    def load(self) -> Any:
        if self.tile:
            self.fp = io.BytesIO(b"".join(self.encoded) if self._copied else self._directory.block)
        return super().load()

    def load_prepare(self) -> None:
        """Allocate the pixels, without the TIFF plugin's check of Pillow's own limit."""
        ImageFile.ImageFile.load_prepare(self)

    def load_end(self) -> None:
        """Pillow would look for metadata here. Any copy of the picture's bytes can go."""
        self.fp = io.BytesIO()

    @property
    def memory(self) -> int:
        buffers = len(self.encoded[1]) * self._copied + 8 * math.prod(piece(self._directory))
        copies = 1 + self._deep + 3 * self.is_negative
        return copies * image_memory(self) + buffers * is_compressed(self._directory)

    @property
    def is_negative(self) -> bool:
        """Pillow heeds "zero is white" only up to 8 bits."""
        photometric = self._directory.integer(Tags.PHOTOMETRIC_INTERPRETATION, 1)
        return self.depth > 8 and photometric == _ZERO_IS_WHITE

    def decoded(self) -> Image.Image | Raster:
        self.load()
        if self.is_negative:
            samples = np.asarray(self)
            top = samples.dtype.type(Raster.of_array(samples).white)
            return Raster.of_array(top - samples.clip(max=top))
        return Raster.of_halves(self, self._low_bytes) if self._deep else self

    def _low_bytes(self) -> Image.Image:
        return TiffImage(self._directory, low_bytes=True)

    def samples(self) -> tuple[Samples, int]:
        """Every stored sample, and the photometric interpretation that describes them."""
        tags = self._directory
        samples: Samples
        if self._deep:
            samples = Raster.of_halves(self, self._low_bytes).rows(0, self.height)
        else:
            samples = np.atleast_3d(np.asarray(self))
        if (
            (8 * samples.itemsize != self.depth and self.mode not in ("1", "L", "P"))
            or samples.shape[2] != tags.integer(Tags.SAMPLESPERPIXEL, 1)
            or 1 in tags.integers(Tags.EXTRASAMPLES)
            or self.mode == "LAB"
        ):
            raise CannotCorrect(
                "The pixels of this TIFF cannot be rotated without loss, because of how its "
                "channels are stored. Leave out mode=pixels to correct its orientation tag."
            )
        stated = tags.integer(Tags.PHOTOMETRIC_INTERPRETATION, 1)
        return samples, _PHOTOMETRIC.get(self.mode, stated)
