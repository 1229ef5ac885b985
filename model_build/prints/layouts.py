"""How people lay prints out: pushed into a corner, in the cells of a page, or anyhow."""

from dataclasses import replace

import numpy as np

from model_build.prints.drawing import Random
from upright.prints.outline import Outline

_ASPECTS = 1.5, 1.5, 1.42, 1.4, 1.33, 1.25, 1.2, 1.0, 1.78, 2.4
_ASPECT_SHARES = 0.2, 0.15, 0.15, 0.1, 0.14, 0.07, 0.05, 0.09, 0.035, 0.015
_COUNT_SHARES = 0.14, 0.17, 0.17, 0.17, 0.09, 0.09, 0.04, 0.04, 0.03, 0.02, 0.02, 0.02
_MIN_SIDE = 26


def lay_out(area: Outline, rng: Random) -> list[Outline]:
    """Up to about 30 prints within `area`, of which later ones may overlap earlier ones."""
    count = 1 + int(rng.choice(len(_COUNT_SHARES), p=_COUNT_SHARES))
    count *= 1 + 2 * (rng.random() < 0.03)
    arrange = [_in_rows, _in_cells, _scattered][rng.choice(3, p=[0.5, 0.22, 0.28])]
    flip_x, flip_y = rng.choice([-1, 1], 2)
    return [
        replace(
            each,
            x=area.x + flip_x * (each.x - area.width / 2),
            y=area.y + flip_y * (each.y - area.height / 2),
            skew=area.skew + flip_x * flip_y * each.skew,
        )
        for each in arrange(area.width, area.height, count, rng)
        if min(each.width, each.height) >= _MIN_SIDE
    ]


def _print_size(area: float, rng: Random) -> tuple[float, float]:
    aspect = rng.choice(_ASPECTS, p=_ASPECT_SHARES) ** rng.choice([-1, 1])
    return (area * aspect) ** 0.5, (area / aspect) ** 0.5


def _in_rows(width: float, height: float, count: int, rng: Random) -> list[Outline]:
    """Rows from a corner, mostly of one size. The prints often touch each other and the rim."""
    gap = rng.choice([0, 0, rng.uniform(0, 4), rng.uniform(0, 25)])
    wobble = rng.choice([0, 0, 0.3, 1.2])
    size = _print_size(width * height * rng.uniform(0.25, 0.95) / max(count, 1.5), rng)
    margin = rng.choice([-1, 0, rng.uniform(0, 25)])
    placed: list[Outline] = []
    left = top = bottom = margin
    for _ in range(count):
        w, h = size if rng.random() < 0.75 else np.multiply(size[::-1], rng.uniform(0.7, 1))
        if rng.random() < 0.25:  # Another format of the same height: the two make one rectangle.
            w = h * rng.uniform(0.66, 1.5)
        if left + w > width + 6:
            left, top = margin, bottom + gap * rng.uniform(0.3, 1.7)
        if left + w <= width + 6 and top + h <= height + 6:
            y = top + h / 2 + rng.uniform(0, gap / 2)
            placed.append(Outline(left + w / 2, y, w, h, rng.normal(0, wobble)))
            left, bottom = left + w + gap * rng.uniform(0.3, 1.7), max(bottom, y + h / 2)
    return placed


def _in_cells(width: float, height: float, count: int, rng: Random) -> list[Outline]:
    """One print in most cells of a grid, as in an album."""
    columns = max(1, round((count * width / height) ** 0.5 * rng.uniform(0.75, 1.3)))
    rows = -(-count // columns)
    cell = np.array([width / columns, height / rows])
    cover, wobble = rng.uniform(0.7, 0.99 if count > 1 else 0.82), rng.choice([0.2, 1, 3])
    placed = []
    for index in rng.permutation(rows * columns)[:count]:
        size = cell * cover if rng.random() < 0.5 else np.array(_print_size(1, rng))
        size = np.minimum(size, 2.2 * size.min())
        size *= cover * (cell / size).min()
        x, y = cell * divmod(index, columns)[::-1] + size / 2 + (cell - size) * rng.beta(3, 3, 2)
        placed.append(Outline(x, y, size[0], size[1], rng.normal(0, wobble)))
    return placed


def _scattered(width: float, height: float, count: int, rng: Random) -> list[Outline]:
    """At any place and sometimes at any angle, up to a small overlap."""
    area = width * height * rng.uniform(0.12, 0.7) / max(count, 1.3)
    wobble, overlap = rng.choice([0.5, 3, 8, 45]), rng.choice([0, 0, 0.02, 0.12])
    placed: list[Outline] = []
    for _ in range(25 * count):
        size = _print_size(area * rng.uniform(0.5, 1.4), rng)
        new = Outline(0, 0, *size, rng.normal(0, wobble))
        reach = np.minimum(new.corners.max(0) - 3, (width / 2, height / 2))
        x, y = rng.uniform(reach, (width, height) - reach)
        new = replace(new, x=x, y=y)
        shared = (new.overlap(old) for old in placed)
        if len(placed) < count and sum(shared) <= overlap * min(area, size[0] * size[1]):
            placed.append(new)
    return placed
