"""Grey/gradient channels, and the scan of both SVM layers over them.

Each 3 x 3 cell of pixels gives three values that brightness and contrast do not change:

    0  |horizontal gradient| - |vertical gradient|, over the cell's mean gradient
    1  the same for the two diagonals
    2  the cell's grey less that of the 3 x 3 cells around, over their mean gradient, squashed

A rotation by 90 degrees permutes the cells and negates channels 0 and 1. One set of channels
therefore serves all four rotations: the weights are rotated, and not the picture.
"""

from typing import Any, ClassVar

import numpy as np

from upright.arrays import Floats, Ints, Pixels
from upright.faces.pyramid import Pyramid, Window
from upright.jit import kernel
from upright.jit.matmul import COLUMNS, ROWS, matmul
from upright.jit.simd import LANES, add, aligned, distance, load, store, zeros
from upright.model.svm_weights import SvmWeights

_CELL, _CELLS, _CHANNELS = 3, 8, 3
_SIZE = _CHANNELS * _CELLS * _CELLS
_BATCH = 64
_DIAGONAL = np.float32(0.75)
"""The weight of diagonal differences, which span a longer distance."""
_EDGE_GAIN, _CONTRAST_GAIN, _CONTRAST_LIMIT = np.float32(0.7), np.float32(1.2), np.float32(1.3)
"""The channels' scales, on which every trained model depends."""
_NOISE = np.float32(2 * _CELL * _CELL)
"""Added to each cell's gradient, so that noise in flat areas stays small."""


