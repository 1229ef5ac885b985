"""Fine-tunes the large scene network, a vision transformer, on the photos that are hard."""

import re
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

_PATCH, _GRID = 14, 16
_FIXED_BLOCKS = 3
_BATCH = 32
_LEARNING_RATE, _LOWER_BY = 7e-5, 0.85
"""For the last block, and the factor from each block to the one before it."""


class LargeNetwork(nn.Module):
    """RGB bytes, N x side x side x 3, to log-probabilities of the quarter turns needed.

    The side is any multiple of 14.
    """

    def __init__(self, backbone: str, *, pretrained: bool) -> None:
        super().__init__()
        source: Any = timm.create_model(backbone, pretrained=pretrained, img_size=_GRID * _PATCH)
        width = source.embed_dim
        self.patches = source.patch_embed.proj.requires_grad_(False)
        self.places = nn.Buffer(source.pos_embed.detach().mT.reshape(1, width, _GRID, _GRID))
        self.prefix = nn.Buffer(torch.cat([source.cls_token, source.reg_token], 1).detach())
        self.blocks, self.norm = source.blocks, source.norm
        self.blocks[:_FIXED_BLOCKS].requires_grad_(False)
        for block in self.blocks:
            block.attn.fused_attn = False  # On a CPU its gradient takes a third of a step.
        self.head = nn.Linear(4 * width, 4)
        nn.init.zeros_(self.head.weight)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        grid = self.patches((pixels.float().permute(0, 3, 1, 2) - 114) / 58)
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


def build_large(lessons: Lessons, recipe: Recipe, steps: Steps) -> bytes:
    torch.manual_seed(recipe.seed)
    network = LargeNetwork(recipe.large_backbone, pretrained=recipe.pretrained)

    def batch_loss(rng: np.random.Generator, progress: float) -> torch.Tensor:
        # Small views are cheap, so the larger are kept for the later part of training.
        cells = 8 if progress < 0.35 else rng.choice((9, 10) if progress < 0.8 else (10, 12, 14))
        return cross_entropy(network, *lessons.views(_BATCH, int(cells) * _PATCH, rng))

    def rate_share(name: str) -> float:
        block = re.match(r"blocks\.(\d+)", name)
        return _LOWER_BY ** (len(network.blocks) - 1 - int(block[1])) if block else 4.0

    settings = recipe.seed, recipe.large_backbone, recipe.pretrained, recipe.large_steps
    fit(
        network,
        batch_loss,
        steps=recipe.large_steps,
        learning_rate=_LEARNING_RATE,
        checkpoint=steps.given(settings).path("large", ".pt"),
        seed=recipe.seed,
        rate_share=rate_share,
    )
    return transformer_to_onnx(network, np.zeros((1, 10 * _PATCH, 10 * _PATCH, 3), np.uint8))
