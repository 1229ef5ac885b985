import numpy as np
import pytest
from numpy.testing import assert_allclose
from pydantic import ValidationError
from scipy.stats import multivariate_normal
from sklearn.decomposition import PCA
from sklearn.metrics import accuracy_score
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC

from model_build.faces import dimensions
from model_build.faces.cascade import _best_features
from model_build.faces.layers import fit_pca
from model_build.papers import eigenfaces
from model_build.recipe import Recipe


@pytest.fixture(scope="module")
def latent():
    """Four hidden factors in 12 dimensions, with noise."""
    rng = np.random.default_rng(1)
    return rng.normal(size=(400, 4)) @ rng.normal(size=(4, 12)) + rng.normal(3, 0.3, (400, 12))


@pytest.fixture(scope="module")
def separable():
    """The first 10 of 30 features decide the class, with a gap."""
    x = np.random.default_rng(2).uniform(size=(1500, 30))
    total = x[:, :10].sum(1) - 5
    return x[abs(total) > 1][:300], total[abs(total) > 1][:300] > 0


def test_bic_matches_the_likelihood_of_probabilistic_pca(latent):
    rows, n = latent.shape
    values, vectors = np.linalg.eigh(np.cov(latent.T, bias=True))
    expected = []
    for k in range(1, n):
        noise = values[:-k].mean()
        w = vectors[:, -k:] * np.sqrt(values[-k:] - noise)
        model = multivariate_normal(latent.mean(0), w @ w.T + noise * np.eye(n))
        parameters = n * k - k * (k + 1) / 2 + k
        expected.append(model.logpdf(latent).sum() - parameters / 2 * np.log(rows))
    constant = rows * n / 2 * (1 + np.log(2 * np.pi))
    eigenvalues = dimensions.spectrum(latent)
    assert_allclose(dimensions.log_evidence(eigenvalues, rows) - constant, expected)
    assert dimensions.by_bic(eigenvalues, rows) == 4


def test_a_constant_feature_does_not_mislead_bic(latent):
    padded = np.column_stack([latent, np.ones(len(latent))])
    assert dimensions.by_bic(dimensions.spectrum(padded), len(latent)) == 4


@pytest.mark.parametrize("share", [0.5, 0.9, 0.99])
def test_variance_rule_matches_scikit_learn(latent, share):
    expected = PCA(share).fit(latent).n_components_
    assert dimensions.by_variance(dimensions.spectrum(latent), share) == expected


def test_error_bound_matches_equation_2_at_libsvms_optimum(separable):
    x, labels = separable[0][:, :12] * 7 - 3, separable[1]
    svc = SVC(C=1e9, kernel="poly", degree=2, gamma=1, coef0=1, tol=1e-6)
    svc.fit(minmax_scale(x), labels)
    signed, vectors = svc.dual_coef_[0], svc.support_vectors_
    squared_norm = signed @ (1 + vectors @ vectors.T) ** 2 @ signed
    bound = dimensions.error_bound(x, labels)
    assert bound.value == pytest.approx(12 * 15 * (abs(signed).sum() - squared_norm / 2), rel=1e-3)
    assert bound.margin == pytest.approx(squared_norm**-0.5, rel=1e-3)
    assert bound.training_errors == 0


def test_the_bound_keeps_the_features_that_matter(separable):
    x, labels = separable
    assert dimensions.choose_count("bound", x[labels], x, labels) == 10


@pytest.mark.parametrize(("rule", "count"), [("7", 7), ("99", 12), ("bic", 4), ("variance", None)])
def test_ordinary_training_follows_the_rule(latent, rule, count):
    background = np.random.default_rng(3).normal(3, 2, latent.shape)
    projection = _best_features(latent, background, Recipe(pca_features=rule).pca_features)
    assert projection.basis.shape == (12, count or PCA(0.9).fit(latent).n_components_)


@pytest.mark.parametrize("rule", ["0", "-3", "best", "1.5"])
def test_other_rules_are_refused(rule):
    with pytest.raises(ValidationError, match="pca_features"):
        Recipe(pca_features=rule)


def test_distance_from_feature_space_is_the_reconstruction_error(latent):
    pca, unseen = PCA(3).fit(latent), latent[::-1, ::-1]
    expected = np.square(unseen - pca.inverse_transform(pca.transform(unseen))).sum(1)
    first = fit_pca(latent).select(np.arange(3))
    assert_allclose(eigenfaces.distance_from_feature_space(unseen, first), expected, rtol=1e-4)


def test_the_threshold_gives_the_best_weighted_accuracy(rings):
    scores, labels = rings[0][:150, 3], rings[1][:150]
    weights = np.where(labels, 3120 / labels.sum(), 12500 / (~labels).sum())
    best = max(accuracy_score(labels, scores >= each, sample_weight=weights) for each in scores)
    said_face = scores >= eigenfaces.best_threshold(scores, labels)
    assert eigenfaces.rates(said_face, labels)[2] == pytest.approx(best)
