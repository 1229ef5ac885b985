"""Faces that a layer has found, and their geometry.

A point is the complex number x + iy, with y downwards. Multiplying by exp(i * angle) therefore
turns clockwise, as displayed.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from upright.arrays import Flags, Floats, Ints, Points


@dataclass(frozen=True, slots=True)
class Detections:
    boxes: Floats
    """N x 4: x, y, width, height. They may stick out of the picture."""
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
        return Detections(
            self.boxes[kept], self.rolls[kept], self.scores[kept], self.landmarks[kept]
        )

    @property
    def turns(self) -> Ints:
        """The clockwise quarter turns that bring each head nearest to upright."""
        turns: Ints = np.rint(self.rolls * (-2 / np.pi)).astype(np.int32) % 4
        return turns


def centres(boxes: Floats) -> Points:
    x, y = (boxes[:, :2] + boxes[:, 2:] / 2).T
    points: Points = x + 1j * y
    return points


def boxes_around(middles: Points, sides: Floats, angles: Floats | float) -> Floats:
    """The boxes around ellipses with these N x 2 axes, once they are turned by `angles`."""
    cos, sin = np.cos(angles), np.sin(angles)
    width = np.hypot(sides[:, 0] * cos, sides[:, 1] * sin)
    height = np.hypot(sides[:, 0] * sin, sides[:, 1] * cos)
    rows = [middles.real - width / 2, middles.imag - height / 2, width, height]
    return np.array(rows, np.float32).T.copy()
