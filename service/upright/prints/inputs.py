"""What the two print networks see. Training and serving share it."""

from typing import cast

import cv2

from upright.arrays import Pixels
from upright.photo.resample import halve, resize, to_rgb

SIDE = 256
"""The segmentation network sees the page stretched to a square of this side."""
SCREENING_SIDE = 64
CORE_MARGIN = 2.5
"""A print's core lies this many of the network's pixels inside it, so two cores never touch."""


def segmentation_input(pixels: Pixels) -> Pixels:
    return to_rgb(resize(pixels, SIDE, SIDE))


def screening_input(pixels: Pixels) -> Pixels:
    """Every photo pays for this, so it samples the picture and does not average all of it."""
    return to_rgb(halve(cast(Pixels, cv2.resize(pixels, (2 * SCREENING_SIDE,) * 2))))
