"""Resizing and colour, shared by training and serving so that both see the same pixels."""

from typing import cast

import cv2

from upright.arrays import Pixels


def halve(pixels: Pixels, *, across: bool = True, down: bool = True) -> Pixels:
    """Average neighbouring pairs of pixels. An odd last row or column is dropped."""
    step_x, step_y = 1 + across, 1 + down
    width, height = pixels.shape[1] // step_x, pixels.shape[0] // step_y
    even = pixels[: height * step_y, : width * step_x]
    return cast(Pixels, cv2.resize(even, (width, height), interpolation=cv2.INTER_LINEAR))


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    """Resize by halving, then interpolating: near area averaging, at a fraction of its cost."""
    while True:
        across, down = pixels.shape[1] >= 2 * width, pixels.shape[0] >= 2 * height
        if not (across or down):
            return cast(Pixels, cv2.resize(pixels, (width, height), interpolation=cv2.INTER_LINEAR))
        pixels = halve(pixels, across=across, down=down)


def to_rgb(pixels: Pixels) -> Pixels:
    return pixels if pixels.ndim == 3 else cast(Pixels, cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB))


def to_grey(pixels: Pixels) -> Pixels:
    return pixels if pixels.ndim == 2 else cast(Pixels, cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))
