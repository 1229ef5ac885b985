import os
import subprocess
import sys

import numpy as np
import pytest
from sklearn.svm import SVC

from model_build.faces.layers import assemble, fit_pca
from model_build.faces.svm import QuadraticSvm
from tests.faces import reference
from upright.faces.memo import MASK
from upright.faces.pyramid import Pyramid
from upright.faces.scanner import SCANNERS
from upright.model.svm_weights import SvmWeights

NO_THRESHOLDS = np.full((4, 2), -np.inf)


def random_layers(size, features):
    rng = np.random.default_rng(0)

    def normal(*shape):
        return np.asarray(rng.normal(0, 0.1, shape), np.float32)

    terms = rng.permutation(np.column_stack(np.triu_indices(features + 1))[:-1])[:1000]
    basis, coefficients = normal(size, features), normal(len(terms))
    return SvmWeights(normal(size), normal(), normal(size), basis, terms, coefficients, normal())


def pyramid_of(portrait, kind):
    grey = np.asarray(portrait.convert("L"))[20:330, :400].copy()
    return Pyramid(grey, kind.window, (400, 310), 130)


@pytest.mark.parametrize(
    ("name", "features"), [("channels", 60), ("channels", 7), ("channels", 64), ("memo", 60)]
)
def test_the_scan_scores_every_window_as_plain_numpy_does(portrait, name, features):
    kind = SCANNERS[name]
    layers, pyramid = random_layers(kind.size, features), pyramid_of(portrait, kind)
    positions, scores = kind(layers).scan(pyramid, NO_THRESHOLDS)
    assert len(np.unique(positions, axis=0)) == len(positions) == 4 * pyramid.grids().prod(1).sum()
    chosen = np.linspace(0, len(positions) - 1, 120, dtype=int)
    windows = [reference.window(pyramid, position) for position in positions[chosen]]
    assert np.array_equal(pyramid.patches(positions[chosen]), windows)
    expected = [reference.scores(layers, getattr(reference, name)(each)) for each in windows]
    # In the memo's features, a residual at the very edge of a grey level may round either way.
    errors = abs(scores[chosen] - expected).max(1)
    assert np.quantile(errors, 0.95 if name == "memo" else 1) < 1e-4
    assert errors.max() < 0.05


@pytest.mark.parametrize("name", SCANNERS)
def test_thresholds_keep_exactly_the_windows_above_them(portrait, name):
    kind = SCANNERS[name]
    scanner, pyramid = kind(random_layers(kind.size, 60)), pyramid_of(portrait, kind)
    positions, scores = scanner.scan(pyramid, NO_THRESHOLDS)
    middle = np.median(scores, 0) + 1.234e-3
    thresholds = np.array([middle, (np.inf, 0), (-np.inf, middle[1]), middle - 0.1])
    expected = positions[(scores > thresholds[positions[:, 3]]).all(1)]
    assert 0 < len(expected) < len(positions)
    assert np.array_equal(scanner.scan(pyramid, thresholds)[0], expected)


def test_unpruned_layers_agree_with_the_kernel_svm(portrait):
    kind = SCANNERS["channels"]
    pyramid = pyramid_of(portrait, kind)
    positions, _ = kind(random_layers(kind.size, 2)).scan(pyramid, NO_THRESHOLDS)
    x = kind.describe(pyramid.patches(positions))
    projection = fit_pca(x).select(np.arange(60))
    z = projection(x).astype(float)
    svc = SVC(kernel="poly", degree=2, gamma=1, coef0=1).fit(z[::3], positions[::3, 3] == 0)
    svm = QuadraticSvm.from_dual(svc.support_vectors_, svc.dual_coef_[0], svc.intercept_[0])
    layers = assemble((np.zeros(kind.size), 0), projection, svm)
    assert len(layers.terms) == 1890
    assert kind(layers).scan(pyramid, NO_THRESHOLDS)[1][:, 1] == pytest.approx(
        svc.decision_function(z), abs=1e-3
    )


def test_the_memo_mask_has_283_pixels_and_is_symmetric():
    assert MASK.sum() == 283
    assert np.array_equal(MASK, MASK[::-1])
    assert np.array_equal(MASK, MASK[:, ::-1])


def test_a_cpu_without_wide_vectors_gives_the_same_answer(analyzer, portrait, tmp_path):
    portrait.save(path := tmp_path / "portrait.png")
    script = (
        "import sys, upright; from upright.jit.simd import LANES; assert LANES == 8;"
        "print(upright.analyze(sys.argv[1]).model_dump_json())"
    )
    environment = {**os.environ, "NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    output = subprocess.check_output([sys.executable, "-c", script, path], env=environment)
    native = analyzer.analyze(path)
    generic = type(native).model_validate_json(output)
    assert [face.box for face in generic.faces] == [face.box for face in native.faces] != []
    assert generic.confidence == pytest.approx(native.confidence, abs=1e-4)
