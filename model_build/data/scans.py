"""What age and a scanner do to a print: training augmentation, and an evaluation condition."""

from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np

from upright.arrays import Pixels
from upright.photo.resample import resize, to_grey, to_rgb

_LUMA = np.array([0.299, 0.587, 0.114])
_SEPIA = np.array([1.12, 0.97, 0.76])
_ORANGE = np.array([1.0, 0.62, 0.42])


def recolour(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Random saturation, contrast and cast; at times black and white, sepia or faded."""
    kind = rng.choice(["colour", "grey", "sepia", "faded"], p=[0.62, 0.2, 0.07, 0.11])
    saturation = {"colour": rng.uniform(0.7, 1.3), "faded": rng.uniform(0.3, 0.8)}.get(kind, 0.0)
    tint = rng.normal(1, {"grey": 0.0, "faded": 0.1}.get(kind, 0.035), 3)
    if kind == "sepia":
        tint *= _SEPIA
    contrast = rng.uniform(0.5, 0.9) if kind == "faded" else rng.uniform(0.75, 1.2)
    lift = (1 - contrast) * rng.uniform(60, 200) + rng.normal(0, 8)
    mix = saturation * np.eye(3) + (1 - saturation) * _LUMA
    matrix = np.column_stack([mix * contrast, np.full(3, lift)]) * tint[:, None]
    return cast(Pixels, cv2.transform(pixels, matrix))


def add_border(pixels: Pixels, shares: tuple[float, ...], shade: int = 255) -> Pixels:
    """Frame the picture: `shares` of its shorter side at the top, bottom, left and right."""
    top, bottom, left, right = (round(share * min(pixels.shape[:2])) for share in shares)
    framed = cv2.copyMakeBorder(
        pixels, top, bottom, left, right, cv2.BORDER_CONSTANT, value=(shade,) * 3
    )
    return cast(Pixels, framed)


def skew(pixels: Pixels, degrees: float) -> Pixels:
    """Tilt about the centre, stretching the edges into the corners."""
    height, width = pixels.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    tilted = cv2.warpAffine(pixels, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
    return cast(Pixels, tilted)


def add_grain(pixels: Pixels, deviation: float, rng: np.random.Generator) -> Pixels:
    shape = pixels.shape[:2] + (1,) * (pixels.ndim - 2)  # The same in every colour.
    grain = rng.standard_normal(shape, dtype=np.float32) * deviation
    return cast(Pixels, (pixels + grain).clip(0, 255).astype(np.uint8))


def black_and_white_print(pixels: Pixels) -> Pixels:
    """The picture in grey, with a white border of 6% of its shorter side."""
    return add_border(to_grey(pixels), (0.06,) * 4)


def negative(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """As film scanned without inverting: black and white, or colour with or without its mask."""
    mask, floor, gamma = np.ones(3), rng.uniform(0, 0.3) * rng.integers(2), rng.uniform(0.7, 1.8)
    kind = rng.choice(["grey", "masked", "plain"], p=[0.4, 0.45, 0.15])
    if kind == "grey":
        pixels, mask = to_rgb(to_grey(pixels)), mask * rng.uniform(0.75, 1)
    elif kind == "masked":
        mask = rng.uniform(0.8, 1) * _ORANGE ** rng.uniform(0.5, 1.5)
    passed = floor + (1 - floor) * np.linspace(1, 0, 256) ** gamma
    return cast(Pixels, cv2.LUT(pixels, (255 * passed[:, None, None] * mask).astype(np.uint8)))


def on_a_bed(prints: Sequence[Pixels], rng: np.random.Generator) -> Pixels:
    """Up to four prints, some askew or in a corner, on a light or dark bed that is unevenly lit."""
    cell = round(max(max(each.shape) for each in prints) * rng.uniform(1.15, 1.5))
    columns, rows = (1, 1) if len(prints) == 1 else (2, (len(prints) + 1) // 2)
    width, height = columns * cell, round(rows * cell * rng.uniform(1, 1.4))
    shade = rng.uniform(215, 255) if rng.random() < 0.65 else rng.uniform(5, 60)
    light = shade + rng.normal(0, 3, (2, 2, 1)) + rng.normal(0, 1.5, 3)
    bed = resize(light.clip(0, 255).astype(np.uint8), width, height)
    for index, pixels in enumerate(prints):
        if rng.random() < 0.3:
            pixels = add_border(pixels, (0.04,) * 4, 245)
        size, room = np.array(pixels.shape[1::-1]), np.array([cell, height / rows])
        in_corner = len(prints) == 1 and rng.random() < 0.4
        place = rng.integers(2, size=2) if in_corner else rng.uniform(0.3, 0.7, 2)
        matrix = cv2.getRotationMatrix2D(tuple(size / 2), rng.normal(0, 0.5 if in_corner else 3), 1)
        matrix[:, 2] += room * divmod(index, columns)[::-1] + place * (room - size)
        cv2.warpAffine(pixels, matrix, (width, height), bed, borderMode=cv2.BORDER_TRANSPARENT)
    return add_grain(bed, 2, rng)
