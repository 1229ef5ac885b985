"""Fine-tunes a whole-photo classifier of the four turns."""

from pathlib import Path

import cv2
import numpy as np
import timm
import torch
from torch import nn
from torch.nn import functional

from model_build import scans
from model_build.networks.depthwise import freeze_wide_depthwise
from model_build.networks.fitting import fit
from upright.arrays import Floats, Pixels
from upright.orientation import Orientation
from upright.resample import resize

_BATCH = 48


class SceneNetwork(nn.Module):
    """RGB 0-255, N x 3 x side x side, to a logit for each number of quarter turns needed."""

    def __init__(self, backbone: str, *, pretrained: bool) -> None:
        super().__init__()
        source = timm.create_model(backbone, pretrained=pretrained)
        stages = list(source.get_submodule("blocks").children())
        stem = [source.get_submodule("conv_stem"), source.get_submodule("bn1")]
        # The first layers see edges and colours, need no tuning, and cost the most to tune.
        self.fixed = nn.Sequential(*stem, stages[0]).requires_grad_(False).eval()
        self.tuned = nn.Sequential(*stages[1:])
        self.head = nn.Linear(int(source.num_features), 4)  # type: ignore[arg-type]
        nn.init.zeros_(self.head.weight)
        freeze_wide_depthwise(self.tuned)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        features = self.tuned(self.fixed((pixels - 114) / 58)).mean((2, 3))
        logits: torch.Tensor = self.head(functional.dropout(features, 0.2, self.training))
        return logits


def random_view(thumbnail: Pixels, side: int, rng: np.random.Generator) -> Pixels:
    """A random crop of an upright thumbnail, as an old scanned print might show it."""
    if rng.random() < 0.25:
        thumbnail = scans.skew(thumbnail, rng.normal(0, 3))
    full = len(thumbnail)
    width, height = (full * (1 - 0.5 * rng.random(2) ** 1.5)).astype(int)
    x, y = rng.integers(full - width + 1), rng.integers(full - height + 1)
    view = thumbnail[y : y + height, x : x + width]
    if rng.random() < 0.2:
        shares = rng.uniform(0.01, 0.1) * rng.uniform(0.6, 1.4, 4)
        shade = rng.integers(225, 256) if rng.random() < 0.85 else rng.integers(30)
        view = scans.add_border(view, tuple(shares), int(shade))
        if rng.random() < 0.3:
            view = scans.skew(view, rng.normal(0, 2))
    view = resize(view, side, side)
    if rng.random() < 0.25:
        w, h = rng.integers(side // 8, side // 2, 2)
        x, y = rng.integers(side - w), rng.integers(side - h)
        view[y : y + h, x : x + w] = rng.integers(60, 200)
    view = scans.recolour(view, rng)
    if rng.random() < 0.1:
        view = np.asarray(cv2.GaussianBlur(view, (0, 0), rng.uniform(0.5, 1.2)), np.uint8)
    if rng.random() < 0.15:
        view = scans.add_grain(view, rng.uniform(2, 10), rng)
    return view


def _texture(side: int, rng: np.random.Generator) -> Pixels:
    """Blank, shaded or noisy: a picture with no way up."""
    cells = rng.choice([1, 2, 3, 8, 24, 64, side])
    noise = rng.normal(0, rng.uniform(0, 70), (cells, cells, 3)) + rng.uniform(0, 255, 3)
    return scans.recolour(resize(noise.clip(0, 255).astype(np.uint8), side, side), rng)


def train_scene(
    thumbnails: Pixels,
    weights: Floats,
    *,
    backbone: str,
    pretrained: bool,
    sides: tuple[int, ...],
    steps: int,
    checkpoint: Path,
    seed: int,
) -> SceneNetwork:
    """Fit on upright square `thumbnails`, drawn in proportion to `weights`, at each of `sides`."""
    torch.manual_seed(seed)
    network = SceneNetwork(backbone, pretrained=pretrained)
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    shares = weights / weights.sum()

    def batch_loss(rng: np.random.Generator, progress: float) -> torch.Tensor:
        # Small views are cheap, so the largest are kept for the later part of training.
        side = int(rng.choice(sides[: 1 + int(min(1, progress * 1.6) * (len(sides) - 1) + 0.5)]))
        quarters = rng.integers(4, size=_BATCH)
        views = [
            Orientation(int(-needed % 4), rng.random() < 0.5).apply(
                random_view(thumbnails[index], side, rng)
            )
            for index, needed in zip(
                rng.choice(len(shares), _BATCH, p=shares), quarters, strict=True
            )
        ]
        targets = torch.eye(4)[quarters] * 0.98 + 0.005
        views[0], targets[0] = _texture(side, rng), 0.25
        batch = torch.from_numpy(np.stack(views)).permute(0, 3, 1, 2).bfloat16()
        return functional.cross_entropy(network(batch).float(), targets)

    fit(network, batch_loss, steps=steps, learning_rate=7e-4, checkpoint=checkpoint, seed=seed)
    return network
