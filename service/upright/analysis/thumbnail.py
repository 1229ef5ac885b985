"""Statistics of a 48 x 48 grey thumbnail, which steer the analysis before any tier runs."""

from typing import NamedTuple, cast

import cv2
import numpy as np

from upright.arrays import Pixels
from upright.photo.resample import to_grey

_SIDE = 48
_ONE_SHADE = 18
"""The range of grey levels that paper's own shading and grain stay within."""


class ThumbnailStatistics(NamedTuple):
    brightest_side: int
    """The clockwise quarter turns that bring the brightest half to the top.

    Views start from there, so that the networks see the same ones however the photo lies.
    """
    plain_share: float
    """The largest share of the picture that has nearly one shade, as paper does."""


def measure_thumbnail(pixels: Pixels) -> ThumbnailStatistics:
    grey, half = to_grey(cast(Pixels, cv2.resize(pixels, (_SIDE, _SIDE)))), _SIDE // 2
    halves = [
        cv2.sumElems(h)[0] for h in (grey[:half], grey[:, :half], grey[half:], grey[:, half:])
    ]
    darker = np.bincount(grey.ravel() + np.intp(1), minlength=257).cumsum()
    plain = (darker[_ONE_SHADE:] - darker[:-_ONE_SHADE]).max() / grey.size
    return ThumbnailStatistics(halves.index(max(halves)), float(plain))
