"""A turn that a person chose is not reversed by the next `fix`."""

import os
from pathlib import Path

import pytest
from PIL import Image

from tests.cli.conftest import snapshot, tag
from upright.library import search
from upright.photo.xmp import XmpPacket

EVERYWHERE = [["--in-place"], ["--sidecar"], ["--dry-run"], ["-o", "out"]]


@pytest.mark.parametrize("degrees", [0, 90])
@pytest.mark.parametrize("where", EVERYWHERE)
def test_every_destination_respects_a_choice(cli, put, degrees, where):
    put("box/a.jpg")
    cli("fix", "box", "--in-place", "--rotate-clockwise", degrees)
    before = snapshot("box")
    ran = cli("fix", "box", "--json", *where)
    assert [(row["applied"], row["chosen"]) for row in ran.rows] == [(0, True)]
    assert "1 kept as chosen" in ran.err
    assert snapshot("box") == before


def test_undo_forgets_a_choice(cli, put):
    put("a.jpg")
    cli("fix", "a.jpg", "--in-place", "--rotate-clockwise", 0)
    assert cli("undo", ".").out == "restored a.jpg\n"
    cli("fix", "a.jpg", "--in-place")
    assert tag("a.jpg") == 3


@pytest.mark.parametrize("since", ["touched", "renamed", "saved again", "replaced"])
def test_a_choice_holds_as_long_as_the_picture_does(cli, put, since):
    photo = put("a.jpg")
    cli("fix", "a.jpg", "--in-place", "--rotate-clockwise", 90)
    if since == "touched":
        os.utime(photo, (1e9, 1e9))
    elif since == "renamed":
        photo.rename("grandma.jpg")
    elif since == "saved again":
        with Image.open(photo) as image:
            image.copy().save(photo, exif=image.getexif(), comment="Grandma")
    else:
        put("a.jpg", 270)
    (row,) = cli("fix", ".", "--in-place", "--json").rows
    assert row["applied"] == (270 if since == "replaced" else 0)


@pytest.mark.parametrize(("degrees", "chosen_tag"), [(0, 1), (90, 6)])
def test_a_choice_for_a_sidecar_holds_there_and_in_place(cli, put, degrees, chosen_tag):
    put("a.jpg")
    sidecar = Path("a.jpg.xmp")
    cli("fix", "a.jpg", "--sidecar", "--rotate-clockwise", degrees)
    for where in (["--sidecar", "--overwrite"], ["--in-place"], ["--in-place"]):
        assert cli("fix", "a.jpg", *where).status == 0
        assert (XmpPacket(sidecar.read_bytes()).orientation if degrees else 1) == chosen_tag
    assert (tag("a.jpg"), sidecar.exists()) == (chosen_tag, bool(degrees))


def test_a_choice_for_a_copy_holds_for_that_copy(cli, put):
    put("box/a.jpg")
    cli("fix", "box/a.jpg", "-o", "out", "--rotate-clockwise", 90)
    for words in (["out", "--in-place"], ["box", "-o", "out", "--overwrite"], ["box", "-o", "out"]):
        assert (cli("fix", *words).status, tag("out/a.jpg")) == (0, 6)
    assert snapshot("box").keys() == {"a.jpg"}


def test_a_read_only_photo_can_be_declared_upright(cli, put):
    put("a.jpg").chmod(0o444)
    assert cli("fix", "a.jpg", "--in-place", "--rotate-clockwise", 0).status == 0
    assert cli("fix", "a.jpg", "--in-place").status == 0


def test_a_folder_under_two_identities_is_turned_once(cli, put, monkeypatch):
    put("box/a.jpg")
    Path("again").symlink_to("box")
    monkeypatch.setattr(search, "_place", lambda entry, _: entry.path)
    ran = cli("fix", "box", "again", "--in-place", "--rotate-clockwise", 90, "--json")
    assert (sorted(row["applied"] for row in ran.rows), tag("box/a.jpg")) == ([0, 90], 6)
