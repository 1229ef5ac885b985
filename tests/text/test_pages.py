import numpy as np
import pytest
from skimage import data

from model_build.data.annotations import BadData
from model_build.text.draft import Ink
from model_build.text.pages import drawn_pages
from model_build.text.scripts import FOREIGN, KNOWN, UNSEEN, font_files
from model_build.text.signs import with_date_stamp, with_sign


def files(*patterns):
    return {file for pattern in " ".join(patterns).split() for file in font_files(pattern)}


def test_no_script_trains_on_a_font_that_any_holds_out(fonts):
    trained = files(*(f"{script.fonts} {script.hands}" for script in KNOWN + FOREIGN))
    for script in KNOWN + UNSEEN:
        held_out = files(script.held_out_fonts, script.held_out_hands)
        assert held_out and not held_out & trained


def test_pages_follow_their_seed_and_have_writing_in_every_script(fonts):
    pages = list(drawn_pages(len(KNOWN), 3, held_out=True))
    assert [page.script for page in pages] == [script.name for script in KNOWN]
    for page in pages:
        words = page.masks[Ink.WORDS]
        assert words.shape == page.pixels.shape and np.count_nonzero(words) > 300
    assert np.array_equal(next(drawn_pages(1, 3, held_out=True)).pixels, pages[0].pixels)
    assert not np.array_equal(next(drawn_pages(1, 4, held_out=True)).pixels, pages[0].pixels)


@pytest.mark.parametrize("mark", [with_sign, with_date_stamp])
def test_a_mark_covers_a_small_part_of_a_copy(fonts, mark):
    photo = data.coffee()
    marked = mark(photo, np.random.default_rng(0))
    assert 0 < (marked != photo).any(2).mean() < 0.15


def test_a_missing_font_is_named():
    with pytest.raises(BadData, match="NoSuchFont"):
        font_files("NoSuchFont*")
