"""WebP. Chromium ignores its orientation tag, so it is always corrected by rotating the pixels."""

import io
import struct
from collections.abc import Iterator
from typing import Any
from weakref import WeakValueDictionary

import cv2
import numpy as np
from PIL import Image, ImageSequence, WebPImagePlugin

from upright.arrays import Pixels
from upright.photo.formats import exif, raw_xmp
from upright.photo.metadata import Metadata
from upright.photo.orientation import Orientation
from upright.photo.raster import Raster
from upright.photo.source import Limits
from upright.photo.stored import Codec, StoredImage, decoded_once, pillow_tags, single_page
from upright.photo.transpose import transpose_array, transpose_image

_MAX_CHUNKS = 100_000
_REPLACE_CANVAS = b"\x02"

Chunks = list[tuple[bytes, memoryview]]
_HELD: WeakValueDictionary[bytes, Pixels] = WeakValueDictionary()
"""The pixels that opened photos hold, so that rotating one needs no second decode."""

cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # Failures raise our own errors.


def _parse(data: bytes) -> tuple[Chunks, bytes]:
    """The chunks, and whatever follows them."""
    end = 8 + int.from_bytes(data[4:8], "little")
    if end > len(data):
        raise EOFError
    view, at = memoryview(data)[:end], 12
    chunks: Chunks = []
    while at + 8 <= end:
        if len(chunks) == _MAX_CHUNKS:
            raise ValueError("too many chunks")
        kind, length = struct.unpack_from("<4sI", data, at)
        chunks.append((kind, view[at + 8 : at + 8 + length]))
        at += 8 + length + length % 2
    return chunks, data[end:]


def _size(kind: bytes, body: memoryview) -> tuple[int, int]:
    if kind == b"VP8X":
        return int.from_bytes(body[4:7], "little") + 1, int.from_bytes(body[7:10], "little") + 1
    if kind == b"VP8L":
        bits = int.from_bytes(body[1:5], "little")
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    width, height = struct.unpack_from("<HH", body, 6)
    return width & 0x3FFF, height & 0x3FFF


def _decode(data: bytes) -> Pixels:
    """BGR or BGRA. OpenCV decodes a still picture into one buffer, where Pillow needs four."""
    pixels: Any = _HELD.get(data)
    if pixels is None:
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
        if pixels is None:
            raise ValueError("the WebP data cannot be decoded")
        _HELD[data] = pixels
    return np.asarray(pixels)


def _load(data: bytes) -> Raster:
    pixels = _decode(data)
    order = cv2.COLOR_BGR2RGB if pixels.shape[2] == 3 else cv2.COLOR_BGRA2RGBA
    height, width = pixels.shape[:2]
    return Raster(width, height, lambda top, bottom: cv2.cvtColor(pixels[top:bottom], order))


def _metadata(chunks: Chunks) -> Metadata:
    bodies = dict(reversed(chunks))
    block, packet, profile = (bytes(bodies.get(kind, b"")) for kind in (b"EXIF", b"XMP ", b"ICCP"))
    return Metadata(
        exif.directory(exif.unprefixed(block)), packet, misplaced=True, icc_profile=profile
    )


def _frame_count(chunks: Chunks) -> int:
    return sum(kind == b"ANMF" for kind, _ in chunks)


def read(data: bytes, limits: Limits) -> StoredImage:
    chunks, _ = _parse(data)
    (width, height), metadata = _size(*chunks[0]), _metadata(chunks)
    count = _frame_count(chunks)
    memory = len(data) + width * height * (20 if count else 12)
    load = decoded_once(lambda: _load(data))
    return StoredImage(width, height, metadata.tag, load, memory, metadata, frames=lambda: count)


def is_lossless(data: bytes) -> bool:
    return any(kind == b"VP8L" for kind, _ in _parse(data)[0])


def extras(data: bytes) -> set[str]:
    return _metadata(_parse(data)[0]).extras


def _pack(kind: bytes, body: bytes | memoryview) -> bytes:
    return kind + len(body).to_bytes(4, "little") + body + bytes(len(body) % 2)


def _lossless_chunk(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "WEBP", lossless=True, exact=True, method=0, quality=0)
    return _pack(b"VP8L", dict(_parse(buffer.getvalue())[0])[b"VP8L"])


def _transformed_frames(data: bytes, count: int, transform: Orientation) -> Iterator[Image.Image]:
    if count:
        for frame in ImageSequence.Iterator(WebPImagePlugin.WebPImageFile(io.BytesIO(data))):
            yield transpose_image(frame, transform)
    else:
        yield _as_image(transpose_array(_decode(data), transform))


def _as_image(pixels: Pixels) -> Image.Image:
    mode, order = ("RGB", "BGR") if pixels.shape[2] == 3 else ("RGBA", "BGRA")
    return Image.frombytes(mode, pixels.shape[1::-1], pixels, "raw", order)


def transform_pixels(data: bytes, transform: Orientation) -> bytes:
    """Store the decoded pixels of every frame as lossless WebP, under the original's chunks."""
    chunks, trailer = _parse(data)
    size, count = _size(*chunks[0]), _frame_count(chunks)
    canvas = b"".join((side - 1).to_bytes(3, "little") for side in transform.size(*size))
    frames = map(_lossless_chunk, _transformed_frames(data, count, transform))
    parts = [b"WEBP"]
    for kind, body in chunks:
        if kind == b"VP8X":
            parts.append(_pack(kind, bytes(body[:4]) + canvas))
        elif kind in (b"VP8 ", b"VP8L", b"ANMF"):
            if (pixels := next(frames, None)) is None:
                raise ValueError("it has more pictures than frames")
            # A frame's offset must be even, which rotating need not keep, so each fills the canvas.
            frame = bytes(6) + canvas + body[12:15] + _REPLACE_CANVAS
            parts.append(_pack(kind, frame + pixels) if kind == b"ANMF" else pixels)
        elif kind == b"EXIF":
            block = exif.unprefixed(bytes(body))
            parts.append(_pack(kind, exif.transformed(block, transform, size)))
        elif kind == b"XMP ":
            parts.append(_pack(kind, raw_xmp.transformed(bytes(body), transform)))
        elif kind != b"ALPH":
            parts.append(_pack(kind, body))
    return _pack(b"RIFF", b"".join(parts)) + trailer


CODEC = Codec(
    read, single_page(transform_pixels), None, extras, pillow_tags(WebPImagePlugin.WebPImageFile)
)
