"""A grey picture at every scale, and the geometry of the windows in it.

A window is named by a *spot*: (level, row, column, turn). Row and column count strides, and turn
is the number of clockwise quarter turns that would put its content upright.
"""

from dataclasses import dataclass
from itertools import count

import cv2
import numpy as np

from upright.arrays import Floats, Ints, Pixels
from upright.faces.jit.simd import kernel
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
        self.pixels = np.empty(sum((w + 2 * pad) * (h + 2 * pad) for w, h in sides), np.uint8)
        levels: list[Pixels] = []
        table, start = [], 0
        for index, (width, height) in enumerate(sides):
            levels.append(resize(grey if index < octave else levels[-octave], width, height))
            table.append((start, width + 2 * pad, height + 2 * pad))
            end = start + (width + 2 * pad) * (height + 2 * pad)
            padded = self.pixels[start:end].reshape(height + 2 * pad, -1)
            cv2.copyMakeBorder(levels[-1], pad, pad, pad, pad, cv2.BORDER_REPLICATE, padded)
            start = end
        self.table = np.array(table, np.intp).reshape(-1, 3)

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
