import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont
from skimage import data

from upright.photo.decode import open_photo
from upright.text.strokes import CELL, PATCH, StrokeMap


def note(paper=235, ink=60):
    image = Image.new("L", (1600, 1200), paper)
    ImageDraw.Draw(image).text((900, 300), "Anna and Joe, 1962", ink, ImageFont.load_default(48))
    return np.asarray(image)


@pytest.mark.parametrize(("paper", "ink"), [(235, 60), (20, 230), (230, 185)])
def test_a_few_words_may_be_writing_in_any_shade(paper, ink):
    assert StrokeMap(open_photo(note(paper, ink))).ink_share() > 0.07


@pytest.mark.parametrize("photo", [data.chelsea, data.grass, lambda: note(ink=235)])
def test_fur_grass_and_blank_paper_hold_none(photo):
    assert StrokeMap(open_photo(photo())).ink_share() < 0.07


def test_every_view_finds_the_words_first():
    stroke_map = StrokeMap(open_photo(note()))
    levels = list(stroke_map.levels())
    assert [level.zoom for level in levels] == [1, 2, 4, 8]
    for level in levels:
        row, column = position = next(stroke_map.positions(level))
        assert 880 <= column * CELL * 8 <= 1330 and 160 <= row * CELL * 8 <= 500
        assert level.cut([position]).min() < 180


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(1, 1100), st.integers(1, 70), st.booleans(), st.sampled_from([(), (3,)]))
def test_any_shape_gives_whole_patches_at_distinct_spots(long, short, tall, channels):
    shape = (long, short) if tall else (short, long)
    noise = np.random.default_rng(0).integers(256, size=shape + channels, dtype=np.uint8)
    stroke_map = StrokeMap(open_photo(noise))
    assert 0 <= stroke_map.ink_share() <= 1
    for level in stroke_map.levels():
        positions = list(stroke_map.positions(level))
        assert len(set(positions)) == len(positions)
        assert not positions or level.cut(positions).shape == (len(positions), PATCH, PATCH)
