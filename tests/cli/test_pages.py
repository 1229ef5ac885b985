from pathlib import Path

import pytest
from PIL import Image

from tests.cli.conftest import snapshot
from tests.library.test_choices import choose
from tests.support import encode, turned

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
