"""The memo's data: MIT CBCL Face Database #1 and the CMU+MIT test images."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from zipfile import BadZipFile

import numpy as np

from model_build.data.annotations import BadData, box_from_landmarks, read_lines, read_numbers
from model_build.data.corpus import Example, list_photos
from model_build.faces.cascade import stack
from upright.arrays import Flags, Floats, Pixels
from upright.errors import UprightError
from upright.faces.memo import SIDE, MemoScanner
from upright.photo.decode import open_photo
from upright.photo.resample import to_grey

_KINDS = {"faces": "face", "nonfaces": "non-face"}
"""The name in cbcl.npz, and the published folder."""
_FEWEST = 10
_UPRIGHT_SETS = "test", "test-low", "newtest"
"""The published folders of CMU+MIT's sets A, B and C."""


@dataclass(frozen=True)
class LabelledWindows:
    x: Floats
    """N x 283 grey values."""
    labels: Flags

    def digest(self) -> str:
        return hashlib.sha256(self.x.tobytes() + self.labels.tobytes()).hexdigest()

    def select(self, rows: Flags) -> "LabelledWindows":
        return LabelledWindows(self.x[rows], self.labels[rows])


def load_cbcl(data: Path, part: Literal["train", "test"]) -> LabelledWindows:
    """From cbcl.npz or the published {train,test}/{face,non-face}/*.pgm, in `data` or its cbcl/."""
    folder = data / "cbcl" if (data / "cbcl").is_dir() else data
    packed = folder / "cbcl.npz"
    if packed.is_file():
        classes = [_unpack(packed, f"{part}_{kind}") for kind in _KINDS]
    elif (folder / part).is_dir():
        classes = [_read_windows(folder / part / kind) for kind in _KINDS.values()]
    else:
        raise BadData(
            f"{folder} holds neither cbcl.npz nor CBCL's folders {part}/face and {part}/non-face. "
            "Name the folder that does with --data."
        )
    if min(map(len, classes)) < _FEWEST:
        raise BadData(f"{folder} needs {_FEWEST} faces and {_FEWEST} non-faces in its {part} part.")
    x, labels = stack(*map(MemoScanner.describe, classes))
    return LabelledWindows(np.ascontiguousarray(x), labels)


def _unpack(path: Path, name: str) -> Pixels:
    try:
        with np.load(path) as arrays:
            windows: Pixels = arrays[name]
    except (ValueError, KeyError, EOFError, BadZipFile) as error:
        raise BadData(f"Cannot read the array {name} from {path}. Copy the file again.") from error
    if windows.dtype != np.uint8 or windows.shape[1:] != (SIDE, SIDE):
        raise BadData(f"{name} in {path} should be uint8, N x {SIDE} x {SIDE}.")
    return windows


def _read_windows(folder: Path) -> Pixels:
    windows = []
    for path in list_photos(folder):
        try:
            photo = open_photo(path)
            if (photo.width, photo.height) != (SIDE, SIDE):
                raise BadData(f"It is {photo.width} x {photo.height}, not {SIDE} x {SIDE}.")
            windows.append(to_grey(photo.pixels(SIDE)))
        except UprightError as error:
            raise BadData(f"Cannot use {str(path)!r}: {error}") from error
    return np.array(windows)


def read_truth(path: Path) -> dict[str, Floats]:
    """N x 6 x 2 by file name: both eyes, the nose, and the mouth's left, centre and right."""
    faces = defaultdict(list)
    try:
        for line, (name, *words) in read_lines(path):
            if name.lower().endswith(".gif"):  # The other lines are headings.
                faces[name].append(read_numbers(words, 12, line).reshape(6, 2))
    except (ValueError, OSError) as error:
        raise BadData(f"Cannot read the annotations in {path}: {error}.") from error
    return {name: np.array(points) for name, points in faces.items()}


def load_cmu_mit(folder: Path) -> list[Example]:
    """Sets A, B and C. Faces that are upside down count neither as faces nor as background."""
    truth = read_truth(folder / "ground_truth.txt")
    examples = []
    for path in (path for name in _UPRIGHT_SETS for path in list_photos(folder / name)):
        points = truth.get(path.name, np.empty((0, 6, 2)))
        boxes = np.reshape([box_from_landmarks(face[[0, 1, 2, 4]]) for face in points], (-1, 4))
        upright = points[:, 4, 1] > points[:, :2, 1].mean(1)
        labels = boxes[upright], boxes[~upright], points[upright][:, [0, 1, 2, 3, 5]]
        examples.append(Example(path, "cmu_mit", True, False, True, *labels))
    if not any(len(example.faces) for example in examples):
        raise BadData(f"The ground_truth.txt in {folder} lists no face in any of its images.")
    return examples