class ChannelScanner:
    window: ClassVar = Window(
        side=24, patch=32, stride=_CELL, overhang=9, face=20.0, levels_per_octave=2, leeway=0.35
    )
    size: ClassVar = _SIZE

    def __init__(self, layers: SvmWeights) -> None:
        features = layers.basis.shape[1]
        width = -(-(features + 1) // COLUMNS) * COLUMNS
        basis = np.pad(layers.basis, ((0, 0), (0, width - features)))
        origin = -layers.mean @ basis
        origin[features] = 1  # The constant term of the quadratic form.
        self._weights = (
            aligned(np.stack([_rotated(layers.linear, quarters) for quarters in range(4)])),
            float(layers.linear_bias),
            aligned(np.stack([_rotated(basis, quarters) for quarters in range(4)])),
            aligned(origin),
            aligned(np.pad(layers.matrix(), ((0, 0), (0, width - features - 1)))),
        )

    @staticmethod
    def describe(patches: Pixels) -> Floats:
        """N x size: the features of upright patches, as the scan computes them."""
        return _describe(patches)

    def scan(self, pyramid: Pyramid, thresholds: Floats) -> tuple[Ints, Floats]:
        """The window positions that pass both layers (N x 4), and their two scores (N x 2).

        `thresholds` is 4 x 2: for each rotation, the score to exceed in layer 1 and in layer 2.
        """
        return _scan(pyramid.pixels, pyramid.table, thresholds, self._weights)


def _rotated(weights: Floats, quarters: int) -> Floats:
    """Weights that score a window needing this rotation as `weights` score it upright."""
    planes = np.rot90(weights.reshape(_CHANNELS, _CELLS, _CELLS, -1), quarters, (1, 2)).copy()
    planes[:2] *= (-1) ** quarters
    return planes.reshape(weights.shape)


@kernel
def _differences(pixels: Pixels, one: int, other: int) -> Any:
    return distance(load(pixels, one, LANES), load(pixels, other, LANES))


@kernel
def _cell_sums(pixels: Pixels, start: int, width: int, rows: int, columns: int) -> Floats:
    """5 x cells: the sums of grey and of |gradient| along four directions."""
    span = columns * _CELL
    strips = np.empty((5, span), np.float32)
    sums = np.empty((5, rows * columns), np.float32)
    for row in range(rows):
        for chunk in range(0, span, LANES):
            x = min(chunk, span - LANES)
            grey = across = down = falling = rising = zeros(LANES)
            for y in range(_CELL):
                above = start + (row * _CELL + y) * width + x + 1
                at, below = above + width, above + 2 * width
                grey = add(grey, load(pixels, at, LANES))
                across = add(across, _differences(pixels, at + 1, at - 1))
                down = add(down, _differences(pixels, below, above))
                falling = add(falling, _differences(pixels, below + 1, above - 1))
                rising = add(rising, _differences(pixels, below - 1, above + 1))
            for index, values in enumerate((grey, across, down, falling, rising)):
                store(strips, index * span + x, values)
        for index in range(5):
            for column in range(columns):
                first = np.uintp(_CELL * column)
                sums[index, np.uintp(row * columns + column)] = (
                    strips[index, first]
                    + strips[index, first + np.uintp(1)]
                    + strips[index, first + np.uintp(2)]
                )
    return sums


@kernel
def _neighbourhoods(values: Floats, columns: int) -> Floats:
    """Sums over 3 x 3 cells of a flat plane, by the index of their top left cell."""
    tall = np.empty(len(values) - 2 * columns, np.float32)
    middle, bottom = values[columns:], values[2 * columns :]
    for i in range(len(tall)):
        tall[i] = values[i] + middle[i] + bottom[i]
    sums = np.empty(len(tall) - 2, np.float32)
    for i in range(len(sums)):
        sums[i] = tall[i] + tall[i + 1] + tall[i + 2]
    return sums


@kernel
def _channels(pixels: Pixels, start: int, width: int, height: int) -> tuple[Floats, Ints, int]:
    """The channels of a padded level, the offsets of a window's features, and cells per row.

    The window at (row, column) has the features planes.flat[row * cells + column + offsets].
    """
    rows, columns = (height - 2) // _CELL, (width - 2) // _CELL
    sums = _cell_sums(pixels, start, width, rows, columns)
    gradient = np.empty(rows * columns, np.float32)
    planes = np.zeros((_CHANNELS, rows * columns + COLUMNS), np.float32)
    for i in range(len(gradient)):
        diagonals = _DIAGONAL * (sums[3, i] + sums[4, i])
        gradient[i] = np.float32(0.25) * (sums[1, i] + sums[2, i] + diagonals) + _NOISE
    for i in range(len(gradient)):
        scale = _EDGE_GAIN / gradient[i]
        planes[0, i] = scale * (sums[1, i] - sums[2, i])
        planes[1, i] = scale * _DIAGONAL * (sums[3, i] - sums[4, i])
    grey, contrast = sums[0, columns + 1 :], planes[2, columns + 1 :]
    greys, gradients = _neighbourhoods(sums[0], columns), _neighbourhoods(gradient, columns)
    for i in range(len(greys)):
        excess = _CONTRAST_GAIN * (np.float32(9) * grey[i] - greys[i])
        contrast[i] = _CONTRAST_LIMIT * excess / (gradients[i] + abs(excess))
    offsets = np.empty(_SIZE, np.intp)
    for k in range(_SIZE):
        channel, y, x = k // (_CELLS * _CELLS), k // _CELLS % _CELLS, k % _CELLS
        offsets[k] = channel * planes.shape[1] + (y + 1) * columns + x + 1
    return planes.reshape(-1), offsets, columns


@kernel
def _describe(patches: Pixels) -> Floats:
    features = np.empty((len(patches), _SIZE), np.float32)
    side = patches.shape[1]
    for i in range(len(patches)):
        planes, offsets, _ = _channels(patches.reshape(-1), i * side * side, side, side)
        for k in range(_SIZE):
            features[i, k] = planes[offsets[k]]
    return features


@kernel
def _second_layer(
    planes: Floats, places: Ints, offsets: Ints, basis: Floats, origin: Floats, matrix: Floats
) -> Floats:
    """Layer 2's scores z' Q z for the windows at the flat indices `places`, a multiple of ROWS."""
    width = len(origin)
    scores = np.empty(len(places), np.float32)
    projected = np.empty((_BATCH, width), np.float32)
    weighted = np.empty_like(projected)
    lines, each = np.arange(max(_SIZE, _BATCH, width)) * width, np.arange(len(matrix))
    for first in range(0, len(places), _BATCH):
        count = min(_BATCH, len(places) - first)
        matmul(planes, places[first:], offsets, basis.reshape(-1), lines, projected[:count])
        for i in range(count):
            for j in range(0, width, LANES):
                at = i * width + j
                store(projected, at, add(load(projected, at, LANES), load(origin, j, LANES)))
        matmul(projected.reshape(-1), lines, each, matrix.reshape(-1), lines, weighted[:count])
        for i in range(count):
            total = np.float32(0)
            for j in range(width):
                total += projected[i, j] * weighted[i, j]
            scores[first + i] = total
    return scores


@kernel
def _scan(pixels: Pixels, table: Ints, thresholds: Floats, weights: Any) -> tuple[Ints, Floats]:
    """Layer 1 scores a whole level at all rotations. Layer 2 scores the windows that pass."""
    linear, linear_bias, basis, origin, matrix = weights
    capacity = 4 * len(pixels) // (_CELL * _CELL)  # Memory that stays untouched costs nothing.
    positions, scores = np.empty((capacity, 4), np.int32), np.empty((capacity, 2), np.float32)
    weight_rows, weight_offsets, found = np.arange(4) * _SIZE, np.arange(_SIZE), 0
    for level, (start, width, height) in enumerate(table):
        planes, offsets, columns = _channels(pixels, start, width, height)
        rows, windows_per_row = (height - 2) // _CELL - _CELLS - 1, columns - _CELLS - 1
        first = np.empty((4, -(-rows * columns // COLUMNS) * COLUMNS), np.float32)
        matmul(linear.reshape(-1), weight_rows, weight_offsets, planes, offsets, first)
        places = np.zeros(rows * columns + ROWS, np.intp)
        for quarters in range(4):
            threshold, passed = np.float32(thresholds[quarters, 0] - linear_bias), 0
            for row in range(rows):
                for place in range(row * columns, row * columns + windows_per_row):
                    places[np.uintp(passed)] = place  # Without a branch, which would mispredict.
                    passed += int(first[quarters, np.uintp(place)] > threshold)
            padded = places[: -(-passed // ROWS) * ROWS]
            second = _second_layer(planes, padded, offsets, basis[quarters], origin, matrix)
            for i in range(passed):
                if second[i] > thresholds[quarters, 1]:
                    positions[found, 0], positions[found, 3] = level, quarters
                    positions[found, 1], positions[found, 2] = divmod(places[i], columns)
                    scores[found, 0] = first[quarters, places[i]] + linear_bias
                    scores[found, 1] = second[i]
                    found += 1
    return positions[:found].copy(), scores[:found].copy()
