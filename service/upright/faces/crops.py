"""Cuts squares out of a picture, at any place, size and angle."""

import math

import cv2
import numpy as np

from upright.arrays import Pixels, Points
from upright.photo.resample import halve


def cut_squares(
    pixels: Pixels, size: tuple[int, int], middles: Points, steps: Points, side: int
) -> Pixels:
    """N squares of `side` pixels, out of `pixels`: a picture of `size`, perhaps reduced.

    Each has its middle at one of `middles`, and one of `steps` from a pixel to the next in a row,
    both in the full picture. Beyond the picture, its edge is repeated.
    """
    squares = np.empty((len(middles), side, side, *pixels.shape[2:]), np.uint8)
    levels, across, down = [pixels], pixels.shape[1] / size[0], pixels.shape[0] / size[1]
    for square, middle, step in zip(squares, middles.tolist(), steps.tolist(), strict=True):
        level = max(0, math.floor(math.log2(abs(step) * across) + 0.3))
        while len(levels) <= level:
            height, width = levels[-1].shape[:2]
            levels.append(halve(levels[-1], across=width > 1, down=height > 1))
        x, y, first = across / 2**level, down / 2**level, middle - step * (1 + 1j) * (side - 1) / 2
        matrix = [
            [x * step.real, -x * step.imag, x * first.real - 0.5],
            [y * step.imag, y * step.real, y * first.imag - 0.5],
        ]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        cv2.warpAffine(
            levels[level], np.array(matrix), (side, side), square, flags, cv2.BORDER_REPLICATE
        )
    return squares
