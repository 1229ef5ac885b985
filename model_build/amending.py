"""Models that are part made: training runs them to find the next part's examples."""

from dataclasses import replace
from typing import get_args

from upright.model.card import Sigmoid
from upright.model.folder import REFINER, Model
from upright.options import Effort

UNFITTED = Sigmoid(alpha=-1, beta=0)
"""Leaves a score as it is."""
_VERIFIER_ODDS = {"narrow_gate": 0.15, "wide_gate": 0.007, "close_gate": 0.001}


def amend(model: Model, **fields: object) -> Model:
    return replace(model, card=model.card.model_copy(update=fields))


def with_refiner(model: Model, onnx: bytes) -> Model:
    """The refiner is not yet calibrated. The verifier passes on only what is worth its time."""
    gates = {
        name: gate.model_copy(update={"verifier_odds": odds})
        for name, odds in _VERIFIER_ODDS.items()
        if (gate := getattr(model.card, name))
    }
    model = replace(model, networks=model.networks | {REFINER: onnx})
    return amend(model, refiner_sigmoids=dict.fromkeys(get_args(Effort), UNFITTED), **gates)
