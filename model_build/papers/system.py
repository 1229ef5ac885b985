"""The memo's two-layer system (section 7) as a model: `train --recipe paper`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from model_build.amending import amend
from model_build.calibration import (
    calibrate_faces,
    fit_sigmoid,
    turned_cases,
    with_scanning_effects,
)
from model_build.data.annotations import BadData
from model_build.data.corpus import load_corpus
from model_build.data.provenance import describe_data
from model_build.faces.cascade import thresholds
from model_build.faces.dimensions import choose_count
from model_build.faces.layers import Projection, assemble, prune
from model_build.faces.svm import fit_linear
from model_build.papers.data import LabelledWindows, load_cbcl
from model_build.papers.inputs import COST, fit_svm, rank_inputs
from model_build.recipe import Recipe
from model_build.steps import Steps
from model_build.train import calibrate_verdict, uncalibrated
from upright.errors import BadOption
from upright.model.card import DataSet, Run, Sigmoid, Thresholds
from upright.model.folder import LAYERS, Model
from upright.model.svm_weights import SvmWeights

_SETTINGS = {
    "cost": COST,
    "pca_features": 60,
    "quadratic_terms": 1000,
    "term_order": "weighted",
    "linear_keeps": 0.998,
    "quadratic_keeps": 0.95,
}
"""The settings that apply to this system, with the memo's values where it gives them."""
_FOLDS = 5
_CBCL_TERMS = "CBCL Face Database #1, MIT Center for Biological and Computational Learning. "


def paper_recipe(given: Mapping[str, object]) -> Recipe:
    if foreign := sorted(set(given) - set(_SETTINGS)):
        flags = ", ".join(f"--{name.replace('_', '-')}" for name in foreign)
        raise BadOption(f"The memo's system has no use for {flags}. Leave that out.")
    return Recipe.model_validate({**_SETTINGS, **given, "window_features": "memo"})


def train_paper(
    data: Path, folders: Sequence[Path], detector: Path | None, recipe: Recipe, work: Path
) -> Model:
    """The system on CBCL's training part. Photos in `folders` only calibrate its probabilities."""
    windows = load_cbcl(data, "train")
    examples = load_corpus(folders, detector, Steps(work))
    if folders and not any(len(example.faces) for example in examples):
        raise BadData(
            "No photo has known faces to calibrate on. Add photos with published annotations, "
            "name a detector with --detector, or name no folder."
        )
    model = build_system(windows, recipe)
    if examples:
        model = amend(model, sigmoid=calibrate_faces(model, examples))
        cases = turned_cases(with_scanning_effects(examples, np.random.default_rng(recipe.seed)))
        model = amend(
            calibrate_verdict(model, cases),
            training_data=model.card.training_data + describe_data(examples),
        )
    return model


def build_system(train: LabelledWindows, recipe: Recipe) -> Model:
    inputs = rank_inputs(train, gradients=False, pca=True, cost=recipe.cost)
    count = choose_count(recipe.pca_features, train.x[train.labels], inputs(train.x), train.labels)
    projection = inputs.best(count)
    threshold, sigmoid = _cross_validate(train, projection, recipe)
    model = uncalibrated(_fit_layers(train, projection, recipe), recipe, threshold, threshold)
    cbcl = DataSet(
        name="cbcl",
        photos=len(train.x),
        faces=int(train.labels.sum()),
        labels="published",
        terms=_CBCL_TERMS + "Free for research use.",
    )
    settings = {"recipe": "paper", **recipe.model_dump(include=set(_SETTINGS))}
    return amend(
        model, sigmoid=sigmoid, training_data=[cbcl], runs=[Run(made=[LAYERS], settings=settings)]
    )


def _fit_layers(train: LabelledWindows, projection: Projection, recipe: Recipe) -> SvmWeights:
    z = projection(train.x)
    svm = fit_svm(z, train.labels, recipe.cost)
    pruned = prune(svm, z, train.labels, recipe.quadratic_terms, recipe.term_order, None)
    return assemble(fit_linear(train.x, train.labels, recipe.cost), projection, *pruned)


def _cross_validate(
    train: LabelledWindows, projection: Projection, recipe: Recipe
) -> tuple[Thresholds, Sigmoid]:
    """Thresholds and a sigmoid from windows that the SVMs have not seen.

    Each fold is a run of rows of each class, because neighbouring rows are often near copies.
    """
    folds, scores, found = np.empty(len(train.x), int), np.empty(len(train.x)), []
    for rows in (train.labels, ~train.labels):
        folds[rows] = np.arange(rows.sum()) * _FOLDS // rows.sum()
    for fold in range(_FOLDS):
        unseen = folds == fold
        layers = _fit_layers(train.select(~unseen), projection, recipe)
        scores[unseen] = layers.quadratic(train.x[unseen])
        faces, keeps = train.x[unseen & train.labels], (recipe.linear_keeps, recipe.quadratic_keeps)
        found.append(thresholds(layers, faces, np.arange(len(faces)), *keeps))
    means = {
        name: round(float(np.mean([getattr(each, name) for each in found])), 4)
        for name in Thresholds.model_fields
    }
    # One training window in three is a face, so the fitted offset would put even odds near 0, where
    # most detections in a picture are false. Without pictures to fit it on, they go on the margin.
    slope = fit_sigmoid(scores, train.labels).alpha
    return Thresholds(**means), Sigmoid(alpha=slope, beta=-slope)
