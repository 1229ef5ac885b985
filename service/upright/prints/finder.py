"""Finds the prints on a page: screening, segmentation, a rectangle for each, then its edges."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np

from upright.arrays import Floats, Pixels
from upright.model.runtime import Network
from upright.photo.decode import ANALYSIS_SIDE, Photo
from upright.photo.orientation import Orientation
from upright.photo.resample import to_grey, to_rgb
from upright.prints.borders import with_whole_border
from upright.prints.cores import Core, find_cores
from upright.prints.edges import Fit, fit_to_edges
from upright.prints.inputs import SIDE, screening_input, segmentation_input
from upright.prints.outline import Outline, in_reading_order

_PLAUSIBLE = 0.0
"""The screening network's log-odds from which a page is segmented."""
_MIN_PAGE_SIDE = 32
_WHOLE_PAGE = 0.85
"""A single print that covers this share of the page is the page."""
_MIN_PROBABILITY, _SURE_CORE = 0.75, 0.95
"""The mean probability of a core that is kept, and of one that is beyond doubt."""
_CLEAR_FILL = 0.85
_MIN_CONTRAST = 3.0
"""Below this an outline holds no picture, but bare paper between prints."""
_FITTING_SIDE = 400
"""Edges are fitted where the smallest print is this long, as far as `ANALYSIS_SIDE` allows."""
_TRIM, _FITTING_ERROR = 0.6, 0.3
"""Each side loses the pixels of the scan that blend into the bed, and this many of that decode."""
_VIEWS = (
    Orientation(0),
    Orientation(1),
    Orientation(2, mirrored=True),
    Orientation(3, mirrored=True),
)

_SURE_SCAN = 2.0
_MIN_FILL, _MIN_SUPPORT = 0.92, 0.2
_MAX_OVERLAP, _MAX_UNCLAIMED = 0.03, 0.006
"""An outline is in doubt beyond any of these. See `_is_doubtful`."""


@dataclass(frozen=True)
class Layout:
    outlines: Sequence[Outline] = ()
    """In reading order. There are none on a photo, a page of writing or a blank bed."""
    doubtful: bool = False
    """Whether a print may have been missed or badly outlined."""
    is_empty_bed: bool = False
    """Whether this is a bed or a sheet without any print. It may still have writing on it."""


class PrintFinder:
    def __init__(self, screening: Network, segmentation: Network) -> None:
        self._screening, self._segmentation = screening, segmentation

    def is_plausible_scan(self, pixels: Pixels) -> bool:
        """A quick test that nearly every scan of prints passes, and few photos do."""
        return bool(self._screening(screening_input(pixels)[None])[0] >= _PLAUSIBLE)

    def find(self, page: Photo) -> Layout:
        if min(page.width, page.height) < _MIN_PAGE_SIDE:
            return Layout()
        pixels = page.pixels(3 * SIDE // 2)
        factor = _reduction(page, pixels)
        size = factor * pixels.shape[1], factor * pixels.shape[0]
        covered, cores, is_scan = self._maps(segmentation_input(pixels))
        if (scan_log_odds := float(is_scan[0, 0])) < -_SURE_SCAN:
            return Layout()
        found = find_cores(_probabilities(cores), size)
        kept = [
            core
            for core in found
            if core.probability >= _MIN_PROBABILITY
            and _contrast(core.outline.scaled(1 / factor), pixels) >= _MIN_CONTRAST
        ]
        # Prints that fill the bed look much like one photo, but their seams are unmistakable.
        has_seams = (
            sum(core.probability >= _SURE_CORE and core.fill >= _MIN_FILL for core in kept) > 1
        )
        if scan_log_odds < 0 and not has_seams:
            return Layout(doubtful=len(kept) > 1)
        if not kept:
            is_empty = scan_log_odds >= _SURE_SCAN and not found and covered.max() < 0
            return Layout(doubtful=bool(found), is_empty_bed=bool(is_empty))
        if len(kept) == 1 and kept[0].outline.area >= _WHOLE_PAGE * size[0] * size[1]:
            return Layout()
        fits = _fitted(page, [core.outline for core in kept])
        if not any(_is_clear(core, fit) for core, fit in zip(kept, fits, strict=True)):
            return Layout(doubtful=len(kept) > 1 or scan_log_odds >= _SURE_SCAN)
        doubtful = scan_log_odds < _SURE_SCAN or _is_doubtful(kept, fits, covered, size)
        return Layout(in_reading_order(fit.outline for fit in fits), doubtful)

    def _maps(self, square: Pixels) -> Floats:
        """The network's three maps, averaged over several views unless this is clearly no scan."""
        maps = []
        for view in _VIEWS:
            seen = self._segmentation(np.ascontiguousarray(view.apply(square))[None])[0]
            maps.append(view.inverse().apply(seen.transpose(1, 2, 0)))
            if maps[0][0, 0, 2] < -_SURE_SCAN:
                break
        mean: Floats = np.mean(maps, 0).transpose(2, 0, 1)
        return mean


def _reduction(page: Photo, pixels: Pixels) -> int:
    """The page's pixels for each one of `pixels`. The last row and column may stand for fewer."""
    return round(max(page.width, page.height) / int(max(pixels.shape[:2])))


def _probabilities(log_odds: Floats) -> Floats:
    """At the network's input size."""
    probabilities = 0.5 + 0.5 * np.tanh(log_odds / 2)
    return np.asarray(cv2.resize(probabilities, (SIDE, SIDE)), np.float32)


def _fitted(page: Photo, outlines: Sequence[Outline]) -> list[Fit]:
    longer = max(page.width, page.height)
    smallest = min(max(each.width, each.height) for each in outlines)
    pixels = to_rgb(page.pixels(min(ANALYSIS_SIDE, round(_FITTING_SIDE * longer / smallest))))
    factor = _reduction(page, pixels)
    error = (page.width * page.height) ** 0.5 / factor / SIDE
    fits = [fit_to_edges(pixels, each.scaled(1 / factor), error) for each in outlines]
    trimmed = []
    for fit in fits:
        others = [each.outline for each in fits if each is not fit]
        outline = with_whole_border(pixels, fit.outline, others)
        trimmed.append(
            Fit(outline.scaled(factor).grown(-_TRIM - _FITTING_ERROR * factor), fit.support)
        )
    return trimmed


def _contrast(outline: Outline, pixels: Pixels) -> float:
    """The deviation in grey levels of the outline's middle, too coarsely seen to show a texture."""
    middle = outline.grown(-0.1 * min(outline.width, outline.height)).cut_from(pixels)
    return float(cv2.resize(to_grey(middle), (8, 8), interpolation=cv2.INTER_AREA).std())


def _is_clear(core: Core, fit: Fit) -> bool:
    """An object on a plain ground can pass for a print, but it has no three straight sides."""
    return core.fill >= _CLEAR_FILL and int((fit.support >= _MIN_SUPPORT).sum()) >= 3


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
