"""The drawing primitives of composed scans. They draw on an RGB canvas in place."""

from typing import Any, cast

import cv2
import numpy as np

from upright.arrays import Floats, Pixels
from upright.prints.outline import Outline

Random = np.random.Generator
_FONTS = cv2.FONT_HERSHEY_SCRIPT_SIMPLEX, cv2.FONT_HERSHEY_SCRIPT_COMPLEX, cv2.FONT_HERSHEY_SIMPLEX
_LETTERS = list("aaabcdeeefghiiklmnnooprrssttuvwyABDGKMPST 19578")


def paste(
    canvas: Pixels, picture: Pixels, alpha: Pixels, place: Outline, shadow: Floats | None = None
) -> None:
    """Stretch `picture` over `place`. `shadow` is a drop shadow's depth, blur, x and y offset."""
    margin = 8
    left, top = np.maximum(place.corners.min(0) - margin, 0).astype(int)
    right, bottom = np.maximum(place.corners.max(0) + margin, 0).astype(int)
    window = canvas[top:bottom, left:right]
    if min(window.shape) < 3:
        return
    height, width = alpha.shape
    matrix = cv2.getRotationMatrix2D((0, 0), -float(place.skew), 1)
    matrix[:, :2] = matrix[:, :2] * (place.width / width, place.height / height)
    middle = matrix[:, :2] @ np.array([width - 1, height - 1]) / 2
    matrix[:, 2] = np.array([place.x - left, place.y - top]) - 0.5 - middle
    size = window.shape[1::-1]
    cover = cv2.warpAffine(alpha.astype(np.float32) / 255, matrix, size)
    if shadow is not None:
        depth, blur, *offset = shadow
        shifted = cv2.warpAffine(cover, np.column_stack([np.eye(2), offset]), size)
        shade(window, 1 - depth * cv2.GaussianBlur(shifted, (0, 0), blur))
    warped = cv2.warpAffine(picture, matrix, size, borderMode=cv2.BORDER_REPLICATE)
    window[:] = cv2.blendLinear(warped, window, cover, 1 - cover)


def fill(canvas: Pixels, place: Outline, colour: Floats, opacity: float = 1.0) -> None:
    size = max(1, round(place.height)), max(1, round(place.width))
    paste(canvas, flat(size, colour), np.full(size, 255 * opacity, np.uint8), place)


def flat(shape: tuple[int, ...], colour: Floats) -> Pixels:
    picture = np.empty((*shape[:2], 3), np.uint8)
    cv2.rectangle(picture, (0, 0), shape[1::-1], np.clip(colour, 0, 255).tolist(), cv2.FILLED)
    return picture


def shade(canvas: Pixels, gain: Any) -> None:
    """Multiply each pixel by `gain`, an array of the canvas's height and width."""
    gains = cv2.cvtColor(np.asarray(gain, np.float32), cv2.COLOR_GRAY2RGB)
    canvas[:] = cv2.multiply(canvas, gains, dtype=cv2.CV_8U)


def noise(shape: tuple[int, ...], cells: tuple[int, int], rng: Random) -> Floats:
    """Smooth noise with a deviation of about 1, on a grid of `cells` rows and columns."""
    coarse = rng.standard_normal(cells, dtype=np.float32)
    return cast(Floats, cv2.resize(coarse, shape[1::-1], interpolation=cv2.INTER_CUBIC))


def write(canvas: Pixels, x: float, y: float, size: float, rng: Random) -> None:
    """A few made-up words, in an ink that shows on the canvas there."""
    row, column = np.clip((y, x), 0, np.subtract(canvas.shape[:2], 1)).astype(int)
    dark_ground = canvas[row, column].mean() < 90
    ink = rng.uniform(170, 255, 3) if dark_ground else rng.uniform(0, (110, 110, 190))
    words = "".join(rng.choice(_LETTERS, rng.integers(4, 22)))
    font, thickness = int(rng.choice(_FONTS)), 1 + (rng.random() < 0.15)
    cv2.putText(canvas, words, (int(x), int(y)), font, size, ink.tolist(), thickness, cv2.LINE_AA)
