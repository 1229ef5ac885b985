"""Rotates pixels: as images, as arrays, and as the packed rows that files hold."""

from typing import Any

import cv2
import numpy as np
from PIL import Image

from upright.arrays import Pixels
from upright.photo.orientation import Orientation

_ROTATIONS = {1: cv2.ROTATE_90_CLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_COUNTERCLOCKWISE}
_TRANSPOSITIONS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def transpose_image(image: Image.Image, transform: Orientation) -> Image.Image:
    return image.copy() if transform.exif == 1 else image.transpose(_TRANSPOSITIONS[transform.exif])


def transpose_array(pixels: Pixels, transform: Orientation) -> Pixels:
    """`transform.apply`, contiguous and writable, at a fraction of the cost of copying the view."""
    rotated: Any = cv2.flip(pixels, 1) if transform.mirrored else pixels
    if transform.quarters:
        rotated = cv2.rotate(rotated, _ROTATIONS[transform.quarters])
    return np.require(rotated, np.uint8, ["C", "W"])


def unpack_rows(rows: Pixels, width: int, bits: int) -> Pixels:
    """Rows of bytes as rows x `width` x bytes of a pixel. A pixel under 8 bits gets a byte."""
    if bits >= 8:
        return rows[:, : width * bits // 8].reshape(len(rows), width, -1)
    values = rows[..., None] >> np.arange(8 - bits, -1, -bits, dtype=np.uint8)
    values &= np.uint8(2**bits - 1)
    return values.reshape(len(rows), -1, 1)[:, :width]


def pack_rows(pixels: Pixels, bits: int) -> Pixels:
    """The inverse of `unpack_rows`, with each row padded to a whole byte."""
    rows = pixels.reshape(len(pixels), -1)
    if bits >= 8:
        return rows
    per_byte = 8 // bits
    packed = np.zeros((len(rows), -(-rows.shape[1] // per_byte)), np.uint8)
    for place in range(per_byte):
        values = rows[:, place::per_byte]
        packed[:, : values.shape[1]] |= values << np.uint8(8 - bits * (place + 1))
    return packed
