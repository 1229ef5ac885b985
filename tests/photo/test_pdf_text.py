"""A PDF page's visible text tells its direction without being rendered."""

import io

import pikepdf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pikepdf import Dictionary, Name

from upright.photo.correct import correct
from upright.photo.decode import open_photo
from upright.photo.formats.pdf_process import Document

MATRICES = ["1 0 0 1", "0 1 -1 0", "-1 0 0 -1", "0 -1 1 0"]
"""Text that needs 0, 1, 2 and 3 times 90 degrees clockwise."""
UPRIGHT, UPWARDS, INVERTED, DOWNWARDS = MATRICES
SCAN = "q 600 0 0 600 0 0 cm /Scan Do Q "


def text(matrix=UPRIGHT, lines=10, size=9, state="", words="Some words of an ordinary line"):
    return f"q BT {state} /F {size} Tf {matrix} 300 300 Tm ({words}) Tj ET Q " * lines


def page(content, rotate=0, form=""):
    with pikepdf.new() as file:
        font = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica)
        grey = {"ColorSpace": Name.DeviceGray, "BitsPerComponent": 8, "Width": 1, "Height": 1}
        inner = file.make_stream(form.encode(), Subtype=Name.Form, BBox=[0, 0, 600, 600])
        added = file.add_blank_page(page_size=(600, 600))
        added.Resources = inner.Resources = Dictionary(
            Font={"/F": font},
            ExtGState={"/Clear": {"/ca": 0}},
            XObject={
                "/Scan": file.make_stream(b"\xee", Subtype=Name.Image, **grey),
                "/Form": inner,
            },
        )
        added.Contents, added.Rotate = file.make_stream(content.encode()), rotate
        file.save(buffer := io.BytesIO())
    return buffer.getvalue()


def direction(*given, **options):
    return Document(page(*given, **options)).text_direction(0)


def test_the_property_says_what_the_correction_needs():
    data = page(text(UPWARDS), rotate=180)
    assert open_photo(data).text_quarters == 3
    assert open_photo(correct(data, 270).data).page(0).text_quarters == 0


@settings(max_examples=40)
@given(st.integers(0, 3), st.integers(0, 3), st.integers(0, 3))
def test_text_forms_and_the_page_rotate_together(own, form, rotate):
    placed = f"1 0 0 1 300 300 cm {MATRICES[form]} 0 0 cm 1 0 0 1 -300 -300 cm /Form Do"
    found = direction(placed, 90 * rotate, form=text(MATRICES[own]))
    assert found.quarters == (own + form - rotate) % 4


HEADING, CAPTION = text(lines=1, size=16, words="Sales by town"), text(lines=1)
CASES = {
    "a negative font size": (text(size=-9), 2),
    "a slight skew": (text("-1 0.05 -0.05 -1"), 2),
    "a watermark": (text(INVERTED) + text("0.7 0.7 -0.7 0.7", 1, 40, words="DRAFT"), 2),
    "an object for each letter": (text(UPWARDS, 900, words="a"), 1),
    "a heading over many labels": (HEADING + text(UPWARDS, 80), 0),
    "a caption under many labels": (CAPTION + text(UPWARDS, 80), None),
    "a heading over labels that run down": (HEADING + text(DOWNWARDS, 80), None),
    "a note in the margin": (text() + text(DOWNWARDS, 1), 0),
    "an inverted chart": (text(INVERTED, 1, 16) + text(DOWNWARDS, 80), 2),
    "an inverted roster": (text(INVERTED, 1) + text(DOWNWARDS, 80), None),
    "a folded card": (text(UPWARDS) + text(DOWNWARDS), None),
    "a few words": (text(INVERTED, 1), None),
    "nothing": ("", None),
    "mirrored text": (text("-1 0 0 1") + text("1 0 0 -1"), None),
    "text off the page": ("1 0 0 1 900 0 cm " + text(INVERTED), None),
    "a stamp on a scan": (SCAN + text(INVERTED, 8), None),
    "an upright header on a scan": (SCAN + text(lines=3), None),
    "a stamp on outlines": ("0 0 m 9 9 l 0 9 l f " * 900 + text(INVERTED, 4), None),
    "a full page on a background": (SCAN + text(INVERTED, 80), 2),
}


@pytest.mark.parametrize("name", CASES)
def test_what_settles_a_page(name):
    content, expected = CASES[name]
    assert direction(content).quarters == expected


@settings(max_examples=60)
@given(
    st.sampled_from([HEADING, CAPTION]),
    st.lists(
        st.tuples(st.sampled_from(MATRICES[1:]), st.integers(1, 300), st.integers(4, 30)),
        min_size=1,
    ),
    st.integers(0, 9),
)
def test_upright_text_beside_other_text_never_rotates_a_page(upright, others, place):
    parts = [text(*other) for other in others[:3]]
    found = direction("".join([*parts[:place], upright, *parts[place:]]))
    assert found.quarters in (0, None)
    assert found.has_upright_text


LAYERS = {
    "invisible": lambda matrix: SCAN + text(matrix, 80, state="3 Tr"),
    "transparent": lambda matrix: SCAN + text(matrix, 80, state="/Clear gs"),
    "white": lambda matrix: SCAN + text(matrix, 80, state="1 g"),
    "covered": lambda matrix: text(matrix, 80) + SCAN,
}


@pytest.mark.parametrize("name", LAYERS)
def test_an_ocr_layer_does_not_count(name):
    assert direction(LAYERS[name](UPRIGHT)) == (None, False, 0)
    assert direction(LAYERS[name](INVERTED)) == (None, False, 2)


def test_an_ocr_layer_that_was_made_while_the_page_lay_wrong_is_named():
    (notice,) = correct(page(LAYERS["invisible"](UPRIGHT)), 180).notices
    assert "OCR text of page 1 " in notice
    for content in (LAYERS["invisible"](INVERTED), text(), SCAN):
        assert Document(page(content)).update({0: 2})[1] == []
