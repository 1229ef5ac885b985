"""Rows of small motifs, as on wallpaper, cloth or a contact sheet, which could pass for writing."""

import cv2
import numpy as np

from upright.arrays import Pixels
from upright.photo.resample import resize


def pattern(grey: Pixels, rng: np.random.Generator) -> Pixels:
    """A picture that repeats one motif or a few: bits of `grey`, or plain shapes."""
    width, height = rng.integers(400, 1400, 2)
    side, ground = round(8 * 10 ** rng.random()), int(min(255, rng.uniform(0, 330)))
    cell = (side * rng.uniform(0.8, 1.25, 2)).astype(int)
    gap = round(side * rng.uniform(0.05, 0.7)) * (rng.random() < 0.6)
    motifs = np.array(
        [
            np.pad(resize(_motif(grey, ground, rng), *cell), (0, gap), constant_values=ground)
            for _ in range(rng.choice([1, 1, 1, 2, 12]))
        ]
    )
    down, across = np.divide((height, width), motifs.shape[1:]).astype(int) + 1
    rows = [np.hstack(motifs[rng.integers(len(motifs), size=across)]) for _ in range(down)]
    shift = motifs.shape[2] // 2 * (rng.random() < 0.3)
    return np.vstack([np.roll(row, index % 2 * shift, 1) for index, row in enumerate(rows)])


def _motif(grey: Pixels, ground: int, rng: np.random.Generator) -> Pixels:
    if rng.random() < 0.75:
        side = max(1, round(min(grey.shape) * rng.uniform(0.15, 1)))
        top, left = rng.integers(np.subtract(grey.shape, side) + 1)
        return grey[top : top + side, left : left + side]
    shape = np.full((64, 64), ground, np.uint8)
    corners = cv2.convexHull(rng.integers(64, size=(rng.integers(3, 30), 2), dtype=np.int32))
    cv2.fillConvexPoly(shape, corners, (ground + int(rng.integers(60, 196))) % 256)
    return shape
