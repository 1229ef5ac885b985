"""Fits the two SVM layers to window features: PCA, ranking, the quadratic SVM, pruning."""

from dataclasses import dataclass

import numpy as np
from sklearn.decomposition import PCA

from model_build.selection import TermOrder, best_terms, rank_features, rank_terms
from model_build.svm import QuadraticSvm, fit_quadratic
from upright.arrays import Flags, Floats, Ints
from upright.cascade.layers import Layers

_RANKING_SAMPLE = 40_000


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


def ranked_pca(x: Floats, labels: Flags, cost: float) -> Projection:
    """All principal components of the training set, best first by the margin's gradient."""
    pca, step = fit_pca(x), 1 + len(x) // _RANKING_SAMPLE
    return pca.select(rank_features(fit_quadratic(pca(x[::step]), labels[::step], cost, None, 60)))


def prune(
    svm: QuadraticSvm,
    z: Floats,
    labels: Flags,
    terms: int,
    order: TermOrder,
    refit_cost: float | None,
) -> tuple[QuadraticSvm, Flags]:
    """The SVM on its best `terms` terms, fitted again unless `refit_cost` is None; and which."""
    kept = best_terms(rank_terms(svm, z, labels, order), terms)
    if refit_cost is None:
        return QuadraticSvm(svm.weights * kept, svm.bias), kept
    return fit_quadratic(z, labels, refit_cost, kept), kept


def assemble(
    linear: tuple[Floats, float],
    projection: Projection,
    svm: QuadraticSvm,
    kept: Flags | None = None,
) -> Layers:
    terms = np.column_stack(np.triu_indices(svm.features + 1))[:-1]
    if kept is not None:
        terms = terms[kept]
    return Layers(
        linear=linear[0].astype(np.float32),
        linear_bias=np.array(linear[1], np.float32),
        mean=projection.mean,
        basis=projection.basis,
        terms=terms.astype(np.int16),
        coefficients=svm.matrix()[tuple(terms.T)].astype(np.float32),
        quadratic_bias=np.array(svm.bias, np.float32),
    )
