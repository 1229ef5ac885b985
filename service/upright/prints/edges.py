"""Fits the sides of a rough outline to the edges in the scan, by a Hough transform.

Each side is crossed by short profiles. Every peak of a profile's gradient votes for the lines
through it. The four sides share one angle, and each then takes its best line near the estimate.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from upright.arrays import Floats, Ints, Pixels
from upright.prints.outline import Outline

_PROFILES, _SAMPLES = 40, 4
"""The profiles across each side, and the neighbouring samples that each one averages."""
_SPAN = 0.94
"""The share of a side that is examined. Corners may be rounded or covered by mounts."""
_REACH = 7.0
_DEVIATION = 1.3
"""In units of the estimate's error: how far to search, and the width of the prior on a side."""
_FAINT, _STRONG = 1.5, 40.0
"""Gradients in grey levels a pixel. A vote grows with the logarithm between them, up to 1."""
_BIN = 0.25
_LINE_WIDTH = 0.6
"""In pixels: the resolution of the votes, and how far from a line its edge points scatter."""
_ANGLES = 41
_MIN_VOTES = 0.2
"""A line needs this share of the possible votes. A side without any stays where it was."""
_RIM_STEP = 5.0
"""The page's own rim counts as an edge of this many grey levels."""


class Fit(NamedTuple):
    outline: Outline
    support: Floats
    """For each side, from 0 to 1: the share of the possible votes that its line got."""


def fit_to_edges(pixels: Pixels, rough: Outline, error: float) -> Fit:
    """`rough` is in pixels of the RGB picture `pixels`, and good to about `error` of them."""
    reach = math.ceil(_REACH * error) + 2
    side, along, across, weights = _edge_points(pixels, rough, reach)
    widest = min(0.06, 3 * error / max(rough.width, rough.height) + 0.01)
    slopes = np.linspace(-widest, widest, _ANGLES)
    offsets = np.arange(-reach, reach + _BIN, _BIN)

    bins = np.rint((across - slopes[:, None] * along + reach) / _BIN).astype(int)
    rows = 4 * np.arange(_ANGLES)[:, None] + side
    cells = rows * len(offsets) + bins.clip(0, len(offsets) - 1)
    counts = np.bincount(cells.ravel(), np.tile(weights, _ANGLES), 4 * _ANGLES * len(offsets))
    line = np.exp(-0.5 * (np.arange(-8, 9) * _BIN / _LINE_WIDTH) ** 2) / _PROFILES
    votes = cv2.filter2D(counts.reshape(-1, len(offsets)), -1, line[None]).reshape(_ANGLES, 4, -1)
    votes[..., [0, -1]] = 0
    # A cluttered strip has some votes everywhere, so only what stands out from them counts.
    votes = (votes - np.median(votes, axis=2, keepdims=True)).clip(0)
    prior = 1 / (1 + (offsets / (_DEVIATION * error)) ** 2)

    # The picture's edge inside a border is parallel to the paper's, so it may give the angle.
    best = int((votes.max(2) ** 2).sum(1).argmax())
    chosen = (np.where(votes[best] >= _MIN_VOTES, votes[best], 0) * prior).argmax(1)
    support = votes[best, range(4), chosen]
    margins = np.where(support >= _MIN_VOTES, offsets[chosen], 0)
    slope = slopes[best] if votes[best].max() >= _MIN_VOTES else 0.0
    return Fit(rough.grown(margins, math.degrees(math.atan(slope))), support)


def sample_across_sides(
    pixels: Pixels, outline: Outline, count: int, reach: int
) -> tuple[Floats, Floats, Pixels]:
    """`count` lines across each side, from `reach` pixels inside it to as far outside.

    Returns each line's place along its side, and the x, y and the colour of each of its samples.
    "Along" runs anticlockwise, so that a clockwise lean has a positive slope on every side.
    """
    normals, distances = outline.normals, outline.side_distances
    tangents = normals[:, ::-1] * (1, -1)
    along = np.roll(distances, 1)[:, None] * _SPAN * np.linspace(-1, 1, count)
    across = np.arange(-reach, reach + 1)
    starts = normals[:, None] * distances[:, None, None] + tangents[:, None] * along[..., None]
    points = starts[:, :, None] + normals[:, None, None] * across[:, None] + (outline.x, outline.y)
    points = points.reshape(-1, len(across), 2).astype(np.float32)
    colours = cv2.remap(pixels, points - 0.5, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    return along, points, np.asarray(colours, np.uint8)


def _edge_points(pixels: Pixels, rough: Outline, reach: int) -> tuple[Ints, Floats, Floats, Floats]:
    """For each gradient peak: its side, its place along and out of that side, and its vote."""
    along, points, colours = sample_across_sides(pixels, rough, _PROFILES * _SAMPLES, reach)
    beyond = np.maximum(-points, points - np.array(pixels.shape[1::-1], np.float32))
    outside = (np.maximum(beyond[..., 0], beyond[..., 1]) + 0.5).clip(0, 1)
    samples = np.dstack([colours, _RIM_STEP * outside])
    profiles = cv2.resize(samples, (2 * reach + 1, 4 * _PROFILES), interpolation=cv2.INTER_AREA)

    gradient = np.abs(np.diff(profiles, axis=1)).max(2)
    before, here, after = gradient[:, :-2], gradient[:, 1:-1], gradient[:, 2:]
    profile, at = np.nonzero((here >= before) & (here > after) & (here > _FAINT / 2))
    before, here, after = before[profile, at], here[profile, at], after[profile, at]
    centres = at + 1.5 - reach + (after - before) / (before + here + after)
    weights = np.log1p(np.minimum(here, _STRONG) / _FAINT) / math.log1p(_STRONG / _FAINT)
    middles = along.reshape(-1, _SAMPLES).mean(1)
    return profile // _PROFILES, middles[profile], centres, weights
