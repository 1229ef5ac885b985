"""TIFF and BigTIFF. Only the first page is read or corrected."""

import io
import sys
from typing import Any

import numpy as np
from PIL import Image
from PIL import TiffImagePlugin as Tags

from upright.errors import CannotCorrect
from upright.photo.formats import exif, tiff_strips, xmp
from upright.photo.metadata import Metadata
from upright.photo.orientation import Orientation
from upright.photo.raster import Raster, Samples, deep_colour
from upright.photo.source import Limits
from upright.photo.stored import Stored, decoded_once, image_memory

_SUBFILE_TYPE, _DNG_VERSION = 254, 50706
_ZERO_IS_WHITE, _YCBCR = 0, 6
_PHOTOMETRIC = {"1": 1, "L": 1, "LA": 1, "RGB": 2, "RGBA": 2, "P": 3, "CMYK": 5}
_OTHER_END = {"L": "B", "B": "L", "N": "B" if sys.byteorder == "little" else "L"}


class _Page(Tags.TiffImageFile):
    """The first page as stored: not turned, and under our limit on pixels and not Pillow's."""

    def __init__(self, data: bytes) -> None:
        super().__init__(io.BytesIO(data))
        self._size = self._tile_size

    def load_prepare(self) -> None:
        if self._im is None:
            self.im = Image.new(self.mode, self.size, None).im
        super().load_prepare()

    def load_end(self) -> None:
        """Pillow would parse all metadata here, and apply the orientation."""

    @property
    def is_deep_colour(self) -> bool:
        interleaved = self.tag_v2.get(Tags.PLANAR_CONFIGURATION, 1) == 1
        return interleaved and self.mode in ("RGB", "RGBA", "CMYK") and self.depth == 16

    @property
    def depth(self) -> int:
        return int(max(self.tag_v2.get(Tags.BITSPERSAMPLE, (1,))))


def _low_bytes(data: bytes) -> Image.Image:
    """Pillow keeps the high byte of 16-bit colour, so with the byte order swapped, the low one."""
    page = _Page(data)
    tiles: Any = page.tile
    page.tile = [
        tile._replace(args=(tile.args[0][:-1] + _OTHER_END[tile.args[0][-1]], *tile.args[1:]))
        for tile in tiles
    ]
    page.load()
    return page


def _decodable(data: bytes) -> bytes:
    """The file without the entries that would stop or mislead the decoder."""
    first = exif.Directory(data)
    compressed = first.integers(Tags.COMPRESSION) not in ((), (1,))
    if compressed and any(end > len(data) for _, end in tiff_strips.extents(first)):
        raise EOFError
    unwanted = [tag for tag in first.entries if not first.span(tag)]
    if first.link > len(data) or tiff_strips.LAYOUT.intersection(unwanted):
        raise EOFError
    if first.integers(Tags.PHOTOMETRIC_INTERPRETATION) == (_YCBCR,):
        unwanted.append(exif.ORIENTATION)  # libtiff would apply it to each strip.
    return bytes(first.edited(dict.fromkeys(unwanted))) if unwanted else data


def _packet(first: exif.Directory) -> slice:
    return first.span(Tags.XMP) or slice(0, 0)


def read(data: bytes, limits: Limits) -> Stored:
    decodable = _decodable(data)
    page, first = _Page(decodable), exif.Directory(data)
    piece = page.width, min((*first.integers(Tags.ROWSPERSTRIP), page.height))
    if tile := first.integers(Tags.TILEWIDTH) + first.integers(Tags.TILELENGTH):
        piece = tile[0], tile[-1]
        limits.check_pixels(*piece)

    def load() -> Image.Image | Raster:
        page.load()
        return deep_colour(page, lambda: _low_bytes(decodable)) if page.is_deep_colour else page

    memory = image_memory(page) * (1 + page.is_deep_colour) + len(data) * (decodable is not data)
    memory += 8 * piece[0] * piece[1] * page.use_load_libtiff
    iptc = first.value(Tags.IPTC_NAA_CHUNK) or first.value(Tags.PHOTOSHOP_CHUNK)
    metadata = Metadata(first, first.value(Tags.XMP), iptc)
    tag = metadata.tag
    decode = decoded_once(load)
    # Pillow heeds "zero is white" only up to 8 bits.
    if page.depth > 8 and first.integers(Tags.PHOTOMETRIC_INTERPRETATION) == (_ZERO_IS_WHITE,):
        return Stored("TIFF", *page.size, tag, lambda factor: ~decode(factor), memory, metadata)
    return Stored("TIFF", *page.size, tag, decode, memory, metadata)


def _with_xmp_in_step(data: bytes, tag: int) -> bytearray:
    patched, packet = bytearray(data), _packet(exif.Directory(data))
    patched[packet] = xmp.with_orientation(data[packet], tag)
    return patched


def retag(data: bytes, tag: int) -> bytes:
    return exif.with_orientation(_with_xmp_in_step(data, tag), tag)


def _samples(data: bytes, first: exif.Directory) -> tuple[Samples, int, int]:
    """Every stored sample, with the depth and the photometric interpretation that describe it."""
    page = _Page(data)
    samples: Samples
    if page.is_deep_colour:
        samples = Raster.of_halves(page, _low_bytes(data)).rows(0, page.height)
    else:
        samples = np.atleast_3d(np.asarray(page))
    if page.mode == "1":
        samples = samples.astype(np.uint8)
    depth = page.depth if page.mode in ("1", "P") else 8 * samples.itemsize
    if (
        (depth != page.depth and page.mode != "L")
        or samples.shape[2] != page.tag_v2.get(Tags.SAMPLESPERPIXEL, 1)
        or 1 in first.integers(Tags.EXTRASAMPLES)
        or page.mode == "LAB"
    ):
        raise CannotCorrect(
            "The pixels of this TIFF cannot be turned without loss, because of how its channels "
            "are stored. Leave out mode=pixels to correct its orientation tag."
        )
    stated = int(page.tag_v2.get(Tags.PHOTOMETRIC_INTERPRETATION, 1))
    return samples, depth, _PHOTOMETRIC.get(page.mode, stated)


def turn_pixels(data: bytes, turn: Orientation, limits: Limits) -> bytes:
    """Replace the first page's strips. Every other tag and page stays where it is."""
    data = _decodable(data)
    first = exif.Directory(data)
    is_preview = any(kind & 1 for kind in first.integers(_SUBFILE_TYPE))
    if is_preview or _DNG_VERSION in first.entries or data[8:11] == b"CR\x02":
        raise CannotCorrect(
            "This file is a camera raw file, or starts with a preview, so its pixels cannot be "
            "turned. Leave out mode=pixels to correct its orientation tag."
        )
    samples, depth, photometric = _samples(data, first)
    size = turn.size(samples.shape[1], samples.shape[0])
    described = exif.describing_turned(_with_xmp_in_step(data, 1), turn, size)
    return tiff_strips.replace(described, turn.apply(samples), depth, photometric)
