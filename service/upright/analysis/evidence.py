"""From evidence to a calibrated posterior over the four turns, and the reason for it.

Each turn gets a weighted sum of its own evidence, and the posterior is their softmax. All turns
share the weights, so none is favoured beforehand.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from upright.arrays import Floats, Ints
from upright.faces.jit.simd import kernel
from upright.model.card import Fusion
from upright.result import Reason

_TELLING = 1.0
"""A lead in log-odds that counts as support for a turn."""
_BACKING = 2.0
"""A lead of the scene that further looks seldom overturn."""
_NEAR_CHANCE = 1.6
"""A confidence below this many times the prior counts as no evidence."""
_MAX_FACE_LOG_ODDS = 5.0
"""However clear a face is, its owner may be lying down."""


@kernel
def face_evidence(turns: Ints, log_odds: Floats) -> Floats:
    """4 x 3, by turn: log(1 + sum of odds), log(1 + sum of probabilities), best probability."""
    evidence = np.zeros((4, 3))
    for i in range(len(turns)):
        odds = np.exp(min(log_odds[i], _MAX_FACE_LOG_ODDS))
        evidence[turns[i], 0] += odds
        evidence[turns[i], 1] += odds / (1 + odds)
        evidence[turns[i], 2] = max(evidence[turns[i], 2], odds / (1 + odds))
    for turn in range(4):
        evidence[turn, 0] = np.log1p(evidence[turn, 0])
        evidence[turn, 1] = np.log1p(evidence[turn, 1])
    return evidence


@dataclass(slots=True)
class Evidence:
    """What is known of one photo so far."""

    fusions: list[Fusion]
    turns: range
    """The turns in question."""
    looks: list[Floats] = field(default_factory=list)
    faces: Floats = field(default_factory=lambda: np.zeros((4, 3)))

    def support(self) -> tuple[list[float], list[float]]:
        """Each turn's log-odds from the faces, and from the scene."""
        fusion = self.fusions[len(self.looks)]
        scene = np.dot(fusion.looks, self.looks).tolist() if self.looks else [0.0] * 4
        return self.faces.dot(fusion.faces).tolist(), scene

    def posterior(self) -> list[float]:
        faces, scene = self.support()
        best = max(faces[turn] + scene[turn] for turn in self.turns)
        odds = [0.0] * 4
        for turn in self.turns:
            odds[turn] = math.exp(faces[turn] + scene[turn] - best)
        total = sum(odds)
        return [value / total for value in odds]

    def scene_backs(self, turn: int) -> bool:
        return self._lead(self.support()[1], turn) >= _BACKING

    def reason_for(self, turn: int) -> Reason:
        faces, scene = (self._lead(support, turn) for support in self.support())
        if min(faces, scene) >= _TELLING:
            return "faces_and_scene"
        return "faces" if faces > scene or not self.looks else "scene"

    def reason_for_doubt(self) -> Reason:
        _, scene = self.support()
        backed = {
            turn
            for turn in self.turns
            if self.faces[turn, 2] >= 0.9 or self._lead(scene, turn) >= _TELLING
        }
        if len(backed) > 1:
            return "conflicting_evidence"
        near_chance = max(self.posterior()) < min(_NEAR_CHANCE / len(self.turns), 0.65)
        return "no_evidence" if near_chance and not backed else "weak_evidence"

    def _lead(self, support: list[float], turn: int) -> float:
        return support[turn] - max(support[other] for other in self.turns if other != turn)
