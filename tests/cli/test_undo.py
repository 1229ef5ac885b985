import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from PIL import Image

from tests.cli.conftest import edit_metadata, snapshot, tag
from tests.support import encode, turned
from upright.library.decision import RunId
from upright.photo.decode import open_photo
from upright.photo.xmp import XmpPacket


def test_undo_takes_back_the_last_run_only(cli, put):
    states = []
    for name, where in (("a", "--in-place"), ("b", "--in-place"), ("sub/c", "--sidecar")):
        put(f"box/{name}.jpg")
        states.append(snapshot("box"))
        cli("fix", "box", where)
    for name in ("sub/c", "b", "a"):
        assert cli("undo", "box").out == f"restored box/{name}.jpg\n"
        assert states.pop().items() <= snapshot("box").items()
    assert snapshot("box").keys() == {"a.jpg", "b.jpg", "sub/c.jpg"}


def test_undo_stays_within_the_paths_given(cli, put):
    put("box/a.jpg")
    put("box/b.jpg")
    cli("fix", "box", "--in-place")
    cli("undo", "box/a.jpg")
    assert (tag("box/a.jpg"), tag("box/b.jpg")) == (1, 3)
    assert cli("undo", "box/none.jpg").status == 1


def test_an_edited_photo_does_not_bar_the_way_to_earlier_runs(cli, put, jpegs):
    first = put("a.jpg")
    cli("fix", ".", "--in-place")
    second = put("b.jpg")
    cli("fix", "b.jpg", "--in-place", "--mode", "pixels")
    fixed = second.read_bytes()
    second.write_bytes(fixed + b"edit")
    ran = cli("undo", ".")
    assert (ran.status, ran.out, tag(first)) == (1, "", 3)
    assert "upright undo --output DIR" in ran.err
    assert (cli("undo", ".").status, first.read_bytes()) == (0, jpegs[180])
    assert cli("undo", ".").status == 1
    second.write_bytes(fixed)
    assert (cli("undo", ".").status, snapshot(".").keys()) == (0, {"a.jpg", "b.jpg"})
    assert second.read_bytes() == jpegs[180]


@pytest.mark.parametrize("kind", ["jpeg", "png", "tiff"])
def test_a_record_holds_no_metadata_and_undo_keeps_later_edits(cli, put, kind):
    def exiftool(*words):
        command = ["exiftool", "-q", "-overwrite_original", *words]
        return subprocess.run(command, check=True, capture_output=True).stdout

    if not shutil.which("exiftool"):
        pytest.skip("needs ExifTool")
    noise = np.random.default_rng(0).integers(256, size=(700, 900), dtype=np.uint8)
    photo = put(f"box/deep/a.{kind}", encode(Image.fromarray(noise), kind, quality=95))
    exiftool("-GPSAreaInformation=Secret Street", "-XMP:City=Secret Town", photo)
    cli("fix", "box", "--in-place", "--rotate-clockwise", 90)
    (stored,) = (path.read_bytes() for path in Path("box/deep/.upright-undo").iterdir())
    assert (b"Secret" in stored, len(stored) < 2500) == (False, True)

    exiftool("-gps:all=", "-XMP:City=", "-Subject=Zoe", photo)
    edited = snapshot("box")
    assert (cli("undo", "box", "--output", "out").status, snapshot("box")) == (0, edited)
    assert (cli("undo", "box", "--output", "box").status, snapshot("box")) == (1, edited)
    assert cli("undo", "box").status == 0
    assert photo.read_bytes() == Path(f"out/deep/a.{kind}").read_bytes()
    assert open_photo(photo).exif_orientation == 1
    assert exiftool("-s3", "-Subject", "-City", "-gps:all", photo) == b"Zoe\n"


def test_a_record_holds_nothing_of_a_pdf(cli, put, portrait):
    document = put("a.pdf", data := encode(portrait, "PDF", title="Secret"))
    cli("fix", "a.pdf", "--in-place", "--rotate-clockwise", 90)
    (stored,) = (path.read_bytes() for path in Path(".upright-undo").iterdir())
    assert len(stored) < 3000 < len(data) / 5
    assert (cli("undo", ".").status, document.read_bytes()) == (0, data)


