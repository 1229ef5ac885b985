"""Widens an outline to take in the whole of a print's white border.

A picture's edge is far stronger than that of white paper on a white bed, so a side may have been
fitted to it. But a border has one width all round, and the sides that show it speak for the rest.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from upright.arrays import Flags, Floats, Pixels
from upright.prints.edges import sample_across_sides
from upright.prints.outline import Outline

_NARROWEST, _WIDEST = 0.015, 0.13
"""A border's width, as a share of the print's shorter side."""
_SAMPLES = 48
_PAPER_LEVEL, _PAPER_SPREAD = 160, 9.0
"""Paper is at least this light, and half of it lies within this many grey levels along a side."""
_STEP = 2.0
"""The gradient, in grey levels a pixel, at which the paper ends."""
_BLUR = 3
"""Pixels on either side of an edge that are neither picture nor paper."""
_ALIKE = 0.2
"""Two widths that differ by at most this share are one border's."""


class _Band(NamedTuple):
    """The strip of plain paper at one side, in pixels outwards from that side."""

    start: int
    end: int
    has_edge: bool
    """Whether it ends at an edge that is neither another print's nor the page's."""
    is_endless: bool
    """Whether it runs on over bare bed, further than any border does."""

    @property
    def width(self) -> int:
        return self.end - self.start


def with_whole_border(pixels: Pixels, outline: Outline, others: Sequence[Outline]) -> Outline:
    """`outline` and its neighbours `others` are in pixels of the RGB picture `pixels`."""
    shorter = min(outline.width, outline.height)
    bands = _bands(pixels, outline, others, round(_WIDEST * shorter) + 2 * _BLUR)
    widths = [
        band.width
        for band in bands
        if band and band.has_edge and _NARROWEST * shorter <= band.width <= _WIDEST * shorter
    ]
    groups = ([w for w in widths if abs(w - width) <= _ALIKE * width + 1] for width in widths)
    alike = max(groups, key=len, default=[])
    against = sum(band is None or (band.is_endless and band.start >= 0) for band in bands)
    # A page's texture can mimic a border on two sides, so it takes three if none is outlined yet.
    is_outlined = any(band and -band.start >= _NARROWEST * shorter for band in bands)
    if len(alike) < (2 if is_outlined else 3) or len(alike) <= against:
        return outline
    width = float(np.median(alike))
    return outline.grown(np.array([_margin(band, width) if band else 0 for band in bands]))


def _margin(band: _Band, width: float) -> float:
    """How far one side moves out, for a border of this width. It never moves in."""
    if -band.start >= (1 - _ALIKE) * width:
        return 0
    if band.has_edge and abs(band.width - width) <= 2 * _ALIKE * width:
        return max(0, band.end)
    return max(0, min(band.start + width, band.end))


def _bands(
    pixels: Pixels, outline: Outline, others: Sequence[Outline], reach: int
) -> list[_Band | None]:
    _, points, colours = sample_across_sides(pixels, outline, _SAMPLES, reach)
    # The middle half of the samples leaves out dates, mounts and dust.
    ordered = np.sort(colours.reshape(4, _SAMPLES, -1, 3), axis=1).astype(np.float32)
    middle = ordered[:, _SAMPLES // 4 : -_SAMPLES // 4]
    profiles, spreads = middle.mean(1), (middle[:, -1] - middle[:, 0]).max(2)
    is_paper = (profiles.mean(2) >= _PAPER_LEVEL) & (spreads <= _PAPER_SPREAD)
    is_free = ((points >= 0) & (points <= pixels.shape[1::-1])).all(-1)
    for other in others:
        offsets = np.abs((points - (other.x, other.y)) @ other.axes.T)
        is_free &= (offsets > other.side_distances[:2] + _BLUR).any(-1)
    is_free = is_free.reshape(4, _SAMPLES, -1).mean(1) > 0.75
    return [_band(*side, reach) for side in zip(profiles, is_paper, is_free, strict=True)]


def _band(profile: Floats, is_paper: Flags, is_free: Flags, side: int) -> _Band | None:
    """The strip just inside the side, or else the one just outside. `side` is its index."""
    is_step = np.abs(np.gradient(profile, axis=0)).max(1) > _STEP
    is_plain = is_paper & ~is_step
    breaks = np.flatnonzero(~is_plain)
    is_inside = is_paper[side - _BLUR - 1 : side - 1].sum() >= 2
    seeds = range(side - _BLUR, side - 2 * _BLUR, -1) if is_inside else [side + _BLUR]
    seed = next((each for each in seeds if is_plain[each - 1 : each + 2].sum() >= 2), None)
    if seed is None:
        return None
    start = int(max(breaks[breaks < seed], default=-1)) if is_inside else side
    end = int(min(breaks[breaks > seed], default=len(profile)))
    is_endless = end + _BLUR >= len(profile)
    is_own = not is_endless and (is_free[end + _BLUR] or end <= side + 2)
    has_edge = bool(is_own and is_step[end : end + _BLUR].any())
    return _Band(start - side, end + 1 - side, has_edge, is_endless and bool(is_free[-1]))
