"""Looks for faces with one model: sizes, thresholds and calibration around the detector."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from upright.arrays import Floats, Ints, Pixels
from upright.errors import BadOption
from upright.faces.arbitration import arbitrate
from upright.faces.detections import Detections
from upright.faces.detector import Detector
from upright.faces.refiner import Refiner
from upright.faces.scanner import SCANNERS
from upright.faces.verifier import Verifier
from upright.jit import kernel
from upright.model.card import Sigmoid
from upright.model.folder import REFINER, VERIFIER, Model
from upright.model.runtime import Network
from upright.options import Effort
from upright.photo.resample import to_grey

ASKEW = 0.03
"""The prior odds of a face at another turn than its photo's, against one at the same turn."""
_MAX_LOG_ODDS = 5.0
"""However clear a face is, its owner may be lying down."""
_SMALLEST = {"fast": (24, 1 / 40), "thorough": (16, 1 / 60)}
"""The default face width: in pixels, or as a share of the longer side if that is more."""
_LEANS = -math.pi / 6, math.pi / 6
_SMALLEST_LEANING = 24
"""Pixels. Heads that lean are sought from this width at least."""


def min_face_size(
    width: int, height: int, asked: int | None = None, effort: Effort = "fast"
) -> float:
    """The smallest face width to look for in a picture."""
    longer = max(width, height)
    if asked is None:
        pixels, share = _SMALLEST[effort]
        return max(pixels, share * longer)
    smallest = max(8, math.ceil(longer / 160))
    if asked < smallest:
        raise BadOption(
            f"min_face_size: {asked} would take too much work on a picture of {width} x {height}. "
            f"The smallest allowed is {smallest}."
        )
    return asked


@dataclass(frozen=True)
class Search:
    min_face: float
    turns: frozenset[int]
    faint: frozenset[int] = frozenset()
    """The turns at which faint faces are sought too, and not only clear ones."""
    effort: Effort = "fast"

    def covers(self, other: "Search") -> bool:
        """Whether it finds all that `other` would."""
        return self.faint >= other.faint and replace(self, faint=other.faint) == other


class FaceFinder:
    def __init__(self, model: Model, networks: Mapping[str, Network]) -> None:
        card = model.card
        verifier = Verifier(networks[VERIFIER]) if card.verifier_sigmoid else None
        self._detector = Detector(SCANNERS[card.window_features](model.layers), verifier)
        self._sigmoid = card.verifier_sigmoid or card.sigmoid
        self._refiner = Refiner(networks[REFINER]) if card.refiner_sigmoids else None
        self._refiner_sigmoids = card.refiner_sigmoids
        gates = card.narrow_gate, card.wide_gate, card.widest_gate
        self._floors = np.array([(gate.linear, gate.quadratic) for gate in gates])
        self._least_odds = np.array([gate.verifier_odds if self._refiner else 0 for gate in gates])

    def side_needed(self, size: tuple[int, int], min_face: float) -> int:
        """The longer side of the pyramid's first level, or the quickest decode if that is near."""
        side = math.ceil(max(size) * self._detector.scanner.window.smallest_face / min_face)
        return min(side, max(size) // 8) if max(size) // 8 >= 0.8 * side else side

    def find(self, pixels: Pixels, size: tuple[int, int], search: Search) -> Detections:
        """Best first. The scores are the log-odds of a face, if its turn is the photo's."""
        found = self._unrefined(to_grey(pixels), size, search)
        if self._refiner is None or not len(found):
            return found
        refine = self._refiner.refine if search.effort == "fast" else self._refiner.refine_twice
        found = _calibrated(refine(pixels, size, found), self._refiner_sigmoids[search.effort])
        return _arbitrated(found, search)

    def _unrefined(self, grey: Pixels, size: tuple[int, int], search: Search) -> Detections:
        """What the layers before the refiner find. Each effort widens the thresholds a step."""
        close = search.effort == "thorough"
        gates = np.array([(turn in search.faint) + close for turn in range(4)])
        floors = self._floors[gates]
        floors[[turn not in search.turns for turn in range(4)]] = np.inf
        found = self._detector.detect(grey, size, search.min_face, floors)
        if close:
            smallest, wide = max(search.min_face, _SMALLEST_LEANING), floors.clip(self._floors[1])
            leaning = (self._detector.detect_leaning(grey, size, smallest, wide, a) for a in _LEANS)
            found = Detections.joined([found, *leaning])
        found = _calibrated(found, self._sigmoid)
        worth_refining = np.exp(found.scores) >= self._least_odds[gates[found.turns]]
        return _arbitrated(found[worth_refining], search)


def _arbitrated(found: Detections, search: Search) -> Detections:
    """Best first, without those that a better one overlaps. Unlikely turns are handicapped."""
    handicaps = np.array([0 if turn in search.faint else -math.log(ASKEW) for turn in range(4)])
    order = (handicaps[found.turns] - found.scores).argsort()
    one_group = np.zeros(len(found), np.int32)
    return found[arbitrate(found.boxes, order, one_group, 0.3, 0.6, len(found))]


def _calibrated(found: Detections, sigmoid: Sigmoid) -> Detections:
    scores = -sigmoid.beta - sigmoid.alpha * found.scores.astype(float)
    return Detections(found.boxes, found.rolls, scores, found.landmarks)


def by_turn(faces: Detections) -> Floats:
    """3 x 4: log(1 + sum of odds), log(1 + sum of probabilities) and the best probability."""
    return _by_turn(faces.turns, faces.scores)


@kernel
def _by_turn(turns: Ints, log_odds: Floats) -> Floats:
    scores = np.zeros((3, 4))
    for i in range(len(turns)):
        odds = np.exp(min(log_odds[i], _MAX_LOG_ODDS))
        scores[0, turns[i]] += odds
        scores[1, turns[i]] += odds / (1 + odds)
        scores[2, turns[i]] = max(scores[2, turns[i]], odds / (1 + odds))
    for turn in range(4):
        scores[0, turn] = np.log1p(scores[0, turn])
        scores[1, turn] = np.log1p(scores[1, turn])
    return scores
