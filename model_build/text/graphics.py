"""Pages that are mostly line art, with labels that may run any way."""

from itertools import product

import cv2
import numpy as np

from model_build.text.draft import Box, Draft, Ink, ellipse
from model_build.text.pen import pick


def chart(draft: Draft) -> None:
    """Bars, curves or points on axes. The labels below mostly run upwards."""
    rng = draft.rng
    width, height = draft.start(rng.uniform(1.2, 1.5), 0.4)
    draft.heading()
    pen = draft.pen(55, 100)
    left, right = 0.14 * width, 0.92 * width
    top, bottom = 0.11 * height, height * rng.uniform(0.4, 0.68)
    draft.path([(left, top), (left, bottom), (right, bottom)])
    ruled, pattern = rng.random() < 0.4, pick(["##", "#00", "0.#", "##%"], rng)
    for y in np.linspace(top, bottom, rng.integers(4, 11)):
        draft.frame((left - 5, y, right if ruled else left, y), shade=140)
        draft.label(pen.figures(pattern), left - 8, y, 1)
    draft.label(pen.phrase(rng.integers(1, 4)), 0.05 * width, (top + bottom) / 2, degrees=90)
    step = pen.size * rng.uniform(1.3, 5)
    xs = np.arange(left + step, right - step / 2, step)
    degrees = pick([90, 90, 90, 90, -90, 45], rng)
    for x in xs:
        words = pen.phrase(rng.integers(1, 4))[:, : int(0.22 * height)]
        draft.label(words, x, bottom + 8, degrees > 0, degrees)
    style, shade = pick(["bars", "bars", "curves", "points"], rng), int(rng.integers(60, 256))
    if style == "bars":
        for x, y in zip(xs, rng.uniform(top, bottom, len(xs)), strict=True):
            draft.frame((x - 0.35 * step, y, x + 0.35 * step, bottom), -1, shade)
        return
    for _ in range(rng.integers(1, 5)):
        count = int(10 ** rng.uniform(1, 2.5))
        walk = rng.normal(size=count).cumsum() + rng.normal(0, rng.uniform(0, 3), count)
        ys = np.interp(walk, (walk.min(), walk.max()), np.sort(rng.uniform(top, bottom, 2)))
        points = np.column_stack([np.linspace(left, right, count), ys])
        radius, corners, thickness = rng.uniform(2, 7), pick([3, 4, 12], rng), pick([-1, 1], rng)
        if style == "curves":
            draft.path(points, pick([1, 2], rng))
        for x, y in points if style == "points" else ():
            draft.path(ellipse(x, y, radius, radius, corners), thickness, True)


def drawing(draft: Draft) -> None:
    """A plan, a circuit or a machine part: outlines, hatching, dashes and dimensions."""
    rng = draft.rng
    width, height = draft.start(rng.uniform(1.25, 1.5), 0.6)
    draft.frame((0.03 * width, 0.03 * height, 0.97 * width, 0.97 * height), 2)
    if rng.random() < 0.6:
        draft.heading()
    pen, labelled = draft.pen(60, 105, figures=0.6), rng.uniform(-0.1, 0.8)
    for _ in range(rng.integers(8, 45)):
        x, y = rng.uniform(0.1, 0.72, 2) * (width, height)
        across, down = 0.2 * 10 ** rng.uniform(-0.9, 0, 2) * (width, height)
        box, thickness = (x, y, x + across, y + down), pick([1, 1, 2, 3], rng)
        match pick(["box", "box", "round", "hatched", "dashed", "zigzag"], rng):
            case "box":
                draft.frame(box, thickness)
            case "round":
                for radius in down / 2 * rng.uniform(0.2, 1, rng.integers(1, 4)):
                    outline = ellipse(x, y, radius, radius, pick([3, 6, 40, 40], rng))
                    draft.path(outline, thickness, True)
            case "hatched":
                _hatch(draft, box)
            case "dashed":
                for start in np.arange(x, x + 2 * across, dash := rng.uniform(6, 25)):
                    draft.frame((start, y, start + 0.6 * dash, y), thickness)
            case "zigzag":
                xs = np.arange(x, x + across + 12, rng.uniform(3, 10))
                draft.path(np.column_stack([xs, y + np.arange(len(xs)) % 2 * rng.uniform(6, 20)]))
        if rng.random() < labelled:
            draft.path([(x, y - 8), (x + across, y - 8)])
            draft.path([(x, y - 8), (x + 9, y - 11), (x + 9, y - 5)], -1)
            draft.label(pen.word(), x + across / 2, y - 8 - 0.7 * pen.size)
        if rng.random() < labelled / 2:
            draft.label(pen.word(), x - pen.size, y + down / 2, degrees=90)


