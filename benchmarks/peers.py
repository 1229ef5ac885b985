"""The other ways to do this job, each on the product's own reduced decode."""

import io
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, cast

import cv2
import numpy as np

from model_build.data.yunet import YuNet
from model_build.evaluation.trials import Judge, Opinion
from upright.arrays import Floats, Pixels
from upright.model.runtime import Network
from upright.photo.decode import open_photo
from upright.photo.orientation import Orientation
from upright.photo.resample import resize, to_grey, to_rgb

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
GATHERED = DATA.parents[1] / "evaluation"
"""The evaluation sets that are copied out of other repositories."""
YUNET = DATA / "peers" / "yunet_n_dynamic.onnx"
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


def yunet() -> Judge:
    network = YuNet(YUNET)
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


def resnext() -> Callable[[bytes], object]:
    """ResNeXt-50 at 224 px, as check_orientation runs it. Its weights are random: time it only."""
    import timm
    import torch

    onnx, shape = io.BytesIO(), (1, 3, 224, 224)
    model = timm.create_model("resnext50_32x4d", num_classes=4).eval()
    torch.onnx.export(model, (torch.zeros(shape),), cast(Any, onnx), dynamo=False)
    network = Network(onnx.getvalue())

    def judge(data: bytes) -> object:
        pixels = to_rgb(resize(open_photo(data).pixels(224), 224, 224))
        return network(pixels.transpose(2, 0, 1)[None] / np.float32(255))

    return judge
