"""Reads a very long or large page in page-sized sections, since as a whole it shows no type."""

import numpy as np

from upright.arrays import Pixels
from upright.photo.decode import ANALYSIS_SIDE, open_photo
from upright.photo.resample import to_grey
from upright.text.reader import Reader, Reading
from upright.text.strokes import FAINT, StrokeMap

OVERSIZE = 2 * ANALYSIS_SIDE
"""The reader's finest level may not show the type of a page that needs a longer side than this."""
_MOST_SECTIONS = 6
_TELLING = 3.0
"""The margin in log-likelihood from which a section has a say."""


def read_in_sections(reader: Reader, legible: Pixels) -> Reading:
    """The mean scores of the sections with the most strokes, provided that they agree."""
    down, across = (max(1, round(side / ANALYSIS_SIDE)) for side in legible.shape[:2])
    maps = [
        StrokeMap(open_photo(to_grey(np.ascontiguousarray(section))))
        for band in np.array_split(legible, down)
        for section in np.array_split(band, across, 1)
    ]
    maps.sort(key=lambda each: -np.count_nonzero(each.strokes >= FAINT))
    readings = [reader.examine(each) for each in maps[:_MOST_SECTIONS]]
    telling = [each.scores for each in readings if each.margin >= _TELLING]
    abstaining = [each for each in readings if each.abstains]
    if len({int(scores.argmax()) for scores in telling}) > 1:
        return Reading(np.zeros(4), "conflicting_evidence")
    if abstaining and len(abstaining) >= len(telling):
        return abstaining[0]
    return Reading(np.mean(telling, 0) if telling else np.zeros(4))