def street_map(draft: Draft) -> None:
    """Contours, streets and houses. Names lie level, or follow the streets."""
    rng = draft.rng
    width, height = draft.start(rng.uniform(1.2, 1.5), 0.5)
    if rng.random() < 0.6:
        hills = rng.uniform(0, rng.uniform(3, 14), rng.integers(4, 12, 2)).astype(np.float32)
        bands = cv2.resize(hills, (width, height), interpolation=cv2.INTER_CUBIC).astype(np.int8)
        contours = (bands != np.roll(bands, 1, 0)) | (bands != np.roll(bands, 1, 1))
        draft.marks[contours] = rng.integers(80, 256)
    pen, bearing, wobble = (
        draft.pen(60, 105),
        pick([0, rng.uniform(0, 90)], rng),
        rng.uniform(0, 0.2),
    )
    for _ in range(rng.integers(6, 40)):
        degrees = (bearing + pick([0, 90], rng) + rng.normal(0, 40 * wobble) + 90) % 180 - 90
        angles = np.radians(degrees) + rng.normal(0, wobble, 16).cumsum()
        steps = np.column_stack([np.cos(angles), -np.sin(angles)]) * draft.length / 30
        street = steps.cumsum(0) - steps[:8].sum(0) + rng.random(2) * (width, height)
        draft.path(street, pick([1, 2, 4], rng))
        for x, y in street[rng.random(16) < 0.3] + rng.normal(0, 12, 2):
            draft.path(
                ellipse(x, y, rng.uniform(3, 9), rng.uniform(3, 9), 4), pick([-1, 1], rng), True
            )
        if rng.random() < 0.5:
            x, y = street[7] - pen.size
            draft.label(pen.phrase(rng.integers(1, 3)), x, y, degrees=pick([0, degrees], rng))
    if rng.random() < 0.6:
        draft.heading()


def barcodes(draft: Draft) -> None:
    """A sheet of labels with linear or square codes."""
    rng = draft.rng
    width, height = draft.start(rng.uniform(1.25, 1.5), 0.25)
    side, square = int(width / rng.uniform(2.5, 7)), rng.random() < 0.5
    pen, captioned = draft.pen(60, 100), rng.random() < 0.7
    tall = side if square else int(side * rng.uniform(0.25, 0.6))
    xs = np.arange(0.06 * width, 0.96 * width - side, 1.25 * side)
    ys = np.arange(0.06 * height, 0.95 * height - tall, tall + pen.size * rng.uniform(2.5, 6))
    for x, y in product(xs, ys):
        if square:
            modules = 255 - cv2.QRCodeEncoder.create().encode(
                rng.bytes(int(rng.integers(4, 40))).hex()
            )
        else:
            modules = 255 * rng.integers(2, size=(pick([1, 1, 1, 8], rng), 95), dtype=np.uint8)
        mask = cv2.resize(modules, (side, tall), interpolation=cv2.INTER_NEAREST)
        draft.put(np.asarray(mask), x, y, Ink.MARKS)
        if captioned:
            draft.label(pen.figures("# ###### ######"), x + side / 2, y + tall + 0.7 * pen.size)


def _hatch(draft: Draft, box: Box) -> None:
    left, top, right, bottom = map(int, box)
    rows, columns = np.ogrid[top:bottom, left:right]
    across, down = pick([(1, 1), (1, -1), (0, 1), (1, 0)], draft.rng)
    lines = (across * columns + down * rows) % draft.rng.integers(5, 16) == 0
    draft.marks[top:bottom, left:right][lines] = 255
    draft.frame(box, 2)
