"""Trains the text network on drawn pages, real pages and photos."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np
import torch

from model_build.data.corpus import Example, fingerprint
from model_build.networks.export import to_onnx
from model_build.networks.fitting import fit
from model_build.steps import Arrays, Steps
from model_build.text.network import TextNetwork
from model_build.text.patches import STORED, Kind, drawn_patches, page_patches, photo_patches
from upright.arrays import Pixels
from upright.text.sheet import PATCH

_PHOTOS = 10_000
_SMALL_SET, _MOST_PASSES = 600, 6
"""The pages of a smaller set are cut several times, at different sizes."""
_BATCH = 82, 31, 15
"""Patches from drawn pages, real pages and photos."""
_MUON_RATE = 0.02
_CREDIT = {
    Kind.WRITING: (1, 0, 0, 0, 0, 0),
    Kind.FOREIGN: (0, 0, 0, 0, 0, 1),
    Kind.NOTHING: (0, 0, 0, 0, 1, 0),
    Kind.PAGE: (1, 0.003, 0.003, 0.003, 0.2, 0),
    Kind.PHOTO: (0.03, 0, 0, 0, 1, 0),
}
"""The loss is -log(credit . probabilities). Real pages hold pictures and sideways tables, and
photos hold signs, so their patches get some credit for other classes than the likely one."""


def build_text(
    pages: Sequence[Example],
    photos: Sequence[Example],
    steps_count: int,
    seed: int,
    steps: Steps,
    drawn_count: int = 7000,
) -> bytes:
    """The network as ONNX. `pages` are upright writing, and `photos` are ordinary photos."""
    rng = np.random.default_rng(seed)
    pages = [each for each in pages if not each.held_out]
    sizes = Counter(each.data_set for each in pages)
    passes = [min(max(1, round(_SMALL_SET / sizes[each.data_set])), _MOST_PASSES) for each in pages]
    page_paths = [each.path for each in pages]
    photo_paths = [each.path for each in photos if not each.held_out]
    photo_paths = [photo_paths[index] for index in rng.permutation(len(photo_paths))[:_PHOTOS]]
    steps = Steps(steps.folder).given(seed, drawn_count)
    sources = [steps.run("text-drawn", partial(drawn_patches, drawn_count, seed))]
    steps = steps.given(fingerprint(page_paths), fingerprint(photo_paths))
    sources.append(steps.run("text-pages", partial(page_patches, page_paths, passes, seed)))
    sources.append(steps.run("text-photos", partial(photo_patches, photo_paths, seed)))

    torch.manual_seed(seed)
    network = TextNetwork()
    optimisers = [_follow_muon(weight) for weight in network.filters()]
    credit = torch.tensor([_CREDIT[kind] for kind in Kind]).log()

    def batch_loss(rng: np.random.Generator, progress: float) -> torch.Tensor:
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = _MUON_RATE * min(
                1, 100 * progress, 1.3 * (1 - progress)
            )
        patches, kinds = _batch(sources, rng)
        logs = network.logits(torch.from_numpy(patches)).float().log_softmax(1)
        return -(logs + credit[kinds]).logsumexp(1).mean()

    checkpoint = steps.given(steps_count).path("text", ".pt")
    fit(
        network, batch_loss, steps=steps_count, learning_rate=4e-3, checkpoint=checkpoint, seed=seed
    )
    network.freeze()
    samples = [_batch(sources, rng)[0][::8].copy() for _ in range(40)]
    return to_onnx(network, "patches", [0], samples, float_layers=1)


def _follow_muon(weight: torch.Tensor) -> torch.optim.Optimizer:
    """Step `weight` by Muon as soon as it has a gradient, which `fit`'s AdamW then never sees.

    That reaches a given loss in about half the batches.
    """
    optimiser = torch.optim.Muon([weight], weight_decay=0.02, momentum=0.93)

    def step(_: torch.Tensor) -> None:
        optimiser.step()  # type: ignore[no-untyped-call]
        optimiser.zero_grad()

    weight.register_post_accumulate_grad_hook(step)  # type: ignore[no-untyped-call]
    return optimiser


def _batch(sources: Sequence[Arrays], rng: np.random.Generator) -> tuple[Pixels, list[int]]:
    patches, kinds = [], []
    for source, count in zip(sources, _BATCH, strict=True):
        chosen = rng.integers(len(source["kinds"]), size=count)
        patches.append(source["pixels"][chosen])
        kinds += source["kinds"][chosen].tolist()
    return _varied(np.concatenate(patches), rng), kinds


def _varied(stored: Pixels, rng: np.random.Generator) -> Pixels:
    """Half are only shifted, and so stay sharp. The rest are also scaled, slanted and tilted."""
    count = len(stored)
    linear = np.eye(2) * rng.uniform(0.85, 1.1, (count, 1, 1))
    linear += rng.normal(0, [[0.06, 0.06], [0.03, 0.06]], (count, 2, 2))
    shifts = rng.integers(-3, 4, (count, 2, 1))
    linear[::2] = np.eye(2)
    offsets = (STORED - 1) / 2 + shifts - linear.sum(2, keepdims=True) * (PATCH - 1) / 2
    patches = np.empty((count, PATCH, PATCH), np.uint8)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    for source, matrix, patch in zip(stored, np.dstack([linear, offsets]), patches, strict=True):
        cv2.warpAffine(source, matrix, (PATCH, PATCH), patch, flags, cv2.BORDER_REPLICATE)
    return patches
