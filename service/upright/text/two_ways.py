"""Finds writing that runs across the main direction, such as the heading over a chart's labels.

Amount does not settle such a page: a chart's vertical labels often outnumber all its other words.
"""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from upright.arrays import Floats
from upright.model.runtime import Network
from upright.text.strokes import CELL, PATCH, Level, Position, StrokeMap

_SCREENED, _CONFIRMED, _MOST_WINDOWS = 6, 24, 160
"""Windows: on crossing lines in the overview, on those at finer levels, and on the whole page."""
_SUSPECTED, _SURE = 0.5, 0.7
_BODY_WIDTH = 0.55
"""The share of the page's width that body text spans. A band of labels spans less."""
_AGAINST_LABELS, _AGAINST_BODY = (1, 2), (4, 10)
"""The windows of crossing writing that leave a page open: running downwards, or either way.

Labels and margin notes nearly always run upwards. So writing that runs downwards suggests that it
is itself the upright part. Against body text it takes more than a number stamped in the margin.
"""


def crossing_writing(network: Network, stroke_map: StrokeMap, quarters: int) -> tuple[int, int]:
    """The windows whose writing runs upwards and downwards, once the page is rotated clockwise.

    Both are 0 unless there are enough to put the rotation by `quarters` quarter turns in doubt.
    """

    def classify(level: Level, positions: Sequence[Position]) -> Floats:
        """The probabilities that writing is then upright, upwards, inverted and downwards."""
        found = network(level.cut(positions)) if positions else np.zeros((0, 4))
        return np.roll(found[:, :4], -quarters, 1)

    levels, lines = stroke_map.levels(), stroke_map.line_positions(vertical=quarters % 2 == 0)
    overview, positions = next(levels), list(islice(lines, _SCREENED))
    if not (classify(overview, positions)[:, 1::2].sum(1) > _SUSPECTED).any():
        return 0, 0

    positions += islice(lines, _CONFIRMED - _SCREENED)
    finer = list(islice(levels, 2)) or [overview]
    clearest = np.max([classify(level, positions) for level in finer], 0)
    _, upwards, _, downwards = (clearest > _SURE).sum(0).tolist()

    def reaches(limits: tuple[int, int]) -> bool:
        return bool(downwards >= limits[0] or upwards + downwards >= limits[1])

    def spans_the_page() -> bool:
        level, axis = finer[0], 1 - quarters % 2
        windows = list(islice(stroke_map.positions(level), _MOST_WINDOWS))
        is_main = classify(level, windows)[:, ::2].sum(1) > _SURE
        columns = np.arange(stroke_map.strokes.shape[axis])
        distances = abs(np.reshape(windows, (-1, 2))[is_main, axis, None] - columns)
        return bool((distances <= PATCH / (2 * CELL * level.zoom)).any(0).mean() >= _BODY_WIDTH)

    in_doubt = reaches(_AGAINST_BODY) or (reaches(_AGAINST_LABELS) and not spans_the_page())
    return (upwards, downwards) if in_doubt else (0, 0)
