"""Turns scores into probabilities, on held-out photos: a sigmoid for faces, weights for turns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax
from tqdm import tqdm

from model_build.data import scans
from model_build.data.corpus import Example, read_photos, saved_turned
from model_build.faces.boxes import grade
from upright.analysis.evidence import Evidence, Row
from upright.analysis.picture import Picture, Stopwatch
from upright.analysis.stages import Stages, is_due
from upright.arrays import Flags, Floats, Pixels
from upright.faces.finder import Search, min_face_size
from upright.model.card import Sigmoid, Stage
from upright.model.folder import Model
from upright.options import Effort, Options
from upright.photo.decode import open_photo
from upright.photo.resample import to_rgb

Weights = dict[str, list[float]]

_SIDE = 640
_UPRIGHT = frozenset({0})
_PULL, _PULL_TO_ZERO = 1.0, 0.05
"""Of a weight towards the base model's or the last stage's, and of a new one.

They decide where cases are few, which may by luck be all right.
"""
_MISFILED = 0.001
"""The share of photos that are taken to be filed the wrong way up."""
_OLD_PRINTS, _NEGATIVES = 0.2, 0.04


@dataclass(frozen=True)
class Case:
    """A picture that was turned and saved again."""

    file: bytes
    needed: int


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


def calibrate_faces(model: Model, examples: Sequence[Example], effort: Effort = "fast") -> Sigmoid:
    """The sigmoid for the model's last layer, fitted to its arbitrated upright detections."""
    examples = [example for example in examples if example.labelled]
    finder, scores, labels = Stages(model).finder, [], []
    for index, photo in read_photos([example.path for example in examples], "sigmoid", _SIDE):
        size, example = (photo.width, photo.height), examples[index]
        search = Search(min_face_size(*size, effort=effort), _UPRIGHT, _UPRIGHT, effort)
        found = finder.find(photo.pixels(finder.side_needed(size, search.min_face)), size, search)
        true, known = grade(found.boxes, example.faces, example.doubtful)
        scores.append(found.scores[known])
        labels.append(true[known])
    return fit_sigmoid(np.concatenate(scores), np.concatenate(labels))


def as_they_come(photos: Sequence[Example], rng: np.random.Generator) -> Iterator[Pixels]:
    """The photos: some as old prints, and a few as negatives."""
    for _, photo in read_photos([example.path for example in photos], "held out", _SIDE):
        pixels, draw = to_rgb(photo.pixels(_SIDE)), rng.random()
        if draw < _OLD_PRINTS:
            pixels = scans.add_border(scans.recolour(pixels, rng), (rng.uniform(0, 0.08),) * 4)
        yield scans.negative(pixels, rng) if draw > 1 - _NEGATIVES else pixels


def turned_cases(pictures: Iterable[Pixels]) -> list[Case]:
    return [Case(saved_turned(pixels, i % 4), i % 4) for i, pixels in enumerate(pictures)]


def calibrate_stages(model: Model, plan: Sequence[Stage], cases: Sequence[Case]) -> list[Stage]:
    """The stages of `plan`, each with weights that are fitted on the cases that reach it.

    Which cases those are, and what a stage is shown, depend on the weights of the stages before.
    """
    stages, options = Stages(model), Options(effort="thorough")
    known = [(case, Evidence()) for case in cases]
    before = {stage.name: stage.weights for stage in reversed(model.card.stages)}
    weighed: list[Stage] = []
    names: set[str] = set()
    for stage in plan:
        due = [(case, evidence) for case, evidence in known if is_due(stage, evidence, options)]
        reached = []
        for case, evidence in tqdm(due, stage.name, mininterval=2):
            picture = Picture.of(open_photo(case.file), stages.finder, Stopwatch())
            picture = next(iter(picture.prints()), picture)
            if scores := stages.score(stage, picture, evidence, options):
                reached.append((case, evidence, scores))
        names.add(stage.name)
        start = (weighed[-1].weights if weighed else {}) | before.get(stage.name, {})
        weights = fit_weights(
            [evidence.scores | {stage.name: scores} for _, evidence, scores in reached],
            [case.needed for case, _, _ in reached],
            {name: start[name] for name in start if name in names},
        )
        weighed.append(stage.model_copy(update={"weights": weights}))
        for _, evidence, scores in reached:
            evidence.add(weighed[-1], scores)
    return weighed


def fit_weights(
    scores: Sequence[dict[str, Sequence[Row]]], needed: Sequence[int], last: Weights
) -> Weights:
    """Maximum-likelihood weights, none negative. `scores` has each case's, by name."""
    start = {name: [0.0] * len(rows) for case in scores for name, rows in case.items()} | last
    if not scores:
        return start
    rows = np.array(
        [
            np.concatenate([case.get(name, np.zeros((len(w), 4))) for name, w in start.items()])
            for case in scores
        ]
    )
    true, origin = np.eye(4)[list(needed)], np.concatenate(list(start.values()))
    pulls = np.array(
        [_PULL if name in last else _PULL_TO_ZERO for name in start for _ in start[name]]
    )

    def loss(weights: Floats) -> tuple[float, Floats]:
        posterior = softmax(weights @ rows, axis=1)
        right = (1 - _MISFILED) * (posterior * true).sum(1)
        likelihood, moved = right + _MISFILED / 4, weights - origin
        gradient = np.einsum("n,nt,nkt->k", right / likelihood, posterior - true, rows)
        return pulls * moved @ moved - np.log(likelihood).sum(), gradient + 2 * pulls * moved

    fitted = iter(minimize(loss, origin, jac=True, bounds=[(0, None)] * len(origin)).x.tolist())
    return {name: [round(next(fitted), 4) for _ in weights] for name, weights in start.items()}
