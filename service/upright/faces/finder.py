"""Finds faces with one model: its size limits, thresholds and calibration around the detector."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from upright.arrays import Floats, Pixels
from upright.errors import BadOption
from upright.faces.detections import Detections
from upright.faces.detector import Detector
from upright.faces.refiner import refine, refine_twice
from upright.faces.scanner import SCANNERS
from upright.faces.suppression import non_maximum_suppression
from upright.model.card import Sigmoid
from upright.model.folder import REFINER, VERIFIER, Model
from upright.model.runtime import Network
from upright.options import Effort
from upright.photo.resample import to_grey, to_rgb

OTHER_ROTATION_ODDS = 0.03
"""The prior odds of a face at another rotation than its photo's, against one at the same."""
_ROTATION_PENALTY = -math.log(OTHER_ROTATION_ODDS)
_MAX_LOG_ODDS = 5.0
"""This caps one face's evidence, because however clear it is, the person may be lying down."""
_DEFAULT_MIN_FACE = {"fast": (24, 1 / 40), "thorough": (16, 1 / 60)}
"""A width in pixels, and as a share of the longer side. The larger one applies."""
_LOWEST_MIN_FACE = 8, 160
"""A caller may ask for 8 pixels, or 1/160 of the longer side if that is more."""
_EXTRA_ROLLS, _MIN_ROLLED_FACE = (-math.pi / 6, math.pi / 6), 24
"""`thorough` also searches at these rolls in radians, for faces at least this many pixels wide."""


def min_face_size(
    width: int, height: int, asked: int | None = None, effort: Effort = "fast"
) -> float:
    """The width in pixels of the smallest face to look for in a picture."""
    longer = max(width, height)
    if asked is None:
        pixels, share = _DEFAULT_MIN_FACE[effort]
        return max(pixels, share * longer)
    smallest = max(_LOWEST_MIN_FACE[0], math.ceil(longer / _LOWEST_MIN_FACE[1]))
    if asked < smallest:
        raise BadOption(
            f"min_face_size: {asked} would take too much work on a picture of {width} x {height}. "
            f"The smallest allowed is {smallest}."
        )
    return asked


@dataclass(frozen=True)
class Search:
    min_face: float
    rotation_quarters: frozenset[int]
    """The rotations to search, in clockwise quarters."""
    likely_quarters: frozenset[int] = frozenset()
    """The rotations that get lower thresholds, because the photo may well have them."""
    effort: Effort = "fast"

    def covers(self, other: "Search") -> bool:
        """Whether this search finds all that `other` would."""
        same = replace(self, likely_quarters=other.likely_quarters) == other
        return same and self.likely_quarters >= other.likely_quarters


class FaceFinder:
    def __init__(self, model: Model, networks: Mapping[str, Network]) -> None:
        card = model.card
        verifier = networks[VERIFIER] if card.verifier_sigmoid else None
        self._detector = Detector(SCANNERS[card.window_features](model.layers), verifier)
        self._sigmoid = card.verifier_sigmoid or card.sigmoid
        self._refiner = networks[REFINER] if card.refiner_sigmoids else None
        self._refiner_sigmoids = card.refiner_sigmoids
        sets = card.narrow_gate, card.wide_gate, card.widest_gate  # From strict to lenient.
        self._thresholds = np.array([(each.linear, each.quadratic) for each in sets])
        self._min_odds = np.array([each.verifier_odds if self._refiner else 0 for each in sets])

    def side_needed(self, size: tuple[int, int], min_face: float) -> int:
        """The longer side of the pyramid's first level, or a JPEG's 1/8 scale if that is near."""
        side = math.ceil(max(size) * self._detector.scanner.window.smallest_face / min_face)
        return min(side, max(size) // 8) if max(size) // 8 >= 0.8 * side else side

    def find(self, pixels: Pixels, size: tuple[int, int], search: Search) -> Detections:
        """Faces, best first. A score is the log-odds of a face, if its rotation is the photo's."""
        found = self._detect(to_grey(pixels), size, search)
        if self._refiner is None or not len(found):
            return found
        last_layer = refine if search.effort == "fast" else refine_twice
        found = last_layer(self._refiner, to_rgb(pixels), size, found)
        return _suppressed(_calibrated(found, self._refiner_sigmoids[search.effort]), search)

    def _detect(self, grey: Pixels, size: tuple[int, int], search: Search) -> Detections:
        """Layers 1 to 3. A likely rotation and `thorough` each lower the thresholds by a step."""
        thorough, detector = search.effort == "thorough", self._detector
        leniency = np.array([(each in search.likely_quarters) + thorough for each in range(4)])
        thresholds = self._thresholds[leniency]
        thresholds[[each not in search.rotation_quarters for each in range(4)]] = np.inf
        found = detector.detect(grey, size, search.min_face, thresholds)
        if thorough:
            limits = max(search.min_face, _MIN_ROLLED_FACE), thresholds.clip(self._thresholds[1])
            rolled = (detector.detect_rolled(grey, size, *limits, roll) for roll in _EXTRA_ROLLS)
            found = Detections.joined([found, *rolled])
        found = _calibrated(found, self._sigmoid)
        worth_refining = np.exp(found.scores) >= self._min_odds[leniency[found.rotation_quarters]]
        return _suppressed(found[worth_refining], search)


def _suppressed(found: Detections, search: Search) -> Detections:
    """Sorts best first and suppresses overlaps, with a penalty for the unlikely rotations."""
    unlikely = np.array([quarters not in search.likely_quarters for quarters in range(4)])
    order = (unlikely[found.rotation_quarters] * _ROTATION_PENALTY - found.scores).argsort()
    one_group = np.zeros(len(found), np.int32)
    kept = non_maximum_suppression(
        found.boxes, order, one_group, max_iou=0.3, max_covered=0.6, limit=len(found)
    )
    return found[kept]


def _calibrated(found: Detections, sigmoid: Sigmoid) -> Detections:
    scores = -sigmoid.beta - sigmoid.alpha * found.scores.astype(float)
    return Detections(found.boxes, found.rolls, scores, found.landmarks)


def scores_by_rotation(faces: Detections) -> Floats:
    """3 x 4 rotations: log(1 + sum of odds), log(1 + sum of probabilities), best probability."""
    at_rotation = faces.rotation_quarters == np.arange(4)[:, None]
    odds = np.exp(np.minimum(faces.scores, _MAX_LOG_ODDS)) * at_rotation
    probabilities = odds / (1 + odds)
    sums = np.log1p([odds.sum(1), probabilities.sum(1)])
    return np.array([*sums, probabilities.max(1, initial=0)])
