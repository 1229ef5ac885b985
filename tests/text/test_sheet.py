import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont
from skimage import data

from upright.photo.decode import open_photo
from upright.text.sheet import CELL, PATCH, Sheet


def note(paper=235, ink=60):
    image = Image.new("L", (1600, 1200), paper)
    ImageDraw.Draw(image).text((900, 300), "Anna and Joe, 1962", ink, ImageFont.load_default(48))
    return np.asarray(image)


@pytest.mark.parametrize(("paper", "ink"), [(235, 60), (20, 230), (230, 185)])
def test_a_few_words_may_be_writing_in_any_shade(paper, ink):
    assert Sheet(open_photo(note(paper, ink))).ink_share() > 0.07


@pytest.mark.parametrize("photo", [data.chelsea, data.grass, lambda: note(ink=235)])
def test_fur_grass_and_blank_paper_hold_none(photo):
    assert Sheet(open_photo(photo())).ink_share() < 0.07


def test_every_view_finds_the_words_first():
    sheet = Sheet(open_photo(note()))
    views = list(sheet.views())
    assert [view.zoom for view in views] == [1, 2, 4, 8]
    for view in views:
        row, column = spot = next(sheet.spots(view))
        assert 880 <= column * CELL * 8 <= 1330 and 160 <= row * CELL * 8 <= 500
        assert view.cut([spot]).min() < 180


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(1, 1100), st.integers(1, 70), st.booleans(), st.sampled_from([(), (3,)]))
def test_any_shape_gives_whole_patches_at_distinct_spots(long, short, tall, channels):
    shape = (long, short) if tall else (short, long)
    noise = np.random.default_rng(0).integers(256, size=shape + channels, dtype=np.uint8)
    sheet = Sheet(open_photo(noise))
    assert 0 <= sheet.ink_share() <= 1
    for view in sheet.views():
        spots = list(sheet.spots(view))
        assert len(set(spots)) == len(spots)
        assert not spots or view.cut(spots).shape == (len(spots), PATCH, PATCH)
