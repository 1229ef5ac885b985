"""What prints lie on: a scanner's bed or a table, often with an album's page or spread on it."""

import cv2
import numpy as np

from model_build.prints.drawing import Random, fill, flat, noise, paste, shade
from upright.arrays import Floats, Pixels
from upright.prints.outline import Outline


def draw_bed(shape: tuple[int, int], rng: Random) -> Pixels:
    kind = rng.choice(["white", "grey", "black", "tinted"], p=[0.58, 0.08, 0.17, 0.17])
    level = {"white": (225, 265), "grey": (110, 225), "black": (0, 55), "tinted": (70, 220)}[kind]
    colour = rng.uniform(*level) + rng.normal(0, 35 if kind == "tinted" else 2.5, 3)
    bed = _surface(shape, colour, rng.uniform(0, 0.07 if kind == "tinted" else 0.012), rng)
    for _ in range(rng.choice(3, p=[0.5, 0.35, 0.15])):
        _draw_rim_shadow(bed, rng)
    return bed


def draw_album(canvas: Pixels, rng: Random) -> Outline:
    """Lay a page or a spread on the canvas, and return where it lies."""
    height, width = canvas.shape[:2]
    size = np.array([width, height]) * rng.uniform(0.6, 1.12, 2).clip(max=1.04)
    anchor = rng.integers(2, size=2) if rng.random() < 0.6 else rng.uniform(0.2, 0.8, 2)
    x, y = size / 2 + anchor * ((width, height) - size)
    place = Outline(x, y, size[0], size[1], rng.normal(0, 0.8))
    shape = round(size[1]), round(size[0])
    if rng.random() < 0.35:  # The cover, or the pages below, stick out.
        for rim in sorted(rng.uniform(3, 30, rng.integers(1, 4)), reverse=True):
            fill(canvas, place.grown(rim / 2), _paper_colour(rng))
    page = _surface(shape, _paper_colour(rng), rng.uniform(0, 0.05), rng)
    _draw_binding(page, rng)
    shadow = np.array([rng.uniform(0, 0.5), rng.uniform(0.5, 3), *rng.normal(0, 1, 2)])
    paste(canvas, page, np.full(shape, 255, np.uint8), place, shadow)
    return place


def _paper_colour(rng: Random) -> Floats:
    kind = rng.choice(["white", "aged", "black", "any"], p=[0.2, 0.45, 0.2, 0.15])
    if kind == "aged":
        red, yellowing = rng.uniform(150, 255), rng.uniform(5, 75)
        return np.array([red, red - yellowing * rng.uniform(0.1, 0.45), red - yellowing])
    level = {"white": (232, 258), "black": (10, 70), "any": (60, 220)}[kind]
    return rng.uniform(*level) + rng.normal(0, 35 if kind == "any" else 4, 3)


def _surface(shape: tuple[int, int], colour: Floats, roughness: float, rng: Random) -> Pixels:
    """Paper, cloth or wood, unevenly lit: blotches, then grain or the ribs of an adhesive page."""
    surface = flat(shape, colour)
    texture = [(30, 30), (160, 160), (3, 150), (150, 3), (8, 8)][rng.integers(5)]
    gain = 1 + roughness * noise(shape, texture, rng)
    gain += rng.uniform(0, 0.01 + roughness) * noise(shape, (3, 3), rng)
    if roughness > 0.02 and rng.random() < 0.5:  # Paper darkens towards its edges.
        down, across = (np.linspace(-1, 1, side, dtype=np.float32) ** 8 for side in shape)
        gain -= rng.uniform(0, 0.25) * np.maximum.outer(down, across)
    shade(surface, gain)
    return surface


def _draw_rim_shadow(bed: Pixels, rng: Random) -> None:
    """A dark strip along all or part of one side, where the lid or the frame does not close."""
    side = np.rot90(bed, int(rng.integers(4)))
    depth, length = int(rng.integers(1, 22)), side.shape[1]
    start = int(length * rng.random()) if rng.random() < 0.4 else 0
    gain = np.linspace(rng.uniform(0, 0.7), 1, depth) if rng.random() < 0.6 else np.full(depth, 0.1)
    side[:depth, start:] = side[:depth, start:] * gain[:, None, None]


def _draw_binding(page: Pixels, rng: Random) -> None:
    """A gutter, punched holes, and the seams of a sleeve."""
    upright = page if rng.random() < 0.7 else page.transpose(1, 0, 2).copy()
    height, width = upright.shape[:2]
    if rng.random() < 0.45:
        at = rng.choice([0.5, 0.5, 0.02, 0.98]) * width
        valley = np.exp(-abs(np.arange(width) - at) / rng.uniform(1.5, 16))
        shade(upright, np.tile(1 - rng.uniform(-0.1, 0.7) * valley, (height, 1)))
    if rng.random() < 0.45:
        x, radius = int(rng.choice([0.035, 0.965]) * width), int(rng.integers(2, 7))
        colour, thickness = [rng.uniform(0, 255)] * 3, int(rng.choice([1, cv2.FILLED]))
        for y in np.linspace(0, height, rng.choice([4, 6, 13, 30]))[1:-1]:
            cv2.circle(upright, (x, int(y)), radius, colour, thickness, cv2.LINE_AA)
    for _ in range(rng.poisson(0.7)):
        seam = Outline(rng.uniform(0, width), height / 2, rng.uniform(1, 25), height)
        fill(upright, seam, np.full(3, rng.uniform(120, 255)), rng.uniform(0.1, 0.5))
    page[:] = upright if upright is page else upright.transpose(1, 0, 2)
