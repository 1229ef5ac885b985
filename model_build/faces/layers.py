"""Fits the two SVM layers to window features: PCA, ranking, the quadratic SVM, pruning."""

from dataclasses import dataclass

import numpy as np
from sklearn.decomposition import PCA

from model_build.faces.selection import TermOrder, best_terms, rank_features, rank_terms
from model_build.faces.svm import QuadraticSvm, fit_quadratic
from upright.arrays import Flags, Floats, Ints
from upright.model.svm_weights import SvmWeights

_SHRINKAGE = 0.1
"""This share of the mean variance is added to each before whitening, so that noise stays small."""


@dataclass(frozen=True)
class Projection:
    """x -> (x - mean) @ basis."""

    mean: Floats
    basis: Floats

    def __call__(self, x: Floats) -> Floats:
        return (x @ self.basis - self.mean @ self.basis).astype(np.float32, copy=False)

    def select(self, columns: Ints) -> "Projection":
        return Projection(self.mean, self.basis[:, columns])


def fit_pca(x: Floats) -> Projection:
    """All principal components, by falling eigenvalue, scaled alike to a total variance of 4."""
    pca = PCA(svd_solver="covariance_eigh").fit(x)
    scale = 2 / np.sqrt(pca.explained_variance_.sum())
    return Projection(pca.mean_.astype(np.float32), (pca.components_.T * scale).astype(np.float32))


def whitened_pca(faces: Floats, background: Floats) -> Projection:
    """The faces' principal components, in a space where the background has unit covariance.

    The first and the last components are then those in which faces differ most from background.
    """
    spread = PCA(svd_solver="covariance_eigh").fit(background)
    variances = spread.explained_variance_
    whitening = spread.components_.T / np.sqrt(variances + _SHRINKAGE * variances.mean())
    middle = (faces.mean(0) + spread.mean_) / 2
    centred = (faces - middle) @ whitening
    pca = fit_pca(np.concatenate([centred, -centred]))  # Variance about `middle`, not the mean.
    return Projection(middle.astype(np.float32), (whitening @ pca.basis).astype(np.float32))


def ranked(projection: Projection, x: Floats, labels: Flags, cost: float) -> Projection:
    """The same components, best first by the margin's gradient."""
    svm = fit_quadratic(projection(x), labels, cost, iterations=60)
    return projection.select(rank_features(svm))


def prune(
    svm: QuadraticSvm,
    z: Floats,
    labels: Flags,
    terms: int,
    order: TermOrder,
    refit_cost: Floats | float | None,
) -> tuple[QuadraticSvm, Flags]:
    """The SVM on its best `terms` terms, refitted unless `refit_cost` is None, and their mask."""
    kept = best_terms(rank_terms(svm, z, labels, order), terms)
    if refit_cost is None:
        return QuadraticSvm(svm.weights * kept, svm.bias), kept
    return fit_quadratic(z, labels, refit_cost, kept), kept


def assemble(
    linear: tuple[Floats, float],
    projection: Projection,
    svm: QuadraticSvm,
    kept: Flags | None = None,
) -> SvmWeights:
    terms = np.column_stack(np.triu_indices(svm.features + 1))[:-1]
    if kept is not None:
        terms = terms[kept]
    return SvmWeights(
        linear=linear[0].astype(np.float32),
        linear_bias=np.array(linear[1], np.float32),
        mean=projection.mean,
        basis=projection.basis,
        terms=terms.astype(np.int16),
        coefficients=svm.matrix()[tuple(terms.T)].astype(np.float32),
        quadratic_bias=np.array(svm.bias, np.float32),
    )
