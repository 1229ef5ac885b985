"""The scene networks' dataset: augmented crops at random rotations, with their targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_lowercase

import cv2
import numpy as np
import torch

from model_build.data import scans
from model_build.data.corpus import Example, without
from model_build.data.thumbnails import Thumbnails
from model_build.steps import Steps
from upright.analysis.scene import turns_in_view
from upright.arrays import Floats, Pixels
from upright.photo.orientation import Orientation
from upright.photo.resample import resize
from upright.photo.transpose import transpose_array

PIXEL_MEAN, PIXEL_DEVIATION = 114, 58
_UPRIGHT = 0.991, 0.003, 0.003, 0.003
"""The smoothed label of an upright photo."""
_TEXTURES, _NEGATIVES = 0.012, 0.08
"""The shares of all views that are plain textures, and photographic negatives."""


@dataclass(frozen=True)
class SceneDataset:
    thumbnails: Thumbnails
    weights: Floats
    """The sampling weight of each picture, which is 0 if it is held out."""
    targets: Floats
    """N x 4: the target probability of each rotation, for the picture as it is filed."""

    @staticmethod
    def of(photos: Sequence[Example], pages: Sequence[Example], steps: Steps) -> "SceneDataset":
        """A page gets a uniform target, unless it is among the photos too.

        Writing cannot be read at this size, and its layout misleads: Arabic starts on the right.
        """
        examples = [*photos, *without(pages, photos)]
        thumbnails = Thumbnails(examples, steps)
        targets = np.full((len(examples), 4), 0.25, np.float32)
        targets[: len(photos)] = _UPRIGHT
        drawn = thumbnails.readable & [not example.held_out for example in examples]
        return SceneDataset(thumbnails, drawn.astype(float), targets)

    def views(
        self, count: int, side: int, rng: np.random.Generator, rotations: int = 1
    ) -> tuple[Pixels, Floats]:
        """count x side x side x 3, and count x 4 targets. Each crop has `rotations` views.

        What the views of a crop have in common cancels in the gradient, which steadies it.
        """
        bounds = self.weights.cumsum()
        views, targets = np.empty((count, side, side, 3), np.uint8), np.empty((count, 4))
        for first in range(0, count, rotations):
            if rng.random() < _TEXTURES:
                crop, target = _texture(side, rng), np.full(4, 0.25)
            else:
                index = int(bounds.searchsorted(rng.uniform(0, bounds[-1])))
                crop, target = _random_view(self.thumbnails[index], side, rng), self.targets[index]
            shown = Orientation.from_exif(int(rng.integers(1, 9)))
            for row in range(first, first + rotations):
                views[row] = transpose_array(crop, shown)
                targets[row, turns_in_view(shown)] = target
                shown = shown.then(Orientation(1))
        return views, targets


def cross_entropy(network: torch.nn.Module, views: Pixels, targets: Floats) -> torch.Tensor:
    return torch.mean(-network(torch.from_numpy(views)) * torch.from_numpy(targets).float()) * 4


def _random_view(thumbnail: Pixels, side: int, rng: np.random.Generator) -> Pixels:
    """A random crop of an upright thumbnail, as an old print or a negative might show it."""
    if rng.random() < 0.2:
        thumbnail = scans.skew(thumbnail, rng.normal(0, 3))
    full = len(thumbnail)
    width, height = (full * (1 - 0.5 * rng.random(2) ** 1.5)).astype(int)
    x, y = rng.integers(full - width + 1), rng.integers(full - height + 1)
    view = thumbnail[y : y + height, x : x + width]
    if rng.random() < 0.12:
        shares = rng.uniform(0.01, 0.1) * rng.uniform(0.6, 1.4, 4)
        shade = rng.integers(225, 256) if rng.random() < 0.8 else rng.integers(30)
        view = scans.add_border(view, tuple(shares), int(shade))
        if rng.random() < 0.3:
            view = scans.skew(view, rng.normal(0, 2))
    view = resize(view, side, side)
    if rng.random() < 0.15:
        w, h = rng.integers(side // 8, side // 2, 2)
        x, y = rng.integers(side - w), rng.integers(side - h)
        view[y : y + h, x : x + w] = rng.integers(60, 200)
    if rng.random() < 0.06:
        _paste_sign(view, rng)
    view = (scans.negative if rng.random() < _NEGATIVES else scans.recolour)(view, rng)
    if rng.random() < 0.1:
        view = np.asarray(cv2.GaussianBlur(view, (0, 0), rng.uniform(0.5, 1.2)), np.uint8)
    if rng.random() < 0.12:
        view = scans.add_grain(view, rng.uniform(2, 10), rng)
    return view


def _paste_sign(view: Pixels, rng: np.random.Generator) -> None:
    """Letters on a board that runs any way, as a book's spine or a banner does."""
    height = round(len(view) * rng.uniform(0.04, 0.16))
    width = min(len(view), round(height * rng.uniform(2, 9)))
    light, dark = rng.integers(170, 256, 3).tolist(), rng.integers(110, size=3).tolist()
    ground, ink = (light, dark) if rng.random() < 0.5 else (dark, light)
    board = np.full((48, 48 * width // height, 3), ground, np.uint8)
    letters = "".join(rng.choice(list(ascii_lowercase + "   ABCDEFGHT"), 40))
    cv2.putText(board, letters, (4, 34), cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.8, 1.4), ink, 2)
    x, y = rng.integers(len(view) - width + 1), rng.integers(len(view) - height + 1)
    rotated = np.rot90(view, int(rng.integers(4)))
    rotated[y : y + height, x : x + width] = resize(board, width, height)


def _texture(side: int, rng: np.random.Generator) -> Pixels:
    """Blank, shaded or noisy: a picture with no way up."""
    cells = rng.choice([1, 2, 3, 8, 24, 64, side])
    noise = rng.normal(0, rng.uniform(0, 70), (cells, cells, 3)) + rng.uniform(0, 255, 3)
    return scans.recolour(resize(noise.clip(0, 255).astype(np.uint8), side, side), rng)
