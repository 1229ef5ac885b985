"""A training run, from folders of photos to a model."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from model_build.calibration import calibrate_faces, fit_fusion, gather_evidence
from model_build.data.corpus import Example, fingerprint, load_corpus
from model_build.data.provenance import describe_data
from model_build.faces.cascade import gate, layer_settings, train_layers
from model_build.recipe import Recipe
from model_build.steps import Steps
from upright.analysis.analyzer import Analyzer
from upright.faces.scanner import SCANNERS
from upright.model.card import Card, Fusion, Gate, Look, Sigmoid
from upright.model.folder import VERIFIER, Model
from upright.model.svm_weights import SvmWeights

_NARROW_KEEPS = 0.75, 0.66
"""The shares of faces that pass layer 1, and both layers, at a turn that is unlikely."""
_MINING_KEEPS = 0.95
"""Of the faces that pass layer 1, the share that reach the verifier while it is trained."""
_UNFITTED = Sigmoid(alpha=-1, beta=0)


def train(folders: Sequence[Path], detector: Path | None, recipe: Recipe, work: Path) -> Model:
    examples = load_corpus(folders, detector, Steps(work))
    held_out = [example for example in examples if example.held_out]
    photo_steps = Steps(work).given(fingerprint([example.path for example in examples]))
    labels = hashlib.sha256(b"".join(example.faces.tobytes() for example in examples))
    steps = photo_steps.given(labels.hexdigest())

    layers, around = train_layers(examples, recipe, steps)
    windows = SCANNERS[recipe.window_features].describe(around["patches"]), around["face"]
    wide = gate(layers, *windows, recipe.linear_keeps, recipe.quadratic_keeps, most=0)
    model = uncalibrated(layers, recipe, wide, gate(layers, *windows, *_NARROW_KEEPS))
    model = amend(model, training_data=describe_data(examples))
    model = amend(model, sigmoid=calibrate_faces(Analyzer(model), held_out))

    if recipe.verifier_steps:
        from model_build.networks.verifier import build_verifier

        model = amend(
            model, svm_fusion=calibrate_verdict(model, held_out, recipe.seed).card.fusion[0]
        )
        loose = gate(
            layers, *windows, recipe.mining_keeps, _MINING_KEEPS * recipe.mining_keeps, most=0
        )
        mining = amend(model, wide_gate=loose)
        onnx = build_verifier(examples, mining, recipe, steps.given(layer_settings(recipe)))
        model = amend(replace(model, networks={VERIFIER: onnx}), verifier_sigmoid=_UNFITTED)
        model = amend(model, verifier_sigmoid=calibrate_faces(Analyzer(model), held_out))
    if recipe.scene_steps:
        from model_build.networks.scene import build_scene

        networks, looks = build_scene(examples, recipe, photo_steps)
        model = with_looks(replace(model, networks=model.networks | networks), looks)
    return calibrate_verdict(model, held_out, recipe.seed)


def amend(model: Model, **fields: object) -> Model:
    return replace(model, card=model.card.model_copy(update=fields))


def uncalibrated(layers: SvmWeights, recipe: Recipe, wide: Gate, narrow: Gate) -> Model:
    card = Card(
        window_features=recipe.window_features,
        pca_features=layers.basis.shape[1],
        quadratic_terms=len(layers.terms),
        sigmoid=_UNFITTED,
        wide_gate=wide,
        narrow_gate=narrow,
        fusion=[],
        recipe=recipe.model_dump(),
    )
    return with_looks(Model(card, layers), [])


def with_looks(model: Model, looks: list[Look]) -> Model:
    """The model with these looks, and fusion weights that are yet to be fitted."""
    fusion = [Fusion(looks=[1.0] * count, faces=(1, 0, 0)) for count in range(len(looks) + 1)]
    return amend(model, looks=looks, fusion=fusion)


def calibrate_verdict(model: Model, held_out: Sequence[Example], seed: int) -> Model:
    evidence = gather_evidence(Analyzer(model), held_out, seed)
    counts = range(len(model.card.looks) + 1)
    fusion = [fit_fusion(evidence["faces"], evidence["looks"][..., :count]) for count in counts]
    return amend(model, fusion=fusion)
