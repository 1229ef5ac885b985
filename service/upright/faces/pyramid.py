"""A grey picture at every scale, and the geometry of the windows in it.

A window is named by a *spot*: (level, row, column, turn). Row and column count strides, and turn
is the number of clockwise quarter turns that would put its content upright.
"""

from dataclasses import dataclass
from itertools import count

import numpy as np

from upright.arrays import Floats, Ints, Pixels
from upright.jit import kernel
from upright.photo.resample import resize

FACE_WIDTH, FACE_HEIGHT = 0.88, 1.14
"""A typical face's box, in units of its size: the square root of its area."""


@dataclass(frozen=True)
class Window:
    """Lengths in pixels of a pyramid level."""

    side: int
    patch: int
    """The side with context all round: what the features need and the verifier sees."""
    stride: int
    overhang: int
    """How far a window may stick out of the picture."""
    face: float
    """The size of the face that it frames."""
    levels_per_octave: int
    reach: float
    """The octaves by which a face may be smaller than `face` and still be found well."""

    @property
    def smallest_face(self) -> float:
        """The width of the narrowest face that one level finds well."""
        return float(FACE_WIDTH * self.face * 2**-self.reach)

    @property
    def padding(self) -> int:
        return self.overhang + (self.patch - self.side) // 2


class Pyramid:
    """All levels, each padded by repeating its edge, end to end in one array.

    `table` has a row for each level: where it starts in `pixels`, its padded width and height.
    Sides are multiples of the stride, so that a turned picture has the same windows.
    """

    def __init__(self, grey: Pixels, window: Window, size: tuple[int, int], min_face: float):
        """`grey` may be a reduced copy of a picture of `size`, to which `min_face` refers."""
        self.window, self.size = window, size
        stride, pad, octave = window.stride, window.padding, window.levels_per_octave
        sides = []
        for index in count():
            strides = window.smallest_face / min_face * 2 ** (-index / octave) / stride
            width, height = (round(side * strides) * stride for side in size)
            if min(width, height) < max(window.side - 2 * window.overhang, window.side // 2):
                break
            sides.append((width, height))
        table, start = [], 0
        for width, height in sides:
            table.append((start, width + 2 * pad, height + 2 * pad))
            start += (width + 2 * pad) * (height + 2 * pad)
        self.pixels, self.table = np.empty(start, np.uint8), np.array(table, np.intp).reshape(-1, 3)
        for (start, across, down), (width, height) in zip(table[:octave], sides, strict=False):
            padded = self.pixels[start : start + across * down].reshape(down, across)
            padded[pad : pad + height, pad : pad + width] = resize(grey, width, height)
        _complete(self.pixels, self.table, octave, pad)

    def grids(self) -> Ints:
        """The rows and columns of windows in each level."""
        return (self.table[:, :0:-1] - self.window.patch) // self.window.stride + 1

    def patches(self, spots: Ints) -> Pixels:
        """N x patch x patch, each turned upright."""
        return _patches(self.pixels, self.table, spots, self.window.patch, self.window.stride)

    def boxes(self, spots: Ints, shifts: Floats | None = None) -> Floats:
        """N x 4: x, y, width and height of each window's face, in the full picture.

        `shifts` corrects each in its upright patch: right and down in face sizes, then the
        logarithms of the factors for width and height.
        """
        if shifts is None:
            shifts = np.zeros((len(spots), 4), np.float32)
        w = self.window
        return _boxes(self.table, spots, shifts, self.size, w.stride, w.padding, w.patch, w.face)


@kernel
def _complete(pixels: Pixels, table: Ints, octave: int, pad: int) -> None:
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
    """For each new pixel along a padded side, the old one before it and the way to the next."""
    places, shares = np.empty(new - 2 * pad, np.uintp), np.empty(new - 2 * pad, np.float32)
    for i in range(len(places)):
        places[i], shares[i] = divmod(pad + (i + 0.5) * (old - 2 * pad) / len(places) - 0.5, 1)
    return places, shares


@kernel
def cut(pixels: Pixels, corner: int, pitch: int, turn: int, out: Pixels) -> None:
    """Copy the square at the flat index `corner` into `out`, turned clockwise `turn` times."""
    last = len(out) - 1
    across, down = ((1, pitch), (-pitch, 1), (-1, -pitch), (pitch, -1))[turn]
    corner += (0, last * pitch, last * pitch + last, last)[turn]
    for y in range(len(out)):
        for x in range(len(out)):
            out[y, x] = pixels[np.uintp(corner + y * down + x * across)]


@kernel
def _patches(pixels: Pixels, table: Ints, spots: Ints, patch: int, stride: int) -> Pixels:
    patches = np.empty((len(spots), patch, patch), np.uint8)
    for i in range(len(spots)):
        start, pitch = table[spots[i, 0], 0], table[spots[i, 0], 1]
        corner = start + (spots[i, 1] * pitch + spots[i, 2]) * stride
        cut(pixels, corner, pitch, spots[i, 3], patches[i])
    return patches


@kernel
def _boxes(
    table: Ints,
    spots: Ints,
    shifts: Floats,
    size: tuple[int, int],
    stride: int,
    padding: int,
    patch: int,
    face: float,
) -> Floats:
    boxes = np.empty((len(spots), 4), np.float32)
    for i in range(len(spots)):
        right, down = face * shifts[i, 0], face * shifts[i, 1]
        width = face * FACE_WIDTH * np.exp(shifts[i, 2])
        height = face * FACE_HEIGHT * np.exp(shifts[i, 3])
        for _ in range(spots[i, 3]):
            right, down, width, height = down, -right, height, width
        across_scale = size[0] / (table[spots[i, 0], 1] - 2 * padding)
        down_scale = size[1] / (table[spots[i, 0], 2] - 2 * padding)
        boxes[i, 0] = (spots[i, 2] * stride - padding + right + (patch - width) / 2) * across_scale
        boxes[i, 1] = (spots[i, 1] * stride - padding + down + (patch - height) / 2) * down_scale
        boxes[i, 2], boxes[i, 3] = width * across_scale, height * down_scale
    return boxes
