"""Trains the print finder's two networks, and exports them."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch.nn import functional

from model_build.data.corpus import Example
from model_build.networks.blocks import filters
from model_build.networks.export import to_onnx
from model_build.networks.fitting import fit
from model_build.prints.dataset import ScanDataset
from model_build.prints.networks import ScreeningNetwork, SegmentationNetwork
from model_build.recipe import Recipe
from model_build.steps import Steps
from upright.arrays import Flags, Pixels
from upright.model.folder import PRINTS, SCREENING
from upright.prints.inputs import screening_input

BATCH = 16
SHOWINGS = 3
"""How often the segmentation network sees each composed scan, on average."""
SCAN_SHARE = 0.72
_FLOAT_LAYERS = 3
"""The layers that read the pixels are not quantised."""


def build_print_networks(
    photos: Sequence[Example], pages: Sequence[Example], recipe: Recipe, steps: Steps
) -> dict[str, bytes]:
    """Both networks, by file name. `photos` become prints, and `pages` are what is no scan."""
    scan_count = round(recipe.print_steps * BATCH * SCAN_SHARE / SHOWINGS)
    dataset = ScanDataset(photos, pages, scan_count, recipe.seed, steps)
    steps = steps.given(sorted(recipe.settings_of(PRINTS).items()))
    return {
        PRINTS: build_segmentation(dataset, recipe, steps),
        SCREENING: build_screening(dataset, recipe, steps),
    }


def build_segmentation(dataset: ScanDataset, recipe: Recipe, steps: Steps) -> bytes:
    torch.manual_seed(recipe.seed)
    network = SegmentationNetwork(recipe.backbone, pretrained=recipe.pretrained)
    network.to(memory_format=torch.channels_last)

    def batch_loss(rng: np.random.Generator, _progress: float) -> torch.Tensor:
        pictures, maps, is_scan = dataset.batch(BATCH, SCAN_SHARE, rng)
        return _segmentation_loss(network(torch.from_numpy(pictures)), maps, is_scan)

    fit(
        network,
        batch_loss,
        steps=recipe.print_steps,
        learning_rate=2e-3,
        checkpoint=steps.path("segmentation", ".pt"),
        seed=recipe.seed,
        rate_share=lambda name: 0.4 if name.startswith("encoder") else 1.0,
        filters=filters(network.decoder),
    )
    samples = dataset.batch(100, SCAN_SHARE, np.random.default_rng(recipe.seed))[0]
    return to_onnx(network, "pixels", [], list(samples[:, None]), _FLOAT_LAYERS)


def _segmentation_loss(log_odds: torch.Tensor, maps: Pixels, is_scan: Flags) -> torch.Tensor:
    """Cross-entropy. Rims count most, and above all those where two prints touch."""
    targets = np.ascontiguousarray(maps.transpose(0, 3, 1, 2)) / np.float32(255)
    covered, core = targets[:, 0], targets[:, 1]
    square = np.ones((3, 3), np.uint8)
    near_bed, near_print = (
        np.stack([cv2.dilate(each, square) for each in shares]) for shares in (1 - covered, covered)
    )
    weights = 1 + 3 * near_bed * near_print + (covered - core) * (7 - 4 * near_bed)
    weights[~is_scan] *= 0.3
    entropy = functional.binary_cross_entropy_with_logits
    of_maps = entropy(
        log_odds[:, :2], torch.from_numpy(targets), torch.from_numpy(weights[:, None])
    )
    return of_maps + 0.1 * entropy(log_odds[:, 2, 0, 0], torch.from_numpy(is_scan).float())


def build_screening(dataset: ScanDataset, recipe: Recipe, steps: Steps) -> bytes:
    torch.manual_seed(recipe.seed)
    network = ScreeningNetwork()
    network.to(memory_format=torch.channels_last)

    def inputs(count: int, rng: np.random.Generator) -> tuple[Pixels, Flags]:
        pictures, _, is_scan = dataset.batch(count, 0.5, rng)
        return np.stack([screening_input(picture) for picture in pictures]), is_scan

    def batch_loss(rng: np.random.Generator, _progress: float) -> torch.Tensor:
        pictures, is_scan = map(torch.from_numpy, inputs(2 * BATCH, rng))
        # Decoding costs more than this network, so each picture is shown transposed too.
        log_odds = network(torch.cat([pictures, pictures.transpose(1, 2)]))
        return functional.binary_cross_entropy_with_logits(log_odds, is_scan.repeat(2).float())

    fit(
        network,
        batch_loss,
        steps=max(1, recipe.print_steps * 2 // 3),
        learning_rate=3e-3,
        checkpoint=steps.path("screening", ".pt"),
        seed=recipe.seed,
        filters=filters(network),
    )
    samples = inputs(200, np.random.default_rng(recipe.seed))[0]
    return to_onnx(network, "pixels", [], list(samples[:, None]), float_layers=1)
