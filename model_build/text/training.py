"""Trains the text network on drawn pages, real pages and photos."""

import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from scipy.ndimage import uniform_filter1d

from model_build.data.corpus import Example, fingerprint
from model_build.networks.export import to_onnx
from model_build.networks.fitting import fit
from model_build.steps import Arrays, Steps
from model_build.text.network import TextNetwork
from model_build.text.patches import STORED, Kind, drawn_patches, page_patches, photo_patches
from upright.arrays import Ints, Pixels
from upright.model.runtime import Network
from upright.text.strokes import PATCH

_PHOTOS = 10_000
_SMALL_SET, _MOST_PASSES = 600, 6
"""The pages of a smaller set are cut several times, at different sizes."""
_BATCH = 86, 28, 14
"""Patches from drawn pages, real pages and photos."""
_RATES = 0.004, 0.0024
"""In the first round and the second. A network that is trained further starts at the second."""
_NEIGHBOURS = 25
_CREDIT = {
    Kind.WRITING: (1, 0, 0, 0, 0, 0),
    Kind.FOREIGN: (0, 0, 0, 0, 0, 1),
    Kind.NOTHING: (0, 0, 0, 0, 1, 0),
    Kind.PAGE: (1, 0.003, 0.003, 0.003, 0.27, 0),
    Kind.PHOTO: (0.03, 0, 0, 0, 1, 0),
    Kind.SIDEWAYS: (0, 1, 0, 1, 0, 0),
    Kind.TWO_WAYS: (1, 0.7, 0, 0.7, 0.5, 0),
    Kind.UPRIGHT_OR_FOREIGN: (0.6, 0, 0, 0, 0, 1),
    Kind.MIRRORED_PAGE: (0.6, 0.003, 0.003, 0.003, 0.27, 1),
}
"""The loss is -log(credit . probabilities). Real pages hold pictures and sideways tables, and
photos hold signs, so their patches get some credit for other classes than the likely one."""
_CREDITS = np.array([_CREDIT[kind] for kind in Kind], np.float32)


def build_text(
    pages: Sequence[Example],
    photos: Sequence[Example],
    steps_count: int,
    seed: int,
    steps: Steps,
    drawn_count: int = 11_000,
    base: bytes | None = None,
) -> bytes:
    """The network as ONNX. `pages` are upright writing, and `photos` are ordinary photos.

    Each of two rounds takes `steps_count` batches. The second mines hard examples.
    Training goes on from `base`, an exported text network, if there is one.
    """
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
    network, steps = TextNetwork(), steps.given(steps_count, zlib.crc32(base or b""))
    evenly = partial(_batch, sources, [np.arange(len(source["kinds"])) for source in sources])
    samples = [evenly(rng)[0][::8].copy() for _ in range(40)]
    if base:
        network.restore(base, torch.from_numpy(np.concatenate(samples)))
    _train(network, evenly, steps_count, _RATES[bool(base)], steps.path("text", ".pt"), seed)
    first = Network(_export(network, samples))
    hard = partial(_batch, sources, [_hard_pool(first, source, rng) for source in sources])
    _train(network, hard, steps_count, _RATES[1], steps.path("text-hard", ".pt"), seed + 1)
    return _export(network, samples)


def _train(
    network: TextNetwork,
    draw: Callable[[np.random.Generator], tuple[Pixels, list[int]]],
    count: int,
    rate: float,
    checkpoint: Path,
    seed: int,
) -> None:
    log_credit = torch.from_numpy(_CREDITS).log()

    def batch_loss(rng: np.random.Generator, progress: float) -> torch.Tensor:
        patches, kinds = draw(rng)
        logs = network.logits(torch.from_numpy(patches)).float().log_softmax(1)
        return -(logs + log_credit[kinds]).logsumexp(1).mean()

    fit(
        network.train(),
        batch_loss,
        steps=count,
        learning_rate=rate,
        checkpoint=checkpoint,
        seed=seed,
        filters=network.filters(),
    )


def _export(network: TextNetwork, samples: list[Pixels]) -> bytes:
    plain = deepcopy(network)
    plain.freeze()
    return to_onnx(plain, "patches", [0], samples, float_layers=1)


def _hard_pool(network: Network, source: Arrays, rng: np.random.Generator) -> Ints:
    """Indices of patches, drawn by how wrong the network is on them and their neighbours.

    Neighbours are from the same page. A page that is wrong throughout would be turned wrongly,
    whereas a single wrong patch is outvoted, and often cannot be read at all.
    """
    margin = (STORED - PATCH) // 2
    middles = source["pixels"][:, margin:-margin, margin:-margin]
    found = np.concatenate(
        [network(middles[start : start + 64].copy()) for start in range(0, len(middles), 64)]
    )
    missed = 1 - (found * (_CREDITS[source["kinds"]] > 0.1)).sum(1)
    weights = (uniform_filter1d(missed.astype(float), _NEIGHBOURS) + 0.1) ** 1.5
    return rng.choice(len(weights), 4 * len(weights), p=weights / weights.sum())


def _batch(
    sources: Sequence[Arrays], pools: Sequence[Ints], rng: np.random.Generator
) -> tuple[Pixels, list[int]]:
    patches, kinds = [], []
    for source, pool, count in zip(sources, pools, _BATCH, strict=True):
        chosen = pool[rng.integers(len(pool), size=count)]
        patches.append(source["pixels"][chosen])
        kinds += source["kinds"][chosen].tolist()
    return _augmented(np.concatenate(patches), rng), kinds


def _augmented(stored: Pixels, rng: np.random.Generator) -> Pixels:
    """Half are only shifted, and so stay sharp. The rest are also scaled, slanted and tilted."""
    count = len(stored)
    linear = np.eye(2) * rng.uniform(0.85, 1.1, (count, 1, 1))
    linear += rng.normal(0, [[0.06, 0.06], [0.03, 0.06]], (count, 2, 2))
    linear += rng.normal(0, 0.1, (count, 1, 1)) * [[0, -1], [1, 0]]
    shifts = rng.integers(-3, 4, (count, 2, 1))
    linear[::2] = np.eye(2)
    offsets = (STORED - 1) / 2 + shifts - linear.sum(2, keepdims=True) * (PATCH - 1) / 2
    patches = np.empty((count, PATCH, PATCH), np.uint8)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    for source, matrix, patch in zip(stored, np.dstack([linear, offsets]), patches, strict=True):
        cv2.warpAffine(source, matrix, (PATCH, PATCH), patch, flags, cv2.BORDER_REPLICATE)
    return patches
