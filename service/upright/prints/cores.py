"""From the network's map of print cores to a first rectangle for each print."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from upright.arrays import Flags, Floats
from upright.prints.inputs import CORE_MARGIN
from upright.prints.outline import Outline

_LEVELS = 0.5, 0.7, 0.85, 0.95
"""Probabilities of a core. A shape is thresholded again at the next one, in case it is two."""
_RECTANGLE_LEVELS, _MIN_PART = 2, 0.2
"""A rectangle is tried at this many of them. It is parted only into rectangles of this share."""
_MIN_AREA = 0.003
"""The share of the page that the smallest core covers."""
_RECTANGULAR = 0.93
"""The share of its rectangle that a shape must fill to pass for one."""
_SIDE_REACH = 2.5
"""A side is placed by the points of the contour that are within this many pixels of the map."""


class Core(NamedTuple):
    outline: Outline
    """Of the whole print, in pixels of the page."""
    fill: float
    """The share of its rectangle that the core fills. It is low where another print overlaps."""
    probability: float


def find_cores(probabilities: Floats, page_size: tuple[int, int]) -> list[Core]:
    """`probabilities` is a square map, stretched over a page of this width and height."""
    pixel = np.array(page_size) / len(probabilities)
    everywhere = np.ones(probabilities.shape, bool)
    return list(_cores_within(everywhere, probabilities, pixel, 0))


def _cores_within(area: Flags, probabilities: Floats, pixel: Floats, level: int) -> Iterator[Core]:
    mask = (area & (probabilities > _LEVELS[level])).view(np.uint8)
    count, labels, statistics, _ = cv2.connectedComponentsWithStats(mask, connectivity=4)
    for label in range(1, count):
        if statistics[label, cv2.CC_STAT_AREA] < _MIN_AREA * mask.size:
            continue
        shape = labels == label
        core = _core_of(shape, probabilities, pixel)
        is_rectangle, parts = core.fill >= _RECTANGULAR, []
        # Two prints may hang together where the network is unsure of the seam between them.
        if level + 1 < (_RECTANGLE_LEVELS if is_rectangle else len(_LEVELS)):
            parts = list(_cores_within(shape, probabilities, pixel, level + 1))
        if is_rectangle and not all(_is_large_rectangle(part, core) for part in parts):
            parts = []
        yield from parts if len(parts) > 1 else [core]


def _is_large_rectangle(part: Core, whole: Core) -> bool:
    return part.fill >= _RECTANGULAR and part.outline.area >= _MIN_PART * whole.outline.area


def _core_of(shape: Flags, probabilities: Floats, pixel: Floats) -> Core:
    """`pixel` is the width and height of one of the map's pixels on the page."""
    contour = cv2.findContours(shape.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0][0]
    points = (contour[:, 0] + 0.5) * pixel
    hull = Outline.around(points)
    steps = np.linalg.norm(hull.normals * pixel, axis=1)
    # The enclosing rectangle follows every bump, so each side moves to the median of its points.
    depths = (hull.side_distances - (points - (hull.x, hull.y)) @ hull.normals.T) / steps
    bumps = np.array([np.median(side[side < _SIDE_REACH]) for side in depths.T])
    fill = np.count_nonzero(shape) * pixel.prod() / hull.grown((0.5 - bumps) * steps).area
    outline = hull.grown((0.5 - bumps + CORE_MARGIN) * steps)
    return Core(outline, float(fill), float(probabilities[shape].mean()))
