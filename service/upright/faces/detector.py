"""From a grey picture to faces: scan, verify, arbitrate."""

from dataclasses import dataclass

import numpy as np

from upright.arrays import Floats, Ints, Pixels
from upright.faces.arbitration import arbitrate
from upright.faces.pyramid import Pyramid
from upright.faces.scanner import Scanner
from upright.faces.verifier import Verifier

_PIXELS_PER_CANDIDATE = 400
"""Bounds the verifier's work by the pyramid's area, whatever the picture shows."""


@dataclass(frozen=True, slots=True)
class Detections:
    """Best first."""

    boxes: Floats
    """N x 4: x, y, width, height. They may stick out of the picture."""
    turns: Ints
    scores: Floats
    """The last layer's output, before its sigmoid."""


class Detector:
    def __init__(self, scanner: Scanner, verifier: Verifier | None = None) -> None:
        self.scanner, self._verifier = scanner, verifier

    def candidates(self, pyramid: Pyramid, floors: Floats) -> tuple[Ints, Floats, Floats]:
        """Spots, boxes and scores of layer 2's survivors, less near copies at the same turn."""
        spots, scores = self.scanner.scan(pyramid, floors)
        boxes, second = pyramid.boxes(spots), scores[:, 1]
        limit = 16 + len(pyramid.pixels) // _PIXELS_PER_CANDIDATE
        best = arbitrate(boxes, (-second).argsort(), spots[:, 3].copy(), 0.52, 2.0, limit)
        return spots[best], boxes[best], second[best]

    def detect(
        self, grey: Pixels, size: tuple[int, int], min_face: float, floors: Floats
    ) -> Detections:
        """The faces in a picture of `size`, of which `grey` may be a reduced copy."""
        pyramid = Pyramid(grey, self.scanner.window, size, min_face)
        spots, boxes, scores = self.candidates(pyramid, floors)
        if self._verifier is not None:
            scores, shifts = self._verifier.judge(pyramid.patches(spots))
            boxes = pyramid.boxes(spots, shifts)
        one_group = np.zeros(len(spots), np.int32)
        best = arbitrate(boxes, (-scores).argsort(), one_group, 0.3, 0.6, len(spots))
        return Detections(boxes[best], spots[best, 3], scores[best])
