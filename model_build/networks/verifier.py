"""Trains layer 3 on the windows that layers 1 and 2 let through."""

import hashlib
from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from model_build.data import scans
from model_build.data.corpus import Example
from model_build.faces.boxes import overlaps
from model_build.faces.cascade import held_out_faces, thresholds
from model_build.faces.views import views
from model_build.networks.export import to_onnx
from model_build.networks.fitting import fit
from model_build.recipe import Recipe
from model_build.steps import Arrays, Steps
from upright.arrays import Floats, Pixels
from upright.faces.detector import Detector
from upright.faces.scanner import SCANNERS
from upright.faces.verifier import standardise
from upright.model.folder import Model

_FACES, _BACKGROUND = 96, 160
"""In a batch."""
_BACKGROUND_PER_VIEW = 45
_FRAMES_A_FACE = 0.38
_MINING_KEEPS = 0.95
"""Of the faces that pass layer 1, the share that reach the verifier while it is trained."""
_RANK_BACKGROUND_AT = (0.06, 0.25, 0.55)
"""The shares of training at which the background is scored, to draw its hard part more often."""


def verifier_network() -> nn.Sequential:
    """A standardised patch to a score and four box shifts."""

    def block(inputs: int, outputs: int, side: int, stride: int) -> list[nn.Module]:
        conv = nn.Conv2d(inputs, outputs, side, stride, (side - 1) // 2, bias=False)
        return [conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]

    return nn.Sequential(
        *block(4, 16, 3, 1),
        *block(16, 32, 3, 2),
        *block(32, 32, 3, 1),
        *block(32, 64, 3, 2),
        *block(64, 64, 3, 1),
        nn.Flatten(),
        nn.Linear(64 * 4 * 4, 96),
        nn.ReLU(inplace=True),
        nn.Linear(96, 5),
    )


def build_verifier(
    examples: Sequence[Example], model: Model, recipe: Recipe, steps: Steps
) -> bytes:
    layers = hashlib.sha256(b"".join(each.tobytes() for each in vars(model.layers).values()))
    floors = _loose_floors(examples, model, recipe, steps)
    steps = steps.given(layers.hexdigest(), recipe.seed, recipe.mining_keeps)
    fitting = [example for example in examples if not example.held_out]
    with_faces = [example for example in fitting if len(example.faces)]
    parts = [
        steps.run(
            f"candidates-{index}",
            partial(
                _candidates,
                with_faces if index % 2 else fitting,
                model,
                floors,
                [recipe.seed, 4, index],
            ),
        )
        for index in range(recipe.verifier_passes)
    ]
    faces, shifts, background = (
        np.concatenate([part.pop(name) for part in parts])
        for name in ("faces", "shifts", "background")
    )
    torch.manual_seed(recipe.seed)
    network = verifier_network().to(memory_format=torch.channels_last)
    odds = np.arange(1.0, len(background) + 1)  # Cumulative.
    due = list(_RANK_BACKGROUND_AT)

    def batch_loss(rng: np.random.Generator, progress: float) -> torch.Tensor:
        if due and progress >= due[0]:
            due[:] = [share for share in due if share > progress]
            odds[:] = np.cumsum(_posteriors(network, background) ** 0.5 + 0.03, dtype=float)
        chosen = rng.integers(len(faces), size=_FACES)
        drawn = np.searchsorted(odds, rng.uniform(0, odds[-1], _BACKGROUND))
        patches, targets = np.concatenate([faces[chosen], background[drawn]]), shifts[chosen]
        patches[::2] = patches[::2, :, ::-1]
        targets[::2, 0] *= -1
        outputs = network(torch.from_numpy(standardise(_worn(patches, rng)))).float()
        labels = (torch.arange(len(patches)) < _FACES).float()
        placing = functional.smooth_l1_loss(
            outputs[:_FACES, 1:], torch.from_numpy(targets), beta=0.05
        )
        return functional.binary_cross_entropy_with_logits(outputs[:, 0], labels) + 2 * placing

    checkpoint = steps.given(recipe.verifier_steps, recipe.verifier_passes).path("verifier", ".pt")
    fit(
        network,
        batch_loss,
        steps=recipe.verifier_steps,
        learning_rate=3e-3,
        checkpoint=checkpoint,
        seed=recipe.seed,
    )
    rng = np.random.default_rng(recipe.seed)
    samples = [
        standardise(np.concatenate([rng.choice(faces, 32), rng.choice(background, 32)]))
        for _ in range(20)
    ]
    return to_onnx(network, "patches", [0], samples)


def _loose_floors(
    examples: Sequence[Example], model: Model, recipe: Recipe, steps: Steps
) -> Floats:
    """Thresholds that are wider than those of serving, at every turn."""
    kind = SCANNERS[model.card.window_features]
    around = held_out_faces(examples, kind, steps)
    keeps = recipe.mining_keeps, _MINING_KEEPS * recipe.mining_keeps
    loose = thresholds(model.layers, kind.describe(around["patches"]), around["face"], *keeps, 0)
    return np.tile((loose.linear, loose.quadratic), (4, 1))


def _candidates(
    examples: Sequence[Example], model: Model, floors: Floats, seed: list[int]
) -> Arrays:
    """Patches that reach layer 3, and the nearest window to each face whether it does or not."""
    rng = np.random.default_rng(seed)
    detector = Detector(SCANNERS[model.card.window_features](model.layers))
    faces, shifts, background = [], [], []
    for view in views(examples, detector.scanner.window, "candidates", rng):
        spots, boxes, _ = detector.candidates(view.pyramid, floors)
        wrong = rng.permutation(spots[view.background(spots)])[:_BACKGROUND_PER_VIEW]
        background.append(view.pyramid.patches(wrong))
        nearest, chosen = view.face_spots(rng)
        if len(chosen):
            table = overlaps(boxes, chosen)
            framing = (table.max(1) >= _FRAMES_A_FACE) & (spots[:, 3] == 0)
            right = np.concatenate([nearest, spots[framing]])
            faces.append(view.pyramid.patches(right))
            shifts.append(
                view.shifts(right, np.concatenate([chosen, chosen[table.argmax(1)[framing]]]))
            )
    return {
        "faces": np.concatenate(faces),
        "shifts": np.concatenate(shifts, dtype=np.float32),
        "background": np.concatenate(background),
    }


def _worn(patches: Pixels, rng: np.random.Generator) -> Pixels:
    """The batch, some of it partly covered, blurred, grainy or with another tone curve."""
    side, order = patches.shape[1], rng.permutation(len(patches))
    for index in order[:32]:
        (x, y), (w, h) = rng.integers(side - 4, size=2), rng.integers(5, side // 2, 2)
        patches[index, y : y + h, x : x + w] = patches[
            rng.integers(len(patches)), y : y + h, x : x + w
        ]
    for index in order[32:48]:
        patches[index] = cv2.GaussianBlur(patches[index], (5, 5), rng.uniform(0.5, 1.3))
    for part in np.split(order[40:168], 8):
        curve = 255 * np.linspace(0, 1, 256) ** (2 ** rng.uniform(-0.8, 0.8)) * rng.uniform(0.4, 1)
        patches[part] = curve.astype(np.uint8)[patches[part]]
    grainy = order[160:184]
    patches[grainy] = scans.add_grain(patches[grainy].reshape(-1, side, 1), 4, rng).reshape(
        -1, side, side
    )
    return patches


@torch.no_grad()
def _posteriors(network: nn.Module, patches: Pixels) -> Floats:
    network.eval()
    parts = np.array_split(patches, 1 + len(patches) // 256)
    scores = [
        network(torch.from_numpy(standardise(part)))[:, 0].float().numpy().copy() for part in parts
    ]
    network.train()
    torch.clear_autocast_cache()  # It holds weights that were cast without their gradients.
    posteriors: Floats = torch.from_numpy(np.concatenate(scores)).sigmoid().numpy()
    return posteriors