def test_undo_keeps_what_was_added_to_a_sidecar(cli, put):
    put("a.jpg")
    cli("fix", ".", "--sidecar")
    sidecar = put("a.jpg.xmp", Path("a.jpg.xmp").read_bytes() + b"<!-- rated -->")
    assert cli("undo", ".").status == 0
    assert (XmpPacket(sidecar.read_bytes()).orientation, b"rated" in sidecar.read_bytes()) == (
        1,
        True,
    )


def test_a_long_run_that_reaches_a_photo_after_a_later_one_is_undone_first(cli, put, jpegs):
    photo = put("a.jpg")
    cli("fix", ".", "--in-place", "--rotate-clockwise", 90)
    with mock.patch.object(RunId, "start", lambda command: RunId(10**18, command)):
        cli("fix", ".", "--in-place", "--rotate-clockwise", 90)
    ran = cli("undo", ".")
    assert (ran.status, tag(photo)) == (0, 6)
    assert "Took back the `fix` of 2001-09-0" in ran.err
    assert "1 more run remains" in ran.err
    assert ("No more runs" in cli("undo", ".").err, photo.read_bytes()) == (True, jpegs[180])


def test_a_named_run_is_taken_back_except_under_later_changes(cli, put):
    for name in "abc":
        put(f"{name}.jpg")
    with mock.patch.object(RunId, "start", lambda command: RunId(77, command)):
        cli("fix", "a.jpg", "b.jpg", "--in-place")
    cli("fix", "b.jpg", "c.jpg", "--in-place", "--rotate-clockwise", 90)
    ran = cli("undo", ".", "--run", 77)
    assert (ran.status, "b.jpg: a later run" in ran.err) == (1, True)
    assert [tag(f"{name}.jpg") for name in "abc"] == [1, 8, 6]


def test_prune_clears_only_the_records_of_photos_that_are_gone(cli, put, portrait):
    gone, renamed, _ = (
        put(f"box/{n}.jpg", encode(portrait.crop((50 * n, 0, 400, 300)))) for n in range(3)
    )
    cli("fix", "box", "--in-place", "--mode", "pixels", "--rotate-clockwise", 90)
    gone.unlink()
    edit_metadata(renamed.rename("box/grandma.jpg"))
    before = snapshot("box")
    assert (cli("prune", "box", "-n").out, snapshot("box")) == ("would clear box/0.jpg\n", before)
    assert cli("prune", "box").out == "cleared box/0.jpg\n"
    assert len(snapshot("box/.upright-undo")) == 2
    assert "2 kept as chosen" in cli("fix", "box", "--in-place").err
    for photo in Path("box").glob("*.jpg"):
        photo.unlink()
    assert (cli("prune", "box").status, list(Path("box").iterdir())) == (0, [])


def test_turned_pixels_can_be_got_out_whatever_became_of_the_photo(cli, put, portrait):
    photo = put("box/a.bmp", encode(turned(portrait, 90), "BMP"))
    before = snapshot("box")
    cli("fix", "box", "--in-place")
    photo.unlink()
    assert (cli("undo", "box", "-o", "out").status, snapshot("out")) == (0, before)


def test_two_runs_at_once_turn_each_photo_once_and_can_be_undone(cli, put, jpegs):
    photos = [put(f"box/{number}.jpg") for number in range(30)]
    command = [sys.executable, "-m", "upright", "fix", "box", "--in-place", "--min-confidence=0.6"]
    runs = [subprocess.Popen([*command, "-qj2"], stdout=subprocess.PIPE) for _ in range(2)]
    assert sum(run.communicate()[0].count(b" tag ") for run in runs) == len(photos)
    assert [run.returncode for run in runs] == [0, 0]
    assert {tag(photo) for photo in photos} == {3}
    assert [cli("undo", "box").status for _ in runs] == [0, 0]
    assert {photo.read_bytes() for photo in photos} == {jpegs[180]}
    assert sorted(Path("box").iterdir()) == sorted(Path("box", photo.name) for photo in photos)
