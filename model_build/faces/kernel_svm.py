"""An SVM with squared slack for any kernel (Popovici and Thiran, eqs. 3 to 7).

It minimises the same objective as `svm.py`, for kernels whose feature space is too large to hold,
and exactly enough for nearly hard margins. It suits some thousands of rows.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import brentq

from upright.arrays import Flags, Floats

KernelFunction = Callable[[Floats, Floats], Floats]

_COLD_START = 500
"""With more rows than this, the search starts from the solution for half of them."""
_TOLERANCE = 1e-6


def polynomial(degree: int) -> KernelFunction:
    def kernel(a: Floats, b: Floats) -> Floats:
        power = base = a @ b.T + 1
        for _ in range(degree - 1):  # Several times as fast as `**`.
            power = power * base
        return power

    return kernel


def radial(gamma: float) -> KernelFunction:
    def kernel(a: Floats, b: Floats) -> Floats:
        exponent = a @ (2 * gamma * b.T)
        exponent -= gamma * np.square(a).sum(1)[:, None]
        exponent -= gamma * np.square(b).sum(1)
        values: Floats = np.exp(exponent, out=exponent)
        return values

    return kernel


@dataclass(frozen=True)
class KernelSvm:
    kernel: KernelFunction
    vectors: Floats
    coefficients: Floats
    """alpha * y for each support vector."""
    bias: float

    def decide(self, x: Floats) -> Floats:
        parts = np.array_split(x.astype(float), 1 + len(x) // 128)
        sums = [self.kernel(part, self.vectors) @ self.coefficients for part in parts]
        return np.concatenate(sums) + self.bias

    @property
    def objective(self) -> float:
        """W(alpha) at the optimum. For a hard margin it is |w|^2 / 2."""
        return float(abs(self.coefficients).sum() / 2)


def fit_kernel(x: Floats, labels: Flags, kernel: KernelFunction, cost: float) -> KernelSvm:
    """Newton's method with an exact line search, which ends after finitely many steps."""
    x, signs = x.astype(float), np.where(labels, 1.0, -1.0)
    beta, bias = np.zeros(len(x)), 0.0
    scores: Floats = np.zeros(len(x))
    if len(x) > _COLD_START:
        scores = fit_kernel(x[::2], labels[::2], kernel, cost).decide(x)
    started = False
    while True:
        active = signs * scores < 1
        svm = _least_squares(x[active], signs[active], kernel, cost)
        target, target_beta = svm.decide(x), np.zeros(len(x))
        target_beta[active] = svm.coefficients
        if np.all(np.where(active, 1, -1) * (1 - signs * target) > -_TOLERANCE):
            return svm
        step = 1.0
        if started:
            move, change = target_beta - beta, target - scores
            along = float(move @ (scores - bias)), float(move @ (change - svm.bias + bias))
            step = _best_step(*along, 1 - signs * scores, signs * change, cost)
            if step < _TOLERANCE:
                return svm
        beta += step * (target_beta - beta)
        bias += step * (svm.bias - bias)
        scores += step * (target - scores)
        started = True


def _least_squares(x: Floats, signs: Floats, kernel: KernelFunction, cost: float) -> KernelSvm:
    """The optimum if exactly these rows have slack."""
    gram = kernel(x, x)
    gram[np.diag_indices(len(x))] += 1 / (2 * cost)
    factor = cho_factor(gram.T, overwrite_a=True, check_finite=False)
    fit, flat = cho_solve(factor, np.column_stack([signs, np.ones(len(x))]), check_finite=False).T
    bias = fit.sum() / flat.sum()
    return KernelSvm(kernel, x, fit - bias * flat, float(bias))


def _best_step(w_dw: float, dw_dw: float, slack: Floats, gain: Floats, cost: float) -> float:
    """The t in 0-1 that minimises |w + t dw|^2 / 2 + cost * sum(max(0, slack - t gain)^2)."""

    def slope(t: float) -> float:
        return float(w_dw + t * dw_dw - 2 * cost * np.maximum(0, slack - t * gain) @ gain)

    if slope(0) >= 0:
        return 0.0
    return 1.0 if slope(1) <= 0 else float(brentq(slope, 0, 1))
