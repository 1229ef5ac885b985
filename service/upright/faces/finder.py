"""Looks for faces with one model: sizes, thresholds and calibration around the detector."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from upright.arrays import Floats, Ints, Pixels
from upright.errors import BadOption
from upright.faces.detector import Detections, Detector
from upright.faces.jit.simd import kernel
from upright.faces.scanner import SCANNERS
from upright.faces.verifier import Verifier
from upright.model.folder import VERIFIER, Model
from upright.model.runtime import Network
from upright.photo.resample import to_grey

_MAX_LOG_ODDS = 5.0
"""However clear a face is, its owner may be lying down."""


def min_face_size(width: int, height: int, asked: int | None = None) -> float:
    """The smallest face width to look for in a picture."""
    longer = max(width, height)
    if asked is None:
        return max(24, longer / 40)
    smallest = max(8, math.ceil(longer / 160))
    if asked < smallest:
        raise BadOption(
            f"min_face_size: {asked} would take too much work on a picture of {width} x {height}. "
            f"The smallest allowed is {smallest}."
        )
    return asked


@dataclass(frozen=True, slots=True)
class Faces(Detections):
    log_odds: Floats
    """That each is a face, if its turn is the photo's."""

    def by_turn(self) -> Floats:
        """3 x 4: log(1 + sum of odds), log(1 + sum of probabilities) and the best probability."""
        return _by_turn(self.turns, self.log_odds)


class FaceFinder:
    def __init__(self, model: Model, networks: Mapping[str, Network]) -> None:
        card = model.card
        verifier = Verifier(networks[VERIFIER]) if card.verifier_sigmoid else None
        self._detector = Detector(SCANNERS[card.window_features](model.layers), verifier)
        self._sigmoid = card.verifier_sigmoid or card.sigmoid
        self._wide = card.wide_gate.linear, card.wide_gate.quadratic
        self._narrow = card.narrow_gate.linear, card.narrow_gate.quadratic

    def side_needed(self, size: tuple[int, int], min_face: float) -> int:
        """The longer side of the pyramid's first level, or the quickest decode if that is near."""
        side = math.ceil(max(size) * self._detector.scanner.window.smallest_face / min_face)
        return min(side, max(size) // 8) if max(size) // 8 >= 0.8 * side else side

    def find(
        self, pixels: Pixels, size: tuple[int, int], min_face: float, faint: dict[int, bool]
    ) -> Faces:
        """`faint` holds the turns to search: true for faint faces too, false for clear ones."""
        floors = np.full((4, 2), np.inf)
        for turn, wide in faint.items():
            floors[turn] = self._wide if wide else self._narrow
        found = self._detector.detect(to_grey(pixels), size, min_face, floors)
        log_odds = -self._sigmoid.beta - self._sigmoid.alpha * found.scores
        return Faces(found.boxes, found.turns, found.scores, log_odds)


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
