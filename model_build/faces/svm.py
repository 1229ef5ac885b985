"""Support vector machines with squared slack, solved in the primal.

Both minimise |w|^2 / 2 + C * sum(max(0, 1 - y f(x))^2), which is eq. 3 of Popovici and Thiran.
Labels are booleans: true for a face.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from upright.arrays import Flags, Floats

_ROOT_2 = float(np.sqrt(2))


def _solve(
    decide: Callable[[Floats], Floats],
    transpose: Callable[[Floats], Floats],
    scales: Floats,
    labels: Flags,
    costs: Floats | float,
    iterations: int,
) -> tuple[Floats, float]:
    """Weights and bias for a linear map `decide` with its `transpose`.

    `scales` estimates each feature's size. It only conditions the search.
    """
    signs = np.where(labels, 1, -1).astype(np.float32)
    total = float(np.broadcast_to(costs, labels.shape).sum())
    steps = 1 / np.sqrt(np.append(scales, 1) ** 2 + 10 / total)

    def objective(point: Floats) -> tuple[float, Floats]:
        weights, bias = (point * steps)[:-1], (point * steps)[-1]
        slack = np.maximum(0, 1 - signs * (decide(weights) + bias))
        residuals = -2 * costs * slack * signs
        gradient = np.append(weights + transpose(residuals.astype(np.float32)), residuals.sum())
        return (weights @ weights / 2 + np.sum(costs * slack**2)) / total, gradient * steps / total

    options = {"maxiter": iterations, "ftol": 1e-9, "gtol": 1e-7}
    best = minimize(objective, np.zeros(len(steps)), jac=True, method="L-BFGS-B", options=options)
    solution = best.x * steps
    return solution[:-1], float(solution[-1])


def fit_linear(
    x: Floats, labels: Flags, costs: Floats | float, iterations: int = 150
) -> tuple[Floats, float]:
    """Weights and bias of a linear SVM on the rows of `x`. `costs` is C, for all or by row."""
    mean = x.mean(0)
    centred = (x - mean).astype(np.float32, copy=False)
    weights, bias = _solve(
        lambda w: centred @ w.astype(np.float32),
        lambda residuals: residuals @ centred,
        centred[:: 1 + len(x) // 5000].std(0),
        labels,
        costs,
        iterations,
    )
    return weights, bias - float(weights @ mean)


def term_count(features: int) -> int:
    """The dimension of the second-degree kernel's feature space, n (n + 3) / 2."""
    return features * (features + 3) // 2


def _term_scales(features: int) -> Floats:
    """For the upper triangle of (x, 1)(x, 1)' without its constant: sqrt(2) off the diagonal."""
    first, second = np.triu_indices(features + 1)
    return np.where(first == second, 1, _ROOT_2)[:-1]


def _with_one(x: Floats) -> Floats:
    return np.column_stack([x, np.ones(len(x), x.dtype)])


def term_sums(x: Floats, coefficients: Floats) -> Floats:
    """sum(coefficient_i * Phi(x_i)) for the kernel (1 + x.y)^2, without forming Phi."""
    used = np.flatnonzero(coefficients)
    rows = _with_one(x[used])
    moments = rows.T @ (rows * coefficients[used, None])
    return moments[np.triu_indices(len(moments))][:-1] * _term_scales(x.shape[1])


@dataclass(frozen=True)
class QuadraticSvm:
    """f(x) = weights . Phi(x) + bias, where Phi is the feature map of (1 + x.y)^2."""

    weights: Floats
    bias: float

    @staticmethod
    def from_dual(vectors: Floats, coefficients: Floats, bias: float) -> "QuadraticSvm":
        """From support vectors and their alpha * y, as a kernel SVM holds them."""
        return QuadraticSvm(term_sums(vectors, coefficients), bias + float(coefficients.sum()))

    @property
    def features(self) -> int:
        return (math.isqrt(9 + 8 * len(self.weights)) - 3) // 2

    def matrix(self) -> Floats:
        """The upper-triangular Q with f(x) = (x, 1)' Q (x, 1)."""
        size = self.features + 1
        matrix = np.zeros((size, size))
        terms = self.weights * _term_scales(self.features)
        matrix[np.triu_indices(size)] = np.append(terms, self.bias)
        return matrix

    def decide(self, x: Floats) -> Floats:
        q = self.matrix().astype(x.dtype)
        scores: Floats = np.einsum("ij,ij->i", x @ q[:-1, :-1], x) + x @ q[:-1, -1] + q[-1, -1]
        return scores


def fit_quadratic(
    x: Floats,
    labels: Flags,
    costs: Floats | float,
    kept: Flags | None = None,
    iterations: int = 150,
) -> QuadraticSvm:
    """A second-degree SVM on the rows of `x`; with `kept`, on those terms alone."""
    x = x.astype(np.float32, copy=False)
    mask = np.ones(term_count(x.shape[1])) if kept is None else kept
    squares = _with_one(x[:: 1 + len(x) // 5000] ** 2)
    sizes = np.sqrt(squares.T @ squares / len(squares))[np.triu_indices(x.shape[1] + 1)][:-1]
    weights, bias = _solve(
        lambda w: QuadraticSvm(w, 0).decide(x),
        lambda residuals: term_sums(x, residuals) * mask,
        sizes * _term_scales(x.shape[1]),
        labels,
        costs,
        iterations,
    )
    return QuadraticSvm(weights, bias)
