"""Training windows, cut from the same pyramids that the service would scan."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from model_build.data import scans
from model_build.data.corpus import Example, read_photos
from model_build.faces.boxes import is_background
from upright.arrays import Flags, Floats, Ints, Pixels
from upright.faces.finder import min_face_size
from upright.faces.pyramid import FACE_HEIGHT, FACE_WIDTH, Pyramid, Window
from upright.photo.resample import to_grey

DECODE_SIDE = 640
_MAX_TILT_DEGREES = 24
FACES_PER_VIEW = 10
"""This keeps crowds from outweighing everything else."""


@dataclass(frozen=True)
class View:
    """An upright photo's pyramid, and the boxes in it."""

    pyramid: Pyramid
    faces: Floats
    """N x 4 boxes, in pixels of the full photo."""
    doubtful: Floats
    """Boxes that count neither as faces nor as background."""

    def background(self, positions: Ints) -> Flags:
        return is_background(
            self.pyramid.boxes(positions), positions[:, 3], self.faces, self.doubtful
        )

    def random_positions(self, count: int, rng: np.random.Generator) -> Ints:
        grids = self.pyramid.grids()
        levels = rng.choice(len(grids), count, p=grids.prod(1) / grids.prod(1).sum())
        columns = [levels, rng.integers(grids[levels]), rng.integers(4, size=count)]
        return np.column_stack(columns).astype(np.int32)

    def face_positions(self, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """The nearest window to some of the faces that the pyramid covers, and their boxes."""
        window, table = self.pyramid.window, self.pyramid.table
        faces = rng.permutation(self.faces)
        scales = (table[:, 1:] - 2 * window.padding) / self.pyramid.size
        octaves_too_large = (
            np.log2(np.outer(faces[:, 2:].prod(1), scales.prod(1)) / window.face**2) / 2
        )
        levels, beyond = (
            abs(octaves_too_large).argmin(1),
            np.maximum(-octaves_too_large[:, 0], octaves_too_large[:, -1]),
        )
        centres = (faces[:, :2] + faces[:, 2:] / 2) * scales[levels]
        cells = np.rint((centres + window.padding - window.patch / 2) / window.stride)[:, ::-1]
        positions = np.column_stack([levels, cells, np.zeros(len(faces))]).astype(np.int32)
        # Rounded sides space the levels unevenly, so only the pyramid's two ends limit the size.
        usable = self.inside(positions) & (beyond < 0.55 / window.levels_per_octave)
        return positions[usable][:FACES_PER_VIEW], faces[usable][:FACES_PER_VIEW]

    def inside(self, positions: Ints) -> Flags:
        grids = self.pyramid.grids()[positions[:, 0]]
        return cast(Flags, ((positions[:, 1:3] >= 0) & (positions[:, 1:3] < grids)).all(1))

    def shifts(self, positions: Ints, faces: Floats) -> Floats:
        """What `Pyramid.boxes` needs to move each upright window onto its face."""
        boxes = self.pyramid.boxes(positions)
        moves = faces[:, :2] + faces[:, 2:] / 2 - boxes[:, :2] - boxes[:, 2:] / 2
        sizes = boxes[:, 2:] / (FACE_WIDTH, FACE_HEIGHT)
        return np.column_stack([moves / sizes, np.log(faces[:, 2:] / boxes[:, 2:])])


def mostly_people(examples: Sequence[Example]) -> list[Example]:
    """The photos with faces, and one in three of the others."""
    return [each for index, each in enumerate(examples) if len(each.faces) or index % 3 == 0]


def views(
    examples: Sequence[Example], window: Window, task: str, rng: np.random.Generator | None
) -> Iterator[View]:
    """A view of each labelled photo, augmented at random unless `rng` is None."""
    examples = [example for example in examples if example.labelled]
    for index, photo in read_photos([example.path for example in examples], task, DECODE_SIDE):
        size = photo.width, photo.height
        grey, min_face = to_grey(photo.pixels(DECODE_SIDE)), min_face_size(*size)
        faces, doubtful = examples[index].faces, examples[index].doubtful
        if rng is not None:
            min_face *= 2 ** rng.uniform(-0.4, 0.3)
            grey, (faces, doubtful) = _augmented(grey, size, [faces, doubtful], rng)
        pyramid = Pyramid(grey, window, size, min_face)
        if len(pyramid.table):
            yield View(pyramid, faces, doubtful)


def _augmented(
    grey: Pixels, size: tuple[int, int], boxes: list[Floats], rng: np.random.Generator
) -> tuple[Pixels, list[Floats]]:
    """Mirrors and tilts the picture at random, and moves the boxes to match."""
    move = np.eye(2)
    if rng.random() < 0.5:
        grey, move = cast(Pixels, cv2.flip(grey, 1)), np.diag([-1.0, 1.0])
    if rng.random() < 0.4:
        degrees = rng.uniform(-_MAX_TILT_DEGREES, _MAX_TILT_DEGREES)
        grey, move = (
            scans.skew(grey, degrees),
            cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2] @ move,
        )
    middle, moved = np.array(size) / 2, []
    for each in boxes:
        centres = (each[:, :2] + each[:, 2:] / 2 - middle) @ move.T + middle
        moved.append(np.column_stack([centres - each[:, 2:] / 2, each[:, 2:]]))
    return grey, moved
