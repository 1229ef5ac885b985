"""Small square copies of the photos, from which the scene networks' batches are cut."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np

from model_build.data.corpus import Example, fingerprint, read_photos
from model_build.steps import Arrays, Steps
from upright.arrays import Pixels
from upright.photo.orientation import Orientation
from upright.photo.resample import resize, to_rgb
from upright.photo.transpose import transpose_array

SIDE = 256


class Thumbnails:
    """Held as JPEG, each at its own turn, so that compression tells nothing of the way up."""

    def __init__(self, examples: Sequence[Example], steps: Steps) -> None:
        self._files: list[tuple[Pixels, Orientation]] = []
        for _, group in groupby(examples, lambda example: example.data_set):
            paths = [example.path for example in group]
            saved = steps.given(fingerprint(paths)).run("thumbnails", partial(_encode, paths))
            files = np.split(saved["bytes"], np.cumsum(saved["sizes"])[:-1])
            self._files += [(file, _stored(i).inverse()) for i, file in enumerate(files)]
        self.readable = np.array([len(file) > 0 for file, _ in self._files])

    def __getitem__(self, index: int) -> Pixels:
        """SIDE x SIDE x 3, upright, whatever the photo's shape."""
        file, turn = self._files[index]
        return transpose_array(np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR_RGB), np.uint8), turn)


def _stored(index: int) -> Orientation:
    return Orientation.from_exif(1 + index % 8)


def _encode(paths: Sequence[Path]) -> Arrays:
    files = [np.empty(0, np.uint8)] * len(paths)
    for index, photo in read_photos(paths, "thumbnails", SIDE * 4 // 3):
        square = to_rgb(resize(photo.pixels(SIDE * 4 // 3), SIDE, SIDE))
        bgr = cv2.cvtColor(transpose_array(square, _stored(index)), cv2.COLOR_RGB2BGR)
        files[index] = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 95])[1]
    return {"bytes": np.concatenate(files), "sizes": np.array([len(file) for file in files])}
