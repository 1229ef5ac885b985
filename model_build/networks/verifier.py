"""Trains layer 3 on the windows that layers 1 and 2 let through."""

import hashlib
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from model_build.data.corpus import Example
from model_build.faces.augmentation import augment
from model_build.faces.boxes import overlaps
from model_build.faces.views import mostly_people, views
from model_build.networks.blocks import HardNegativeSampler, block, filters
from model_build.networks.export import to_onnx
from model_build.networks.fitting import fit
from model_build.recipe import Recipe
from model_build.steps import Arrays, Steps
from upright.arrays import Floats
from upright.faces.detector import Detector
from upright.faces.scanner import SCANNERS
from upright.faces.verifier import standardise
from upright.model.folder import Model

_FACES, _BACKGROUND = 192, 320
"""The patches in a batch."""
_BACKGROUND_PER_VIEW = 30
_MIN_FACE_IOU = 0.38
_AUGMENTATION_STRENGTH = 0.55


def verifier_network() -> nn.Sequential:
    """Maps a standardised patch to a score and four box shifts."""
    layers = block(4, 32, 4, 2), block(32, 64, 3), block(64, 64, 3), block(64, 128, 3)
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(128, 5))


def build_verifier(
    examples: Sequence[Example], model: Model, recipe: Recipe, steps: Steps
) -> bytes:
    layers = hashlib.sha256(b"".join(each.tobytes() for each in vars(model.layers).values()))
    lenient = model.card.widest_gate
    thresholds = np.tile((lenient.linear, lenient.quadratic), (4, 1))
    steps = steps.given(
        layers.hexdigest(), recipe.seed, thresholds.tolist(), recipe.verifier_passes
    )
    fitting = mostly_people([example for example in examples if not example.held_out])
    found = partial(_candidates, fitting * recipe.verifier_passes, model, thresholds, recipe.seed)
    stored = steps.run("candidates", found)
    faces, shifts, background = stored["faces"], stored["shifts"], stored["background"]
    torch.manual_seed(recipe.seed)
    network = verifier_network().to(memory_format=torch.channels_last)
    hard, face = (
        HardNegativeSampler(len(background)),
        SCANNERS[model.card.window_features].window.face,
    )

    def batch_loss(rng: np.random.Generator, progress: float) -> torch.Tensor:
        chosen, drawn = rng.integers(len(faces), size=_FACES), hard.draw(_BACKGROUND, rng)
        patches, targets = np.concatenate([faces[chosen], background[drawn]]), shifts[chosen]
        patches[::2] = patches[::2, :, ::-1]
        targets[::2, 0] *= -1
        outputs = network(
            torch.from_numpy(standardise(augment(patches, face, _AUGMENTATION_STRENGTH, rng)))
        ).float()
        hard.learn(drawn, outputs[_FACES:, 0])
        labels = (torch.arange(len(patches)) < _FACES).float()
        box_loss = functional.smooth_l1_loss(
            outputs[:_FACES, 1:], torch.from_numpy(targets), beta=0.05
        )
        return functional.binary_cross_entropy_with_logits(outputs[:, 0], labels) + 2 * box_loss

    fit(
        network,
        batch_loss,
        steps=recipe.verifier_steps,
        learning_rate=3e-3,
        checkpoint=steps.given(recipe.verifier_steps).path("verifier", ".pt"),
        seed=recipe.seed,
        filters=filters(network),
    )
    rng = np.random.default_rng(recipe.seed)
    samples = [
        standardise(np.concatenate([rng.choice(faces, 32), rng.choice(background, 32)]))
        for _ in range(20)
    ]
    return to_onnx(network, "patches", [0], samples)


def _candidates(examples: Sequence[Example], model: Model, thresholds: Floats, seed: int) -> Arrays:
    """Patches that reach layer 3, and the nearest window to each face whether it does or not."""
    rng = np.random.default_rng([seed, 4])
    detector = Detector(SCANNERS[model.card.window_features](model.layers))
    faces, shifts, background = [], [], []
    for view in views(examples, detector.scanner.window, "candidates", rng):
        positions, boxes, _ = detector.candidates(view.pyramid, thresholds)
        wrong = positions[
            view.background(positions)
        ]  # Best first, and the best are chosen most often.
        wrong = wrong[(np.arange(len(wrong)) * rng.random(len(wrong))).argsort()]
        wrong = wrong[:_BACKGROUND_PER_VIEW]
        background.append(view.pyramid.patches(wrong))
        nearest, chosen = view.face_positions(rng)
        if len(chosen):
            table = overlaps(boxes, chosen)
            framing = (table.max(1) >= _MIN_FACE_IOU) & (positions[:, 3] == 0)
            right = np.concatenate([nearest, positions[framing]])
            faces.append(view.pyramid.patches(right))
            shifts.append(
                view.shifts(right, np.concatenate([chosen, chosen[table.argmax(1)[framing]]]))
            )
    return {
        "faces": np.concatenate(faces),
        "shifts": np.concatenate(shifts, dtype=np.float32),
        "background": np.concatenate(background),
    }
