"""Applies a prior to a region's likelihoods, and names the reason for the outcome."""

import math
from collections.abc import Sequence

from upright.analysis.evidence import ZEROS, Kind, RegionEvidence, Row, add_rows
from upright.options import Options
from upright.result import Reason

_CAMERA_PRIOR = 0.9
"""The share of a camera's photos that are taken to be upright already."""
_SUPPORTING = 1.0
"""The lead in log-odds from which one kind of evidence counts as support for a rotation."""
_DECISIVE = 2.0
"""A lead in log-odds that further tiers seldom overturn."""
_CLEAR_FACE = 0.9
_NEAR_CHANCE = 1.6
"""A confidence below this many times an even share counts as no evidence."""


def prior_for(options: Options, from_camera: bool, given: Row | None = None) -> Row:
    """The prior weight of each rotation: `given`, or else from the options and the camera.

    With `turns=2`, the sideways rotations have the weight 0.
    """
    if given is None:
        upright = options.prior_upright
        if upright == "auto":
            upright = _CAMERA_PRIOR if from_camera else None
        odds = 1.0 if upright is None else upright * (options.turns - 1) / (1 - upright)
        given = odds, 1.0, 1.0, 1.0
    return given if options.turns == 4 else (given[0], 0.0, given[2], 0.0)


class Posterior:
    """The probability of each rotation of one region: its prior times its likelihood."""

    def __init__(self, evidence: RegionEvidence, prior: Row) -> None:
        self.evidence = evidence
        if evidence.abstains:
            prior = [float(weight > 0) for weight in prior]
        self._possible = [quarters for quarters in range(4) if prior[quarters] > 0]
        self._log_prior = [math.log(weight) if weight > 0 else 0.0 for weight in prior]
        self.probabilities = self._softmax(add_rows(self._log_prior, *evidence.support.values()))
        self.confidence = max(self.probabilities)
        self.quarters = self.probabilities.index(self.confidence)
        """The most probable rotation."""

    def is_settled(self, threshold: float) -> bool:
        """Whether no more evidence is needed. Neither the prior nor faces can settle it alone."""
        has_evidence = bool(self.evidence.support)
        return has_evidence and self.confidence >= threshold and not self._rests_on_faces()

    def best_guess(self) -> int:
        """The rotation with the greatest likelihood, whatever the prior."""
        return max(self._possible, key=self.evidence.log_likelihoods.__getitem__)

    def reason_for(self, quarters: int) -> Reason:
        leads = {kind: self._lead_of(kind, quarters) for kind in self.evidence.support}
        strongest: Kind = max(leads, key=leads.__getitem__, default="faces")
        if leads.get("text", 0) >= _DECISIVE:
            return "text"
        if min(leads.get("faces", 0), leads.get("scene", 0)) >= _SUPPORTING:
            return "faces_and_scene"
        return strongest

    def reason_undecided(self) -> Reason:
        if self.evidence.abstains:
            return self.evidence.abstains
        supported = {
            quarters
            for quarters in self._possible
            if self.evidence.best_faces[quarters] >= _CLEAR_FACE
            or max(self._lead_of("scene", quarters), self._lead_of("text", quarters)) >= _SUPPORTING
        }
        if len(supported) > 1:
            return "conflicting_evidence"
        without_prior = max(self._softmax(self.evidence.log_likelihoods))
        near_chance = without_prior < min(_NEAR_CHANCE / len(self._possible), 0.65)
        return "no_evidence" if near_chance and not supported else "weak_evidence"

    def _rests_on_faces(self) -> bool:
        """A clear face that nothing else supports may belong to someone who is lying down."""
        if self._lead_of("faces", self.quarters) < _SUPPORTING:
            return False
        others = (row for kind, row in self.evidence.support.items() if kind != "faces")
        return self._lead(add_rows(self._log_prior, *others), self.quarters) < _DECISIVE

    def _lead_of(self, kind: Kind, quarters: int) -> float:
        return self._lead(self.evidence.support.get(kind, ZEROS), quarters)

    def _lead(self, row: Row, quarters: int) -> float:
        return row[quarters] - max(row[other] for other in self._possible if other != quarters)

    def _softmax(self, logits: Row) -> list[float]:
        best = max(logits[quarters] for quarters in self._possible)
        odds = [math.exp(logits[q] - best) if q in self._possible else 0.0 for q in range(4)]
        total = sum(odds)
        return [value / total for value in odds]


def pooled(regions: Sequence[Posterior]) -> list[float]:
    """A page's probabilities: the mean of its regions', so it is sure only if all of them are."""
    return [total / len(regions) for total in add_rows(*(each.probabilities for each in regions))]


def disagree(regions: Sequence[Posterior]) -> bool:
    return len({each.best_guess() for each in regions if each.confidence > 0.5}) > 1
