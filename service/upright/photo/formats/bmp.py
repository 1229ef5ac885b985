"""BMP. It has no orientation tag, so its rows are turned as they are stored."""

import io
import struct

import numpy as np
from PIL import BmpImagePlugin

from upright.photo.orientation import Orientation
from upright.photo.source import Limits
from upright.photo.stored import Stored, decoded_once, image_memory
from upright.photo.transpose import pack_rows, unpack_rows

_OS2_HEADER, _V5_HEADER = 12, 124
_RUN_LENGTH = (1, 2)
_PROFILE_OFFSET = 126


def read(data: bytes, limits: Limits) -> Stored:
    image = BmpImagePlugin.BmpImageFile(io.BytesIO(data))
    copies = 3 if image.info["compression"] in _RUN_LENGTH else 1
    return Stored("BMP", *image.size, 1, decoded_once(lambda: image), copies * image_memory(image))


def turn_pixels(data: bytes, turn: Orientation, limits: Limits) -> bytes:
    """Headers, palette and profile are kept. Run-length coding is written out in full."""
    image = BmpImagePlugin.BmpImageFile(io.BytesIO(data))
    start, header_length = image.tile[0].offset, data[14]
    size_layout = "<HH" if header_length == _OS2_HEADER else "<ii"
    _, signed_height, _, bits = struct.unpack_from(size_layout + "HH", data, 18)
    order = -1 if signed_height > 0 else 1
    if image.info["compression"] in _RUN_LENGTH:
        pixels = np.asarray(image, np.uint8)[..., None]
        end = start + (int.from_bytes(data[34:38], "little") or len(data))
    else:
        stride = (image.width * bits + 31) // 32 * 4
        end = start + stride * image.height
        rows = np.frombuffer(data[start:end].ljust(end - start, b"\0"), np.uint8)
        pixels = unpack_rows(rows.reshape(-1, stride)[::order], image.width, bits)
    turned = pack_rows(turn.apply(pixels), bits)[::order]
    body = np.pad(turned, ((0, 0), (0, -turned.shape[1] % 4))).tobytes()

    head, tail = bytearray(data[:start]), data[end:]
    width, height = turn.size(*image.size)
    struct.pack_into("<I", head, 2, start + len(body) + len(tail))
    struct.pack_into(size_layout, head, 18, width, -order * height)
    if header_length != _OS2_HEADER:
        compression, _, across, down = struct.unpack_from("<IIii", head, 30)
        compression = 0 if compression in _RUN_LENGTH else compression
        struct.pack_into("<IIii", head, 30, compression, len(body), *turn.size(across, down))
    if header_length == _V5_HEADER:
        (profile,) = struct.unpack_from("<I", head, _PROFILE_OFFSET)
        if 14 + profile >= end:
            struct.pack_into("<I", head, _PROFILE_OFFSET, profile + len(body) - (end - start))
    return b"".join([head, body, tail])
