"""Upright pages, drawn with Debian's fonts, as a scanner, a screen or a phone would give them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import cv2
import numpy as np

from model_build.text import graphics, music, tables
from model_build.text.draft import Draft, Ink, Layout
from model_build.text.layouts import LAYOUTS, columns
from model_build.text.pen import pick
from model_build.text.scripts import KNOWN, Script
from upright.arrays import Pixels

SPECIAL_LAYOUTS: dict[Layout, int] = {
    tables.figures: 9,
    tables.roster: 2,
    tables.grid: 2,
    tables.code: 2,
    music.score: 4,
    graphics.chart: 3,
    graphics.drawing: 2,
    graphics.street_map: 2,
    graphics.barcodes: 1,
}
"""Pages on which words are few, run two ways or are figures, and how often each is drawn."""


@dataclass(frozen=True)
class DrawnPage:
    pixels: Pixels
    """Grey."""
    masks: dict[Ink, Pixels]
    """Where `pixels` hold words, and any sideways words or music."""
    script: str
    layout: str


def drawn_pages(
    count: int,
    seed: int,
    held_out: bool = False,
    scripts: Sequence[Script] = KNOWN,
    layouts: Mapping[Layout, int] = LAYOUTS,
) -> Iterator[DrawnPage]:
    """Pages in each of `scripts` in turn. `held_out` takes the fonts that training never sees.

    Training draws from other random streams, whatever the seed.
    """
    for index in range(count):
        rng = np.random.default_rng([seed, index, 1 + held_out])
        yield draw_page(scripts[index % len(scripts)], layouts, held_out, rng)


def draw_page(
    script: Script, layouts: Mapping[Layout, int], held_out: bool, rng: np.random.Generator
) -> DrawnPage:
    possible = [each for each in layouts if each is not columns or script.square]
    layout = pick([each for each in possible for _ in range(layouts[each])], rng)
    draft = Draft(script, held_out, rng)
    layout(draft)
    masks = dict(draft.masks)
    if draft.by_hand:
        masks[Ink.WORDS] = _unsteady(draft.words, rng)
    pixels = _printed(reduce(np.maximum, masks.values()), rng)
    del masks[Ink.MARKS]
    layers = list(masks.values())
    capture = rng.random()
    if capture < 0.3:
        pixels, *layers = _photographed(pixels, layers, rng)
    elif capture < 0.7:
        height, width = pixels.shape
        tilt = cv2.getRotationMatrix2D((width / 2, height / 2), rng.normal(0, 1.5), 1)
        pixels, *layers = (
            _pixels(cv2.warpAffine(each, tilt, (width, height), borderMode=cv2.BORDER_REPLICATE))
            for each in (pixels, *layers)
        )
    if capture < 0.7:
        grain = np.resize(rng.normal(0, rng.uniform(0, 5), 50_021).astype(np.int16), pixels.shape)
        blurred = cv2.GaussianBlur(pixels, (3, 3), rng.uniform(0.3, 0.8))
        pixels = _pixels(cv2.add(blurred, grain, dtype=cv2.CV_8U))
    return DrawnPage(pixels, dict(zip(masks, layers, strict=True)), script.name, layout.__name__)


def _pixels(array: Any) -> Pixels:
    return np.asarray(array, np.uint8)


def _clouds(
    shape: Sequence[int], cells: Any, low: float, high: float, rng: np.random.Generator
) -> Any:
    """Smooth random values, with `cells` (down, across) independent ones."""
    return cv2.resize(rng.uniform(low, high, cells).astype(np.float32), (shape[1], shape[0]))


def _unsteady(ink: Pixels, rng: np.random.Generator) -> Pixels:
    """Bent a little everywhere, so that no two letters are alike."""
    height, width = ink.shape
    bend, cells = max(ink.shape) * rng.uniform(0.001, 0.003), (height * 70 // max(ink.shape),) * 2
    x = _clouds(ink.shape, cells, -bend, bend, rng) + np.arange(width, dtype=np.float32)
    y = _clouds(ink.shape, cells, -bend, bend, rng) + np.arange(height, dtype=np.float32)[:, None]
    return _pixels(cv2.remap(ink, x, y, cv2.INTER_LINEAR))


def _printed(ink: Pixels, rng: np.random.Generator) -> Pixels:
    """Dark on light or light on dark; at times faint, or as coarse as a fax."""
    if rng.random() < 0.15:
        ink = _pixels(cv2.threshold(cv2.blur(ink, (2, 2)), rng.uniform(50, 110), 255, 0)[1])
    paper = min(255, rng.uniform(185, 285))
    contrast = paper * min(1, rng.uniform(0.3, 1.4))
    pixels = _pixels(cv2.convertScaleAbs(ink, alpha=-contrast / 255, beta=paper))
    return 255 - pixels if rng.random() < 0.12 else pixels


def _photographed(page: Pixels, masks: list[Pixels], rng: np.random.Generator) -> list[Pixels]:
    """The page on a desk, tilted, in perspective and unevenly lit; then its masks, moved alike."""
    height, width = page.shape
    size = round(width * rng.uniform(1.1, 1.5)), round(height * rng.uniform(1.1, 1.4))
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    tilt = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 5), 1)[:, :2]
    placed = (corners - corners.mean(0) + rng.normal(0, 0.025 * width, (4, 2))) @ tilt
    matrix = cv2.getPerspectiveTransform(corners, (placed + np.divide(size, 2)).astype(np.float32))
    shade, grain = rng.uniform(40, 200), rng.uniform(2, 35)
    cells = pick([(4, 200), (200, 4), (6, 6), (90, 90)], rng)
    desk = _pixels(_clouds(size[::-1], cells, shade - grain, shade + grain, rng))
    cv2.warpPerspective(page, matrix, size, desk, borderMode=cv2.BORDER_TRANSPARENT)
    light = _clouds(desk.shape, (3, 3), 0.65, 1, rng)
    shadow = (rng.uniform(-0.3, 1.3, (3, 2)) * size).astype(np.int32)
    unshaded = cv2.fillConvexPoly(np.ones_like(light), shadow, rng.uniform(0.55, 1))
    lit = _pixels(desk * light * cv2.blur(unshaded, (25, 25)))
    moved = (cv2.warpPerspective(mask, matrix, size, flags=cv2.INTER_NEAREST) for mask in masks)
    return [lit, *map(_pixels, moved)]
