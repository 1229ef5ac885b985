import numpy as np
import pikepdf
import pytest
from skimage import data

from model_build.data.annotations import BadData
from model_build.text.draft import Ink
from model_build.text.pages import SPECIAL_LAYOUTS, drawn_pages
from model_build.text.pdfs import upright_pages
from model_build.text.scripts import FOREIGN, KNOWN, UNSEEN, VALIDATION, font_files
from model_build.text.signs import with_date_stamp, with_sign


def files(*patterns):
    return {file for pattern in " ".join(patterns).split() for file in font_files(pattern)}


def test_no_script_trains_on_a_font_that_any_holds_out(fonts):
    trained = files(*(f"{script.fonts} {script.hands}" for script in KNOWN + FOREIGN))
    for script in KNOWN + UNSEEN + VALIDATION:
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


@pytest.mark.parametrize("layout", SPECIAL_LAYOUTS, ids=lambda layout: layout.__name__)
def test_special_layouts_mark_their_sideways_words_and_music(fonts, layout):
    (page,) = drawn_pages(1, 5, scripts=KNOWN[:1], layouts={layout: 1})
    expected = {"roster": Ink.SIDEWAYS, "chart": Ink.SIDEWAYS, "score": Ink.NOTATION}
    assert np.ptp(page.pixels) > 30
    assert all(mask.shape == page.pixels.shape for mask in page.masks.values())
    if layout.__name__ in expected:
        assert np.count_nonzero(page.masks[expected[layout.__name__]]) > 300


@pytest.mark.parametrize("rotate", [0, 90])
@pytest.mark.parametrize("matrix", ["1 0 0 1", "0 1 -1 0", "-1 0 0 -1", "0 -1 1 0"])
def test_a_pdf_page_is_rendered_upright_by_its_text_layer(tmp_path, matrix, rotate):
    """The line starts at the page's centre, so once upright it lies to the right of that."""
    pdf = pikepdf.new()
    page = pdf.add_blank_page(page_size=(600, 600))
    font = pikepdf.Dictionary(Subtype=pikepdf.Name.Type1, BaseFont=pikepdf.Name.Helvetica)
    page.Resources, page.Rotate = pikepdf.Dictionary(Font={"/F": font}), rotate
    page.Contents = pdf.make_stream(
        f"BT /F 9 Tf {matrix} 300 300 Tm ({'word' * 12}) Tj ET".encode()
    )
    pdf.add_blank_page()
    pdf.save(tmp_path / "a.pdf")
    (pixels,) = upright_pages(tmp_path / "a.pdf")
    rows, columns = np.nonzero(pixels < 128)
    assert np.ptp(rows) < 30 and columns.min() >= len(pixels) // 2 - 2
