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

_SIDE = 640
"""The picture is measured with a longer side from this to twice this."""
_STRIP = 8
_GRAIN, _FULL_CONTRAST = 6, 80
"""In grey levels. Steps below the first are ignored, and those above the second count the same."""
_EDGE_SLOPE = 0.6
"""An edge that is flatter than this is no stem."""
_COARSE_DEGREES = np.arange(-20, 20.1, 0.5)
_FINE_DEGREES = np.arange(-0.8, 0.81, 0.1)
_MIN_PEAK = 1.8
"""Lines make the sharpest profile at least this many times as sharp as the median one."""


def measure_skew(picture: Decodable) -> float | None:
    """The degrees by which the writing leans clockwise, to a tenth. None if it forms no lines.

    A quarter turn does not change the lean, so the picture may lie any way up.
    """
    grey = to_grey(picture.pixels(_SIDE))
    while max(grey.shape) >= 2 * _SIDE and min(grey.shape) >= 2:
        grey = halve(grey)
    if min(grey.shape) < 4 * _STRIP:
        return None
    small = halve(grey) if max(grey.shape) >= _SIDE else grey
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
    """A row for each strip: how its share of letter stems changes from one pixel row to the next.

    Stems are steps along a line of writing. Ruled lines and the edges of the paper have none.
    """
    if sideways:
        grey = cast(Pixels, cv2.rotate(grey, cv2.ROTATE_90_CLOCKWISE))
    along, across = (cv2.convertScaleAbs(each, alpha=1 / 4) for each in cv2.spatialGradient(grey))
    steps = cv2.addWeighted(along, 1, across, -_EDGE_SLOPE, -_GRAIN)
    stems = cv2.threshold(steps, _FULL_CONTRAST, 0, cv2.THRESH_TRUNC)[1]
    count = stems.shape[1] // _STRIP
    whole = stems[:, : count * _STRIP].reshape(-1, _STRIP).astype(np.float32)
    strips = (whole @ np.ones(_STRIP, np.float32)).reshape(-1, count).T.copy()
    return cast(Floats, cv2.Sobel(strips, cv2.CV_32F, 1, 0, ksize=1))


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
