"""BMP. It has no orientation tag, so its rows are rotated as they are stored."""

import io
import struct
from typing import NamedTuple

import numpy as np
from PIL.BmpImagePlugin import BmpImageFile

from upright.photo.metadata import INCH_IN_METRES, Metadata
from upright.photo.orientation import Orientation
from upright.photo.raster import BAND_MEMORY, Raster, Samples
from upright.photo.source import Limits
from upright.photo.stored import Codec, StoredImage, decoded_once, image_memory, single_page
from upright.photo.transpose import pack_rows, unpack_rows

_OS2_HEADER, _V5_HEADER = 12, 124
_RUN_LENGTH, _BIT_FIELDS = (1, 2), (3, 6)
_PROFILE_OFFSET = 126


class _BmpHeader(NamedTuple):
    length: int
    start: int
    width: int
    height: int
    order: int
    """1 if the rows run from the top, and -1 if from the bottom."""
    bits: int
    compression: int

    @property
    def stride(self) -> int:
        return (self.width * self.bits + 31) // 32 * 4


def _header(data: bytes) -> _BmpHeader:
    start, length = struct.unpack_from("<II", data, 10)
    if length == _OS2_HEADER:
        (width, height, bits), compression = struct.unpack_from("<HH2xH", data, 18), 0
    else:
        width, height, bits, compression = struct.unpack_from("<ii2xHI", data, 18)
    if not (compression in _BIT_FIELDS and bits in (16, 32)):
        start = BmpImageFile(io.BytesIO(data)).tile[0].offset  # Pillow corrects a wrong offset.
    return _BmpHeader(length, start, width, abs(height), -1 if height > 0 else 1, bits, compression)


def _bit_fields(data: bytes, header: _BmpHeader) -> Raster:
    """Masks name each channel's bits. Pillow knows few layouts, and believes an unused alpha."""
    rows = np.frombuffer(data, np.uint8, header.stride * header.height, header.start)
    words = rows.view(f"<u{header.bits // 8}").reshape(header.height, -1)
    words = words[:: header.order, : header.width]
    has_alpha = header.length >= 56 or header.compression == _BIT_FIELDS[1]
    masks = struct.unpack_from("<4I" if has_alpha else "<3I", data, 54)
    if not any(masks):
        masks = 0xFF0000, 0xFF00, 0xFF
    elif has_alpha and not masks[3] & int(np.bitwise_or.reduce(words, axis=None)):
        masks = masks[:3]

    def band(top: int, bottom: int) -> Samples:
        channels = [(words[top:bottom] & np.uint32(mask)) * (255 / max(mask, 1)) for mask in masks]
        return np.asarray(np.dstack(channels) + 0.5, np.uint8)

    return Raster(header.width, header.height, band)


def read(data: bytes, limits: Limits) -> StoredImage:
    header = _header(data)
    across, down = struct.unpack_from("<ii", data, 38) if header.length > _OS2_HEADER else (0, 0)
    metadata = Metadata(density=(across * INCH_IN_METRES, down * INCH_IN_METRES))
    if header.compression in _BIT_FIELDS and header.bits in (16, 32):
        load = decoded_once(lambda: _bit_fields(data, header))
        return StoredImage(header.width, header.height, 1, load, BAND_MEMORY, metadata)
    image = BmpImageFile(io.BytesIO(data))
    memory = image_memory(image) * (3 if header.compression in _RUN_LENGTH else 1)
    return StoredImage(*image.size, 1, decoded_once(lambda: image), memory, metadata)


def transform_pixels(data: bytes, transform: Orientation) -> bytes:
    """Headers, palette and profile are kept. Run-length coding is written out in full."""
    header = _header(data)
    header_length, start, width, height, order, bits, compression = header
    if compression in _RUN_LENGTH:
        pixels = np.asarray(BmpImageFile(io.BytesIO(data)), np.uint8)[..., None]
        end = start + (int.from_bytes(data[34:38], "little") or len(data))
    else:
        end = start + header.stride * height
        rows = np.frombuffer(data[start:end].ljust(end - start, b"\0"), np.uint8)
        pixels = unpack_rows(rows.reshape(-1, header.stride)[::order], width, bits)
    rotated = pack_rows(transform.apply(pixels), bits)[::order]
    body = np.pad(rotated, ((0, 0), (0, -rotated.shape[1] % 4))).tobytes()

    head, tail = bytearray(data[:start]), data[end:]
    width, height = transform.size(width, height)
    struct.pack_into("<I", head, 2, start + len(body) + len(tail))
    struct.pack_into(
        "<HH" if header_length == _OS2_HEADER else "<ii", head, 18, width, -order * height
    )
    if header_length != _OS2_HEADER:
        across, down = struct.unpack_from("<ii", head, 38)
        compression = 0 if compression in _RUN_LENGTH else compression
        struct.pack_into("<IIii", head, 30, compression, len(body), *transform.size(across, down))
    if header_length == _V5_HEADER:
        (profile,) = struct.unpack_from("<I", head, _PROFILE_OFFSET)
        if 14 + profile >= end:
            struct.pack_into("<I", head, _PROFILE_OFFSET, profile + len(body) - (end - start))
    return b"".join([head, body, tail])


CODEC = Codec(read, single_page(transform_pixels))
