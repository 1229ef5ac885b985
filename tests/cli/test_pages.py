from pathlib import Path

import pytest
from PIL import Image, ImageDraw, ImageFont

from tests.cli.conftest import snapshot
from tests.library.test_choices import choose
from tests.photo.test_pdf_text import INVERTED, LAYERS, UPRIGHT, page, text
from tests.support import encode, turned
from upright.photo.correct import correct

TURNS = [0, 90, 180]
only_tiff = pytest.mark.parametrize("document", ["tiff"], indirect=True)


@pytest.fixture(params=["tiff", "pdf"])
def document(request, put, portrait):
    first, *others = (turned(portrait.crop((60, 0, 420, 300)), degrees) for degrees in TURNS)
    data = encode(first, request.param, save_all=True, append_images=others, resolution=150)
    put(f"box/a.{request.param}", data)
    return f"box/a.{request.param}"


def test_each_page_is_turned_and_told(cli, document):
    before = snapshot("box")
    ran = cli("fix", document, "--in-place", "--report", "sheet.html", "--annotate", "seen")
    rows = [row.rpartition(", page ") for row in ran.out.splitlines()[1:]]
    assert [(start[14:18].strip(), page) for start, _, page in rows] == [
        ("-", "1"),
        ("90", "2"),
        ("180", "3"),
    ]
    assert "1 photo: 1 turned.\nMulti-page files hold 3 pages: 2 turned, 0 undecided." in ran.err
    assert "1: upright, 2: 90° clockwise, 3: 180° clockwise" in Path("sheet.html").read_text()
    assert [Image.open(path).size for path in Path("seen").iterdir()] == [(360, 300)] * 3
    (row,) = cli("fix", document, "--dry-run", "--json").rows
    assert (row["applied_pages"], row["method"]) == ([0, 0, 0], "unchanged")
    cli("undo", "box")
    assert snapshot("box") == before


@only_tiff
def test_each_page_may_be_given_its_turn(cli, document):
    (row,) = cli("fix", document, "--in-place", "--rotate-clockwise", "90,0,0", "--json").rows
    assert row["applied_pages"] == [90, 0, 0]
    assert "1 kept as chosen" in cli("fix", document, "--in-place").err
    ran = cli("fix", document, "--sidecar", "--rotate-clockwise", "0,0")
    assert (ran.status, "2 rotations for 3 pages" in ran.err) == (1, True)


def test_a_sidecar_cannot_turn_pages(cli, document):
    ran = cli("fix", document, "--sidecar")
    assert (ran.status, list(snapshot("box"))) == (1, [Path(document).name])
    assert "use --in-place or --output" in ran.err


def test_a_folders_pdfs_are_taken_only_when_asked(cli, put, portrait):
    put("box/a.jpg")
    for name in ("b.PDF", "no extension"):
        put(f"box/{name}", encode(portrait, "PDF"))
    ran = cli("fix", "box", "--dry-run", "--json")
    assert ran.paths == ["box/a.jpg"]
    assert "2 other files skipped. Pass --pdf to include 1 PDF." in ran.err
    assert len(cli("fix", "box", "--dry-run", "--json", "--pdf").rows) == 3


@only_tiff
def test_fix_turns_only_the_pages_that_no_person_has_settled(cli, document):
    choose(document, None, 0, None)
    for degrees in ([0, 0, 180], [0, 0, 0]):
        (row,) = cli("fix", document, "--in-place", "--json").rows
        assert (row["applied_pages"], "chosen" in row) == (degrees, False)
    choose(document, 0, None, 0)
    assert "1 kept as chosen" in cli("fix", document, "--in-place").err


@pytest.mark.parametrize("format", ["tiff", "pdf"])
def test_a_choice_stays_with_its_page_when_others_are_added(cli, put, portrait, format):
    def write(*pages):
        data = encode(pages[0], format, save_all=True, append_images=pages[1:], resolution=150)
        return put(f"a.{format}", data)

    chosen, new = turned(portrait, 180), turned(portrait.crop((60, 0, 420, 300)), 90)
    cli("fix", write(chosen), "--in-place", "--rotate-clockwise", 0)
    (row,) = cli("fix", write(new, chosen, turned(portrait, 270)), "--in-place", "--json").rows
    assert row["applied_pages"] == [90, 0, 270]


def test_a_blank_back_is_not_sent_to_review(cli, put, portrait):
    back = Image.new("L", (850, 1100), 250)
    put("box/back.png", encode(back.copy(), "PNG"))
    put("box/both.tif", encode(portrait, "TIFF", save_all=True, append_images=[back]))
    ran = cli("fix", "box", "-n", "--report", "sheet.html")
    assert [row.split()[0] for row in ran.out.splitlines()[1:]] == ["blank", "right", "blank"]
    assert "2 photos: 1 right side up, 1 blank." in ran.err
    assert "0 undecided, 1 blank." in ran.err
    assert ("review" in ran.err, "Doubtful" in Path("sheet.html").read_text()) == (False, False)


def test_skew_has_a_column_when_it_is_asked_for(cli, put):
    sheet, font = Image.new("L", (850, 1100), 255), ImageFont.load_default(18)
    line = "The quick brown fox jumps over the lazy dog, and then it runs home again."
    ImageDraw.Draw(sheet).text((100, 100), "\n".join([line] * 30), 0, font, spacing=12)
    put("a.png", encode(sheet.rotate(-3, Image.Resampling.BICUBIC, fillcolor=255), "PNG"))
    (row,) = cli("analyze", "a.png", "--skew", "--json").rows
    assert row["skew"] == pytest.approx(3, abs=0.3)
    heading, line = cli("fix", "a.png", "--skew", "-n").out.splitlines()
    assert line[: heading.index("SKEW") + 4].endswith(f" {row['skew']:.1f}")
    assert "SKEW" not in cli("analyze", "a.png").out


def test_an_ocr_layer_that_was_made_while_the_page_lay_wrong_is_told(cli, put):
    put("a.pdf", page(LAYERS["invisible"](UPRIGHT)))
    (row,) = cli("fix", "a.pdf", "-o", "out.pdf", "--rotate-clockwise", 180, "--json").rows
    assert (row["output"], "OCR text of page 1" in row["note"]) == ("out.pdf", True)


@pytest.mark.parametrize(("number", "applied"), [(1041, 0), (1043, 180)])
def test_a_pdf_that_was_turned_back_is_told_from_the_next_of_its_kind(cli, put, number, applied):
    def invoice(number):
        line = text(INVERTED, 1, words=f"Invoice {number} for Ann Miller")
        return page(f"{text(INVERTED, 30)} 1 0 0 1 0 -200 cm {line}")

    put("scan.pdf", invoice(1041))
    assert cli("fix", "scan.pdf", "--in-place", "--json").rows[0]["applied"] == 180
    put("scan.pdf", correct(correct(invoice(number), 180).data, 180).data)
    assert cli("fix", "scan.pdf", "--in-place", "--json").rows[0]["applied"] == applied
