"""Measures how far the lines of writing lean, by projection profiles (Postl, 1986).

The picture is cut into narrow strips across the lines. Shifting each strip in proportion to its
position and summing them gives the profile at one angle, which is sharpest at the true one.
"""

from typing import cast

import cv2
import numpy as np

from upright.arrays import Floats, Pixels
from upright.jit import kernel
from upright.photo.resample import halve, to_grey
from upright.text.strokes import Decodable

_SIDE, _MIN_WIDTH = 640, 256
"""The picture is halved for as long as its longer and shorter sides stay at least this long."""
_STRIP = 8
_GRAIN, _FULL_CONTRAST = 6, 80
"""In grey levels. Steps below the first are ignored, and contrast is capped at the second."""
_COARSE_DEGREES = np.arange(-20, 20.1, 0.5)
_FINE_DEGREES = np.arange(-0.8, 0.81, 0.1)
_MIN_PEAK = 1.8
"""Lines make the sharpest profile at least this many times as sharp as the median one."""


def measure_skew(picture: Decodable) -> float | None:
    """The degrees by which the writing leans clockwise, to a tenth. None if it forms no lines.

    A quarter turn does not change the lean, so the picture may lie any way up.
    """
    shorter, longer = sorted(picture.pixels(_SIDE).shape[:2])
    side = max(_SIDE, _MIN_WIDTH * longer // shorter)
    grey = to_grey(picture.pixels(side))
    while max(grey.shape) >= 2 * side and min(grey.shape) >= 2:
        grey = halve(grey)
    if min(grey.shape) < 4 * _STRIP:
        return None
    small = halve(grey) if max(grey.shape) >= side else grey
    coarse = [_sharpness(_strips(small, sideways), _COARSE_DEGREES) for sideways in (False, True)]
    peaks = np.array([each / (np.median(each) + 1) for each in coarse])
    # A table's cells line up along diagonals too, but only its true angle peaks on both axes.
    best = int((peaks + 1).prod(0).argmax())
    sideways = bool(peaks[:, best].argmax())
    if peaks[:, best].max() < _MIN_PEAK or best in (0, len(_COARSE_DEGREES) - 1):
        return None
    angles = _COARSE_DEGREES[best] + _FINE_DEGREES
    degrees = angles[_sharpness(_strips(grey, sideways), angles).argmax()]
    return round(float(degrees), 1) + 0.0  # Adding 0 turns -0.0 into 0.0.


def _strips(grey: Pixels, sideways: bool) -> Floats:
    if sideways:
        grey = cast(Pixels, cv2.rotate(grey, cv2.ROTATE_90_CLOCKWISE))
    return _stem_changes(np.require(grey, requirements=["C", "W"]))


@kernel
def _stem_changes(grey: Pixels) -> Floats:
    """A row for each strip: how the amount of letter stems changes from one pixel row to the next.

    Stems are steep edges. Ruled lines and the edges of the paper, along the writing, have none.
    """
    height, count = grey.shape[0] - 2, (grey.shape[1] - 2) // _STRIP
    sums, stems = np.zeros((count, height), np.float32), np.empty(count * _STRIP, np.int32)
    for y in range(height):
        above, row, below = grey[y], grey[y + 1], grey[y + 2]
        for x in range(len(stems)):  # Sobel's gradient, which is 4 times a step's height.
            falling, rising = np.int32(below[x + 2]) - above[x], np.int32(above[x + 2]) - below[x]
            along = falling + rising + 2 * (np.int32(row[x + 2]) - row[x])
            across = falling - rising + 2 * (np.int32(below[x + 1]) - above[x + 1])
            step = (abs(along) - abs(across) * 5 // 8) // 4
            stems[x] = min(max(step - _GRAIN, 0), _FULL_CONTRAST)
        for strip in range(count):
            total = 0
            for x in range(_STRIP):
                total += stems[strip * _STRIP + x]
            sums[strip, y] = total
    changes: Floats = sums[:, 2:] - sums[:, :-2]
    return changes


@kernel
def _sharpness(strips: Floats, degrees: Floats) -> Floats:
    """The energy of the profile along lines that lean clockwise by each of `degrees`."""
    count, length = strips.shape
    margin = count * _STRIP // 4 + 2
    energies = np.zeros(len(degrees))
    for index, slope in enumerate(np.tan(np.radians(degrees))):
        profile = np.zeros(length + 2 * margin, np.float32)
        for at in range(count):
            shift = margin - slope * _STRIP * (at - count / 2)
            # A quadratic B-spline blurs alike at every shift, so it favours no angle.
            fraction, strip, target = shift % 1, strips[at], profile[int(shift) :]
            first, last = np.float32(fraction**2 / 2), np.float32((1 - fraction) ** 2 / 2)
            middle = np.float32(1) - first - last
            for row in range(length - 2):
                target[row] += first * strip[row] + middle * strip[row + 1] + last * strip[row + 2]
        energies[index] = (profile * profile).sum()
    return energies
