"""Finds writing that runs another way than most, such as the heading over a chart's labels.

Amount does not settle such a page: a chart's vertical labels often outnumber all its other words.
"""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from upright.arrays import Flags, Floats
from upright.model.runtime import Network
from upright.text.strokes import CELL, FAINT, PATCH, Level, Position, StrokeMap

_SCREENED, _ON_LINES, _BESIDE_LABELS, _ON_PAGE = 6, 24, 32, 120
"""The most windows that each step classifies."""
_SUSPECTED, _LIKELY, _SURE = 0.5, 0.7, 0.85
_BODY_WIDTH, _BODY_MARGIN, _BAND = 0.55, 0.3, 0.55
"""Shares of the page's width: the least that body text covers, its widest margin, and a band."""
_AGAINST_LABELS, _AGAINST_BODY = (1, 2), (4, 10)
"""The windows of crossing writing that leave a page open: running downwards, or either way.

Labels and margin notes nearly always run upwards. So writing that runs downwards suggests that it
is itself the upright part. Against body text it takes more than a number stamped in the margin.
"""
_MIN_INVERTED, _INVERTED_SHARE = 5, 0.2
"""The windows of inverted writing that leave a page open, and their share of the clear ones."""


class RivalSearch:
    """The search on one page, whose main writing needs `quarters` clockwise quarter turns."""

    def __init__(self, network: Network, stroke_map: StrokeMap, quarters: int) -> None:
        self._network, self._map, self._quarters = network, stroke_map, quarters
        self._axis = 1 - quarters % 2
        """The axis of the stroke map along which the main writing runs."""

    def rival(self, level_read: Level) -> int | None:
        """The further quarter turns that other writing needs, if it is enough to raise a doubt.

        Most pages are cleared by a few windows at `level_read`, which has been decoded already.
        """
        lines = list(islice(self._map.line_positions(vertical=self._axis == 1), _SCREENED))
        found = self._classify(level_read, lines + self._map.quadrant_positions())
        may_cross = (found[:, 1::2].sum(1) > _SUSPECTED).any() or self._may_be_vertical_labels()
        may_be_inverted = (found[len(lines) :, 2] > _SURE).any()
        if not (may_cross or may_be_inverted):
            return None

        levels = list(islice(self._map.levels(), 3))
        finer = levels[1:] or levels
        windows = list(islice(self._map.positions(finer[0]), _ON_PAGE))
        found = self._classify(finer[0], windows)
        upright, _, inverted, _ = (found > _SURE).sum(0)
        if inverted >= max(_MIN_INVERTED, _INVERTED_SHARE * (upright + inverted)):
            return 2
        main = np.reshape(windows, (-1, 2))[found[:, ::2].sum(1) > _LIKELY, self._axis, None]
        distances = abs(main - np.arange(self._map.strokes.shape[self._axis]))
        covered = (distances <= PATCH / (2 * CELL * finer[0].zoom)).any(0)
        return self._crossing(finer, covered) if may_cross else None

    def _crossing(self, levels: list[Level], covered: Flags) -> int | None:
        """`covered` tells for each cell along the main writing whether any line reaches there."""
        margin = max(covered.argmax(), covered[::-1].argmax()) / len(covered)
        is_body = covered.mean() >= _BODY_WIDTH and margin <= _BODY_MARGIN
        lines = list(islice(self._map.line_positions(vertical=self._axis == 1), _ON_LINES))
        found = np.max([self._classify(level, lines) for level in levels], 0)
        if is_body:  # A window that any level reads as main writing lies within the body.
            counts = (found[found[:, 0] < _SUSPECTED] > _SURE).sum(0)
        else:
            beside = (at for at in self._map.positions(levels[-1]) if not covered[at[self._axis]])
            others = self._classify(levels[-1], islice(beside, _BESIDE_LABELS))
            counts = np.maximum((found > _LIKELY).sum(0), (others > _SURE).sum(0))
        _, upwards, _, downwards = counts
        least_downwards, least = _AGAINST_BODY if is_body else _AGAINST_LABELS
        if downwards < least_downwards and upwards + downwards < least:
            return None
        return 1 if upwards > downwards else 3

    def _classify(self, level: Level, positions: Iterable[Position]) -> Floats:
        """The probabilities that writing is upright, upwards, inverted and downwards."""
        windows = list(positions)
        found = self._network(level.cut(windows)) if windows else np.zeros((0, 4))
        return np.roll(found[:, :4], -self._quarters, 1)

    def _may_be_vertical_labels(self) -> bool:
        """Whether the main writing is vertical, and four fifths of the strokes lie in a band."""
        if self._axis == 1:
            return False
        energy = np.cumsum((self._map.strokes * (self._map.strokes >= FAINT)).sum(1))
        first, last = np.searchsorted(energy, energy[-1] * np.array([0.1, 0.9]))
        return bool(last - first < _BAND * len(energy))
