"""The window features of Serre et al. (A.I. Memo 1697, section 2.1), and the scan over them.

Each 19 x 19 window is masked to 283 pixels, has its best-fit plane subtracted, and is histogram
equalised to the range 0-1. That is done for each window separately, so this scan is the slow one.
"""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from upright.arrays import Floats, Ints, Pixels
from upright.faces.pyramid import Pyramid, Window
from upright.jit import kernel
from upright.model.svm_weights import SvmWeights

SIDE, _SIZE, _PATCH = 19, 283, 31
_INSET = (_PATCH - SIDE) // 2
_BINS = 256
_SCALE = np.float32(0.5 / (_SIZE - 1))
_BLOCK = 64
"""This many windows are equalised side by side, one to a vector lane."""
_BAND = 2048
"""About this many windows have their features in memory at once."""

_DOWN, _ACROSS = np.mgrid[:SIDE, :SIDE] - SIDE // 2
_RADII = (abs(_ACROSS) / 8.5) ** 3 + (abs(_DOWN) / 9.5) ** 3
MASK = np.sort(_RADII, axis=None)[_SIZE - 1] >= _RADII
"""The memo gives only the number of pixels: this is an oval of 17 x 19 with that many."""
_X, _Y = _ACROSS[MASK].astype(np.float32), _DOWN[MASK].astype(np.float32)
_XX, _YY = _X @ _X, _Y @ _Y


class MemoScanner:
    # CBCL's training faces have their eyes 9.9 pixels apart and 11.4 above the mouth.
    window: ClassVar = Window(
        side=SIDE, patch=_PATCH, stride=1, overhang=3, face=26.0, levels_per_octave=4, leeway=0.1
    )
    size: ClassVar = _SIZE

    def __init__(self, layers: SvmWeights) -> None:
        self._layers = layers

    @staticmethod
    def describe(patches: Pixels) -> Floats:
        """Takes bare 19 x 19 windows as well as patches."""
        inset, count = (patches.shape[1] - SIDE) // 2, len(patches)
        by_pixel = patches[:, inset : inset + SIDE, inset : inset + SIDE][:, MASK].T.flatten()
        return _describe(by_pixel, np.zeros(1, np.intp), np.arange(_SIZE) * count, count).T

    def scan(self, pyramid: Pyramid, thresholds: Floats) -> tuple[Ints, Floats]:
        layers = self._layers
        positions, scores = [np.empty((0, 4), np.int32)], [np.empty((0, 2), np.float32)]
        # A rotation by 180 degrees only reverses the features, so opposite ones share them.
        weights = np.stack([layers.linear, layers.linear[::-1]])
        wanted = np.flatnonzero(thresholds[:, 0] < np.inf)
        for base in np.unique(wanted % 2):
            for band, x in bands(pyramid, base):
                for quarters in wanted[wanted % 2 == base]:
                    first = x @ weights[quarters // 2] + layers.linear_bias
                    passed = np.flatnonzero(first > thresholds[quarters, 0])
                    second = layers.quadratic(x.T[:: -1 if quarters > 1 else 1].take(passed, 1).T)
                    kept = second > thresholds[quarters, 1]
                    positions.append(band[passed[kept]])
                    positions[-1][:, 3] = quarters
                    scores.append(np.column_stack([first[passed[kept]], second[kept]]))
        return np.concatenate(positions), np.concatenate(scores, dtype=np.float32)


def bands(pyramid: Pyramid, quarters: int = 0, row_step: int = 1) -> Iterator[tuple[Ints, Floats]]:
    """The positions and features of the windows in every `row_step`-th row, in small batches."""
    for level, (row_count, columns) in enumerate(pyramid.grids()):
        start, pitch, _ = pyramid.table[level]
        places = (_DOWN + _PATCH // 2) * pitch + _ACROSS + _PATCH // 2
        offsets = np.rot90(places, -quarters)[MASK]
        all_rows, height = np.arange(0, row_count, row_step), 1 + _BAND // columns
        for top in range(0, len(all_rows), height):
            rows = all_rows[top : top + height]
            positions = np.full((len(rows), columns, 4), (level, 0, 0, quarters), np.int32)
            positions[..., 1], positions[..., 2] = rows[:, None], np.arange(columns)
            x = _describe(pyramid.pixels, start + rows * pitch, offsets, columns)
            yield positions.reshape(-1, 4), x.T


@kernel
def _describe(pixels: Pixels, starts: Ints, offsets: Ints, run: int) -> Floats:
    """283 x N. Pixel i of the k-th of `run` windows from a start is at start + k + offsets[i]."""
    total = len(starts) * run
    features = np.empty((_SIZE, total), np.float32)
    block = np.zeros((_SIZE, _BLOCK), np.uint8)
    ranks = np.empty((_BINS, _BLOCK), np.int16)
    for first in range(0, total, _BLOCK):
        count, lane = min(_BLOCK, total - first), 0
        while lane < count:
            row, column = divmod(first + lane, run)
            length = min(count - lane, run - column)
            for i in range(_SIZE):
                source = starts[row] + column + offsets[i]
                for k in range(length):
                    block[i, np.uintp(lane + k)] = pixels[np.uintp(source + k)]
            lane += length
        _subtract_planes(block)
        _rank_levels(block, ranks)
        for i in range(_SIZE):
            for k in range(count):
                features[i, np.uintp(first + k)] = np.float32(ranks[block[i, k], k]) * _SCALE
    return features


@kernel
def _subtract_planes(block: Pixels) -> None:
    """Replace each column by mid-grey plus its residual from the best-fit plane."""
    shift, slope_x, slope_y = np.zeros((3, _BLOCK), np.float32)
    for i in range(_SIZE):  # The mask is symmetric, so the plane's three terms are orthogonal.
        for k in range(block.shape[1]):
            value = np.float32(block[i, k])
            shift[k] += value
            slope_x[k] += value * _X[i]
            slope_y[k] += value * _Y[i]
    for k in range(block.shape[1]):
        shift[k] = np.float32(_BINS / 2 + 0.5) - shift[k] / np.float32(_SIZE)
        slope_x[k] /= _XX
        slope_y[k] /= _YY
    for i in range(_SIZE):
        for k in range(block.shape[1]):
            level = np.float32(block[i, k]) - slope_x[k] * _X[i] - slope_y[k] * _Y[i] + shift[k]
            block[i, k] = np.int32(min(max(level, np.float32(0)), np.float32(_BINS - 1)))


@kernel
def _rank_levels(block: Pixels, ranks: Ints) -> None:
    """For each level in each column, twice the mean rank of its pixels, counted from 0.

    With ties sharing their mean rank, a nearly flat window comes out mid-grey. Stretched to black
    and white, it would lie far from all training data, where a quadratic SVM sees faces.
    """
    ranks[:] = 0
    for i in range(_SIZE):
        for k in range(_BLOCK):
            ranks[block[i, k], k] += 1
    darker = np.zeros(_BLOCK, np.int16)
    for level in range(_BINS):
        for k in range(block.shape[1]):
            tied = ranks[level, k]
            ranks[level, k] = 2 * darker[k] + tied - 1
            darker[k] += tied
