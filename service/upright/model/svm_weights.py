"""The weights of the two SVM layers."""

from dataclasses import dataclass

import numpy as np

from upright.arrays import Floats, Ints


@dataclass(frozen=True)
class SvmWeights:
    """For an upright window with the D features x, and z = ((x - mean) @ basis, 1):

    layer 1 = linear . x + linear_bias
    layer 2 = sum over k of coefficients[k] * z[terms[k, 0]] * z[terms[k, 1]] + quadratic_bias
    """

    linear: Floats
    linear_bias: Floats
    mean: Floats
    basis: Floats
    terms: Ints
    coefficients: Floats
    quadratic_bias: Floats

    def matrix(self) -> Floats:
        """Q such that layer 2 = z' Q z."""
        matrix = np.zeros((self.basis.shape[1] + 1,) * 2, np.float32)
        matrix[self.terms[:, 0], self.terms[:, 1]] = self.coefficients
        matrix[-1, -1] = self.quadratic_bias
        return matrix

    def quadratic(self, x: Floats) -> Floats:
        """Layer 2's score for each row of `x`."""
        z = np.column_stack([(x - self.mean) @ self.basis, np.ones(len(x), np.float32)])
        scores: Floats = np.einsum("ij,ij->i", z @ self.matrix(), z)
        return scores
