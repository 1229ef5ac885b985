"""Turns scores into probabilities, on held-out photos: a sigmoid for faces, weights for turns."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from model_build.data import scans
from model_build.data.corpus import Example, read_photos, saved_turned
from model_build.faces.boxes import grade
from model_build.steps import Arrays
from upright.analysis.analyzer import SCENE_SIDE, Analyzer
from upright.analysis.evidence import face_evidence
from upright.analysis.scene import brightest_side_up
from upright.arrays import Flags, Floats
from upright.faces.finder import min_face_size
from upright.model.card import Fusion, Sigmoid
from upright.photo.decode import open_photo
from upright.photo.resample import to_rgb

_SIDE = 640
_PRIOR = 0.05
"""A light pull of the weights towards 0, which keeps them finite on separable data."""


def fit_sigmoid(scores: Floats, labels: Flags) -> Sigmoid:
    """Minimises the cross-entropy of eq. 15 in Popovici and Thiran."""
    inputs = np.column_stack([scores, np.ones(len(scores))])

    def loss(point: Floats) -> tuple[float, Floats]:
        exponent = inputs @ point
        entropy = np.logaddexp(0, np.where(labels, exponent, -exponent)).sum()
        gradient = (labels - expit(-exponent)) @ inputs
        return entropy + 1e-4 * point @ point, gradient + 2e-4 * point

    alpha, beta = minimize(loss, [-1.0, 0.0], jac=True).x
    return Sigmoid(alpha=alpha, beta=beta)


def calibrate_faces(analyzer: Analyzer, examples: Sequence[Example]) -> Sigmoid:
    """The sigmoid for the model's last layer, fitted to its arbitrated upright detections."""
    examples = [example for example in examples if example.labelled]
    scores, labels = [], []
    for index, photo in read_photos([example.path for example in examples], "sigmoid", _SIDE):
        size, example = (photo.width, photo.height), examples[index]
        found, _ = analyzer.finder.find(photo.pixels(_SIDE), size, min_face_size(*size), {0: True})
        true, known = grade(found.boxes, example.faces, example.doubtful)
        scores.append(found.scores[known])
        labels.append(true[known])
    return fit_sigmoid(np.concatenate(scores), np.concatenate(labels))


def gather_evidence(analyzer: Analyzer, examples: Sequence[Example], seed: int) -> Arrays:
    """All evidence on each photo, turned and saved again; one in five as an old print.

    `faces` is N x 4 x 3 and `looks` N x 4 x looks, rolled so that the true turn comes first.
    """
    rng = np.random.default_rng([seed, 3])
    faces, looks = [], []
    for _, original in read_photos([example.path for example in examples], "evidence", _SIDE):
        pixels, needed = to_rgb(original.pixels(_SIDE)), int(rng.integers(4))
        if rng.random() < 0.2:
            pixels = scans.add_border(scans.recolour(pixels, rng), (rng.uniform(0, 0.08),) * 4)
        photo = open_photo(saved_turned(pixels, needed))
        size, thorough = (photo.width, photo.height), dict.fromkeys(range(4), True)
        found, log_odds = analyzer.finder.find(
            photo.pixels(_SIDE), size, min_face_size(*size), thorough
        )
        faces.append(np.roll(face_evidence(found.turns, log_odds), -needed, 0))
        small = photo.pixels(SCENE_SIDE)
        frame = brightest_side_up(small)
        seen = [analyzer.scene.look(small, look, frame) for look in analyzer.card.looks]
        looks.append(np.roll(np.reshape(seen, (-1, 4)).T, -needed, 0))
    return {"faces": np.array(faces), "looks": np.array(looks)}


def fit_fusion(faces: Floats, looks: Floats) -> Fusion:
    """Maximum-likelihood weights, none negative, for evidence whose true turn comes first."""
    evidence = np.concatenate([faces, looks], axis=2)

    def loss(weights: Floats) -> tuple[float, Floats]:
        logs = log_softmax(evidence @ weights, axis=1)
        gradient = np.einsum("nt,ntk->k", np.exp(logs), evidence) - evidence[:, 0].sum(0)
        return _PRIOR * weights @ weights - logs[:, 0].sum(), gradient + 2 * _PRIOR * weights

    count = evidence.shape[2]
    weights = minimize(loss, np.full(count, 0.3), jac=True, bounds=[(0, None)] * count).x.tolist()
    return Fusion(faces=tuple(weights[:3]), looks=weights[3:])
