"""From a grey picture to faces: scan and verify, straight or aslant."""

import cmath
import math

import numpy as np

from upright.arrays import Floats, Ints, Pixels
from upright.faces.arbitration import arbitrate
from upright.faces.crops import cut_squares
from upright.faces.detections import Detections, boxes_around, centres
from upright.faces.pyramid import Pyramid
from upright.faces.scanner import Scanner
from upright.faces.verifier import Verifier

_PIXELS_PER_CANDIDATE = 400
"""Bounds the verifier's work by the pyramid's area, whatever the picture shows."""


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
        """Possible faces, which may overlap, in a picture of `size`, or a reduced copy of it."""
        pyramid = Pyramid(grey, self.scanner.window, size, min_face)
        spots, boxes, scores = self.candidates(pyramid, floors)
        if self._verifier and len(spots):
            scores, shifts = self._verifier.judge(pyramid.patches(spots))
            boxes = pyramid.boxes(spots, shifts)
        no_landmarks = np.empty((len(spots), 0), complex)
        return Detections(boxes, spots[:, 3] * (-np.pi / 2), scores, no_landmarks)

    def detect_leaning(
        self, grey: Pixels, size: tuple[int, int], min_face: float, floors: Floats, lean: float
    ) -> Detections:
        """The same for heads that lean `lean` radians clockwise from each quarter turn."""
        shrink = self.scanner.window.smallest_face / min_face
        side = math.ceil(shrink * max(size) * (abs(math.cos(lean)) + abs(math.sin(lean))))
        middle, step = complex(*size) / 2, cmath.rect(1 / shrink, lean)
        (square,) = cut_squares(grey, size, np.array([middle]), np.array([step]), side)
        found = self.detect(square, (side, side), min_face * shrink, floors)
        middles = middle + step * (centres(found.boxes) - (1 + 1j) * side / 2)
        boxes = boxes_around(middles, found.boxes[:, 2:] / shrink, lean)
        inside = (abs(middles.real - middle.real) < middle.real) & (
            abs(middles.imag - middle.imag) < middle.imag
        )
        return Detections(boxes, found.rolls + lean, found.scores, found.landmarks)[inside]
