from pathlib import Path

import pytest
from PIL import Image

from tests.page.using import noise
from tests.photo.test_dropped import signed
from tests.support import encode, turned
from upright.cli.arguments import parse


def told(cli, *words, **keywords):
    """The run, once its summary is known to stand in the report too."""
    ran = cli("fix", *words, "--report", "sheet.html", **keywords)
    assert all(line in Path("sheet.html").read_text() for line in ran.err.splitlines())
    return ran


def test_re_encoding_is_counted_even_where_the_photo_is_undecided(cli, put):
    exif = Image.Exif()
    exif[0x0112] = 6
    put("box/noise.jpg", noise(exif=exif, quality=95))
    ran = told(cli, "box", "--in-place", "--mode", "pixels", confidence=0.99)
    (size,) = (path.stat().st_size for path in Path("box/.upright-undo").iterdir())
    assert ran.err.splitlines() == [
        "1 photo: 1 undecided.",
        "1 file re-encoded, losing some quality.",
        f"Originals kept for undo: 1, in box/.upright-undo ({size / 1000:.1f} kB).",
        "To take this run back: upright undo box",
        "To settle the undecided by eye: upright review box --min-confidence 0.99 --mode pixels",
    ]


def test_the_printed_commands_repeat_the_runs_options(cli, put):
    put("box/a.jpg")
    put("box/b.jpg", noise())
    flags = "--pdf --effort fast --min-confidence 0.9 --max-pages 5 --no-cache"
    ran = told(cli, "box", "-n", *flags.split(), confidence=None)
    *_, apply, review = (line.partition(": upright ")[2] for line in ran.err.splitlines())
    assert (apply, review) == (f"fix box --in-place {flags}", f"review box {flags}")
    assert parse(review.split()).options == parse(apply.split()).options
    assert "Wrong way up" in Path("sheet.html").read_text()
    told(cli, *apply.split()[1:], confidence=None)
    assert "Wrong way up" not in Path("sheet.html").read_text()


def test_growth_is_told(cli, put, portrait):
    photo = put("a.webp", encode(turned(portrait, 90), "WEBP", quality=50))
    size = photo.stat().st_size
    ran = told(cli, "a.webp", "--in-place", "--json")
    (row,) = ran.rows
    assert (row["size_before"], row["size_after"]) == (size, photo.stat().st_size)
    assert f"1 file grew, up to {photo.stat().st_size / size:.1f} times." in ran.err


@pytest.mark.parametrize("where", ["--in-place", "--sidecar"])
def test_partners_that_stay_as_they_were_are_told(cli, put, where):
    for name, degrees in (("a", 90), ("b", 0)):
        put(f"box/{name}.jpg", degrees)
        put(f"box/{name}.MOV", b"video")
    ran = told(cli, "box", where, "--json")
    assert [row.get("note") for row in ran.rows] == ["not turned with it: a.MOV", None]
    assert "The raw file or video of 1 photo stays as it was." in ran.err


def test_the_report_explains_its_threshold_and_points_to_review(cli, put):
    put("my box/a.jpg")
    cli("fix", "my box", "-o", "my copies", "--report", "sheet.html", confidence=None)
    text = Path("sheet.html").read_text()
    assert "threshold of <b>98.5%</b>" in text
    assert "upright review &#x27;my copies&#x27;" in text


def test_a_signed_photo_is_left_alone_unless_its_turn_is_chosen(cli, put, portrait):
    put("a.jpg", data := signed(turned(portrait, 90), "JPEG"))
    ran = told(cli, "a.jpg", "-o", "out")
    assert (ran.status, ran.err) == (0, "1 photo: 1 left alone.\n")
    assert all(words in ran.out for words in ("Content Credentials", "--rotate-clockwise"))
    assert Path("out/a.jpg").read_bytes() == data

    ran = told(cli, "a.jpg", "--in-place", "--rotate-clockwise", 90, "--json")
    assert ran.rows[0]["dropped"] == ["valid Content Credentials"]
    assert "Dropped: valid Content Credentials (1 file)." in ran.err
