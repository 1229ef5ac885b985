"""Non-maximum suppression: of overlapping detections, only the best is kept."""

import numpy as np

from upright.arrays import Floats, Ints
from upright.jit import kernel

_GRID = 24
"""Kept boxes are indexed in this many cells a side, so that a crowd takes about linear time."""


@kernel
def non_maximum_suppression(
    boxes: Floats, order: Ints, groups: Ints, *, max_iou: float, max_covered: float, limit: int
) -> Ints:
    """The indices of at most `limit` of `boxes` (N x 4: x, y, width, height), taken in `order`.

    A box is suppressed by a kept box of its group that contains its centre, if their intersection
    is more than `max_iou` of their union or more than `max_covered` of the smaller one.
    """
    kept, count = np.empty(min(limit, len(order)), np.intp), 0
    extent = 1.0
    for i in order:
        extent = max(extent, boxes[i, 0] + boxes[i, 2], boxes[i, 1] + boxes[i, 3])
    scale = (_GRID - 1) / extent
    heads = np.zeros((_GRID, _GRID), np.intp)  # Each cell has a linked list of the boxes on it.
    links = [(np.intp(0), 0)]  # A link holds a box and the next link. Link 0 ends a list.
    for i in order:
        if count == len(kept):
            break
        x, y, w, h = boxes[i, 0], boxes[i, 1], boxes[i, 2], boxes[i, 3]
        link = heads[int(max(y + h / 2, 0) * scale), int(max(x + w / 2, 0) * scale)]
        suppressed = False
        while link and not suppressed:
            j, link = links[link]
            u, v, s, t = boxes[j, 0], boxes[j, 1], boxes[j, 2], boxes[j, 3]
            if groups[i] == groups[j] and u <= x + w / 2 <= u + s and v <= y + h / 2 <= v + t:
                shared = (min(x + w, u + s) - max(x, u)) * (min(y + h, v + t) - max(y, v))
                union, smaller = w * h + s * t - shared, min(w * h, s * t)
                suppressed = shared > max_iou * union or shared > max_covered * smaller
        if not suppressed:
            kept[count] = i
            count += 1
            for row in range(int(max(y, 0) * scale), int(max(y + h, 0) * scale) + 1):
                for column in range(int(max(x, 0) * scale), int(max(x + w, 0) * scale) + 1):
                    links.append((np.intp(i), heads[row, column]))
                    heads[row, column] = len(links) - 1
    return kept[:count]
