"""From the stages' scores to a calibrated posterior over the four turns, and the reason for it.

Each turn gets its prior's logarithm and a weighted sum of its own scores, and the posterior is the
softmax of the four totals. All turns share the weights, so only the prior can favour one.
"""

import math
from collections.abc import Sequence
from typing import Literal

from upright.model.card import Stage
from upright.result import Reason

Row = Sequence[float]
"""A value for each of 0, 1, 2 and 3 clockwise quarter turns."""
Kind = Literal["scene", "faces", "text"]

_TELLING = 1.0
"""A lead in log-odds that counts as support for a turn."""
_BACKING = 2.0
"""A lead that further stages seldom overturn."""
_NEAR_CHANCE = 1.6
"""A confidence below this many times an even share counts as no evidence."""
_NOTHING: Row = (0.0,) * 4


class Evidence:
    """What is known of one picture so far."""

    def __init__(self, turns: int = 4, prior_upright: float | None = None) -> None:
        self.turns = range(0, 4, 4 // turns)
        self.scores: dict[str, Sequence[Row]] = {}
        self._kinds: dict[str, Kind] = {}
        self._support: dict[Kind, list[float]] = {}
        self._prior = [0.0] * 4
        if prior_upright is not None:
            self._prior[0] = math.log(prior_upright * (turns - 1) / (1 - prior_upright))
        self.posterior = self._softmax(self._prior)
        self.doubt = math.inf
        """The probability that the likeliest turn is wrong, or more if that cannot be trusted."""

    def add(self, stage: Stage, scores: Sequence[Row]) -> None:
        """Take in a stage's scores, and weigh all that are known by that stage's weights."""
        self.scores[stage.name], self._kinds[stage.name] = scores, stage.kind
        self._support = {}
        for name, rows in self.scores.items():
            support = self._support.setdefault(self._kinds[name], [0.0] * 4)
            for weight, row in zip(stage.weights.get(name, ()), rows, strict=False):
                for turn in self.turns:
                    support[turn] += weight * row[turn]
        self.posterior = self._softmax(_total(self._prior, *self._support.values()))
        self.doubt = math.inf if self._rests_on_a_face() else 1 - max(self.posterior)

    def best_guess(self) -> int:
        """The likeliest turn, whatever the prior."""
        return max(self.turns, key=_total(_NOTHING, *self._support.values()).__getitem__)

    def reason_for(self, turn: int) -> Reason:
        leads = {kind: self._lead_of(kind, turn) for kind in self._support}
        strongest: Kind = max(leads, key=leads.__getitem__, default="faces")
        if leads.get("text", 0) >= _BACKING:
            return "text"
        if min(leads.get("faces", 0), leads.get("scene", 0)) >= _TELLING:
            return "faces_and_scene"
        return strongest

    def reason_for_doubt(self) -> Reason:
        clearest_face = self.scores["faces"][2] if "faces" in self.scores else _NOTHING
        backed = {
            turn
            for turn in self.turns
            if clearest_face[turn] >= 0.9
            or max(self._lead_of("scene", turn), self._lead_of("text", turn)) >= _TELLING
        }
        if len(backed) > 1:
            return "conflicting_evidence"
        confidence = max(self._softmax(_total(_NOTHING, *self._support.values())))
        near_chance = confidence < min(_NEAR_CHANCE / len(self.turns), 0.65)
        return "no_evidence" if near_chance and not backed else "weak_evidence"

    def _rests_on_a_face(self) -> bool:
        """A clear face that nothing else backs may be someone lying down."""
        turn = self.posterior.index(max(self.posterior))
        if "faces" not in self._support or self._lead_of("faces", turn) < _TELLING:
            return False
        others = (support for kind, support in self._support.items() if kind != "faces")
        return self._lead(_total(self._prior, *others), turn) < _BACKING

    def _lead_of(self, kind: Kind, turn: int) -> float:
        return self._lead(self._support.get(kind, _NOTHING), turn)

    def _lead(self, support: Row, turn: int) -> float:
        return support[turn] - max(support[other] for other in self.turns if other != turn)

    def _softmax(self, logits: Row) -> list[float]:
        best = max(logits[turn] for turn in self.turns)
        odds = [math.exp(logits[turn] - best) if turn in self.turns else 0.0 for turn in range(4)]
        total = sum(odds)
        return [value / total for value in odds]


def pooled(prints: Sequence[Evidence]) -> list[float]:
    """The posterior of a photo: the mean of its prints', so it is sure only if all of them are."""
    return [sum(each.posterior[turn] for each in prints) / len(prints) for turn in range(4)]


def disagree(prints: Sequence[Evidence]) -> bool:
    return len({each.best_guess() for each in prints if max(each.posterior) > 0.5}) > 1


def _total(*rows: Row) -> list[float]:
    return [sum(values) for values in zip(*rows, strict=True)]
