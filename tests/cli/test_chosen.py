"""A turn that a person chose is not reversed by the next `fix`."""

import os
from pathlib import Path

import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

from tests.cli.conftest import edit_metadata, set_tag, snapshot, tag
from tests.support import encode, turned
from upright.library import search
from upright.library.record import paths_of
from upright.photo.correct import correct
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


@pytest.mark.parametrize("since", ["touched", "renamed", "saved again", "renamed and dated"])
def test_a_choice_holds_as_long_as_the_picture_does(cli, put, since):
    photo = put("a.jpg")
    cli("fix", "a.jpg", "--in-place", "--rotate-clockwise", 90)
    if "renamed" in since:
        photo = photo.rename("grandma.jpg")
    if since == "touched":
        os.utime(photo, (1e9, 1e9))
    elif since == "saved again":
        set_tag(photo, 6)
    elif since == "renamed and dated":
        edit_metadata(photo, b"1998-05-01")
    (row,) = cli("fix", ".", "--in-place", "--json").rows
    assert (row["applied"], row["chosen"]) == (0, True)


def test_choices_follow_photos_that_swap_names(cli, put, portrait):
    first, second = put("1.jpg"), put("2.jpg", encode(turned(portrait, 90)))
    cli("fix", "1.jpg", "--in-place", "--rotate-clockwise", 0)
    second.rename("3.jpg")
    first.rename("2.jpg")
    Path("3.jpg").rename("1.jpg")
    assert [row["applied"] for row in cli("fix", ".", "--in-place", "--json").rows] == [90, 0]


def test_a_renamed_photo_keeps_its_choice_when_the_next_scan_takes_its_name(cli, put, portrait):
    first = put("scan.jpg")
    cli("fix", ".", "--in-place", "--rotate-clockwise", 0)
    first.rename("grandma.jpg")
    second = put("scan.jpg", encode(turned(portrait, 90)))
    for applied in ([0, 90], [0, 0]):
        assert [row["applied"] for row in cli("fix", ".", "--in-place", "--json").rows] == applied
    second.unlink()
    cli("prune", ".")
    assert "1 kept as chosen" in cli("fix", ".", "--in-place").err


def test_a_choice_does_not_pass_to_a_second_copy(cli, put):
    put("a.jpg")
    cli("fix", "a.jpg", "--in-place", "--rotate-clockwise", 0)
    edit_metadata("a.jpg")
    put("b.jpg")
    assert [row["applied"] for row in cli("fix", ".", "--in-place", "--json").rows] == [0, 180]


def mostly_white(*lines):
    page = Image.new("L", (1240, 1754), 255)
    ImageDraw.Draw(page).text((150, 200), "\n".join(lines), 0, ImageFont.load_default(24))
    return page


@pytest.mark.parametrize("name", ["scan.png", "other.png"])
def test_a_choice_does_not_pass_to_another_mostly_white_scan(cli, put, name):
    scan = put("scan.png", encode(mostly_white("Received with thanks, 14 May"), "PNG"))
    cli("fix", ".", "--in-place", "--rotate-clockwise", 0)
    scan.unlink()
    put(name, encode(mostly_white("Please pay within thirty days"), "PNG"))
    assert "chosen" not in cli("fix", ".", "--in-place", "--json").rows[0]


@pytest.mark.parametrize("how", ["tag", "tag, same time", "pixels", "backup", "renamed"])
def test_a_photo_that_someone_turned_back_stays(cli, put, jpegs, how):
    photo = put("a.jpg", 90)
    cli("fix", ".", "--in-place")
    fixed = photo.stat()
    if how == "tag, same time":
        photo.write_bytes(correct(photo.read_bytes(), 270).data)
        os.utime(photo, ns=(fixed.st_atime_ns, fixed.st_mtime_ns))
        assert photo.stat().st_size == fixed.st_size
    elif how == "pixels":
        ImageOps.exif_transpose(Image.open(photo)).rotate(180).save(photo)
    elif how == "backup":
        photo.write_bytes(jpegs[90])
    else:
        set_tag(photo, 1)
        photo = photo.rename("b.jpg") if how == "renamed" else photo
    theirs = photo.read_bytes()
    for command in ("fix", "undo", "fix"):
        ran = cli(command, ".", *["--in-place"] * (command == "fix"))
    assert ("1 kept as chosen" in ran.err, photo.read_bytes()) == (True, theirs)


@pytest.mark.parametrize("flags", [(), ("--rotate-clockwise", 90)])
def test_undo_leaves_a_photo_that_someone_rotated_since_and_says_so(cli, put, flags):
    put("a.jpg")
    cli("fix", ".", "--in-place", *flags)
    set_tag("a.jpg", 8)
    ran = cli("undo", ".")
    assert ran.out == "left a.jpg as someone has rotated it since\n"
    assert "0 restored" in ran.err
    assert ("1 kept as chosen" in cli("fix", ".", "--in-place").err, tag("a.jpg")) == (True, 8)


def test_a_sidecar_that_someone_turned_back_stays(cli, put):
    put("a.jpg")
    cli("fix", ".", "--sidecar")
    packet = XmpPacket(Path("a.jpg.xmp").read_bytes())
    packet.set_orientation(1)
    theirs = put("a.jpg.xmp", packet.to_bytes())
    for where in ("--sidecar", "--in-place"):
        assert "1 left alone" in cli("fix", ".", where).err
    assert (theirs.read_bytes(), tag("a.jpg")) == (packet.to_bytes(), 1)


def test_undo_of_a_named_photo_is_a_decision_and_undo_of_its_folder_is_none(cli, put):
    for name in "ab":
        put(f"box/{name}.jpg")
    cli("fix", "box", "--in-place")
    assert "now leaves 1 photo alone" in cli("undo", "box/a.jpg").err
    assert cli("undo", "box").out == "restored box/b.jpg\n"
    assert [row["applied"] for row in cli("fix", "box", "--in-place", "--json").rows] == [0, 180]
    cli("fix", "box/a.jpg", "--in-place", "--rotate-clockwise", 180)
    assert tag("box/a.jpg") == 3


def test_a_damaged_record_holds_its_photo_and_says_so(cli, put):
    photo = put("a.jpg")
    cli("fix", "a.jpg", "--in-place", "--rotate-clockwise", 0)
    paths_of(photo)[0].write_bytes(b"\0" * 100)
    ran = cli("fix", ".", "--in-place")
    assert ("is damaged, and may hold a person's choice" in ran.out, tag(photo)) == (True, 1)
    cli("fix", "a.jpg", "--in-place", "--rotate-clockwise", 90)
    assert "1 kept as chosen" in cli("fix", ".", "--in-place").err
    ran = cli("undo", ".")
    assert (ran.out, "is damaged" in ran.err, tag(photo)) == ("restored a.jpg\n", True, 1)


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


def test_a_copy_that_is_made_again_has_no_choice(cli, put):
    put("box/a.jpg")
    cli("fix", "box", "-o", "out", "--rotate-clockwise", 90)
    Path("out/a.jpg").unlink()
    cli("fix", "box", "-o", "out")
    assert "chosen" not in cli("fix", "out", "--dry-run", "--json").rows[0]


def test_overwrite_spares_a_copy_whose_record_is_damaged(cli, put):
    put("box/a.jpg")
    cli("fix", "box", "-o", "out", "--rotate-clockwise", 90)
    paths_of(Path("out/a.jpg"))[0].write_bytes(bytes(100))
    ran = cli("fix", "box", "-o", "out", "--overwrite")
    assert ("is damaged, and may hold a person's choice" in ran.out, tag("out/a.jpg")) == (True, 6)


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
