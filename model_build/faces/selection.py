"""Feature selection, after Serre, Heisele, Mukherjee and Poggio (A.I. Memo 1697)."""

from typing import Literal

import numpy as np

from model_build.faces.svm import QuadraticSvm, term_sums
from upright.arrays import Flags, Floats, Ints

TermOrder = Literal["weight", "weighted", "spread"]


def margin_gradient(svm: QuadraticSvm) -> Floats:
    """-dW/d(sigma) at sigma = 1 for each input feature, alpha held fixed (section 4, eq. 5).

    With K(x, y) = (1 + sum(sigma_k^2 x_k y_k))^2, W falls as |w|^2 / 2 grows, and each term of w
    is proportional to sigma_k once for every time that feature k occurs in it.
    """
    size = svm.features + 1
    first, second = (index[:-1] for index in np.triu_indices(size))
    squares = svm.weights**2
    sums = np.bincount(first, squares, size) + np.bincount(second, squares, size)
    return sums[:-1].astype(float)


def rank_features(svm: QuadraticSvm) -> Ints:
    """Input features by their scaling factor after one gradient step, best first.

    Neither the step's length nor scaling sigma back to its norm changes the order.
    """
    return np.argsort(-margin_gradient(svm), kind="stable")


def support_vectors(svm: QuadraticSvm, x: Floats, labels: Flags) -> Flags:
    """The training rows on or inside the margin, to within a solver's tolerance."""
    return np.where(labels, 1, -1) * svm.decide(x) < 1 + 1e-3


def rank_terms(svm: QuadraticSvm, x: Floats, labels: Flags, order: TermOrder) -> Ints:
    """Terms of the feature space by their contribution on the support vectors in `x`, best first.

    weight:   |w_k| (section 6)
    weighted: |w_k * sum(y_i x*_ik)| (section 6)
    spread:   |w_k| times the root mean square of x*_k, in which opposite signs cannot cancel
    """
    signs = np.where(labels, 1, -1).astype(x.dtype)
    support = support_vectors(svm, x, labels).astype(x.dtype)
    sizes: Floats = np.ones(len(svm.weights))
    if order == "weighted":
        sizes = term_sums(x, signs * support)
    elif order == "spread":
        sizes = np.sqrt(term_sums(x**2, support) * term_sums(np.ones_like(x[:1]), np.ones(1)))
    return np.argsort(-np.abs(svm.weights * sizes), kind="stable")


def best_terms(ranking: Ints, count: int) -> Flags:
    kept = np.zeros(len(ranking), bool)
    kept[ranking[:count]] = True
    return kept
