"""Trains layers 1 and 2 on photos: windows, the linear SVM, rounds of mining, thresholds."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from itertools import product

import numpy as np

from model_build.data.annotations import BadData
from model_build.data.corpus import Example
from model_build.faces.augmentation import augment
from model_build.faces.boxes import overlaps
from model_build.faces.dimensions import Rule, choose_count
from model_build.faces.layers import Projection, assemble, prune, ranked, whitened_pca
from model_build.faces.svm import QuadraticSvm, fit_linear, fit_quadratic
from model_build.faces.views import views
from model_build.recipe import Recipe
from model_build.steps import Arrays, Steps
from upright.arrays import Flags, Floats, Ints, Pixels
from upright.faces.detector import Detector
from upright.faces.scanner import SCANNERS, Scanner
from upright.model.card import Thresholds
from upright.model.folder import LAYERS
from upright.model.svm_weights import SvmWeights

_LINEAR_COST = 0.01
_AUGMENTATION_STRENGTH = 0.6
_BACKGROUND_WINDOWS = 150_000
"""This many are drawn at random for layer 1, and mined in each round for layer 2."""
_MINING_THRESHOLD = -1.0
"""Background that scores lower is beyond the margin, and would not change the SVM."""
_RANKING_ROWS, _RANKING_COST = 40_000, 450
"""Rows of each class, and C summed over all rows. A large C would favour features that overfit."""
_NEIGHBOURS = np.array([(0, *step, 0) for step in product((-1, 0, 1), repeat=2)], np.int32)


def train_layers(
    examples: Sequence[Example], recipe: Recipe, steps: Steps
) -> tuple[SvmWeights, Arrays]:
    """The layers, and the windows around held-out faces from which `thresholds` sets thresholds."""
    kind = SCANNERS[recipe.window_features]
    fitting = [example for example in examples if example.labelled and not example.held_out]
    around = held_out_faces(examples, kind, steps)
    steps = steps.given(recipe.seed, recipe.window_features, recipe.passes)
    windows = steps.run("windows", partial(_sample_windows, fitting, kind, recipe))

    def fit() -> Arrays:
        faces = kind.describe(windows["faces"])
        linear = fit_linear(*stack(faces, kind.describe(windows["background"])), _LINEAR_COST)
        best = _best_by_face(
            kind.describe(around["patches"]) @ linear[0] + linear[1], around["face"]
        )
        threshold = min(0.0, float(np.quantile(best, 1 - recipe.mining_keeps)))
        return asdict(_second_layer(fitting, windows["faces"], linear, threshold, recipe, steps))

    return SvmWeights(**steps.given(layer_settings(recipe)).run("layers", fit)), around


def held_out_faces(examples: Sequence[Example], kind: type[Scanner], steps: Steps) -> Arrays:
    """The windows around each held-out face."""
    if len({example.held_out for example in examples if len(example.faces)}) < 2:
        raise BadData(
            "Too few photos have known faces: one in ten is held out, and both parts need some. "
            "Add photos with published annotations, or name a detector with --detector."
        )
    held_out = [example for example in examples if example.held_out and len(example.faces)]
    return steps.given(kind.size).run("held-out-faces", partial(_around_faces, held_out, kind))


def layer_settings(recipe: Recipe) -> dict[str, object]:
    """The settings on which the weights of layers 1 and 2 depend."""
    later = "linear_keeps", "quadratic_keeps"
    return {name: value for name, value in recipe.settings_of(LAYERS).items() if name not in later}


def stack(faces: Floats, background: Floats) -> tuple[Floats, Flags]:
    return np.concatenate([faces, background]), np.repeat(
        [True, False], [len(faces), len(background)]
    )


def thresholds(
    layers: SvmWeights,
    x: Floats,
    face: Ints,
    linear_keeps: float,
    both_keep: float,
    most: float = np.inf,
) -> Thresholds:
    """Thresholds that keep the given shares of faces. Row i of `x` is a window on `face[i]`.

    Neither is more than `most`: a few easy faces would otherwise shut out every other.
    """
    first, second = x @ layers.linear + layers.linear_bias, layers.quadratic(x)
    best_first = _best_by_face(first, face)
    linear = min(most, float(np.quantile(best_first, 1 - linear_keeps, method="lower")) - 1e-3)
    best_second = _best_by_face(np.where(first > linear, second, second.min() - 1), face)
    lowest = np.quantile(best_second, 1 - min(both_keep, linear_keeps), method="higher")
    quadratic = min(most, float(lowest) - 1e-3)
    return Thresholds(
        linear=linear,
        quadratic=quadratic,
        faces_kept_by_linear=round(float(np.mean(best_first > linear)), 3),
        faces_kept_by_both=round(float(np.mean(best_second > quadratic)), 3),
    )


def _best_by_face(scores: Floats, face: Ints) -> Floats:
    return np.maximum.reduceat(scores, np.unique(face, return_index=True)[1])


def _around_faces(examples: Sequence[Example], kind: type[Scanner]) -> Arrays:
    """The windows that frame each face well, in the nearest level."""
    patches, face, rng = [], [], np.random.default_rng(0)
    for view in views(examples, kind.window, "held-out faces", None):
        for position, box in zip(*view.face_positions(rng), strict=True):
            positions = (position + _NEIGHBOURS)[view.inside(position + _NEIGHBOURS)]
            overlap = overlaps(view.pyramid.boxes(positions), box[None])[:, 0]
            patches.append(view.pyramid.patches(positions[overlap >= min(0.5, overlap.max())]))
            face += [len(patches)] * len(patches[-1])
    if not patches:
        raise BadData("Every held-out face is too small to learn from.")
    return {"patches": np.concatenate(patches), "face": np.array(face)}


def _sample_windows(examples: Sequence[Example], kind: type[Scanner], recipe: Recipe) -> Arrays:
    rng = np.random.default_rng([recipe.seed, 1])
    chosen = [example for example in examples if len(example.faces)] * recipe.passes
    chosen += [example for example in examples if not len(example.faces)][::4]
    each = min(200, 1 + _BACKGROUND_WINDOWS // len(chosen))
    faces, background = [], []
    for view in views(chosen, kind.window, "windows", rng):
        faces.append(view.pyramid.patches(view.face_positions(rng)[0]))
        positions = view.random_positions(each, rng)
        background.append(view.pyramid.patches(positions[view.background(positions)]))
    return {
        name: augment(np.concatenate(patches), kind.window.face, _AUGMENTATION_STRENGTH, rng)
        for name, patches in {"faces": faces, "background": background}.items()
    }


def _mine(
    examples: Sequence[Example], layers: SvmWeights, threshold: float, recipe: Recipe, round_: int
) -> Arrays:
    """Mines background that passes layer 1: at random in round 0, then by layer 2's score."""
    rng = np.random.default_rng([recipe.seed, 2, round_])
    chosen = [examples[i] for i in rng.permutation(len(examples))[: recipe.mining_photos]]
    detector = Detector(SCANNERS[recipe.window_features](layers))
    both_thresholds = np.tile((threshold, _MINING_THRESHOLD), (4, 1))
    each = min(300, 1 + _BACKGROUND_WINDOWS // len(chosen))
    patches = []
    for view in views(chosen, detector.scanner.window, f"mining, round {round_}", rng):
        if round_:
            positions = detector.candidates(view.pyramid, both_thresholds)[0]
        else:
            positions = rng.permutation(detector.scanner.scan(view.pyramid, both_thresholds)[0])[
                : 2 * each
            ]
        patches.append(view.pyramid.patches(positions[view.background(positions)][:each]))
    return {"patches": np.concatenate(patches)}


def _second_layer(
    examples: Sequence[Example],
    faces: Pixels,
    linear: tuple[Floats, float],
    threshold: float,
    recipe: Recipe,
    steps: Steps,
) -> SvmWeights:
    """Layer 2, fitted to what layer 1 passes and then to its own mistakes."""
    describe, size = SCANNERS[recipe.window_features].describe, len(linear[0])
    steps = steps.given(layer_settings(recipe))

    def passing(patches: Pixels) -> Floats:
        """The features of the patches that pass layer 1, or of its best hundred at least."""
        x = describe(np.ascontiguousarray(patches))
        scores = x @ linear[0] + linear[1]
        return x.compress((scores > threshold) | (scores >= np.sort(scores)[-100:][0]), axis=0)

    positives = typical = passing(np.concatenate([faces, faces[:, :, ::-1]]))
    negatives = [passing(np.rot90(faces, quarters, (1, 2))) for quarters in (1, 2, 3)]
    projection = Projection(np.zeros(size, np.float32), np.zeros((size, 1), np.float32))
    svm = QuadraticSvm(np.zeros(2), 0)  # Passes everything, for round 0.
    for round_ in range(recipe.mining_rounds + 1):
        mine = partial(
            _mine, examples, assemble(linear, projection, svm), threshold, recipe, round_
        )
        negatives.append(describe(steps.run(f"mined-{round_}", mine)["patches"]))
        background = np.concatenate(negatives)
        if round_:
            scores = svm.decide(projection(positives))
            typical = positives[scores >= np.quantile(scores, recipe.outliers)]
        if round_ < 2:  # It is chosen again once outliers and hard negatives are known.
            projection = _best_features(typical, background, recipe.pca_features)
        z, labels = stack(projection(typical), projection(background))
        costs = recipe.cost * np.where(labels, recipe.face_weight, 1).astype(np.float32)
        svm = fit_quadratic(z, labels, costs, iterations=100)
    refit_cost = costs if recipe.refit else None
    pruned = prune(svm, z, labels, recipe.quadratic_terms, recipe.term_order, refit_cost)
    return assemble(linear, projection, *pruned)


def _best_features(faces: Floats, background: Floats, rule: Rule | int) -> Projection:
    x, labels = stack(*(rows[:: 1 + len(rows) // _RANKING_ROWS] for rows in (faces, background)))
    components = ranked(whitened_pca(faces, background), x, labels, _RANKING_COST / len(x))
    return components.select(np.arange(choose_count(rule, faces, components(x), labels)))
