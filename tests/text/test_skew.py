import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.text.papers import leaning, page
from upright.photo.decode import open_photo
from upright.text.skew import measure_skew

PAGE = page()[::2, ::2].copy()


def skew_of(pixels):
    return measure_skew(open_photo(np.ascontiguousarray(pixels)))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.floats(-15, 15), st.integers(0, 3), st.booleans())
def test_skew_is_clockwise_whichever_way_the_page_lies(degrees, quarters, negative):
    pixels = np.rot90(leaning(PAGE, degrees), quarters)
    assert skew_of(255 - pixels if negative else pixels) == pytest.approx(degrees, abs=0.15)


def test_a_level_page_has_a_skew_of_plain_zero():
    assert str(skew_of(page())) == "0.0"


@pytest.mark.parametrize("edge_degrees", [0, -6])
def test_the_writing_counts_and_not_the_edges_of_the_paper(edge_degrees):
    sheet = np.pad(leaning(page(lines=3), 4), 60, constant_values=10)
    found = skew_of(leaning(sheet, edge_degrees, fill=10))
    assert found == pytest.approx(4 + edge_degrees, abs=0.15)


@pytest.mark.parametrize("shape", [(1, 1), (5, 4000), (33, 33), (65, 700), (900, 700)])
def test_blank_paper_and_noise_have_no_skew(shape):
    assert skew_of(np.full(shape, 240, np.uint8)) is None
    if min(shape) > 100:
        assert skew_of(np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)) is None


def test_a_very_long_page_is_measured_at_a_size_that_shows_its_lines():
    assert skew_of(np.vstack([leaning(PAGE, 3)] * 16)) == pytest.approx(3, abs=0.15)
