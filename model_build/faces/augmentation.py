"""Augmentation that makes training faces as hard as real ones: dark, blurred, occluded or cut off.

Background patches get the same, so that no augmentation becomes a sign of a face.
"""

from collections.abc import Callable
from functools import cache
from typing import cast

import cv2
import numpy as np

from model_build.data.scans import add_grain
from upright.arrays import Floats, Pixels
from upright.faces.pyramid import FACE_HEIGHT, FACE_WIDTH
from upright.photo.resample import resize

_LEVELS = np.linspace(0, 1, 256)


def augment(patches: Pixels, face: float, strength: float, rng: np.random.Generator) -> Pixels:
    """Augments N square patches in place. A face in them is centred, and `face` pixels in size.

    `strength` scales the share of patches that get each augmentation.
    """
    for augmentation, share in _PROBABILITIES.items():
        for index in np.flatnonzero(rng.random(len(patches)) < strength * share):
            patches[index] = augmentation(patches[index], face, rng)
    return patches


def _toned(patch: Pixels, gamma: float, gain: float, lift: float = 0) -> Pixels:
    return cast(Pixels, cv2.LUT(patch, (255 * (lift + gain * _LEVELS**gamma)).astype(np.uint8)))


@cache
def _head_mask(side: int, face: float) -> Floats:
    """A soft mask of a face and its neck."""
    y, x = (np.mgrid[:side, :side] - (side - 1) / 2) / (face / 2)
    radius = np.hypot(x / FACE_WIDTH, np.minimum(y, 0.6 * y) / FACE_HEIGHT)
    mask: Floats = (6 * (1.15 - radius)).clip(0, 1).astype(np.float32)
    return mask


def _shaded(patch: Pixels, face: float, rng: np.random.Generator) -> Pixels:
    """Makes the head darker than its surroundings, as shade or backlight does."""
    dark, head = (
        _toned(patch, rng.uniform(1, 2.6), rng.uniform(0.3, 0.9)),
        _head_mask(len(patch), face),
    )
    return cast(Pixels, cv2.blendLinear(dark, patch, head, 1 - head))


def _occluded(patch: Pixels, face: float, rng: np.random.Generator) -> Pixels:
    """Covers a rectangle with another part of the patch, flipped upside down."""
    width, height = (face * rng.uniform(0.2, 0.7, 2)).astype(int)
    x, u, y, v = rng.integers(len(patch) - np.repeat([width, height], 2))
    patch[y : y + height, x : x + width] = patch[v : v + height, u : u + width][::-1].copy()
    return patch


def _framed(patch: Pixels, face: float, rng: np.random.Generator) -> Pixels:
    """Crops the face closely and sets it on a plain ground, as in a collage."""
    margins = (len(patch) - face * rng.uniform(0.9, 1.3, 4)) / 2
    top, bottom, left, right = margins.clip(1).astype(int)
    framed = np.full_like(patch, rng.integers(256))
    framed[top:-bottom, left:-right] = patch[top:-bottom, left:-right]
    return framed


def _blurred(patch: Pixels, face: float, rng: np.random.Generator) -> Pixels:
    """Reduces the resolution to that of a face of 9 to 20 pixels."""
    side = min(len(patch), round(len(patch) * rng.uniform(9, 20) / face))
    smooth = cast(Pixels, cv2.GaussianBlur(patch, (5, 5), 0.4 * len(patch) / side))
    return resize(resize(smooth, side, side), len(patch), len(patch))


def _badly_exposed(patch: Pixels, face: float, rng: np.random.Generator) -> Pixels:
    gain = rng.uniform(0.15, 1)
    return _toned(patch, 2 ** rng.uniform(-0.9, 0.9), gain, (1 - gain) * rng.random() ** 3)


def _grainy(patch: Pixels, face: float, rng: np.random.Generator) -> Pixels:
    return add_grain(patch, rng.uniform(1, 5), rng)


def _cut_off(patch: Pixels, face: float, rng: np.random.Generator) -> Pixels:
    """Up to 40% of the face is outside the picture, whose edge is repeated as in a pyramid."""
    quarters = int(rng.integers(4))
    extent = face * (FACE_HEIGHT, FACE_WIDTH)[quarters % 2]
    edge = max(0, round(len(patch) / 2 - extent * rng.uniform(0.1, 0.5)))
    rows = np.rot90(patch, quarters)
    rows[:edge] = rows[edge]
    return patch


_PROBABILITIES: dict[Callable[[Pixels, float, np.random.Generator], Pixels], float] = {
    _shaded: 0.2,
    _occluded: 0.15,
    _framed: 0.07,
    _blurred: 0.15,
    _badly_exposed: 0.3,
    _grainy: 0.15,
    _cut_off: 0.14,
}
