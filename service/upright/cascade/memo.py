"""The memo's window features (section 2.1), and the scan of both SVM layers over them.

Each 19 x 19 window is masked to 283 pixels, has its best-fit plane subtracted, and is histogram
equalised to the range 0-1. That is done for every window apart, so this scan is the slow one.
"""

from typing import ClassVar

import numpy as np

from upright.arrays import Floats, Ints, Pixels
from upright.cascade.layers import Layers
from upright.cascade.pyramid import Pyramid, Window, cut
from upright.cascade.simd import kernel

SIDE, _SIZE, _PATCH = 19, 283, 31
_INSET = (_PATCH - SIDE) // 2
_BINS = 256

_DOWN, _ACROSS = np.mgrid[:SIDE, :SIDE] - SIDE // 2
_RADII = (abs(_ACROSS) / 8.5) ** 3 + (abs(_DOWN) / 9.5) ** 3
MASK = np.sort(_RADII, axis=None)[_SIZE - 1] >= _RADII
"""The memo gives only the number of pixels: this is an oval of 17 x 19 with that many."""
_INSIDE = np.flatnonzero(MASK).astype(np.uintp)
_X, _Y = ((axis[MASK] / np.linalg.norm(axis[MASK])).astype(np.float32) for axis in (_ACROSS, _DOWN))


class MemoScanner:
    window: ClassVar = Window(
        side=SIDE, patch=_PATCH, stride=1, overhang=3, face=24.0, levels_per_octave=4
    )
    size: ClassVar = _SIZE

    def __init__(self, layers: Layers) -> None:
        self._layers = layers

    @staticmethod
    def describe(patches: Pixels) -> Floats:
        """Takes bare 19 x 19 windows as well as patches."""
        inset = (patches.shape[1] - SIDE) // 2
        return _describe(patches[:, inset : inset + SIDE, inset : inset + SIDE].copy())

    def scan(self, pyramid: Pyramid, floors: Floats) -> tuple[Ints, Floats]:
        layers = self._layers
        linear = layers.linear.astype(np.float32)
        spots, scores = [np.empty((0, 4), np.int32)], [np.empty((0, 2), np.float32)]
        for level, (rows, columns) in enumerate(pyramid.grids()):
            start, pitch, _ = pyramid.table[level]
            for turn in np.flatnonzero(floors[:, 0] < np.inf):
                first = _first_layer(pyramid.pixels, start, pitch, rows, columns, turn, linear)
                first += layers.linear_bias
                places = np.argwhere(first > floors[turn, 0])
                for part in np.array_split(places, 1 + len(places) // 8192):
                    passed = np.insert(part, [0, 2], [level, turn], axis=1).astype(np.int32)
                    second = layers.quadratic(self.describe(pyramid.patches(passed)))
                    kept = second > floors[turn, 1]
                    spots.append(passed[kept])
                    scores.append(np.column_stack([first[tuple(part.T)], second])[kept])
        return np.concatenate(spots), np.concatenate(scores, dtype=np.float32)


@kernel
def _equalise(window: Pixels, bins: Ints, shares: Floats, out: Floats) -> None:
    """The features of a flat window. `bins` and `shares` are scratch space."""
    for i in range(_SIZE):
        out[i] = window[_INSIDE[i]]
    mean = slope_x = slope_y = np.float32(0)
    for i in range(_SIZE):  # The mask is symmetric, so the plane's three terms are orthogonal.
        mean += out[i]
        slope_x += out[i] * _X[i]
        slope_y += out[i] * _Y[i]
    shift = np.float32(_BINS / 2 + 0.5) - mean / np.float32(_SIZE)
    for i in range(_SIZE):
        level = np.int32(out[i] - slope_x * _X[i] - slope_y * _Y[i] + shift)
        bins[i] = min(max(level, 0), _BINS - 1)
    shares[:] = 0
    for i in range(_SIZE):
        shares[bins[i]] += np.float32(1)
    darkest = shares[bins.min()]
    scale, total = np.float32(1 / max(_SIZE - darkest, 1)), -darkest
    for i in range(bins.min(), bins.max() + 1):
        total += shares[i]
        shares[i] = total * scale
    for i in range(_SIZE):
        out[i] = shares[bins[i]]


@kernel
def _describe(windows: Pixels) -> Floats:
    features = np.empty((len(windows), _SIZE), np.float32)
    bins, shares = np.empty(_SIZE, np.uint8), np.empty(_BINS, np.float32)
    for i in range(len(windows)):
        _equalise(windows[i].reshape(-1), bins, shares, features[i])
    return features


@kernel
def _first_layer(
    pixels: Pixels, start: int, pitch: int, rows: int, columns: int, turn: int, linear: Floats
) -> Floats:
    responses = np.zeros((rows, columns), np.float32)
    windows = np.empty((columns, SIDE, SIDE), np.uint8)
    for row in range(rows):
        for column in range(columns):
            corner = start + (row + _INSET) * pitch + column + _INSET
            cut(pixels, corner, pitch, turn, windows[column])
        features = _describe(windows)
        for column in range(columns):
            total = np.float32(0)
            for i in range(_SIZE):
                total += features[column, i] * linear[i]
            responses[row, column] = total
    return responses
