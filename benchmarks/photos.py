"""The encoded photos that the speed benchmarks share."""

from pathlib import Path

import numpy as np
from PIL import Image

from model_build.data import scans
from model_build.data.corpus import list_photos, saved_turned
from upright.photo.decode import open_photo
from upright.photo.resample import resize, to_rgb


def spread(folder: Path, count: int) -> list[Path]:
    paths = list_photos(folder)
    return paths[:: max(1, len(paths) // count)][:count]


def turned_photos(folder: Path, count: int) -> list[bytes]:
    """At each turn in rotation, saved again."""
    paths = spread(folder, count)
    return [saved_turned(open_photo(path).pixels(2000), i % 4) for i, path in enumerate(paths)]


def enlarged(path: Path, megapixels: float, needed: int = 0) -> bytes:
    """A 4:3 JPEG with grain, which gives it about the bytes of a camera's."""
    height = round((megapixels * 750_000) ** 0.5)
    pixels = resize(to_rgb(open_photo(path).pixels(2000)), height * 4 // 3, height)
    return saved_turned(scans.add_grain(pixels, 4, np.random.default_rng(0)), needed)


def tiled(tile: Image.Image, across: int, down: int) -> bytes:
    return saved_turned(np.tile(np.asarray(tile), (down, across, 1)), 0)
