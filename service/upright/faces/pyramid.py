"""A grey picture at every scale, and the geometry of the windows in it.

A window position is a row of four integers: level, row, column and quarters. Row and column count
strides. Quarters is the clockwise rotation, in units of 90 degrees, that puts its content upright.
"""

from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from upright.arrays import Floats, Ints, Pixels
from upright.jit import kernel
from upright.photo.resample import resize

FACE_WIDTH, FACE_HEIGHT = 0.88, 1.14
"""A typical face's box, in units of its size: the square root of its area."""


@dataclass(frozen=True)
class Window:
    """The shape of the sliding window. Lengths are in pixels of a pyramid level."""

    side: int
    patch: int
    """The side including the context all round, which the features and the verifier need."""
    stride: int
    overhang: int
    """How far a window may stick out of the picture."""
    face: float
    """The size of the face that it frames."""
    levels_per_octave: int
    leeway: float
    """The octaves by which a face may be smaller than `face` and still be found well."""

    @property
    def smallest_face(self) -> float:
        """The width of the narrowest face that one level finds well."""
        return float(FACE_WIDTH * self.face * 2**-self.leeway)

    @property
    def padding(self) -> int:
        return self.overhang + (self.patch - self.side) // 2


class Pyramid:
    """All levels, each padded by repeating its edge, end to end in one array.

    `table` has a row for each level: where it starts in `pixels`, its padded width and height.
    Sides are multiples of the stride, so that a rotated picture has the same windows.
    """

    def __init__(self, grey: Pixels, window: Window, size: tuple[int, int], min_face: float):
        """`grey` may be a reduced copy. `size` and the width `min_face` are at full size."""
        self.window, self.size = window, size
        stride, pad, octave = window.stride, window.padding, window.levels_per_octave
        sides, table, start = [], [], 0
        for index in count():
            strides = window.smallest_face / min_face * 2 ** (-index / octave) / stride
            width, height = (round(side * strides) * stride for side in size)
            if min(width, height) < max(window.side - 2 * window.overhang, window.side // 2):
                break
            sides.append((width, height))
            table.append((start, width + 2 * pad, height + 2 * pad))
            start += (width + 2 * pad) * (height + 2 * pad)
        self.pixels, self.table = np.empty(start, np.uint8), np.array(table, np.intp).reshape(-1, 3)
        for (start, across, down), (width, height) in zip(table[:octave], sides, strict=False):
            padded = self.pixels[start : start + across * down].reshape(down, across)
            padded[pad : pad + height, pad : pad + width] = resize(grey, width, height)
        _fill_levels(self.pixels, self.table, octave, pad)

    def grids(self) -> Ints:
        """Levels x 2: the number of rows and of columns of windows in each level."""
        return (self.table[:, :0:-1] - self.window.patch) // self.window.stride + 1

    def patches(self, positions: Ints) -> Pixels:
        """N x patch x patch: the pixels around each window, rotated upright."""
        return _patches(self.pixels, self.table, positions, self.window.patch, self.window.stride)

    def boxes(self, positions: Ints, shifts: Floats | None = None) -> Floats:
        """N x 4: x, y, width and height of each window's face, in the full picture.

        `shifts` corrects each in its upright patch: right and down in face sizes, then the
        logarithms of the factors for width and height.
        """
        shifts = np.zeros((len(positions), 4), np.float32) if shifts is None else shifts
        window = self.window.stride, self.window.padding, self.window.patch, self.window.face
        return _boxes(self.table, positions, shifts, self.size, window)


@kernel
def _fill_levels(pixels: Pixels, table: Ints, octave: int, pad: int) -> None:
    """Make each level after the first octave from the one twice its size, and pad them all."""
    levels = [pixels[row[0] : row[0] + row[1] * row[2]].reshape(row[2], row[1]) for row in table]
    for index, level in enumerate(levels):
        if index >= octave:
            _shrink(levels[index - octave], level, pad)
        height, width = level.shape
        for y in range(pad, height - pad):
            for x in range(pad):
                level[y, x], level[y, width - 1 - x] = level[y, pad], level[y, width - 1 - pad]
        for y in range(pad):
            top, first, bottom, last = level[y], level[pad], level[-1 - y], level[-1 - pad]
            for x in range(width):
                top[x], bottom[x] = first[x], last[x]


@kernel
def _shrink(source: Pixels, out: Pixels, pad: int) -> None:
    """Interpolate what lies within the padding of `source` into the same part of `out`."""
    rows, downs = _taps(source.shape[0], out.shape[0], pad)
    columns, rights = _taps(source.shape[1], out.shape[1], pad)
    line = np.empty(source.shape[1], np.float32)
    for y in range(len(rows)):
        above, below, target = source[rows[y]], source[rows[y] + np.uintp(1)], out[pad + y, pad:]
        for x in range(len(line)):
            line[x] = above[x] + downs[y] * (np.float32(below[x]) - np.float32(above[x]))
        for x in range(len(columns)):
            left, right = line[columns[x]], line[columns[x] + np.uintp(1)]
            target[x] = np.int32(left + rights[x] * (right - left) + np.float32(0.5))


@kernel
def _taps(old: int, new: int, pad: int) -> tuple[Ints, Floats]:
    """For each new pixel along a side: the old pixel before it, and the weight of the next."""
    places, weights = np.empty(new - 2 * pad, np.uintp), np.empty(new - 2 * pad, np.float32)
    for i in range(len(places)):
        places[i], weights[i] = divmod(pad + (i + 0.5) * (old - 2 * pad) / len(places) - 0.5, 1)
    return places, weights


@kernel
def _patches(pixels: Pixels, table: Ints, positions: Ints, side: int, stride: int) -> Pixels:
    patches, last = np.empty((len(positions), side, side), np.uint8), side - 1
    for i in range(len(patches)):
        level, row, column, quarters = positions[i]
        start, pitch = table[level, 0], table[level, 1]
        across, down = ((1, pitch), (-pitch, 1), (-1, -pitch), (pitch, -1))[quarters]
        corner = start + (row * pitch + column) * stride
        corner += (0, last * pitch, last * pitch + last, last)[quarters]
        for y in range(side):
            for x in range(side):
                patches[i, y, x] = pixels[np.uintp(corner + y * down + x * across)]
    return patches


@kernel
def _boxes(table: Ints, positions: Ints, shifts: Floats, size: Any, window: Any) -> Floats:
    stride, padding, patch, face = window
    boxes = np.empty((len(positions), 4), np.float32)
    for i in range(len(positions)):
        level, row, column, quarters = positions[i]
        right, down = face * shifts[i, 0], face * shifts[i, 1]
        width = face * FACE_WIDTH * np.exp(shifts[i, 2])
        height = face * FACE_HEIGHT * np.exp(shifts[i, 3])
        for _ in range(quarters):
            right, down, width, height = down, -right, height, width
        across_scale = size[0] / (table[level, 1] - 2 * padding)
        down_scale = size[1] / (table[level, 2] - 2 * padding)
        boxes[i, 0] = (column * stride - padding + right + (patch - width) / 2) * across_scale
        boxes[i, 1] = (row * stride - padding + down + (patch - height) / 2) * down_scale
        boxes[i, 2], boxes[i, 3] = width * across_scale, height * down_scale
    return boxes
