"""Finds pen and type strokes, and cuts patches around them. Shared by training and serving."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Protocol, cast

import cv2
import numpy as np

from upright.arrays import Floats, Pixels
from upright.once import once
from upright.photo.resample import halve, resize, to_grey

PATCH = 48
"""The side of the network's input, in pixels."""
CELL = 4
"""The side of a cell of the map, in pixels of the overview."""
_DECODES = 200, 512, 1024
_MAX_OVERVIEW = 448
FAINT = 3
"""A cell whose second differences average less than this many grey levels is blank."""
_SAMPLED_ROWS = 10
_REPEATS = 0.8
"""The autocorrelation of a pattern. Pages stay under 0.6 in at least one direction."""
_BARE = 0.1
"""The largest share of cells with strokes in a page's margin."""
_LINE_CELLS, _MIN_LINE = 5, 0.8
"""The length of the shortest line of writing, and its least contrast in root stroke energy."""
_ONE_CELL = np.ones((CELL, CELL), np.uint8)
_NEIGHBOURS = np.ones((3, 3), np.uint8)

Position = tuple[int, int]
"""A window position: the row and column of the cell at its centre."""


class Decodable(Protocol):
    """A photo, or a part of one."""

    def pixels(self, long_side: int, /) -> Pixels: ...


