"""The memo's features, its scan, and the counting of whole pictures."""

import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from PIL import Image
from scipy import ndimage, stats

from model_build.data.corpus import Example
from model_build.faces.boxes import best_overlap
from model_build.faces.views import View
from model_build.papers import histograms
from model_build.papers.inputs import as_window, with_gradients
from model_build.papers.whole_images import multiplications
from model_build.steps import Steps
from upright.faces.memo import MASK, MemoScanner, bands
from upright.faces.pyramid import Pyramid
from upright.model.svm_weights import SvmWeights
from upright.photo.decode import open_photo

describe = MemoScanner.describe


def pyramid_of(grey):
    return Pyramid(grey, MemoScanner.window, grey.shape[::-1], MemoScanner.window.smallest_face)


def all_positions(pyramid, rotations=(0,)):
    places = [
        (level, *at) for level, grid in enumerate(pyramid.grids()) for at in np.ndindex(*grid)
    ]
    return np.array([(*place, quarters) for place in places for quarters in rotations], np.int32)


def test_features_match_least_squares_and_ranks(windows):
    patches = np.concatenate([windows["test_faces"], windows["test_nonfaces"]])
    plane = np.column_stack([*np.nonzero(MASK), np.ones(283)])
    values = patches[:, MASK].T.astype(float)
    residuals = (values - plane @ np.linalg.lstsq(plane, values)[0]).T
    expected = (stats.rankdata(np.floor(residuals + 0.5).clip(-128, 127), axis=1) - 1) / 282
    same = np.isclose(describe(patches), expected, atol=1e-6).all(1)
    assert same.mean() >= 0.95  # Single precision may round a pixel the other way.
    assert_allclose(describe(patches), expected, atol=0.05)


def test_flat_and_nearly_flat_windows_are_mid_grey():
    patches = np.full((2, 19, 19), 7, np.uint8)
    patches[1, 9, 9] = 8
    assert_allclose(np.median(describe(patches), axis=1), 0.5, atol=0.01)
    assert describe(patches[:0]).shape == (0, 283)


def test_gradients_match_scipys_sobel(windows):
    grey = describe(windows["test_faces"])
    for row, both in zip(grey, with_gradients(grey), strict=True):
        nearest = ndimage.distance_transform_edt(~MASK, return_indices=True)[1]
        image = as_window(row)[tuple(nearest)]
        assert_allclose(image[MASK], row)
        sizes = np.hypot(ndimage.sobel(image, 0), ndimage.sobel(image, 1))[1:-1, 1:-1]
        assert both.shape == (572,)
        assert_allclose(both, np.append(row, sizes / sizes.max()), atol=1e-5)


@pytest.mark.parametrize("rotations", [(0, 1, 2, 3), (2,), (0, 3)])
def test_the_scan_scores_each_rotated_patch(rotations):
    rng = np.random.default_rng(0)
    linear, mean, basis = (rng.normal(size=s).astype(np.float32) for s in (283, 283, (283, 1)))
    one = np.ones((), np.float32)
    layers = SvmWeights(
        linear - linear.mean(), one, mean, basis, np.array([[0, 1]]), one[None], one
    )
    pyramid = pyramid_of(skimage.data.camera()[100:140, 200:270].copy())
    positions = all_positions(pyramid, rotations)
    x = describe(pyramid.patches(positions))
    scores = np.column_stack([x @ layers.linear + 1, (x - mean) @ basis[:, 0] + 1])
    thresholds = np.full((4, 2), np.inf)
    thresholds[list(rotations)] = threshold = np.quantile(scores, 0.6, axis=0) + 1e-3
    passing = (scores > threshold).all(1)
    found, found_scores = MemoScanner(layers).scan(pyramid, thresholds)
    order = np.lexsort(found.T[::-1])
    assert passing.sum() > 50
    assert found[order].tolist() == positions[passing].tolist()
    assert_allclose(found_scores[order], scores[passing], atol=1e-3)


@given(st.integers(13, 90), st.integers(13, 40), st.integers(1, 4))
def test_bands_hold_every_window_of_their_rows_once(width, height, step):
    pyramid = pyramid_of(np.zeros((height, width), np.uint8))
    positions, expected = (
        [band for band, _ in bands(pyramid, row_step=step)],
        all_positions(pyramid),
    )
    assert np.concatenate(positions).tolist() == expected[expected[:, 1] % step == 0].tolist()


@given(st.floats(-5, 40), st.floats(-5, 30), st.floats(15, 60))
def test_framing_matches_a_search_of_all_windows(x, y, width):
    pyramid, face = pyramid_of(np.zeros((50, 60), np.uint8)), np.array([x, y, width, 1.3 * width])
    positions = np.concatenate([band for band, _ in bands(pyramid)])
    expected = positions[best_overlap(pyramid.boxes(positions), face[None]) >= histograms.MIN_IOU]
    assert (
        histograms.framing(View(pyramid, face[None], face[None]), face).tolist()
        == expected.tolist()
    )


def test_the_histograms_match_a_direct_count(tmp_path):
    path, faces = tmp_path / "a.png", np.array([[5.0, 5, 26, 33], [60, 20, 24, 31]])
    Image.fromarray(skimage.data.camera()[100:160, 200:300]).save(path)
    example = Example(path, "set", True, False, True, faces, np.empty((0, 4)), np.empty((0, 5, 2)))

    def score(x):
        return np.array([x[:, :40].sum(1) - 20.003, x[:, 100:110].sum(1) - 5.003])

    counts = histograms.score_histograms([example], score, 1, Steps(tmp_path))
    pyramid = histograms.full_pyramid(open_photo(path))
    positions = all_positions(pyramid)
    scores, boxes = score(describe(pyramid.patches(positions))), pyramid.boxes(positions)
    assert counts["windows"] == len(positions)
    for index, values in enumerate(scores):
        best = np.array([values[best_overlap(boxes, f[None]) >= 0.6].max() for f in faces])
        background, edges = values[best_overlap(boxes, faces) < 0.25], histograms.EDGES[::-1, None]
        false, found = histograms.roc(counts, index)
        assert_allclose(found, (best >= edges).mean(1))
        assert_allclose(false[::16], (background >= edges[::16]).mean(1), atol=1e-3)


def test_multiplications_match_the_memos_footnote():
    assert round(multiplications(0.001, 60, 1000)) == 283 + 19
