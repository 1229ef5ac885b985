"""GIF. It has no orientation tag, so the indices of every frame are rotated."""

import io
import re
import struct
from collections.abc import Iterator
from functools import partial

from PIL import GifImagePlugin

from upright.photo.formats import raw_xmp
from upright.photo.metadata import Metadata
from upright.photo.orientation import Orientation
from upright.photo.quiet import no_warnings
from upright.photo.source import Limits
from upright.photo.stored import Codec, StoredImage, decoded_once, single_page
from upright.photo.transpose import transpose_image

_EXTENSION, _IMAGE, _END = b"!,;"
_HAS_PALETTE, _INTERLACED = 0x80, 0x40
_XMP = re.compile(rb"!\xff\x0bXMP DataXMP([^\x01\xff]*+)\x01\xff\xfe")


def read(data: bytes, limits: Limits) -> StoredImage:
    limits.check_pixels(*struct.unpack_from("<HH", data, 6))  # Opening may allocate a canvas.
    with no_warnings():
        image = GifImagePlugin.GifImageFile(io.BytesIO(data))
    found = _XMP.search(data)
    metadata = Metadata(xmp=found[1] if found else b"", sets_orientation=False)
    memory = 3 * image.width * image.height
    load, frames = decoded_once(lambda: image), partial(_frame_count, data)
    return StoredImage(*image.size, 1, load, memory, metadata, frames=frames)


def _palette_length(flags: int) -> int:
    return 6 << (flags & 7) if flags & _HAS_PALETTE else 0


def _after_blocks(data: bytes, at: int) -> int:
    while at < len(data):
        if data[at] == 0:
            return at + 1
        at += data[at] + 1
    raise EOFError


def _first_block(data: bytes) -> int:
    return 13 + _palette_length(data[10])


def _frame_count(data: bytes) -> int:
    return sum(data.startswith(b",", span.start) for span in _blocks(data))


def _blocks(data: bytes) -> Iterator[slice]:
    """Each frame and extension, and then the end of the file with whatever follows it."""
    at = _first_block(data)
    while at < len(data) and data[at] != _END:
        start, at = at, at + 1
        if data[start] == _IMAGE:
            at = _after_blocks(data, start + 11 + _palette_length(data[start + 9]))
        elif data[start] == _EXTENSION:
            at = _after_blocks(data, start + 2)
        yield slice(start, at)
    yield slice(at, None)


def _transformed_frame(block: bytes, transform: Orientation, canvas: tuple[int, int]) -> bytes:
    x, y, width, height, flags = struct.unpack_from("<4HB", block, 1)
    if x + width > canvas[0] or y + height > canvas[1]:
        raise ValueError("a frame lies outside the picture")
    codes = 10 + _palette_length(flags)
    box = transform.box((x, y, width, height), *canvas)
    head = struct.pack("<B4HB", _IMAGE, *box, flags & ~_INTERLACED) + block[10:codes]
    if not (width and height):
        return head + block[codes:]
    # In a file of its own without a palette, the frame's indices read as grey levels.
    size = struct.pack("<HH", width, height)
    descriptor = struct.pack("<B4x4sB", _IMAGE, size, flags & _INTERLACED)
    alone = b"".join([b"GIF89a", size, bytes(3), descriptor, block[codes:], b";"])
    indices = transpose_image(GifImagePlugin.GifImageFile(io.BytesIO(alone)), transform)
    indices.save(buffer := io.BytesIO(), "GIF", optimize=False, interlace=False)
    written = buffer.getvalue()
    frame = next(written[span] for span in _blocks(written) if written[span.start] == _IMAGE)
    return head + frame[10 + _palette_length(frame[9]) :]


def transform_pixels(data: bytes, transform: Orientation) -> bytes:
    """Palettes, timing, transparency, comments and other extensions are copied as they are."""
    canvas = struct.unpack_from("<HH", data, 6)
    rotated = bytearray(data[: _first_block(data)])
    struct.pack_into("<HH", rotated, 6, *transform.size(*canvas))
    for block in (data[span] for span in _blocks(data)):
        if block.startswith(b","):
            block = _transformed_frame(block, transform, canvas)
        elif found := _XMP.match(block):
            packet = raw_xmp.transformed(found[1], transform)
            block = block[: found.start(1)] + packet + block[found.end(1) :]
        rotated += block
    return bytes(rotated)


CODEC = Codec(read, single_page(transform_pixels))
