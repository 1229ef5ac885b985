"""The other ways to do this job: a face detector at four turns, on the product's own decode."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import cast

import cv2
import numpy as np

from model_build.data.yunet import YuNet
from model_build.evaluation.trials import Judge, Opinion
from upright.arrays import Floats, Pixels
from upright.photo.decode import open_photo
from upright.photo.orientation import Orientation
from upright.photo.resample import resize, to_grey, to_rgb

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
SIDE = 320


def _judge(detect: Callable[[Pixels], Floats], data: bytes) -> Opinion:
    """`detect` gives x, y, width, height and a score from 0 to 1. Turns weigh 1 + their odds."""
    photo = open_photo(data)
    scale = SIDE / max(photo.width, photo.height)
    size = round(photo.width * scale), round(photo.height * scale)
    pixels, found = resize(photo.pixels(SIDE), *size), []
    for turn in range(4):
        found.append(detect(pixels))
        if turn < 3:
            pixels = cast(Pixels, cv2.rotate(pixels, cv2.ROTATE_90_CLOCKWISE))
    odds = [1 + float(((faces[:, 4] / (1.001 - faces[:, 4])) ** 4).sum()) for faces in found]
    best = Orientation(odds.index(max(odds)))
    faces, turned_size = found[best.quarters], best.size(photo.width, photo.height)
    boxes = (faces[:, :4] / scale).round().astype(int).tolist()
    return Opinion(
        [value / sum(odds) for value in odds],
        max(odds) > 0.9 * sum(odds),
        [best.inverse().box(box, *turned_size) for box in boxes],
        faces[:, 4].tolist(),
    )


def yunet(data: Path = DATA) -> Judge:
    network = YuNet(data / "peers" / "yunet_n_dynamic.onnx")
    return partial(_judge, lambda pixels: network.detect(to_rgb(pixels), 0.5))


def haar() -> Judge:
    """Needs OpenCV 4, as version 5 has no cascade classifier."""
    file = Path(cv2.__file__).parent / "data" / "haarcascade_frontalface_default.xml"
    classifier = vars(cv2)["CascadeClassifier"](str(file))

    def detect(pixels: Pixels) -> Floats:
        boxes, votes = classifier.detectMultiScale2(to_grey(pixels), 1.1, 2)
        faces = np.column_stack([np.reshape(boxes, (-1, 4)), np.divide(votes, np.add(votes, 4))])
        return faces[np.argsort(-faces[:, 4])]

    return partial(_judge, detect)
