"""Scores the windows of whole pictures with many classifiers at once.

Each window's features come from the product's scan and are computed once. A face's score is the
best among the windows that frame it; a face too small for any is left out. Every window that is
off the faces is one negative.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product

import numpy as np

from model_build.data.corpus import Example, fingerprint, read_photos
from model_build.faces.boxes import best_overlap
from model_build.faces.views import View
from model_build.steps import Arrays, Steps
from upright.arrays import Floats, Ints
from upright.faces.memo import MemoScanner, bands
from upright.faces.pyramid import Pyramid
from upright.photo.decode import Photo
from upright.photo.resample import to_grey

Scorer = Callable[[Floats], Floats]
"""From N x 283 grey values to classifiers x N scores."""

MIN_IOU = 0.6
"""The intersection over union at which a window frames a face. At the product's usual 0.4, so
many windows would count that a face could be found by chance."""
LOWEST = -32.0
_STEP = 1 / 128
EDGES = np.arange(LOWEST, -LOWEST, _STEP)
"""The lower edges of the bins in which scores are counted."""
_NEAR = np.array([(0, *step, 0) for step in product(range(-8, 9), repeat=2)])


def full_pyramid(photo: Photo) -> Pyramid:
    """The pyramid whose first level is the picture itself."""
    window, size = MemoScanner.window, (photo.width, photo.height)
    return Pyramid(to_grey(photo.pixels(max(size))), window, size, window.smallest_face)


def score_histograms(
    examples: Sequence[Example], score: Scorer, row_step: int, steps: Steps
) -> Arrays:
    """`faces` and `background` are classifiers x bins; `windows` counts the unsampled ones too."""
    parts = []
    for index, photo in read_photos([example.path for example in examples], "whole images", 1):
        example = examples[index]
        known = fingerprint([example.path]), example.faces.tolist(), example.doubtful.tolist()
        view = View(full_pyramid(photo), example.faces, example.doubtful)
        count = partial(_count, view, score, row_step)
        parts.append(steps.given(known, row_step).run("histograms", count))
    return {name: np.sum([part[name] for part in parts], 0) for name in parts[0]}


def roc(histograms: Arrays, classifier: int) -> tuple[Floats, Floats]:
    """The shares of background and of faces that reach each of the EDGES, from the highest down."""
    false, found = (
        np.cumsum(histograms[name][classifier, ::-1]) for name in ("background", "faces")
    )
    return false / max(1, false[-1]), found / max(1, found[-1])


def framing(view: View, face: Floats) -> Ints:
    """The upright windows that frame a face."""
    pyramid, window = view.pyramid, view.pyramid.window
    scales = (pyramid.table[:, 1:] - 2 * window.padding) / pyramid.size
    places = np.rint((face[:2] + face[2:] / 2) * scales + window.padding - window.patch / 2)
    nearest = np.column_stack([np.arange(len(places)), places[:, ::-1], np.zeros(len(places))])
    positions: Ints = (nearest[:, None] + _NEAR).reshape(-1, 4).astype(np.int32)
    positions = positions[view.inside(positions)]
    return positions[best_overlap(pyramid.boxes(positions), face[None]) >= MIN_IOU]


def _count(view: View, score: Scorer, row_step: int) -> Arrays:
    classifiers = len(score(np.zeros((1, MemoScanner.size), np.float32)))
    faces, background = np.zeros((2, classifiers, len(EDGES)), np.int32)
    for face in view.faces:
        if len(positions := framing(view, face)):
            scores = score(MemoScanner.describe(view.pyramid.patches(positions)))
            _add_to_histograms(scores.max(1, keepdims=True), faces)
    for positions, x in bands(view.pyramid, row_step=row_step):
        _add_to_histograms(score(x)[:, view.background(positions)], background)
    windows = view.pyramid.grids().prod(1).sum()
    return {"faces": faces, "background": background, "windows": np.array(windows)}


def _add_to_histograms(scores: Floats, counts: Ints) -> None:
    bins = ((scores - LOWEST) / _STEP).clip(0, len(EDGES) - 1).astype(np.intp)
    for row, values in zip(counts, bins, strict=True):
        row += np.bincount(values, minlength=len(EDGES))
