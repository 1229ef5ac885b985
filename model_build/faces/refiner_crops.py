"""The refiner's training squares: around faces, and around what the verifier takes for one."""

from collections.abc import Iterator, Sequence

import numpy as np

from model_build.amending import amend
from model_build.data.corpus import Example, read_photos
from model_build.faces.boxes import is_background
from model_build.faces.views import DECODE_SIDE, FACES_PER_VIEW, mostly_people
from model_build.steps import Arrays
from upright.analysis.tiers import Tiers
from upright.arrays import Floats, Pixels
from upright.faces.crops import cut_squares
from upright.faces.detections import Detections, centres
from upright.faces.finder import Search, min_face_size
from upright.model.folder import Model
from upright.photo.resample import to_rgb

STORED, STORED_FACE = 96, 36
"""The side of a square, which leaves room to shift and rotate it, and the size of its face."""
_BACKGROUND_PER_PHOTO = 4
_HARD_NEGATIVE_SCORE = -2.0
"""The refiner's score from which background counts as a mistake."""
_SMALLEST, _SMALLEST_WITH_LANDMARKS = 14, 28
"""Face sizes, in pixels of a photo of DECODE_SIDE. Below the second, landmarks are guesses."""
_ALL_ROTATIONS = frozenset(range(4))


def cut_training_crops(examples: Sequence[Example], model: Model, seed: int) -> Arrays:
    """The faces' `sides` and `landmarks` are in face sizes, from the middle of their squares."""
    rng, finder, parts = np.random.default_rng([seed, 5]), Tiers(model).finder, []
    for example, pixels, size in _photos(mostly_people(examples), "portraits"):
        likely = frozenset({0, int(rng.integers(1, 4))})
        found = finder.find(pixels, size, Search(min_face_size(*size), _ALL_ROTATIONS, likely))
        background = _false(found, example, pixels, size)
        parts.append({"background": background} | _faces(example, pixels, size, rng))
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}


def cut_hard_negatives(examples: Sequence[Example], model: Model) -> Arrays:
    """The background that the model's refiner scores highest, at the most lenient thresholds."""
    finder = Tiers(amend(model, wide_gate=model.card.widest_gate)).finder
    squares = []
    for example, pixels, size in _photos(mostly_people(examples), "mistakes"):
        search = Search(min_face_size(*size), _ALL_ROTATIONS, frozenset({0}))
        found = finder.find(pixels, size, search)
        squares.append(_false(found[found.scores > _HARD_NEGATIVE_SCORE], example, pixels, size))
    return {"background": np.concatenate(squares)}


def _photos(
    examples: Sequence[Example], task: str
) -> Iterator[tuple[Example, Pixels, tuple[int, int]]]:
    for index, photo in read_photos([each.path for each in examples], task, DECODE_SIDE):
        yield examples[index], to_rgb(photo.pixels(DECODE_SIDE)), (photo.width, photo.height)


def _false(found: Detections, example: Example, pixels: Pixels, size: tuple[int, int]) -> Pixels:
    background = is_background(
        found.boxes, found.rotation_quarters, example.faces, example.doubtful
    )
    false = found[background][:_BACKGROUND_PER_PHOTO]
    return _squares(pixels, size, false.boxes, false.rotation_quarters * (-np.pi / 2))


def _faces(
    example: Example, pixels: Pixels, size: tuple[int, int], rng: np.random.Generator
) -> Arrays:
    sizes, scale = np.sqrt(example.faces[:, 2:].prod(1)), min(1, DECODE_SIDE / max(size))
    chosen = rng.permutation(np.flatnonzero(scale * sizes >= _SMALLEST))[:FACES_PER_VIEW]
    boxes, sizes = example.faces[chosen], sizes[chosen, None]
    landmarks = (example.landmarks[chosen] @ (1, 1j) - centres(boxes)[:, None]) / sizes
    landmarks[scale * sizes[:, 0] < _SMALLEST_WITH_LANDMARKS] = complex(np.nan, np.nan)
    squares = _squares(pixels, size, boxes, np.zeros(len(boxes)))
    return {"faces": squares, "sides": boxes[:, 2:] / sizes, "landmarks": landmarks}


def _squares(pixels: Pixels, size: tuple[int, int], boxes: Floats, rolls: Floats) -> Pixels:
    steps = np.sqrt(boxes[:, 2:].prod(1)) * np.exp(1j * rolls) / STORED_FACE
    return cut_squares(pixels, size, centres(boxes), steps, STORED)
