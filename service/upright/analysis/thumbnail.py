"""Statistics of a 48 x 48 grey thumbnail, which steer the analysis before any tier runs."""

from typing import NamedTuple, cast

import cv2
import numpy as np

from upright.arrays import Pixels
from upright.jit import kernel
from upright.photo.resample import to_grey

EDGE = 9
"""A step in grey levels that a bed's own shading and grain stay below."""
_SIDE = 48
_BARE_RIM, _BAREST_SIDE = 0.5, 0.85
"""A print in a corner leaves at least these shares to the bed."""
_SOLID = 4
"""The side of a square that fits in a print, and not in a letter."""


class ThumbnailStatistics(NamedTuple):
    brightest_side: int
    """The clockwise quarter turns that bring the brightest half to the top.

    Views start from there, so that the networks see the same ones however the photo lies.
    """
    plain_share: float
    """The largest share of the picture that has nearly one shade, as paper does."""
    bed_shade: int | None
    """The rim's grey level, if it is bare and something solid lies within it."""


def measure_thumbnail(pixels: Pixels) -> ThumbnailStatistics:
    grey = to_grey(cast(Pixels, cv2.resize(pixels, (_SIDE, _SIDE))))
    brightest_side, plain, rim, bare = _measure(grey)
    square = np.ones((_SOLID, _SOLID), np.uint8)
    on_a_bed = bare and cv2.erode((abs(grey - np.int16(rim)) > EDGE).view(np.uint8), square).any()
    return ThumbnailStatistics(brightest_side, plain, rim if on_a_bed else None)


@kernel
def _measure(grey: Pixels) -> tuple[int, float, int, bool]:
    """The brightest side, the plain share, the rim's median, and whether the rim is bare."""
    halves, counts, rim_counts = np.zeros(4), np.zeros(256), np.zeros(256)
    rim = np.empty((4, _SIDE), np.intp)
    for y in range(_SIDE):
        for side, shade in enumerate((grey[0, y], grey[-1, y], grey[y, 0], grey[y, -1])):
            rim[side, y] = shade
            rim_counts[shade] += 1
        for x in range(_SIDE):
            halves[0 if 2 * y < _SIDE else 2] += grey[y, x]
            halves[1 if 2 * x < _SIDE else 3] += grey[y, x]
            counts[grey[y, x]] += 1
    plain, median, bare = 0.0, 0, np.zeros(4)
    for shade in range(256):
        plain = max(plain, counts[shade : shade + 2 * EDGE].sum() / grey.size)
    darker = rim_counts[0]
    while 2 * darker <= rim.size:
        median += 1
        darker += rim_counts[median]
    for side in range(4):
        for at in range(1, _SIDE):
            smooth = abs(rim[side, at] - rim[side, at - 1]) <= EDGE
            bare[side] += (smooth and abs(rim[side, at] - median) <= 2 * EDGE) / _SIDE
    is_bare = bool(bare.sum() >= 4 * _BARE_RIM and bare.max() >= _BAREST_SIDE)
    return int(halves.argmax()), plain, median, is_bare
