"""Figures from trials."""

from collections.abc import Sequence

import numpy as np

from model_build.evaluation.trials import Trial
from upright.arrays import Flags, Floats

_BINS = 10


def credit(probabilities: Floats) -> Floats:
    """1 for each row whose first entry is the largest. A tie counts as a fair guess."""
    best = probabilities >= probabilities.max(1, keepdims=True)
    shares: Floats = best[:, 0] / best.sum(1)
    return shares


def reliability(probabilities: Floats, outcomes: Floats | Flags) -> tuple[Floats, Floats, Floats]:
    """The mean probability, mean outcome and share of the cases in each occupied tenth."""
    bins = np.minimum(probabilities * _BINS, _BINS - 1).astype(int)
    counts = np.bincount(bins)
    stated, actual = (np.bincount(bins, values)[counts > 0] for values in (probabilities, outcomes))
    counts = counts[counts > 0]
    return stated / counts, actual / counts, counts / counts.sum()


def calibration_error(probabilities: Floats, outcomes: Floats | Flags) -> float:
    stated, actual, shares = reliability(probabilities, outcomes)
    return float(abs(stated - actual) @ shares)


def verdicts(trials: Sequence[Trial]) -> tuple[Floats, Floats]:
    """Each trial's confidence, and whether its most probable turn is the true one."""
    probabilities = np.array([trial.probabilities for trial in trials])
    return probabilities.max(1), credit(probabilities)


def faces(trials: Sequence[Trial]) -> tuple[Floats, Flags]:
    """The probability of every detection, and whether it is true."""
    return (
        np.concatenate([trial.face_probabilities for trial in trials]),
        np.concatenate([trial.face_is_true for trial in trials]),
    )


def trade_off(scores: Floats, outcomes: Floats | Flags) -> tuple[Floats, Floats]:
    """The numbers of wrong and of right cases, as a threshold falls through the distinct scores."""
    order = np.argsort(-scores)
    ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    right = np.cumsum(outcomes[order], dtype=float)[ends]
    return np.append(0, ends + 1 - right), np.append(0, right)


def face_curve(trials: Sequence[Trial]) -> tuple[Floats, Floats]:
    """False faces a photo against the share of faces found."""
    false, true = trade_off(*faces(trials))
    return false / len(trials), true / max(1, sum(trial.true_faces or 0 for trial in trials))


def annotated(trials: Sequence[Trial]) -> list[Trial]:
    return [trial for trial in trials if trial.true_faces is not None]


def summarise(trials: Sequence[Trial]) -> dict[str, float]:
    confidence, right = verdicts(trials)
    decided = np.array([trial.decided for trial in trials])
    two_way = np.array([trial.probabilities[::2] for trial in trials])
    wrong_count, right_count = trade_off(confidence, right)
    figures = {
        "right": np.mean(right * decided),
        "wrong": np.mean((1 - right) * decided),
        "undecided": np.mean(~decided),
        "two_way_accuracy": credit(two_way).mean(),
        "four_way_accuracy": right.mean(),
        "right_at_0.5%_wrong": right_count[wrong_count <= 0.005 * len(trials)][-1] / len(trials),
        "verdict_calibration_error": calibration_error(confidence, right),
    }
    if labelled := annotated(trials):
        false, found = face_curve(labelled)
        figures["faces_found"] = found[false <= 0.1][-1]
        for needed in sorted({trial.needed for trial in labelled}):
            false, found = face_curve([trial for trial in labelled if trial.needed == needed])
            figures[f"faces_found_at_0.1_false_turn_{90 * needed}"] = found[false <= 0.1][-1]
        probabilities, true = faces(labelled)
        listed = probabilities >= 0.5
        figures["face_calibration_error"] = calibration_error(probabilities, true)
        figures["listed_face_calibration_error"] = calibration_error(
            probabilities[listed], true[listed]
        )
    return {name: round(float(value), 5) for name, value in figures.items()}
