"""GIF. It has no orientation tag, so the indices of every frame are turned."""

import io
import struct

from PIL import GifImagePlugin, Image

from upright.photo.orientation import Orientation
from upright.photo.source import Limits
from upright.photo.stored import Stored, decoded_once
from upright.photo.transpose import turn_image

_EXTENSION, _IMAGE, _END = b"!,;"
_HAS_PALETTE, _INTERLACED = 0x80, 0x40


def read(data: bytes, limits: Limits) -> Stored:
    limits.check_pixels(*struct.unpack_from("<HH", data, 6))  # Opening may allocate a canvas.
    image = GifImagePlugin.GifImageFile(io.BytesIO(data))
    return Stored(
        "GIF", *image.size, 1, decoded_once(lambda: image), 3 * image.width * image.height
    )


def _palette_length(flags: int) -> int:
    return 6 << (flags & 7) if flags & _HAS_PALETTE else 0


def _after_blocks(data: bytes, at: int) -> int:
    while at < len(data):
        if data[at] == 0:
            return at + 1
        at += data[at] + 1
    raise EOFError


def turn_pixels(data: bytes, turn: Orientation, limits: Limits) -> bytes:
    """Palettes, timing, transparency, comments and other extensions are copied as they are."""
    canvas = read(data, limits)
    at = 13 + _palette_length(data[10])
    parts = [data[:6], struct.pack("<HH", *turn.size(canvas.width, canvas.height)), data[10:at]]
    frames = 0
    while at < len(data) and data[at] != _END:
        if data[at] != _IMAGE:
            end = _after_blocks(data, at + 2) if data[at] == _EXTENSION else at + 1
            parts.append(data[at:end])
            at = end
            continue
        x, y, width, height, flags = struct.unpack_from("<4HB", data, at + 1)
        if x + width > canvas.width or y + height > canvas.height:
            raise ValueError("a frame lies outside the picture")
        frames += 1
        limits.check_pixels(canvas.width, canvas.height, frames)
        codes = at + 10 + _palette_length(flags)
        end = _after_blocks(data, codes + 1)
        options = data[codes], bool(flags & _INTERLACED), -1
        frame = Image.frombytes("P", (width, height), data[codes + 1 : end], "gif", *options)
        box = turn.box((x, y, width, height), canvas.width, canvas.height)
        parts.append(struct.pack("<B4HB", _IMAGE, *box, flags & ~_INTERLACED))
        parts += [
            data[at + 10 : codes],
            b"\x08",
            turn_image(frame, turn).tobytes("gif", "P"),
            b"\0",
        ]
        at = end
    return b"".join([*parts, data[at:]])
