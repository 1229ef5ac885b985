"""Recognises a picture after its file was renamed, given new metadata, saved again or rotated.

A fingerprint is a square of grey values, too coarse to read a word or to recognise a person.
"""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from upright.photo.orientation import Orientation

if TYPE_CHECKING:
    from upright.photo.decode import Photo

SIDE = 32
FORMAT_2_SIDE = 16
ORIENTATIONS = tuple(Orientation.from_exif(tag) for tag in range(1, 9))

_DECODED_SIDE, _EDGE_PIXELS = 448, 3
_NOISE_LEVELS = 16
"""Grey levels by which a pixel may differ from the background without counting as content."""
_SPREAD = 2.5
"""The window reaches this many standard deviations from the centre of the content."""
_FLAT_TOLERANCE, _EDGE_TOLERANCE = 4.0, 0.25
"""A cell may differ by so many grey levels, plus this share of the contrast around it."""


def fingerprint_of(page: "Photo", side: int = SIDE) -> bytes:
    """The page as displayed. Records of format 2 hold the smaller square, of the whole page."""
    from PIL import Image

    if side == FORMAT_2_SIDE:
        grey = Image.fromarray(page.pixels(8 * side)).convert("L")
        return grey.resize((side, side), Image.Resampling.BOX).tobytes()
    grey = Image.fromarray(page.pixels(_DECODED_SIDE)).convert("L")
    if min(grey.size) > 2 * SIDE:  # A reduced decode widens the last row and column.
        grey = grey.crop(
            (_EDGE_PIXELS, _EDGE_PIXELS, grey.width - _EDGE_PIXELS, grey.height - _EDGE_PIXELS)
        )
    window = _content_window(np.asarray(grey))
    return grey.resize((side, side), Image.Resampling.BILINEAR, window).tobytes()


def side_of(fingerprint: bytes) -> int:
    return math.isqrt(len(fingerprint))


def oriented(fingerprint: bytes, change: Orientation) -> bytes:
    return change.apply(_cells(fingerprint)).tobytes()


def change_between(earlier: bytes, present: bytes, slack: float = 1.0) -> Orientation | None:
    """What makes the present picture from the earlier one. None if they are different pictures.

    A `slack` of 1 allows for compressing the picture again.
    """
    import cv2

    if earlier == present:
        return Orientation()
    before, now = _cells(earlier), _cells(present)
    if abs(cv2.sumElems(before)[0] - cv2.sumElems(now)[0]) > _FLAT_TOLERANCE / 2 * now.size:
        return None
    contrast = cv2.morphologyEx(now, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    tolerance, signed = _FLAT_TOLERANCE + _EDGE_TOLERANCE * contrast, now.astype(np.int16)
    errors = [(abs(each.apply(before) - signed) / tolerance).max() for each in ORIENTATIONS]
    return ORIENTATIONS[int(np.argmin(errors))] if min(errors) <= slack else None


def _cells(fingerprint: bytes) -> NDArray[np.uint8]:
    return np.frombuffer(fingerprint, np.uint8).reshape(side_of(fingerprint), -1)


def _content_window(grey: NDArray[np.uint8]) -> tuple[float, float, float, float]:
    """Where the content lies, so that two lines on a white page fill the fingerprint.

    It comes from moments, which barely move with compression, where a bounding box would jump.
    """
    content = np.maximum(abs(grey - np.float32(grey.mean())) - _NOISE_LEVELS, 0) + 1e-4
    bounds = []
    for profile in (content.sum(axis=0), content.sum(axis=1)):
        positions = np.arange(len(profile)) + 0.5
        centre = np.average(positions, weights=profile)
        deviation = math.sqrt(np.average((positions - centre) ** 2, weights=profile))
        reach = max(_SPREAD * deviation, SIDE)
        bounds.append((max(float(centre - reach), 0), min(float(centre + reach), len(profile))))
    (left, right), (top, bottom) = bounds
    return left, top, right, bottom
