"""Fine-tunes the medium and large scene networks, vision transformers, on photos that are hard."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import timm
import torch
from torch import nn
from torch.nn import functional

from model_build.networks.dataset import PIXEL_DEVIATION, PIXEL_MEAN, SceneDataset, cross_entropy
from model_build.networks.export import transformer_to_onnx
from model_build.networks.fitting import fit
from model_build.recipe import Recipe
from model_build.steps import Steps

_GRID = 16
"""The position embedding has this many patches along a side."""


@dataclass(frozen=True)
class Schedule:
    """How one size of network is trained."""

    name: str
    patch: int
    """The side of the backbone's patches, in pixels."""
    frozen_blocks: int
    batch: int
    rotations: int
    """Each crop appears in a batch at this many rotations."""
    learning_rate: float
    layer_decay: float
    """The factor on the learning rate from each block to the one before it."""
    grids: dict[float, tuple[int, ...]]
    """The patches along a side to draw from, until each share of the training is done."""


MEDIUM = Schedule("medium", 16, 2, 64, 2, 2.5e-4, 0.9, {0.7: (8,), 1: (8, 9, 10)})
LARGE = Schedule("large", 14, 3, 32, 1, 7e-5, 0.85, {0.35: (8,), 0.8: (9, 10), 1: (10, 12, 14)})


class Transformer(nn.Module):
    """Maps RGB bytes, N x side x side x 3, to the log-probabilities of the four rotations.

    The side is any multiple of the patch's.
    """

    def __init__(self, backbone: str, schedule: Schedule, *, pretrained: bool) -> None:
        super().__init__()
        side = _GRID * schedule.patch
        source: Any = timm.create_model(backbone, pretrained=pretrained, img_size=side)
        self.patches = source.patch_embed.proj.requires_grad_(False)
        # The backbone's own scaling of the colours goes into its first layer.
        mean, deviation = (255 * np.mean(source.pretrained_cfg[key]) for key in ("mean", "std"))
        self.patches.bias += self.patches.weight.sum((1, 2, 3)) * (PIXEL_MEAN - mean) / deviation
        self.patches.weight *= PIXEL_DEVIATION / deviation
        positions = source.pos_embed.detach()
        tokens = [each for each in (source.cls_token, source.reg_token) if each is not None]
        self.prefix = nn.Buffer(torch.cat(tokens, 1).detach())
        prefix_positions = positions[:, : -(_GRID**2)]
        self.prefix[:, : prefix_positions.shape[1]] += prefix_positions
        self.positions = nn.Buffer(positions[:, -(_GRID**2) :].mT.reshape(1, -1, _GRID, _GRID))
        self.blocks, self.norm = source.blocks, source.norm
        self.blocks[: schedule.frozen_blocks].requires_grad_(False)
        for block in self.blocks:
            block.attn.fused_attn = False  # On a CPU its gradient takes a third of a step.
        self.head = nn.Linear(4 * source.embed_dim, 4)
        nn.init.zeros_(self.head.weight)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        grid = self.patches((pixels.float().permute(0, 3, 1, 2) - PIXEL_MEAN) / PIXEL_DEVIATION)
        # Bicubic resizing as two products, which ONNX Runtime does far more quickly.
        sizes = grid.shape[2], _GRID
        resizing = functional.interpolate(torch.eye(_GRID)[None, None], sizes, mode="bicubic")[0, 0]
        grid = grid + resizing @ (self.positions @ resizing.transpose(0, 1))
        prefix = self.prefix.expand(grid.shape[0], -1, -1)
        tokens = self.norm(self.blocks(torch.cat([prefix, grid.flatten(2).transpose(1, 2)], 1)))
        cells = tokens[:, self.prefix.shape[1] :].reshape(grid.permute(0, 2, 3, 1).shape)
        ramp = (torch.arange(grid.shape[2])[:, None] + 0.5) / grid.shape[2] * 4 - 2
        rows, columns = cells.mean(2), cells.mean(1)
        # The class token, the mean, and what changes from top to bottom and from left to right.
        summary = [tokens[:, 0], rows.mean(1), (rows * ramp).mean(1), (columns * ramp).mean(1)]
        return functional.log_softmax(self.head(torch.cat(summary, 1)).float(), 1)


def build_transformer(
    dataset: SceneDataset,
    schedule: Schedule,
    backbone: str,
    count: int,
    recipe: Recipe,
    steps: Steps,
) -> bytes:
    """The network as ONNX, after `count` batches."""
    torch.manual_seed(recipe.seed)
    network = Transformer(backbone, schedule, pretrained=recipe.pretrained)

    def batch_loss(rng: np.random.Generator, progress: float) -> torch.Tensor:
        grids = next(grids for until, grids in schedule.grids.items() if progress <= until)
        side = int(rng.choice(grids)) * schedule.patch
        return cross_entropy(network, *dataset.views(schedule.batch, side, rng, schedule.rotations))

    def rate_share(name: str) -> float:
        block = re.match(r"blocks\.(\d+)", name)
        return schedule.layer_decay ** (len(network.blocks) - 1 - int(block[1])) if block else 4.0

    settings = recipe.seed, backbone, recipe.pretrained, count
    fit(
        network,
        batch_loss,
        steps=count,
        learning_rate=schedule.learning_rate,
        checkpoint=steps.given(settings).path(schedule.name, ".pt"),
        seed=recipe.seed,
        rate_share=rate_share,
    )
    side = 10 * schedule.patch
    return transformer_to_onnx(network, np.zeros((1, side, side, 3), np.uint8))
