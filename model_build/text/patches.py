"""Training patches, chosen and cut by the serving code."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import IntEnum
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from model_build.data.corpus import read_photos
from model_build.steps import Arrays
from model_build.text.pages import draw_page
from model_build.text.patterns import pattern
from model_build.text.pen import pick
from model_build.text.scripts import FOREIGN, KNOWN
from model_build.text.signs import with_date_stamp
from upright.arrays import Pixels
from upright.photo.decode import Photo, open_photo
from upright.photo.resample import resize, to_grey
from upright.text.strokes import PATCH, Level, Position, StrokeMap

STORED = PATCH + 8
"""The side of a stored patch, which leaves room to shift, tilt and scale it."""
_FOREIGN_SHARE = 0.22
_SCRIPT_SHARES = {"Latin": 3, "Chinese": 1.3, "Japanese": 1.2}
_WRITTEN = 1.0
"""The least mean of the words' mask, of 255, in a patch that counts as writing."""
_STAMPED_SHARE, _PATTERN_SHARE = 0.2, 0.2


class Kind(IntEnum):
    WRITING = 0
    """Drawn, upright, in a known script."""
    FOREIGN = 1
    NOTHING = 2
    PAGE = 3
    """From a real page: probably upright writing."""
    PHOTO = 4
    """From a photo: probably no writing."""


def _chosen(
    photo: Photo, count: int, rng: np.random.Generator
) -> Iterator[tuple[Level, list[Position]]]:
    """For each level, `count` of the positions that reading would come to first."""
    stroke_map = StrokeMap(photo)
    for level in stroke_map.levels():
        if positions := list(islice(stroke_map.positions(level), 2 * count)):
            yield level, [positions[index] for index in rng.permutation(len(positions))[:count]]


def _as_jpeg(pixels: Pixels, rng: np.random.Generator) -> Photo:
    quality = int(rng.integers(45, 98))
    return open_photo(
        cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
    )


def drawn_patches(count: int, seed: int) -> Arrays:
    """From `count` pages. The mask of their words tells which patches hold any."""
    shares = np.array([_SCRIPT_SHARES.get(script.name, 1) for script in KNOWN])
    patches, kinds = [], []
    for index in tqdm(range(count), "drawing", mininterval=2):
        rng = np.random.default_rng([seed, index, 0])
        foreign = rng.random() < _FOREIGN_SHARE
        known = KNOWN[rng.choice(len(KNOWN), p=shares / shares.sum())]
        page = draw_page(pick(FOREIGN, rng) if foreign else known, False, rng)
        for level, positions in _chosen(_as_jpeg(page.pixels, rng), 14, rng):
            mask = resize(page.words, level.pixels.shape[1], level.pixels.shape[0])
            written = replace(level, pixels=mask).cut(positions).mean((1, 2)) >= _WRITTEN
            patches.append(level.cut(positions, STORED))
            kinds.append(np.where(written, Kind.FOREIGN if foreign else Kind.WRITING, Kind.NOTHING))
    return {"pixels": np.concatenate(patches), "kinds": np.concatenate(kinds)}


def page_patches(paths: Sequence[Path], passes: Sequence[int], seed: int) -> Arrays:
    """Each page is cut `passes` times: as it is, then at other sizes."""
    rng, patches = np.random.default_rng(seed), []
    for index, photo in read_photos(paths, "pages", 1024):
        grey = to_grey(photo.pixels(1024))
        for again in range(passes[index]):
            scale = rng.uniform(0.6, 1.2) if again else 1
            size = (max(1, round(scale * side)) for side in grey.shape[::-1])
            saved = _as_jpeg(resize(grey, *size), rng)
            patches += [
                level.cut(positions, STORED) for level, positions in _chosen(saved, 10, rng)
            ]
    return _all_of(Kind.PAGE, patches)


def photo_patches(paths: Sequence[Path], seed: int) -> Arrays:
    """Of photos, and of patterns. Most are from the overview, where reading these should end."""
    rng, patches = np.random.default_rng(seed), []
    for _, photo in read_photos(paths, "photos", 512):
        pixels = photo.pixels(512)
        if rng.random() < _STAMPED_SHARE:
            pixels = with_date_stamp(pixels, rng)
        pictures = [open_photo(to_grey(pixels))]
        if rng.random() < _PATTERN_SHARE:
            pictures.append(_as_jpeg(pattern(to_grey(pixels), rng), rng))
        for level, positions in (each for picture in pictures for each in _chosen(picture, 8, rng)):
            patches.append(level.cut(positions if level.zoom == 1 else positions[:3], STORED))
    return _all_of(Kind.PHOTO, patches)


def _all_of(kind: Kind, patches: list[Pixels]) -> Arrays:
    pixels = np.concatenate(patches)
    return {"pixels": pixels, "kinds": np.full(len(pixels), kind)}
