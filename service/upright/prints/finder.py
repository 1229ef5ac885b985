"""Finds the prints on a page: screening, segmentation, a rectangle for each, then its edges."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np

from upright.arrays import Floats, Pixels
from upright.model.runtime import Network
from upright.photo.decode import ANALYSIS_SIDE, Photo
from upright.photo.resample import to_rgb
from upright.prints.cores import Core, find_cores
from upright.prints.edges import Fit, fit_to_edges
from upright.prints.inputs import SIDE, screening_input, segmentation_input
from upright.prints.outline import Outline, in_reading_order

_PLAUSIBLE = -2.0
"""The screening network's log-odds from which a page is segmented."""
_MIN_PAGE_SIDE = 32
_WHOLE_PAGE = 0.85
"""A single print that covers this share of the page is the page."""
_MIN_PROBABILITY = 0.75
_FITTING_SIDE = 400
"""Edges are fitted where the smallest print is this long, as far as `ANALYSIS_SIDE` allows."""
_TRIM = 0.75
"""Pixels of that decode that are taken off each side, where the print blends into the bed."""

_SURE_SCAN = 2.0
_MIN_FILL, _MIN_SUPPORT = 0.93, 0.15
_MAX_OVERLAP, _MAX_UNCLAIMED = 0.03, 0.004
"""An outline is in doubt beyond any of these. See `_is_doubtful`."""


@dataclass(frozen=True)
class Layout:
    outlines: Sequence[Outline] = ()
    """In reading order. There are none on a photo, a page of writing or a blank bed."""
    doubtful: bool = False
    """Whether a print may have been missed or badly outlined."""
    is_empty_bed: bool = False


class PrintFinder:
    def __init__(self, screening: Network, segmentation: Network) -> None:
        self._screening, self._segmentation = screening, segmentation

    def is_plausible_scan(self, pixels: Pixels) -> bool:
        """A quick test that nearly every scan of prints passes, and few photos do."""
        return bool(self._screening(screening_input(pixels)[None])[0] >= _PLAUSIBLE)

    def find(self, page: Photo) -> Layout:
        size = page.width, page.height
        if min(size) < _MIN_PAGE_SIDE:
            return Layout()
        covered, cores, is_scan = self._segmentation(segmentation_input(page.pixels(SIDE))[None])[0]
        found = find_cores(_probabilities(cores), size)
        kept = [core for core in found if core.probability >= _MIN_PROBABILITY]
        scan_log_odds = float(is_scan[0, 0])
        if scan_log_odds < 0:
            return Layout(doubtful=len(kept) > 1)
        if not kept:
            is_empty = scan_log_odds >= _SURE_SCAN and not found and covered.max() < 0
            return Layout(doubtful=bool(found), is_empty_bed=bool(is_empty))
        if len(kept) == 1 and kept[0].outline.area >= _WHOLE_PAGE * size[0] * size[1]:
            return Layout()
        fits = _fitted(page, [core.outline for core in kept])
        doubtful = scan_log_odds < _SURE_SCAN or _is_doubtful(kept, fits, covered, size)
        return Layout(in_reading_order(fit.outline for fit in fits), doubtful)


def _probabilities(log_odds: Floats) -> Floats:
    """At the network's input size."""
    probabilities = 0.5 + 0.5 * np.tanh(log_odds / 2)
    return np.asarray(cv2.resize(probabilities, (SIDE, SIDE)), np.float32)


def _fitted(page: Photo, outlines: Sequence[Outline]) -> list[Fit]:
    longer = max(page.width, page.height)
    smallest = min(max(each.width, each.height) for each in outlines)
    pixels = to_rgb(page.pixels(min(ANALYSIS_SIDE, round(_FITTING_SIDE * longer / smallest))))
    factor = round(longer / max(pixels.shape[:2]))
    error = (page.width * page.height) ** 0.5 / factor / SIDE
    fits = (fit_to_edges(pixels, each.scaled(1 / factor), error) for each in outlines)
    return [Fit(outline.grown(-_TRIM).scaled(factor), support) for outline, support in fits]


def _is_doubtful(
    cores: Sequence[Core], fits: Sequence[Fit], covered: Floats, size: tuple[int, int]
) -> bool:
    """Whether a core is no rectangle, a side has no edge, prints overlap, or one seems left out."""
    outlines = [fit.outline for fit in fits]
    unclaimed = (covered > -1).astype(np.uint8)
    for outline in outlines:
        corners = outline.corners * len(covered) / np.array(size) - 0.5
        cv2.fillConvexPoly(unclaimed, corners.round().astype(int), 0)
    unclaimed = cv2.erode(unclaimed, np.ones((3, 3), np.uint8)).astype(np.uint8)
    return bool(
        min(core.fill for core in cores) < _MIN_FILL
        or min(fit.support.min() for fit in fits) < _MIN_SUPPORT
        or any(
            a.overlap(b) > _MAX_OVERLAP * min(a.area, b.area) for a, b in combinations(outlines, 2)
        )
        or unclaimed.mean() > _MAX_UNCLAIMED
    )
