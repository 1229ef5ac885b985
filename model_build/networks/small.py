"""Fine-tunes the small scene network, a MobileNet that tells the four rotations apart."""

import numpy as np
import timm
import torch
from torch import nn
from torch.nn import functional

from model_build.networks.dataset import PIXEL_DEVIATION, PIXEL_MEAN, SceneDataset, cross_entropy
from model_build.networks.depthwise import freeze_slow_depthwise
from model_build.networks.distillation import digest
from model_build.networks.export import to_onnx
from model_build.networks.fitting import fit
from model_build.networks.restore import restore
from model_build.recipe import Recipe
from model_build.steps import Steps

_SIDES = 128, 160, 192
_FLOAT_LAYERS = 2
"""In 8 bits, the first two layers would cost more accuracy than all the others together."""
_BATCH = 96


class SmallNetwork(nn.Module):
    """Maps RGB bytes, N x side x side x 3, to the log-probabilities of the four rotations."""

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
        freeze_slow_depthwise(self.tuned)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        scaled = ((pixels.float() - PIXEL_MEAN) * (1 / PIXEL_DEVIATION)).permute(0, 3, 1, 2)
        features = self.tuned(self.fixed(scaled)).mean((2, 3))
        return functional.log_softmax(self.head(features).float(), 1)


def build_small(
    dataset: SceneDataset, earlier: bytes | None, recipe: Recipe, steps: Steps
) -> bytes:
    """Training goes on from the `earlier` network, if there is one."""
    torch.manual_seed(recipe.seed)
    network = SmallNetwork(recipe.backbone, pretrained=recipe.pretrained)
    samples = dataset.views(200, _SIDES[1], np.random.default_rng(recipe.seed))[0]
    if earlier:
        restore(network, earlier, torch.from_numpy(samples))
    network.to(memory_format=torch.channels_last)

    def batch_loss(rng: np.random.Generator, progress: float) -> torch.Tensor:
        # Small views are cheap, so the larger are kept for the later part of training.
        side = _SIDES[0] if progress < 0.65 else int(rng.choice(_SIDES))
        return cross_entropy(network, *dataset.views(_BATCH, side, rng, rotations=4))

    settings = recipe.seed, recipe.backbone, recipe.pretrained, recipe.scene_steps
    fit(
        network,
        batch_loss,
        steps=recipe.scene_steps,
        learning_rate=4e-4 if earlier else 7e-4,
        checkpoint=steps.given(settings, digest(earlier or b"")).path("small", ".pt"),
        seed=recipe.seed,
    )
    return to_onnx(network, "pixels", [1, 2], list(samples[:, None]), _FLOAT_LAYERS)
