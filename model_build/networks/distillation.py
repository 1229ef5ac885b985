"""Distillation between scene networks: sampling weights for hard photos, and soft targets."""

import hashlib
from dataclasses import replace

import numpy as np
from tqdm.contrib.concurrent import thread_map

from model_build.networks.dataset import SceneDataset
from model_build.steps import Arrays, Steps
from upright.analysis.scene import view_scene
from upright.arrays import Floats, Ints
from upright.model.runtime import Network
from upright.photo.orientation import Orientation

_EASY_WEIGHT = 0.12
_HARD_ERROR = 0.1
"""A photo gets the full weight once the small network gives the wrong rotations this much."""
_TEACHER_SHARE = 0.7
_AMBIGUOUS_WEIGHT = 0.2


def weighted_by_difficulty(
    dataset: SceneDataset, small: bytes, steps: Steps, power: float = 1
) -> SceneDataset:
    """The dataset, with photos that the small network is sure of drawn less often."""
    return replace(dataset, weights=dataset.weights * _hardness(dataset, small, steps) ** power)


def with_soft_targets(
    dataset: SceneDataset, small: bytes, large: bytes, steps: Steps
) -> SceneDataset:
    """The dataset, with the targets of hard photos moved towards the large network's output.

    That flattens them for pictures with no way up, and rotates them for those filed sideways.
    Photos that the large network cannot place either are drawn less often.
    """
    hard = np.flatnonzero((_hardness(dataset, small, steps) > 0.6) & (dataset.targets[:, 0] > 0.5))
    predictions = _predictions(dataset, hard, large, 140, steps.given(digest(small)))
    targets, weights = dataset.targets.copy(), dataset.weights.copy()
    targets[hard] += _TEACHER_SHARE * (predictions - targets[hard])
    weights[hard] *= (predictions.max(1) ** 3).clip(_AMBIGUOUS_WEIGHT)
    return replace(dataset, targets=targets, weights=weights)


def digest(onnx: bytes) -> str:
    return hashlib.sha256(onnx).hexdigest()


def _hardness(dataset: SceneDataset, small: bytes, steps: Steps) -> Floats:
    drawn, hardness = np.flatnonzero(dataset.weights), np.zeros(len(dataset.weights))
    error = 1 - _predictions(dataset, drawn, small, 128, steps)[:, 0]
    hardness[drawn] = (error / _HARD_ERROR).clip(_EASY_WEIGHT, 1)
    return hardness


def _predictions(
    dataset: SceneDataset, indices: Ints, onnx: bytes, side: int, steps: Steps
) -> Floats:
    """The probabilities of the four rotations for each picture, N x 4, from one view."""
    network = Network(onnx)

    def view(index: int) -> Floats:
        return view_scene(network, dataset.thumbnails[index], side, Orientation(index % 4))

    def predict() -> Arrays:
        logs = thread_map(view, indices.tolist(), desc="predictions", mininterval=2)
        return {"probabilities": np.exp(logs).reshape(-1, 4)}

    return steps.given(digest(onnx), side).run("predictions", predict)["probabilities"]
