"""Outlines, cores and edges, without any network."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from model_build.prints.composition import Scan
from model_build.prints.dataset import target_maps
from tests.prints.beds import corner_error, photo, scan
from upright.prints.cores import find_cores
from upright.prints.edges import fit_to_edges
from upright.prints.outline import Outline, in_reading_order

outlines = st.builds(
    Outline,
    st.floats(300, 500),
    st.floats(300, 800),
    st.floats(150, 380),
    st.floats(150, 380),
    st.floats(-44, 44),
)


@given(outlines)
def test_an_outline_is_the_rectangle_around_its_corners(outline):
    assert Outline.around(outline.corners).corners == pytest.approx(outline.corners, abs=0.05)
    assert cv2.contourArea(outline.corners.astype(np.float32), oriented=True) > 0


@given(outlines, st.lists(st.floats(-20, 20), min_size=4, max_size=4))
def test_each_side_moves_by_its_own_margin(outline, margins):
    corners = outline.grown(np.array(margins)).corners - (outline.x, outline.y)
    reached = (corners @ outline.normals.T).max(0)
    assert reached == pytest.approx(outline.side_distances + margins)


@given(outlines)
def test_a_cut_shows_what_the_outline_holds(outline):
    places = np.dstack(np.meshgrid(np.arange(850), np.arange(1170))).astype(np.float32) + 0.5
    cut = outline.cut_from(places)
    assert cut[[0, 0, -1, -1], [0, -1, -1, 0]] == pytest.approx(outline.corners, abs=1.5)


@given(st.integers(1, 4), st.integers(1, 4), st.integers(0, 2**32))
def test_a_ragged_grid_is_read_row_by_row(rows, columns, seed):
    rng = np.random.default_rng(seed)
    grid = [
        Outline(*(300 * np.array([x, y]) + rng.uniform(-30, 30, 2)), *rng.uniform(170, 240, 2))
        for y in range(rows)
        for x in range(columns)
    ]
    assert in_reading_order(rng.permutation(grid)) == grid


@given(outlines)
def test_the_map_that_training_aims_at_gives_the_outline_back(outline):
    _, cores = target_maps(Scan(np.empty((1170, 850, 3), np.uint8), [outline]))
    (core,) = find_cores(cv2.resize(cores, (256, 256)) / np.float32(255), (850, 1170))
    assert core.outline.overlap(outline) > 0.92 * max(outline.area, core.outline.area)
    assert core.fill > 0.93


def test_cores_that_hang_together_where_the_map_is_unsure_are_parted():
    probabilities = np.zeros((256, 256), np.float32)
    probabilities[40:100, 30:200] = 0.6
    probabilities[40:100, 30:100] = probabilities[40:200, 105:200] = 1
    assert [round(core.fill, 1) for core in find_cores(probabilities, (512, 512))] == [1, 1]


@settings(max_examples=25)
@given(
    bed=st.sampled_from([10, 130, 250]),
    border=st.sampled_from([0, 18]),
    skew=st.floats(-40, 40),
    errors=st.lists(st.floats(-2.5, 2.5), min_size=4, max_size=4),
    tilt=st.floats(-0.8, 0.8),
)
def test_a_rough_outline_is_fitted_to_the_edge_of_the_paper(bed, border, skew, errors, tilt):
    placed = photo("chelsea", (330, 240), border), (240, 250), skew
    rough = Outline(240, 250, 330, 240, skew).grown(np.array(errors), tilt)
    fit = fit_to_edges(np.asarray(scan(bed, placed, size=(480, 500))), rough, error=3)
    assert corner_error(fit.outline.corners, *placed) < 2.5
    assert fit.outline.skew == pytest.approx(skew, abs=0.2)
