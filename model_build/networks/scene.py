"""Fine-tunes a whole-photo classifier of the four turns."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np
import timm
import torch
from torch import nn
from torch.nn import functional

from model_build.data import scans
from model_build.data.corpus import Example, read_photos
from model_build.networks.depthwise import freeze_wide_depthwise
from model_build.networks.export import to_onnx
from model_build.networks.fitting import fit
from model_build.recipe import Recipe
from model_build.steps import Arrays, Steps
from upright.arrays import Pixels
from upright.model.card import Look
from upright.photo.orientation import Orientation
from upright.photo.resample import resize, to_rgb

_FILE = "scene.onnx"
LOOKS = [
    Look(network=_FILE, side=128, quarters=0, mirrored=False),
    Look(network=_FILE, side=160, quarters=2, mirrored=True),
    Look(network=_FILE, side=224, quarters=1, mirrored=False),
]
_SIDES = 128, 160, 192
_THUMBNAIL = 256
_FLOAT_LAYERS = 2
"""In 8 bits, these would cost more accuracy than all the others together."""
_BATCH = 48
_PORTRAIT_WEIGHT = 0.4
"""Photos with published faces are drawn less often: they are easy, and faces settle them."""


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


def _thumbnails(examples: Sequence[Example]) -> Arrays:
    pixels = np.zeros((len(examples), _THUMBNAIL, _THUMBNAIL, 3), np.uint8)
    readable = np.zeros(len(examples), bool)
    for index, photo in read_photos([each.path for each in examples], "thumbnails", _THUMBNAIL):
        pixels[index] = to_rgb(resize(photo.pixels(_THUMBNAIL * 4 // 3), _THUMBNAIL, _THUMBNAIL))
        readable[index] = True
    return {"pixels": pixels, "readable": readable}


class _Served(nn.Module):
    """The network as the service calls it: bytes, N x side x side x 3, to log-probabilities."""

    def __init__(self, network: SceneNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return functional.log_softmax(self.network(pixels.float().permute(0, 3, 1, 2)), 1)


def build_scene(
    examples: Sequence[Example], recipe: Recipe, steps: Steps
) -> tuple[dict[str, bytes], list[Look]]:
    """The network by file name, and how to use it. More steps go on from an earlier run's."""
    saved = steps.run("thumbnails", partial(_thumbnails, examples))
    thumbnails = saved["pixels"]
    weights = saved["readable"] * [
        0.0 if each.held_out else _PORTRAIT_WEIGHT if each.published else 1.0 for each in examples
    ]
    shares = weights / weights.sum()
    torch.manual_seed(recipe.seed)
    network = SceneNetwork(recipe.backbone, pretrained=recipe.pretrained)
    network.to(memory_format=torch.channels_last)

    def batch_loss(rng: np.random.Generator, progress: float) -> torch.Tensor:
        # Small views are cheap, so the largest are kept for the later part of training.
        side = int(rng.choice(_SIDES[: 1 + int(min(1, progress * 1.6) * (len(_SIDES) - 1) + 0.5)]))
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

    checkpoint = steps.given(recipe.seed, recipe.backbone, recipe.pretrained).path("scene", ".pt")
    fit(
        network,
        batch_loss,
        steps=recipe.scene_steps,
        learning_rate=7e-4,
        checkpoint=checkpoint,
        seed=recipe.seed,
    )
    rng = np.random.default_rng(recipe.seed)
    samples = [
        np.rot90(random_view(thumbnails[index], _SIDES[1], rng), index)[None].copy()
        for index in rng.choice(len(shares), min(200, len(shares)), p=shares)
    ]
    return {_FILE: to_onnx(_Served(network), "pixels", [1, 2], samples, _FLOAT_LAYERS)}, LOOKS
