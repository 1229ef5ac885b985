import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data

from tests.text.papers import back, page
from upright.photo.decode import open_photo
from upright.text.blank import is_blank


def test_nearly_all_backs_are_blank_despite_their_blemishes():
    assert sum(is_blank(back(seed)) for seed in range(100, 110)) >= 9


@pytest.mark.parametrize("seed", range(102, 106))
def test_a_few_words_in_ink_or_faint_pencil_are_never_overlooked(seed):
    assert not is_blank(back(seed, "See over", size=18))
    assert not is_blank(back(seed, "call Anna", contrast=45, size=30))


def test_the_scanners_dark_frame_is_no_mark_but_what_lies_within_it_is():
    assert is_blank(open_photo(np.pad(page(lines=0), 90)))
    assert not is_blank(open_photo(np.pad(page(lines=1), 90)))


def test_a_whole_page_in_faint_pencil_is_not_show_through():
    assert not is_blank(open_photo(page(paper=240, ink=195)))


@pytest.mark.parametrize(
    "picture",
    [
        lambda: np.full((600, 800, 3), (140, 185, 235)),
        lambda: np.linspace(165, 225, 600)[:, None].repeat(800, 1),
        lambda: 190 + data.camera() // 6,
        lambda: 190 + data.gravel() // 3,
        lambda: np.full((600, 800), 12),
    ],
    ids=["clear sky", "overcast", "fog", "snow", "night"],
)
def test_a_plain_scene_is_not_paper(picture):
    assert not is_blank(open_photo(picture().astype(np.uint8)))


@pytest.mark.parametrize("picture", [data.coffee, page])
def test_photos_and_full_pages_are_ruled_out_without_a_finer_decode(picture):
    class CoarseOnly:
        def pixels(self, long_side):
            assert long_side == 200
            return open_photo(picture()).pixels(long_side)

    assert not is_blank(CoarseOnly())


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(1, 3000), st.integers(32, 90), st.booleans())
def test_white_paper_of_any_shape_is_blank_unless_it_is_tiny(long, short, tall):
    white = np.full((long, short) if tall else (short, long), 250, np.uint8)
    photo = open_photo(white)
    assert is_blank(photo) == (min(photo.pixels(200).shape) >= 32)


def test_one_line_on_a_very_long_page_is_seen():
    roll = np.full((18000, 900), 245, np.uint8)
    assert is_blank(open_photo(roll), 14400)
    roll[9000:9200] = page(lines=1, size=14)[:200, :900]
    assert not is_blank(open_photo(roll), 14400)


def test_words_at_the_very_edge_are_not_the_scanners_edge():
    assert not is_blank(open_photo(page(lines=1)[88:, 100:].copy()))
