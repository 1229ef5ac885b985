"""Cuts squares out of a picture, at any place, size and angle."""

import math

import cv2
import numpy as np

from upright.arrays import Pixels, Points
from upright.photo.resample import halve

_LEVEL_BIAS = 0.3
"""A halved copy is sampled once it is within this many octaves of the square's resolution."""


def cut_squares(
    pixels: Pixels, size: tuple[int, int], centres: Points, steps: Points, side: int
) -> Pixels:
    """N squares of `side` from `pixels`, which may be a reduced copy of a picture of `size`.

    Each square has its centre, and its step from one pixel to the next in a row, as complex numbers
    in pixels of the full picture. Beyond the picture, its edge is repeated.
    """
    squares = np.empty((len(centres), side, side, *pixels.shape[2:]), np.uint8)
    levels, across, down = [pixels], pixels.shape[1] / size[0], pixels.shape[0] / size[1]
    for square, centre, step in zip(squares, centres.tolist(), steps.tolist(), strict=True):
        level = max(0, math.floor(math.log2(abs(step) * across) + _LEVEL_BIAS))
        while len(levels) <= level:
            height, width = levels[-1].shape[:2]
            levels.append(halve(levels[-1], across=width > 1, down=height > 1))
        x, y, first = across / 2**level, down / 2**level, centre - step * (1 + 1j) * (side - 1) / 2
        matrix = [
            [x * step.real, -x * step.imag, x * first.real - 0.5],
            [y * step.imag, y * step.real, y * first.imag - 0.5],
        ]
        flags, border = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
        cv2.warpAffine(levels[level], np.array(matrix), (side, side), square, flags, border)
    return squares