@dataclass(frozen=True)
class Level:
    """A level of the image pyramid: the picture at `zoom` times the overview's size."""

    pixels: Pixels
    scale: int
    """How many times the overview's size `pixels` are: `zoom`, or more."""
    zoom: int

    @property
    def radius(self) -> int:
        """The cells that a patch spans on each side of its middle one."""
        return max(1, PATCH // (2 * CELL * self.zoom))

    def cut(self, positions: Sequence[Position], side: int = PATCH) -> Pixels:
        """Grey squares, N x `side` x `side`, centred on `positions` as far as the edges allow."""
        span, pixels = side * self.scale // self.zoom, self.pixels
        if min(pixels.shape[:2]) < span:
            down, across = (max(0, span - length + 1) // 2 for length in pixels.shape[:2])
            padded = cv2.copyMakeBorder(pixels, down, down, across, across, cv2.BORDER_REPLICATE)
            pixels = cast(Pixels, padded)
        cell, squares = CELL * self.scale, []
        for row, column in positions:
            top = min(max(0, row * cell + (cell - span) // 2), pixels.shape[0] - span)
            left = min(max(0, column * cell + (cell - span) // 2), pixels.shape[1] - span)
            squares.append(pixels[top : top + span, left : left + span])
        stacked = resize(to_grey(np.concatenate(squares)), side, side * len(positions))
        return stacked.reshape(-1, side, side)


class StrokeMap:
    """A grey overview of a picture, under 448 px long, and each cell's stroke energy."""

    def __init__(self, picture: Decodable) -> None:
        self._picture = picture
        grey = to_grey(picture.pixels(_DECODES[0]))
        while max(grey.shape) >= _MAX_OVERVIEW and min(grey.shape) >= 2:
            grey = halve(grey)
        self.overview = grey
        self.strokes: Pixels = np.minimum(_sharpness(grey, 2, 0), _sharpness(grey, 0, 2))
        """Writing is sharp in both directions, whereas ruled lines and most outlines are not."""

    def ink_share(self) -> float:
        """The share of the stroke energy that lies on an even background, like ink on paper."""
        grey = self.overview
        if min(grey.shape) < CELL:
            return 0.0
        middles = np.s_[CELL // 2 : -1 : CELL, CELL // 2 : -1 : CELL]
        light, dark = (
            cv2.morphologyEx(extremes[middles], cv2.MORPH_GRADIENT, _NEIGHBOURS)
            for extremes in (cv2.dilate(grey, _ONE_CELL), cv2.erode(grey, _ONE_CELL))
        )
        ink = cv2.addWeighted(self.strokes, 1, np.minimum(light, dark), -1.5, -2)
        return cv2.norm(ink, cv2.NORM_L2SQR) / max(1, cv2.norm(self.strokes, cv2.NORM_L2SQR))

    def is_pattern(self) -> bool:
        """Whether the picture is periodic both across and down, like wallpaper.

        A table is periodic too, but has bare margins.
        """
        busy = self.strokes >= FAINT
        if np.concatenate([busy[:2], busy[-2:], busy[:, :2], busy[:, -2:]], None).mean() < _BARE:
            return False
        return all(_autocorrelation(grey) > _REPEATS for grey in (self.overview, self.overview.T))

    def levels(self) -> Iterator[Level]:
        """The overview, then levels twice as large in turn. Each is decoded only when asked for."""
        yield Level(self.overview, 1, 1)
        zoom = 2
        for side in _DECODES:
            pixels = self._picture.pixels(side)
            scale = round(max(pixels.shape[:2]) / max(self.overview.shape))
            while zoom <= min(scale, 8):
                yield Level(pixels, scale, zoom)
                zoom *= 2

    def positions(self, level: Level) -> Iterator[Position]:
        """Positions of windows that hardly overlap, in order of falling stroke density."""
        window = (2 * level.radius - 1) | 3
        density = cv2.blur(self._roots, (window, window), borderType=cv2.BORDER_CONSTANT)
        density *= cv2.dilate(self.strokes, _NEIGHBOURS) >= FAINT
        return _peaks(density, level.radius * 5 // 3)

    def line_positions(self, *, vertical: bool) -> Iterator[Position]:
        """Where strokes form a line in this direction and not in the other, clearest first."""
        kernel = np.ones((_LINE_CELLS, 1) if vertical else (1, _LINE_CELLS), np.uint8)
        along, across = (
            cv2.morphologyEx(self._roots, cv2.MORPH_OPEN, each) for each in (kernel, kernel.T)
        )
        lines = cv2.blur(along - across, kernel.shape[::-1]) - _MIN_LINE
        return _peaks(lines, _LINE_CELLS)

    def quadrant_positions(self) -> list[Position]:
        """The densest strokes in each quarter of the picture that has any."""
        density, found = cv2.blur(self._roots, (_LINE_CELLS, _LINE_CELLS)), []
        down, across = (-(-side // 2) for side in density.shape)
        for top, left in product(range(0, len(density), down), range(0, density.shape[1], across)):
            _, most, _, (x, y) = cv2.minMaxLoc(density[top : top + down, left : left + across])
            found += [(top + y, left + x)] * (most**2 >= FAINT)
        return found

    @once
    def _roots(self) -> Floats:
        roots: Floats = np.sqrt(self.strokes, dtype=np.float32)
        return roots


def _peaks(values: Any, radius: int) -> Iterator[Position]:
    """Non-maximum suppression of the positive `values`, which it overwrites."""
    while values.flat[best := int(values.argmax())] > 0:
        position = divmod(best, values.shape[1])
        yield position
        values[around(position, radius)] = 0


def around(position: Position, radius: int) -> tuple[slice, slice]:
    """The cells within `radius` of `position`."""
    row, column = position
    return np.s_[
        max(0, row - radius) : row + radius + 1, max(0, column - radius) : column + radius + 1
    ]


def _autocorrelation(grey: Pixels) -> float:
    """The best correlation of some rows with themselves, shifted by up to half their length."""
    rows, length = grey[:: max(1, len(grey) // _SAMPLED_ROWS)], grey.shape[1] - 2
    if length < 4 * CELL:
        return 0.0
    steps = np.zeros((len(rows), cv2.getOptimalDFTSize(3 * length // 2)), np.float32)
    np.subtract(rows[:, 2:], rows[:, :-2], out=steps[:, :length], dtype=np.float32)
    steps -= cv2.reduce(steps, 0, cv2.REDUCE_AVG)  # Ruled lines are the same in every row.
    spectra = cv2.dft(steps, flags=cv2.DFT_ROWS)
    power = cv2.mulSpectrums(spectra, spectra, cv2.DFT_ROWS, conjB=True)
    sums = cv2.idft(cv2.reduce(power, 0, cv2.REDUCE_SUM), flags=cv2.DFT_SCALE)[0, : length // 2]
    products = sums / (length - np.arange(length // 2))
    return float(products[3:].max() / max(products[0], 1))


def _sharpness(grey: Pixels, across: int, down: int) -> Pixels:
    """Each cell's mean absolute derivative, of these orders."""
    if min(grey.shape) < CELL:
        return np.zeros((1, 1), np.uint8)
    derivative = cv2.Sobel(grey, cv2.CV_16S, across, down, ksize=1)
    return halve(halve(cast(Pixels, cv2.convertScaleAbs(derivative))))
