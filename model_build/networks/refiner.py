"""Trains layer 4 on faces, and on what the verifier takes for faces."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from model_build.amending import with_refiner
from model_build.data import scans
from model_build.data.corpus import Example
from model_build.faces.augmentation import augment
from model_build.faces.refiner_crops import (
    STORED,
    STORED_FACE,
    cut_hard_negatives,
    cut_training_crops,
)
from model_build.networks.blocks import HardNegativeSampler, block, filters
from model_build.networks.distillation import digest
from model_build.networks.export import to_onnx
from model_build.networks.fitting import fit
from model_build.recipe import Recipe
from model_build.steps import Arrays, Steps
from upright.arrays import Floats, Pixels, Points
from upright.faces.crops import cut_squares
from upright.faces.detections import boxes_around
from upright.faces.pyramid import FACE_HEIGHT, FACE_WIDTH
from upright.faces.refiner import CROP_FACE_SIZE, CROP_SIDE, standardise
from upright.model.folder import VERIFIER, Model

_FACES, _ROTATED, _BACKGROUND = 72, 6, 66
"""The crops in a batch. Faces that are rotated far from upright count as background."""
_SHIFT, _STRETCH, _TILT = 0.08, 0.11, 0.3
"""The typical misalignment of a crop: in face sizes, in log size and in radians."""
_AUGMENTATION_STRENGTH, _RECOLOURED = 0.55, 0.5
_BOX_WEIGHT, _LANDMARK_WEIGHT = 2, 8
"""The weights of these losses, relative to that of the score."""
_MIRRORED = [1, 0, 2, 4, 3]
"""The order of the landmarks in a mirror image."""


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.block = block(channels, channels, 3, padding=1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.add(self.block(x))


def refiner_network() -> nn.Sequential:
    """Maps a standardised crop to a score, four box shifts and five points."""
    return nn.Sequential(
        block(4, 32, 6, 4, 1),
        block(32, 32, 3, 1, 1),
        block(32, 64, 3, 2, 1),
        _Residual(64),
        _Residual(64),
        block(64, 96, 3, 2, 1),
        _Residual(96),
        _Residual(96),
        block(96, 192, 4),
        nn.Flatten(),
        nn.Linear(192, 15),
    )


def build_refiner(examples: Sequence[Example], model: Model, recipe: Recipe, steps: Steps) -> bytes:
    """A short first round mines hard negatives, and the full round trains on those too."""
    steps = steps.given(digest(model.networks[VERIFIER]), recipe.seed)
    fitting = [example for example in examples if example.labelled and not example.held_out]
    stored = steps.run("portraits", partial(cut_training_crops, fitting, model, recipe.seed))
    torch.manual_seed(recipe.seed)
    network = refiner_network().to(memory_format=torch.channels_last)
    count, steps = recipe.refiner_steps, steps.given(recipe.refiner_steps)
    train, background = partial(_train, network, stored), [*stored.pop("background")]
    first = train(background, 1 + count // 4, steps.path("refiner-first", ".pt"), recipe.seed)
    mistakes = steps.run(
        "mistakes", partial(cut_hard_negatives, fitting, with_refiner(model, first))
    )
    background.extend(mistakes["background"])
    return train(background, count, steps.path("refiner", ".pt"), recipe.seed + 1)


def _train(
    network: nn.Module,
    stored: Arrays,
    background: Sequence[Pixels],
    count: int,
    checkpoint: Path,
    seed: int,
) -> bytes:
    hard = HardNegativeSampler(len(background))

    def batch_loss(rng: np.random.Generator, progress: float) -> torch.Tensor:
        drawn = hard.draw(_BACKGROUND, rng)
        inputs, targets = _batch(stored, [background[i] for i in drawn], rng)
        outputs = network(torch.from_numpy(inputs)).float()
        hard.learn(drawn, outputs[-_BACKGROUND:, 0])
        labels = (torch.arange(len(outputs)) < _FACES).float()
        wanted = torch.from_numpy(targets)
        errors = functional.smooth_l1_loss(
            outputs[:_FACES, 1:], wanted.nan_to_num(), reduction="none", beta=0.02
        )
        errors = errors * wanted.isfinite()
        score_loss = functional.binary_cross_entropy_with_logits(outputs[:, 0], labels)
        return (
            score_loss
            + _BOX_WEIGHT * errors[:, :4].mean()
            + _LANDMARK_WEIGHT * errors[:, 4:].mean()
        )

    fit(
        network.train(),
        batch_loss,
        steps=count,
        learning_rate=2e-3,
        checkpoint=checkpoint,
        seed=seed,
        filters=filters(network),
    )
    rng = np.random.default_rng(seed)
    draws = hard.draw(8 * _BACKGROUND, rng).reshape(8, -1)
    samples = [_batch(stored, [background[i] for i in drawn], rng)[0] for drawn in draws]
    return to_onnx(network, "crops", [0], samples)


def _batch(
    stored: Arrays, background: list[Pixels], rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The network's inputs, faces first, and _FACES x 14 targets for those."""
    chosen = rng.integers(len(stored["faces"]), size=_FACES + _ROTATED)
    squares = [stored["faces"][i] for i in chosen] + background
    shifts, axes = _misalignments(len(squares), rng)
    centres = (1 + 1j) * STORED / 2 + STORED_FACE * shifts
    steps = axes * STORED_FACE / CROP_FACE_SIZE
    crops = np.concatenate(
        [
            cut_squares(square, (STORED, STORED), centres[i : i + 1], steps[i : i + 1], CROP_SIDE)
            for i, square in enumerate(squares)
        ]
    )
    chosen, shifts, axes = chosen[:_FACES], shifts[:_FACES], axes[:_FACES]
    sides = boxes_around(shifts, stored["sides"][chosen], np.angle(axes))[:, 2:]
    stretches = np.log(sides / np.outer(abs(axes), (FACE_WIDTH, FACE_HEIGHT)))
    points = np.column_stack([np.zeros(_FACES), stored["landmarks"][chosen]])
    points = (points - shifts[:, None]) / axes[:, None]
    for index in range(0, len(crops), 2):
        crops[index] = cv2.flip(crops[index], 1)
    points[::2] = -points[::2, [0, *np.add(_MIRRORED, 1)]].conj()
    targets = np.insert(points.view(float), [2, 2], stretches, axis=1)
    return standardise(_recolour_and_augment(crops, rng)), targets.astype(np.float32)


def _misalignments(count: int, rng: np.random.Generator) -> tuple[Points, Points]:
    """Each crop's offset, and its scale and angle as one complex number, relative to its face."""
    shift, tilt = rng.uniform(0.3, 1.5, (2, count))
    x, y, stretch, angle = rng.normal(0, [shift * _SHIFT] * 2 + [shift * _STRETCH, tilt * _TILT])
    angle = angle.clip(-0.8, 0.8)
    angle[_FACES : _FACES + _ROTATED] = rng.uniform(1.4, 2 * np.pi - 1.4, _ROTATED)
    return x + 1j * y, np.exp(stretch + 1j * angle)


def _recolour_and_augment(crops: Pixels, rng: np.random.Generator) -> Pixels:
    for index in np.flatnonzero(rng.random(len(crops)) < _RECOLOURED):
        crops[index] = scans.recolour(crops[index], rng)
    return augment(crops, CROP_FACE_SIZE, _AUGMENTATION_STRENGTH, rng)
