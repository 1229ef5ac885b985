"""Training patches, chosen and cut by the serving code."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import IntEnum
from itertools import islice, product
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from model_build.data.corpus import read_photos
from model_build.steps import Arrays
from model_build.text.draft import Ink
from model_build.text.layouts import LAYOUTS
from model_build.text.pages import SPECIAL_LAYOUTS, DrawnPage, draw_page
from model_build.text.patterns import pattern
from model_build.text.pdfs import upright_pages
from model_build.text.pen import pick
from model_build.text.scripts import FOREIGN, KNOWN
from model_build.text.signs import with_date_stamp
from upright.arrays import Pixels
from upright.photo.decode import Photo, open_photo
from upright.photo.resample import resize, to_grey
from upright.text.strokes import PATCH, Level, Position, StrokeMap

STORED = PATCH + 8
"""The side of a stored patch, which leaves room to shift, tilt and scale it."""
_FOREIGN_SHARE, _SPECIAL_SHARE, _MIRRORED_SHARE = 0.22, 0.28, 0.07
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
    SIDEWAYS = 5
    TWO_WAYS = 6
    """Both upright and sideways words."""
    UPRIGHT_OR_FOREIGN = 7
    """Mirrored writing, or words among music: either answer leaves the page as it is."""
    MIRRORED_PAGE = 8


def _chosen(
    photo: Photo, count: int, rng: np.random.Generator
) -> Iterator[tuple[Level, list[Position]]]:
    """For each level, `count` window positions: mostly dense ones, but some from anywhere."""
    stroke_map = StrokeMap(photo)
    for level in stroke_map.levels():
        if positions := list(islice(stroke_map.positions(level), 8 * count)):
            odds = 1 / (count + np.arange(len(positions))) ** 1.5
            chosen = rng.choice(len(odds), min(count, len(odds)), False, odds / odds.sum())
            yield level, [positions[index] for index in chosen]


def _as_jpeg(pixels: Pixels, rng: np.random.Generator) -> Photo:
    quality = int(rng.integers(45, 98))
    return open_photo(
        cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
    )


def drawn_patches(count: int, seed: int) -> Arrays:
    """From `count` pages, labelled by the masks of their ink."""
    patches, kinds = [], []
    for index in tqdm(range(count), "drawing", mininterval=2):
        rng = np.random.default_rng([seed, index, 0])
        page, writing = _training_page(rng)
        for level, positions in _chosen(_as_jpeg(page.pixels, rng), 14, rng):
            holds = {ink: np.zeros(len(positions), bool) for ink in Ink}
            for ink, mask in page.masks.items():
                scaled = replace(level, pixels=resize(mask, *level.pixels.shape[1::-1]))
                holds[ink] = scaled.cut(positions).mean((1, 2)) >= _WRITTEN
            words, sideways, music = holds[Ink.WORDS], holds[Ink.SIDEWAYS], holds[Ink.NOTATION]
            labels = (
                (words & sideways, Kind.TWO_WAYS),
                (words & music, Kind.UPRIGHT_OR_FOREIGN),
                (words, writing),
                (sideways, Kind.SIDEWAYS),
                (music, Kind.FOREIGN),
            )
            patches.append(level.cut(positions, STORED))
            conditions, choices = [each[0] for each in labels], [each[1] for each in labels]
            kinds.append(np.select(conditions, choices, Kind.NOTHING))
    return {"pixels": np.concatenate(patches), "kinds": np.concatenate(kinds)}


def _training_page(rng: np.random.Generator) -> tuple[DrawnPage, Kind]:
    """A random page, and the label of its words."""
    shares = np.array([_SCRIPT_SHARES.get(script.name, 1) for script in KNOWN])
    script = KNOWN[rng.choice(len(KNOWN), p=shares / shares.sum())]
    layouts, kind = LAYOUTS, Kind.WRITING
    if (lot := rng.random()) < _FOREIGN_SHARE:
        script, kind = pick(FOREIGN, rng), Kind.FOREIGN
    elif lot < _FOREIGN_SHARE + _SPECIAL_SHARE:
        script, layouts = pick([KNOWN[0], KNOWN[0], script], rng), SPECIAL_LAYOUTS
    page = draw_page(script, layouts, False, rng)
    # A foreign script in a mirror is one more foreign script.
    if rng.random() < (0.35 if kind == Kind.FOREIGN else _MIRRORED_SHARE):
        masks = {ink: mask[:, ::-1].copy() for ink, mask in page.masks.items()}
        page = replace(page, pixels=page.pixels[:, ::-1].copy(), masks=masks)
        kind = Kind.UPRIGHT_OR_FOREIGN if kind == Kind.WRITING else kind
    return page, kind


def page_patches(paths: Sequence[Path], passes: Sequence[int], seed: int) -> Arrays:
    """Each page is cut `passes` times: as it is, then at other sizes. A few are mirrored."""
    rng, patches, kinds = np.random.default_rng(seed), [], []
    for index, photo in read_photos(paths, "pages", 1024):
        pages = upright_pages(paths[index]) if photo.format == "PDF" else [photo.pixels(1024)]
        for grey, again in product(map(to_grey, pages), range(passes[index])):
            scale = rng.uniform(0.6, 1.2) if again else 1
            size = (max(1, round(scale * side)) for side in grey.shape[::-1])
            mirrored = rng.random() < _MIRRORED_SHARE
            saved = _as_jpeg(resize(grey[:, ::-1].copy() if mirrored else grey, *size), rng)
            for level, positions in _chosen(saved, 10, rng):
                patches.append(level.cut(positions, STORED))
                kinds += [Kind.MIRRORED_PAGE if mirrored else Kind.PAGE] * len(positions)
    return {"pixels": np.concatenate(patches), "kinds": np.array(kinds)}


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
    pixels = np.concatenate(patches)
    return {"pixels": pixels, "kinds": np.full(len(pixels), Kind.PHOTO)}
