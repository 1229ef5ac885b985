"""Looks for faces in a photo with one model: sizes, gates and calibration around the detector."""

import math

import numpy as np

from upright.arrays import Floats, Pixels
from upright.errors import BadOption
from upright.faces.detector import Detections, Detector
from upright.faces.scanner import SCANNERS
from upright.faces.verifier import Verifier
from upright.model.folder import VERIFIER, Model
from upright.photo.resample import to_grey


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


class FaceFinder:
    def __init__(self, model: Model) -> None:
        card = model.card
        verifier = Verifier(model.networks[VERIFIER]) if card.verifier_sigmoid else None
        self._detector = Detector(SCANNERS[card.window_features](model.layers), verifier)
        self._sigmoid = card.verifier_sigmoid or card.sigmoid
        self._wide = card.wide_gate.linear, card.wide_gate.quadratic
        self._narrow = card.narrow_gate.linear, card.narrow_gate.quadratic

    def side_needed(self, size: tuple[int, int], min_face: float) -> int:
        """The longer side of the pyramid's first level."""
        return math.ceil(max(size) * self._detector.scanner.window.smallest_face / min_face)

    def find(
        self, pixels: Pixels, size: tuple[int, int], min_face: float, thorough: dict[int, bool]
    ) -> tuple[Detections, Floats]:
        """Detections, and the log-odds of each if its turn is the photo's.

        `thorough` holds the turns to search: true for the wide gate, false for clear faces only.
        """
        floors = np.full((4, 2), np.inf)
        for turn, wide in thorough.items():
            floors[turn] = self._wide if wide else self._narrow
        found = self._detector.detect(to_grey(pixels), size, min_face, floors)
        return found, -self._sigmoid.beta - self._sigmoid.alpha * found.scores
