import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.cli.conftest import snapshot, tag
from tests.support import encode, turned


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
    cli("fix", ".", "--in-place")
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
def test_the_original_can_be_got_out_after_its_metadata_was_edited(cli, put, kind):
    if not shutil.which("exiftool"):
        pytest.skip("needs ExifTool")
    noise = np.random.default_rng(0).integers(256, size=(700, 900), dtype=np.uint8)
    photo = put(f"box/deep/a.{kind}", encode(Image.fromarray(noise), kind, quality=95))
    before = snapshot("box")
    cli("fix", "box", "--in-place", "--rotate-clockwise", 90)
    subprocess.run(["exiftool", "-q", "-overwrite_original", "-Subject=Zoe", photo], check=True)
    edited = snapshot("box")
    assert cli("undo", "box", "--output", "out").status == 0
    assert (snapshot("out"), snapshot("box")) == (before, edited)
    assert cli("undo", "box", "--output", "box").status == 1
    assert snapshot("box") == edited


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
