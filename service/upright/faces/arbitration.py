"""Of overlapping detections, the most probable one wins."""

import numpy as np

from upright.arrays import Floats, Ints
from upright.jit import kernel

_GRID = 24


@kernel
def arbitrate(
    boxes: Floats, order: Ints, groups: Ints, max_overlap: float, max_covered: float, limit: int
) -> Ints:
    """The first `limit` winners among `boxes` (x, y, width, height), taken in `order`.

    A box loses to an earlier winner of its group that holds its centre, if their intersection is
    more than `max_overlap` of their union or more than `max_covered` of the smaller one.
    Winners are filed in a grid, so that a crowd costs about the same for each face.
    """
    winners, count = np.empty(min(limit, len(order)), np.intp), 0
    extent = 1.0
    for i in order:
        extent = max(extent, boxes[i, 0] + boxes[i, 2], boxes[i, 1] + boxes[i, 3])
    scale = (_GRID - 1) / extent
    heads = np.zeros((_GRID, _GRID), np.intp)
    links = [(np.intp(0), 0)]  # A winner, and the next link in its square. Link 0 ends a chain.
    for i in order:
        if count == len(winners):
            break
        x, y, w, h = boxes[i, 0], boxes[i, 1], boxes[i, 2], boxes[i, 3]
        link = heads[int(max(y + h / 2, 0) * scale), int(max(x + w / 2, 0) * scale)]
        beaten = False
        while link and not beaten:
            j, link = links[link]
            u, v, s, t = boxes[j, 0], boxes[j, 1], boxes[j, 2], boxes[j, 3]
            if groups[i] == groups[j] and u <= x + w / 2 <= u + s and v <= y + h / 2 <= v + t:
                shared = (min(x + w, u + s) - max(x, u)) * (min(y + h, v + t) - max(y, v))
                union, smaller = w * h + s * t - shared, min(w * h, s * t)
                beaten = shared > max_overlap * union or shared > max_covered * smaller
        if not beaten:
            winners[count] = i
            count += 1
            for row in range(int(max(y, 0) * scale), int(max(y + h, 0) * scale) + 1):
                for column in range(int(max(x, 0) * scale), int(max(x + w, 0) * scale) + 1):
                    links.append((np.intp(i), heads[row, column]))
                    heads[row, column] = len(links) - 1
    return winners[:count]
