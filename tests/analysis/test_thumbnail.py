import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from upright.analysis.thumbnail import measure_thumbnail


@given(st.integers(0, 2**32), st.integers(1, 3))
def test_thumbnail_statistics_rotate_with_their_picture(seed, quarters):
    picture = np.random.default_rng(seed).integers(256, size=(48, 48), dtype=np.uint8)
    picture[:20, :30] //= 2
    picture[:10] //= 2
    before = measure_thumbnail(picture)
    after = measure_thumbnail(np.rot90(picture, quarters).copy())
    assert (before.brightest_side, after.brightest_side) == (2, (2 + quarters) % 4)
    shares = [np.mean((picture >= low) & (picture < low + 18)) for low in range(256)]
    assert before.plain_share == after.plain_share == pytest.approx(max(shares))
