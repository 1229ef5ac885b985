"""Fine-tunes the medium and large scene networks, vision transformers, on photos that are hard."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import timm
import torch
from torch import nn
from torch.nn import functional

from model_build.networks.export import transformer_to_onnx
from model_build.networks.fitting import fit
from model_build.networks.lessons import Lessons, cross_entropy
from model_build.recipe import Recipe
from model_build.steps import Steps

_GRID = 16
"""Patches along a side, in the table of their places."""
_MEAN, _DEVIATION = 114, 58


@dataclass(frozen=True)
class Course:
    """How one size of network is trained."""

    name: str
    patch: int
    """The backbone's, in pixels."""
    fixed_blocks: int
    batch: int
    turns: int
    """At which each crop comes in a batch."""
    learning_rate: float
    lower_by: float
    """The factor on the learning rate from each block to the one before it."""
    grids: dict[float, tuple[int, ...]]
    """Patches along a side, up to each share of the training. The cheap views go first."""


MEDIUM = Course("medium", 16, 2, 64, 2, 2.5e-4, 0.9, {0.7: (8,), 1: (8, 9, 10)})
LARGE = Course("large", 14, 3, 32, 1, 7e-5, 0.85, {0.35: (8,), 0.8: (9, 10), 1: (10, 12, 14)})


class Transformer(nn.Module):
    """RGB bytes, N x side x side x 3, to log-probabilities of the quarter turns needed.

    The side is any multiple of the patch's.
    """

    def __init__(self, backbone: str, course: Course, *, pretrained: bool) -> None:
        super().__init__()
        side = _GRID * course.patch
        source: Any = timm.create_model(backbone, pretrained=pretrained, img_size=side)
        self.patches = source.patch_embed.proj.requires_grad_(False)
        # The backbone's own scaling of the colours goes into its first layer.
        mean, deviation = (255 * np.mean(source.pretrained_cfg[key]) for key in ("mean", "std"))
        self.patches.bias += self.patches.weight.sum((1, 2, 3)) * (_MEAN - mean) / deviation
        self.patches.weight *= _DEVIATION / deviation
        places = source.pos_embed.detach()
        tokens = [each for each in (source.cls_token, source.reg_token) if each is not None]
        self.prefix = nn.Buffer(torch.cat(tokens, 1).detach())
        own_places = places[:, : -(_GRID**2)]
        self.prefix[:, : own_places.shape[1]] += own_places
        self.places = nn.Buffer(places[:, -(_GRID**2) :].mT.reshape(1, -1, _GRID, _GRID))
        self.blocks, self.norm = source.blocks, source.norm
        self.blocks[: course.fixed_blocks].requires_grad_(False)
        for block in self.blocks:
            block.attn.fused_attn = False  # On a CPU its gradient takes a third of a step.
        self.head = nn.Linear(4 * source.embed_dim, 4)
        nn.init.zeros_(self.head.weight)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        grid = self.patches((pixels.float().permute(0, 3, 1, 2) - _MEAN) / _DEVIATION)
        # Bicubic resizing as two products, which ONNX Runtime does far more quickly.
        sizes = grid.shape[2], _GRID
        resizing = functional.interpolate(torch.eye(_GRID)[None, None], sizes, mode="bicubic")[0, 0]
        grid = grid + resizing @ (self.places @ resizing.transpose(0, 1))
        prefix = self.prefix.expand(grid.shape[0], -1, -1)
        tokens = self.norm(self.blocks(torch.cat([prefix, grid.flatten(2).transpose(1, 2)], 1)))
        cells = tokens[:, self.prefix.shape[1] :].reshape(grid.permute(0, 2, 3, 1).shape)
        ramp = (torch.arange(grid.shape[2])[:, None] + 0.5) / grid.shape[2] * 4 - 2
        rows, columns = cells.mean(2), cells.mean(1)
        # The class token, the mean, and what changes from top to bottom and from left to right.
        summary = [tokens[:, 0], rows.mean(1), (rows * ramp).mean(1), (columns * ramp).mean(1)]
        return functional.log_softmax(self.head(torch.cat(summary, 1)).float(), 1)


def build_transformer(
    lessons: Lessons, course: Course, backbone: str, count: int, recipe: Recipe, steps: Steps
) -> bytes:
    """The network as ONNX, after `count` batches."""
    torch.manual_seed(recipe.seed)
    network = Transformer(backbone, course, pretrained=recipe.pretrained)

    def batch_loss(rng: np.random.Generator, progress: float) -> torch.Tensor:
        grids = next(grids for until, grids in course.grids.items() if progress <= until)
        side = int(rng.choice(grids)) * course.patch
        return cross_entropy(network, *lessons.views(course.batch, side, rng, course.turns))

    def rate_share(name: str) -> float:
        block = re.match(r"blocks\.(\d+)", name)
        return course.lower_by ** (len(network.blocks) - 1 - int(block[1])) if block else 4.0

    settings = recipe.seed, backbone, recipe.pretrained, count
    fit(
        network,
        batch_loss,
        steps=count,
        learning_rate=course.learning_rate,
        checkpoint=steps.given(settings).path(course.name, ".pt"),
        seed=recipe.seed,
        rate_share=rate_share,
    )
    side = 10 * course.patch
    return transformer_to_onnx(network, np.zeros((1, side, side, 3), np.uint8))
