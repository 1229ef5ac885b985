"""The rectangle in which a print lies, and the order in which prints are numbered."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from upright.arrays import Floats, Pixels

_UNIT_CORNERS = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])


@dataclass(frozen=True)
class Outline:
    """In pixels of the page as displayed, whose outer top left corner is (0, 0)."""

    x: float
    y: float
    """Its centre."""
    width: float
    height: float
    skew: float = 0.0
    """Degrees by which it leans clockwise."""

    @staticmethod
    def around(points: Floats | Sequence[Sequence[float]]) -> "Outline":
        """The smallest rectangle that holds these x, y points. Its skew is within 45 degrees."""
        (x, y), (width, height), degrees = cv2.minAreaRect(np.asarray(points, np.float32))
        quarters = round(degrees / 90)
        size = (height, width) if quarters % 2 else (width, height)
        return Outline(x, y, *size, degrees - 90 * quarters)

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def axes(self) -> Floats:
        """The unit vectors along its width and along its height, as rows."""
        cos, sin = math.cos(math.radians(self.skew)), math.sin(math.radians(self.skew))
        return np.array([[cos, sin], [-sin, cos]])

    @property
    def normals(self) -> Floats:
        """The unit vectors that point out of its left, top, right and bottom side."""
        return np.concatenate([-self.axes, self.axes])

    @property
    def side_distances(self) -> Floats:
        """From the centre to each side, in the order of `normals`."""
        return np.array([self.width / 2, self.height / 2] * 2)

    @property
    def corners(self) -> Floats:
        """4 x 2, clockwise from the top left."""
        corners: Floats = (_UNIT_CORNERS * (self.width, self.height)) @ self.axes + (self.x, self.y)
        return corners

    def grown(self, margins: Floats | float, degrees: float = 0.0) -> "Outline":
        """Rotated about its centre by `degrees`, with each side then moved out by its margin."""
        left, top, right, bottom = np.broadcast_to(margins, 4).tolist()
        skew = self.skew + degrees
        axes = Outline(0, 0, 0, 0, skew).axes
        x, y = ((right - left, bottom - top) @ axes / 2 + (self.x, self.y)).tolist()
        size = max(1.0, self.width + left + right), max(1.0, self.height + top + bottom)
        return Outline(x, y, *size, skew)

    def scaled(self, factor: float) -> "Outline":
        x, y, width, height = (factor * each for each in (self.x, self.y, self.width, self.height))
        return Outline(x, y, width, height, self.skew)

    def overlap(self, other: "Outline") -> float:
        """The area that the two share."""
        first, second = (each.corners.astype(np.float32) for each in (self, other))
        return float(cv2.intersectConvexConvex(first, second)[0])

    def cut_from(self, pixels: Pixels) -> Pixels:
        """What it holds, set straight."""
        size = max(1, round(self.width)), max(1, round(self.height))
        first_pixel = self.corners[0] + self.axes.sum(0) / 2 - 0.5
        matrix = np.column_stack([self.axes.T, first_pixel])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cast(Pixels, cv2.warpAffine(pixels, matrix, size, None, flags, cv2.BORDER_REPLICATE))


def in_reading_order(outlines: Iterable[Outline]) -> list[Outline]:
    """Row by row from the top, each from the left.

    A row is the topmost print that is left, and those whose centres lie beside it.
    """
    left, ordered = sorted(outlines, key=lambda each: each.y), []
    while left:
        first = left[0]
        limit = first.y + 0.375 * np.ptp(first.corners[:, 1])
        ordered += sorted((each for each in left if each.y <= limit), key=lambda each: each.x)
        left = [each for each in left if each.y > limit]
    return ordered
