"""What one scene network can tell another: which photos are hard, and which have no way up."""

import hashlib
from dataclasses import replace

import numpy as np
from tqdm.contrib.concurrent import thread_map

from model_build.networks.lessons import Lessons
from model_build.steps import Arrays, Steps
from upright.analysis.scene import view_scene
from upright.arrays import Floats, Ints
from upright.model.runtime import Network
from upright.photo.orientation import Orientation

_EASY_WEIGHT = 0.12
_HARD_DOUBT = 0.1
"""A photo that leaves the small network this much doubt is drawn as often as any."""
_TEACHER_SHARE = 0.7
_HOPELESS_WEIGHT = 0.2


def mostly_hard(lessons: Lessons, small: bytes, steps: Steps, power: float = 1) -> Lessons:
    """The lessons, with photos that the small network is sure of drawn less often."""
    return replace(lessons, weights=lessons.weights * _hardness(lessons, small, steps) ** power)


def softened(lessons: Lessons, small: bytes, large: bytes, steps: Steps) -> Lessons:
    """The lessons, with the targets of hard photos moved towards the large network's opinion.

    That flattens them for pictures with no way up, and turns them for those filed sideways.
    Photos that the large network cannot place either have little to teach, and are drawn less.
    """
    hard = np.flatnonzero((_hardness(lessons, small, steps) > 0.6) & (lessons.targets[:, 0] > 0.5))
    opinions = _opinions(lessons, hard, large, 140, steps.given(digest(small)))
    targets, weights = lessons.targets.copy(), lessons.weights.copy()
    targets[hard] += _TEACHER_SHARE * (opinions - targets[hard])
    weights[hard] *= (opinions.max(1) ** 3).clip(_HOPELESS_WEIGHT)
    return replace(lessons, targets=targets, weights=weights)


def digest(onnx: bytes) -> str:
    return hashlib.sha256(onnx).hexdigest()


def _hardness(lessons: Lessons, small: bytes, steps: Steps) -> Floats:
    drawn, hardness = np.flatnonzero(lessons.weights), np.zeros(len(lessons.weights))
    doubt = 1 - _opinions(lessons, drawn, small, 128, steps)[:, 0]
    hardness[drawn] = (doubt / _HARD_DOUBT).clip(_EASY_WEIGHT, 1)
    return hardness


def _opinions(lessons: Lessons, indices: Ints, onnx: bytes, side: int, steps: Steps) -> Floats:
    """The probabilities of the four turns for each picture, from one view at some turn."""

    network = Network(onnx)

    def view(index: int) -> Floats:
        return view_scene(network, lessons.thumbnails[index], side, Orientation(index % 4))

    def judge() -> Arrays:
        logs = thread_map(view, indices.tolist(), desc="opinions", mininterval=2)
        return {"probabilities": np.exp(logs).reshape(-1, 4)}

    return steps.given(digest(onnx), side).run("opinions", judge)["probabilities"]
