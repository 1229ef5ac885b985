"""Layers 1 to 3: scan a pyramid with both SVMs, suppress near copies, and verify what is left."""

import cmath
import math
from dataclasses import dataclass

import numpy as np

from upright.arrays import Floats, Ints, Pixels
from upright.faces.crops import cut_squares
from upright.faces.detections import Detections, boxes_around, centres
from upright.faces.pyramid import Pyramid
from upright.faces.scanner import Scanner
from upright.faces.suppression import non_maximum_suppression
from upright.faces.verifier import verify
from upright.model.runtime import Network

_MIN_CANDIDATES, _PIXELS_PER_CANDIDATE = 16, 400
"""These bound the verifier's work by the pyramid's area, whatever the picture shows."""


@dataclass(frozen=True)
class Detector:
    """Its methods take `thresholds` as `ChannelScanner.scan` does, and sizes as `Pyramid` does."""

    scanner: Scanner
    verifier: Network | None = None

    def candidates(self, pyramid: Pyramid, thresholds: Floats) -> tuple[Ints, Floats, Floats]:
        """The positions, boxes and layer 2 scores of the best distinct windows, best first."""
        positions, both_scores = self.scanner.scan(pyramid, thresholds)
        boxes, scores, quarters = pyramid.boxes(positions), both_scores[:, 1], positions[:, 3]
        limit = _MIN_CANDIDATES + len(pyramid.pixels) // _PIXELS_PER_CANDIDATE
        kept = non_maximum_suppression(
            boxes, (-scores).argsort(), quarters.copy(), max_iou=0.52, max_covered=2.0, limit=limit
        )
        return positions[kept], boxes[kept], scores[kept]

    def detect(
        self, grey: Pixels, size: tuple[int, int], min_face: float, thresholds: Floats
    ) -> Detections:
        """Possible faces, which may overlap, with the raw scores of the last layer."""
        pyramid = Pyramid(grey, self.scanner.window, size, min_face)
        positions, boxes, scores = self.candidates(pyramid, thresholds)
        if self.verifier and len(positions):
            scores, shifts = verify(self.verifier, pyramid.patches(positions))
            boxes = pyramid.boxes(positions, shifts)
        no_landmarks = np.empty((len(positions), 0), complex)
        return Detections(boxes, positions[:, 3] * (-np.pi / 2), scores, no_landmarks)

    def detect_rolled(
        self, grey: Pixels, size: tuple[int, int], min_face: float, thresholds: Floats, roll: float
    ) -> Detections:
        """Runs `detect` on a rotated copy, for heads that lean a further `roll` radians."""
        scale = self.scanner.window.smallest_face / min_face
        side = math.ceil(scale * max(size) * (abs(math.cos(roll)) + abs(math.sin(roll))))
        centre, step = complex(*size) / 2, cmath.rect(1 / scale, roll)
        (square,) = cut_squares(grey, size, np.array([centre]), np.array([step]), side)
        found = self.detect(square, (side, side), min_face * scale, thresholds)
        offsets = step * (centres(found.boxes) - (1 + 1j) * side / 2)
        boxes = boxes_around(centre + offsets, found.boxes[:, 2:] / scale, roll)
        inside = (abs(offsets.real) < centre.real) & (abs(offsets.imag) < centre.imag)
        return Detections(boxes, found.rolls + roll, found.scores, found.landmarks)[inside]
