"""PBM, PGM and PPM, binary or plain. Pillow would cut 16-bit colour to 8 bits, and slowly."""

import re
from typing import NamedTuple

import numpy as np

from upright.photo.orientation import Orientation
from upright.photo.raster import Raster, Samples
from upright.photo.source import Limits
from upright.photo.stored import Codec, StoredImage, decoded_once, single_page
from upright.photo.transpose import pack_rows, unpack_rows

_GAP = rb"(?:\s|#[^\r\n]*+)++"
_NUMBER = rb"(\d{1,9})"
_HEADER = re.compile(
    rb"P(?:([14])|[2356])%b%b%b%b(?(1)|%b%b)\s" % (_GAP, _NUMBER, _GAP, _NUMBER, _GAP, _NUMBER)
)
_COMMENT = re.compile(rb"#[^\r\n]*")


class PnmHeader(NamedTuple):
    match: re.Match[bytes]
    width: int
    height: int
    channels: int
    white: int
    bitmap: bool
    plain: bool


def _header(data: bytes) -> PnmHeader:
    if (match := _HEADER.match(data)) is None or not 0 < (white := int(match[4] or 1)) < 1 << 16:
        raise ValueError("no valid header")
    kind = int(data[1:2])
    channels = 3 if kind in (3, 6) else 1
    width, height = int(match[2]), int(match[3])
    return PnmHeader(match, width, height, channels, white, bool(match[1]), plain=kind <= 3)


def _samples(data: bytes, header: PnmHeader) -> tuple[Samples, int]:
    """The stored values, and where they end."""
    start, shape = header.match.end(), (header.height, header.width, header.channels)
    count = header.height * header.width * header.channels
    kind = np.dtype(">u2" if header.white > 255 else "u1")
    if header.plain:
        text = _COMMENT.sub(b"", data[start:])
        if header.bitmap:
            values = np.frombuffer(text.translate(None, b" \t\r\n\v\f"), np.uint8) & 1
        else:
            values = np.fromstring(text.decode("ascii").strip(), np.uint16, sep=" ").astype(kind)
        if len(values) < count:
            raise EOFError
        return values[:count].reshape(shape), len(data)
    if header.bitmap:
        rows = np.frombuffer(data, kind, header.height * -(-header.width // 8), start)
        return unpack_rows(rows.reshape(header.height, -1), header.width, 1), start + rows.size
    return np.frombuffer(data, kind, count, start).reshape(shape), start + count * kind.itemsize


def read(data: bytes, limits: Limits) -> StoredImage:
    header = _header(data)

    def load() -> Raster:
        samples = _samples(data, header)[0]
        return Raster.of_array(samples == 0 if header.bitmap else samples, header.white)

    memory = 6 * len(data) * header.plain + 2 * header.width * header.height * header.bitmap
    size = header.channels * (1 + (header.white > 255))
    return StoredImage(
        header.width,
        header.height,
        1,
        decoded_once(load),
        memory,
        is_plain=not header.bitmap,
        bytes_per_pixel=size,
    )


def transform_pixels(data: bytes, transform: Orientation) -> bytes:
    """The header's comments, the depth, and any further pictures of a binary file are kept."""
    header = _header(data)
    samples, end = _samples(data, header)
    rotated = transform.apply(samples)
    if header.plain:
        lines = ("\n".join(map(str, row.ravel().tolist())) + "\n" for row in rotated)
        body = "".join(lines).encode()
    else:
        body = (pack_rows(rotated, 1) if header.bitmap else rotated).tobytes()
    match, (width, height) = header.match, transform.size(header.width, header.height)
    size = b"%d%b%d" % (width, data[match.end(2) : match.start(3)], height)
    return b"".join(
        [data[: match.start(2)], size, data[match.end(3) : match.end()], body, data[end:]]
    )


CODEC = Codec(read, single_page(transform_pixels))
