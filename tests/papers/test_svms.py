"""The solvers, the ranking, the pruning and the sigmoid, each against another calculation."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel
from sklearn.svm import SVC, LinearSVC

from model_build.calibration import fit_sigmoid
from model_build.faces.kernel_svm import fit_kernel, polynomial, radial
from model_build.faces.layers import assemble, fit_pca, prune
from model_build.faces.selection import margin_gradient, rank_features, rank_terms, support_vectors
from model_build.faces.svm import fit_linear, fit_quadratic, term_count
from model_build.papers.feature_selection import pruning_errors
from model_build.papers.inputs import fit_svm


def explicit(x):
    """The memo's x*, with the terms in the order of the weights."""
    padded = np.column_stack([x, np.ones(len(x))])
    pairs = list(combinations_with_replacement(range(padded.shape[1]), 2))[:-1]
    return np.column_stack(
        [padded[:, i] * padded[:, j] * (1 if i == j else 2**0.5) for i, j in pairs]
    )


def liblinear(x, labels, cost):
    """A large intercept scale all but frees the bias from liblinear's penalty."""
    return LinearSVC(C=cost, intercept_scaling=100, tol=1e-10, max_iter=10_000).fit(x, labels)


@pytest.fixture(scope="module")
def svc(rings):
    return SVC(C=1, kernel="poly", degree=2, gamma=1, coef0=1).fit(*rings)


def test_the_explicit_features_give_the_kernel(rings):
    x = rings[0][:20]
    assert_allclose(explicit(x) @ explicit(x).T + 1, (1 + x @ x.T) ** 2, atol=1e-12)
    assert (term_count(5), term_count(283)) == (explicit(x).shape[1], 40_469)


@pytest.mark.parametrize("cost", [0.01, 1])
def test_linear_solver_matches_liblinear(rings, cost):
    x, labels = rings[0] + 1, rings[1]
    weights, bias = fit_linear(x, labels, cost)
    assert_allclose(x @ weights + bias, liblinear(x, labels, cost).decision_function(x), atol=5e-3)


@pytest.mark.parametrize("every", [1, 2])
def test_quadratic_solver_matches_liblinear_on_the_kept_terms(rings, every):
    x, labels = rings
    kept = np.arange(term_count(5)) % every == 0
    svm, terms = fit_quadratic(x, labels, 0.5, kept), explicit(x)[:, kept]
    assert not svm.weights[~kept].any()
    assert_allclose(
        svm.decide(x), liblinear(terms, labels, 0.5).decision_function(terms), atol=0.03
    )


@pytest.mark.parametrize(
    ("kernel", "gram"),
    [
        (polynomial(1), lambda a, b: polynomial_kernel(a, b, 1, 1, 1)),
        (polynomial(3), lambda a, b: polynomial_kernel(a, b, 3, 1, 1)),
        (radial(0.7), lambda a, b: rbf_kernel(a, b, 0.7)),
    ],
)
def test_kernel_solver_matches_a_hard_margin_on_the_ridged_kernel(rings, kernel, gram):
    x, labels, unseen, cost = rings[0][:600], rings[1][:600], rings[0][600:], 0.8
    ridged = gram(x, x) + np.eye(len(x)) / (2 * cost)
    reference = SVC(C=1e9, kernel="precomputed", tol=1e-6).fit(ridged, labels)
    svm = fit_kernel(x, labels, kernel, cost)
    assert_allclose(svm.decide(unseen), reference.decision_function(gram(unseen, x)), atol=1e-3)
    assert svm.objective == pytest.approx(abs(reference.dual_coef_).sum() / 2, rel=1e-4)


def test_the_dual_unfolds_into_the_same_function(rings, svc):
    x, svm = rings[0], fit_svm(*rings)
    assert_allclose(svm.decide(x), svc.decision_function(x), atol=1e-9)
    assert_allclose(svm.weights, svc.dual_coef_[0] @ explicit(svc.support_vectors_), atol=1e-9)
    assert set(np.flatnonzero(support_vectors(svm, *rings))) == set(svc.support_)


def test_margin_gradient_matches_finite_differences_of_equation_5(rings, svc):
    signed = svc.dual_coef_[0]

    def w(sigma):
        scaled = svc.support_vectors_ * sigma
        return abs(signed).sum() - signed @ (1 + scaled @ scaled.T) ** 2 @ signed / 2

    slopes = np.array([(w(1 + step) - w(1 - step)) / 2e-4 for step in 1e-4 * np.eye(5)])
    svm = fit_svm(*rings)
    assert_allclose(margin_gradient(svm), -slopes, rtol=1e-4)
    sigma = 1 - 0.01 * slopes
    assert list(rank_features(svm)) == list(np.argsort(-sigma / np.linalg.norm(sigma)))
    assert set(rank_features(svm)[:2]) == {1, 3}


@pytest.mark.parametrize("order", ["weight", "weighted", "spread"])
def test_term_orders_and_their_errors_match_explicit_feature_vectors(rings, svc, order):
    terms, signed = explicit(svc.support_vectors_), svc.dual_coef_[0]
    w = signed @ terms
    sizes = {"weight": 1, "weighted": np.sign(signed) @ terms, "spread": (terms**2).mean(0) ** 0.5}
    expected = np.argsort(-abs(w * sizes[order]))
    assert list(rank_terms(fit_svm(*rings), *rings, order)) == list(expected)
    errors = [abs(terms[:, expected[n:]] @ w[expected[n:]]).mean() for n in (3, 10, 20)]
    assert_allclose(pruning_errors(*rings, order, [3, 10, 20]), errors, atol=1e-9)


def test_assembled_layers_score_as_the_pruned_svm_does(rings):
    x, labels = rings
    projection = fit_pca(x).select(np.array([2, 0, 4]))
    svm, kept = prune(fit_svm(projection(x), labels), projection(x), labels, 5, "weighted", None)
    layers = assemble((np.zeros(5), 0), projection, svm, kept)
    assert len(layers.terms) == 5
    assert_allclose(
        layers.quadratic(x), explicit(projection(x)) @ svm.weights + svm.bias, atol=1e-4
    )


def test_sigmoid_matches_logistic_regression(rings):
    x, labels = rings
    scores = x[:, 1] ** 2
    reference = LogisticRegression(C=1e9, tol=1e-10).fit(scores[:, None], labels)
    sigmoid = fit_sigmoid(scores, labels)
    expected = [-reference.coef_[0, 0], -reference.intercept_[0]]
    assert_allclose([sigmoid.alpha, sigmoid.beta], expected, rtol=5e-3, atol=1e-6)
