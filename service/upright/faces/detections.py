"""Faces that a layer has found, and their geometry.

A point is the complex number x + iy, with y downwards. Multiplying by exp(i * angle) therefore
rotates clockwise, as displayed.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from upright.arrays import Flags, Floats, Ints, Points


@dataclass(frozen=True, slots=True)
class Detections:
    boxes: Floats
    """N x 4: x, y, width and height in pixels. They may stick out of the picture."""
    rolls: Floats
    """Radians by which each head leans clockwise."""
    scores: Floats
    landmarks: Points
    """N x 5, or N x 0 until the refiner has placed them."""

    @staticmethod
    def joined(parts: Sequence["Detections"]) -> "Detections":
        columns = zip(*((p.boxes, p.rolls, p.scores, p.landmarks) for p in parts), strict=True)
        return Detections(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, kept: Ints | Flags | slice) -> "Detections":
        boxes, rolls = self.boxes[kept], self.rolls[kept]
        return Detections(boxes, rolls, self.scores[kept], self.landmarks[kept])

    @property
    def rotation_quarters(self) -> Ints:
        """The clockwise rotation, in quarters, that brings each head nearest to upright."""
        return np.asarray(np.rint(self.rolls * (-2 / np.pi)).astype(np.int32) % 4)


def centres(boxes: Floats) -> Points:
    x, y = (boxes[:, :2] + boxes[:, 2:] / 2).T
    return np.asarray(x + 1j * y)


def boxes_around(points: Points, sides: Floats, radians: Floats | float) -> Floats:
    """The boxes around ellipses at `points`, with N x 2 axes, rotated by `radians`."""
    cos, sin = np.cos(radians), np.sin(radians)
    width = np.hypot(sides[:, 0] * cos, sides[:, 1] * sin)
    height = np.hypot(sides[:, 0] * sin, sides[:, 1] * cos)
    rows = [points.real - width / 2, points.imag - height / 2, width, height]
    return np.array(rows, np.float32).T.copy()
