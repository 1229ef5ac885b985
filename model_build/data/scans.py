"""What age and a scanner do to a print: training augmentation, and an evaluation condition."""

from typing import cast

import cv2
import numpy as np

from upright.arrays import Pixels
from upright.photo.resample import to_grey

_LUMA = np.array([0.299, 0.587, 0.114])
_SEPIA = np.array([1.12, 0.97, 0.76])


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
    grain = rng.standard_normal((*pixels.shape[:2], 1), dtype=np.float32) * deviation
    return cast(Pixels, (pixels + grain).clip(0, 255).astype(np.uint8))


def black_and_white_print(pixels: Pixels) -> Pixels:
    """The picture in grey, with a white border of 6% of its shorter side."""
    return add_border(to_grey(pixels), (0.06,) * 4)
