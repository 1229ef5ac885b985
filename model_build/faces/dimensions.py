"""How many input features to keep: the memo's error bound, BIC, or a share of the variance."""

from typing import Literal, NamedTuple

import numpy as np

from model_build.faces.kernel_svm import fit_kernel, polynomial
from model_build.faces.svm import term_count
from upright.arrays import Flags, Floats

Rule = Literal["bound", "bic", "variance"]

_COUNTS = 5, 10, 15, 18, 20, 22, 25, 30, 35, 40, 50, 60, 70, 80, 100, 120, 150, 200
_BOUND_ROWS = 7000
"""The memo trains on about this many. Larger sets are thinned evenly."""
_HARD_MARGIN = 1e4


class ErrorBound(NamedTuple):
    features: int
    value: float
    """It is not divided by the number of rows, as in the memo's figure 5."""
    margin: float
    training_errors: int


def choose_count(rule: Rule | int, faces: Floats, ranked: Floats, labels: Flags) -> int:
    """The number of features by `rule`, from the faces' own features or from the ranked ones."""
    if isinstance(rule, int):
        return min(rule, ranked.shape[1])
    if rule == "bound":
        return min(error_bounds(ranked, labels), key=lambda bound: bound.value).features
    return by_bic(spectrum(faces), len(faces)) if rule == "bic" else by_variance(spectrum(faces))


def to_unit_range(z: Floats) -> Floats:
    """Each feature from 0 to 1, unless it is constant but for rounding."""
    spans = np.ptp(z, axis=0)
    unit: Floats = (z - z.min(0)) / np.maximum(spans, 1e-3 * spans.max())
    return unit


def error_bound(z: Floats, labels: Flags) -> ErrorBound:
    """n (n + 3) W(alpha) for a second-degree SVM on `z` (Serre et al., eq. 7).

    Each feature is first brought to the range 0-1, which is what bounds R^2 by 2p.
    """
    unit = to_unit_range(z)
    svm = fit_kernel(unit, labels, polynomial(2), _HARD_MARGIN)
    errors = int(np.sum((svm.decide(unit) > 0) != labels))
    size = z.shape[1]
    return ErrorBound(
        size, 2 * term_count(size) * svm.objective, (2 * svm.objective) ** -0.5, errors
    )


def error_bounds(ranked: Floats, labels: Flags) -> list[ErrorBound]:
    """The bound for ever fewer of the first features, until the rows cannot be separated."""
    rows, size = slice(None, None, 1 + len(ranked) // _BOUND_ROWS), ranked.shape[1]
    bounds = []
    for count in [size, *(count for count in reversed(_COUNTS) if count < size)]:
        bounds.append(error_bound(ranked[rows, :count], labels[rows]))
        if bounds[-1].training_errors:
            break
    return bounds


def spectrum(x: Floats) -> Floats:
    """The falling eigenvalues of the rows' covariance, less those that are only rounding error."""
    values = np.linalg.eigvalsh(np.cov(x, rowvar=False, bias=True))[::-1]
    kept: Floats = values[values > 1e-10 * values[0]]
    return kept


def log_evidence(eigenvalues: Floats, rows: int) -> Floats:
    """The logarithm of eq. 13 in Popovici and Thiran, for k = 1 to n - 1."""
    n = len(eigenvalues)
    k = np.arange(1, n)
    noise = np.cumsum(eigenvalues[::-1])[::-1][1:] / (n - k)
    m = (n * (n - 1) - (n - k) * (n - k - 1)) / 2
    fit = np.cumsum(np.log(eigenvalues))[:-1] + (n - k) * np.log(noise)
    evidence: Floats = -rows / 2 * fit - (m + k) / 2 * np.log(rows)
    return evidence


def by_bic(eigenvalues: Floats, rows: int) -> int:
    return 1 + int(log_evidence(eigenvalues, rows).argmax()) if len(eigenvalues) > 1 else 1


def by_variance(eigenvalues: Floats, share: float = 0.9) -> int:
    """The fewest components that hold `share` of the variance."""
    return 1 + int(np.searchsorted(np.cumsum(eigenvalues), share * eigenvalues.sum()))
