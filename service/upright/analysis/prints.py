"""Finds prints on a scanner's bed: rectangles with a picture in them, and nothing around them."""

import math
from dataclasses import dataclass
from itertools import compress
from typing import Any, cast

import cv2
import numpy as np

from upright.analysis.thumbnail import EDGE
from upright.arrays import Pixels
from upright.photo.resample import resize, to_grey, to_rgb

_SIDE = 200
"""The size at which outlines are found."""
_MIN_AREA = 0.015
_MAX_SKEW = 20
_MIN_OUTLINE = 0.55
"""The share of its rectangle's outline that must be seen. Sky on a white bed hides one side."""
_MIN_COVER = 0.5
"""The share of a print that is not the bed's shade. Most of a paragraph or a table is."""
_MAX_PRINTS = 12
_SQUARE = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Print:
    """In pixels of the full photo."""

    centre: tuple[float, float]
    size: tuple[int, int]
    skew: float
    """Degrees by which it leans clockwise."""

    @property
    def corners(self) -> tuple[tuple[float, float], ...]:
        """Clockwise from the top left."""
        points = np.roll(cv2.boxPoints((self.centre, self.size, self.skew)), -1, axis=0)
        return tuple(map(tuple, points.tolist()))

    def cut(self, pixels: Pixels, scale: float) -> Pixels:
        """The print, set straight, out of `pixels`: the photo reduced by `scale`."""
        x, y = (scale * value - 0.5 for value in self.centre)
        width, height = (max(1, round(scale * side)) for side in self.size)
        matrix = cv2.getRotationMatrix2D((x, y), self.skew, 1)
        matrix[:, 2] = matrix[:, 2] + ((width - 1) / 2 - x, (height - 1) / 2 - y)
        cut = cv2.warpAffine(pixels, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
        return cast(Pixels, cut)


def find_prints(pixels: Pixels, size: tuple[int, int], bed: int) -> list[Print]:
    """The prints, largest first, in a photo of `size` whose rim has the grey level `bed`."""
    scale = _SIDE / max(size)
    if min(size) * scale < _SIDE / 8:
        return []
    small = resize(to_rgb(pixels), round(size[0] * scale), round(size[1] * scale))
    edges = _edges(small)
    shapes = _shapes(edges)[:_MAX_PRINTS]
    outside = edges.copy()
    for shape in shapes:
        cv2.fillConvexPoly(outside, shape, 0)
    if not shapes or cv2.countNonZero(outside) > 0.15 * cv2.countNonZero(edges):
        return []
    sample = cv2.resize(pixels, small.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    unlike_bed = abs(to_grey(cast(Pixels, sample)).astype(np.int16) - bed) > EDGE
    near_edges = cv2.dilate(edges, _SQUARE, iterations=2) > 0
    rectangles = [_rectangle(shape) for shape in shapes]
    areas = np.array([w * h for _, (w, h), _ in rectangles])
    sure = np.array([_is_print(rectangle, near_edges, unlike_bed) for rectangle in rectangles])
    if areas @ sure < 0.5 * areas.sum():
        return []
    # Beside a print, a shape of its own size is another, however faint. A small one is a caption.
    kept = compress(rectangles, sure | (areas > 0.3 * areas.max()))
    return [
        Print((x / scale, y / scale), (math.ceil(w / scale), math.ceil(h / scale)), skew)
        for (x, y), (w, h), skew in kept
    ]


def _edges(rgb: Pixels) -> Pixels:
    red, green, blue = cv2.split(cv2.morphologyEx(rgb, cv2.MORPH_GRADIENT, _SQUARE))
    return cast(Pixels, (np.maximum(np.maximum(red, green), blue) > EDGE).view(np.uint8))


def _shapes(edges: Pixels) -> list[Any]:
    """The convex outlines of all that is large enough to be a print, largest first."""
    filled = np.zeros_like(edges)
    for outline in _outlines(edges):
        if cv2.contourArea(outline) > 0.001 * edges.size:  # Not dust, nor the lid's shadow.
            cv2.fillConvexPoly(filled, cv2.convexHull(outline), 1)
    hulls = sorted(map(cv2.convexHull, _outlines(filled)), key=cv2.contourArea, reverse=True)
    return [hull for hull in hulls if cv2.contourArea(hull) > _MIN_AREA * edges.size]


def _outlines(mask: Pixels) -> Any:
    return cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]


def _rectangle(shape: Any) -> Any:
    """Centre, size and skew, which is within 45 degrees."""
    (x, y), size, angle = cv2.minAreaRect(shape)
    quarters = round(angle / 90)
    return (x + 0.5, y + 0.5), size[::-1] if quarters % 2 else size, angle - 90 * quarters


def _is_print(rectangle: Any, near_edges: Any, unlike_bed: Any) -> bool:
    _, size, skew = rectangle
    height, width = near_edges.shape
    corner, first, _, second = cv2.boxPoints(rectangle)
    steps = np.linspace(0, 1, 16)
    grid = corner + steps[:, None, None] * (first - corner) + steps[:, None] * (second - corner)
    x, y = grid.astype(int).clip(0, (width - 1, height - 1)).T
    at_rim = (np.minimum(x, width - 1 - x) < 2) | (np.minimum(y, height - 1 - y) < 2)
    seen, at_rim = (np.array([m[0], m[-1], m[:, 0], m[:, -1]]) for m in (near_edges[y, x], at_rim))
    # What touches three sides of the photo is more likely land under an empty sky.
    if abs(skew) > _MAX_SKEW or max(size) > 4 * min(size) or (at_rim.mean(1) > 0.5).sum() > 2:
        return False
    return bool(seen[~at_rim].mean() >= _MIN_OUTLINE and unlike_bed[y, x].mean() >= _MIN_COVER)
