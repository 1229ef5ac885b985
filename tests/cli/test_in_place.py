import os
from pathlib import Path

import pytest
from PIL import Image

from tests.support import encode, turned
from upright.library.record import paths_of


def state(path):
    status = path.stat()
    return status.st_mode, status.st_uid, status.st_gid, status.st_mtime_ns


@pytest.mark.parametrize("mode", ["lossless", "pixels"])
def test_fix_keeps_times_and_access_and_undo_restores_every_byte(cli, put, portrait, mode):
    small = turned(portrait.resize((256, 256)), 90)
    photos = [put(f"box/deep/a.{kind}", encode(small, kind)) for kind in ("jpeg", "png", "tiff")]
    photos.append(put(os.fsdecode(b"box/caf\xe9" + b"x" * 245 + b".jpg"), 90))
    for photo in photos:
        photo.chmod(0o640)
        os.utime(photo, ns=(10**18, 10**18 + 123))
        if os.geteuid() == 0:
            os.chown(photo, 1234, 5678)
    before = {photo: (photo.read_bytes(), state(photo)) for photo in photos}
    everything = sorted(Path("box").rglob("*"))

    assert cli("fix", "box", "--in-place", "--mode", mode).status == 0
    for photo, (data, (*access, mtime)) in before.items():
        assert (photo.read_bytes() != data, state(photo)) == (True, (*access, mtime + 4 * 10**9))
    again = cli("fix", "box", "--in-place", "--json")
    assert {(row["verdict"], row["method"]) for row in again.rows} == {
        ("right_side_up", "unchanged")
    }

    Path("box").rename("moved")
    assert len(cli("undo", "moved", "--json").rows) == 4
    Path("moved").rename("box")
    assert {photo: (photo.read_bytes(), state(photo)) for photo in photos} == before
    assert sorted(Path("box").rglob("*")) == everything
    assert "Nothing to undo" in cli("undo", "box").err


def test_each_undo_goes_back_one_run(cli, put):
    photo = put("a.jpg")
    versions = []
    for _ in range(2):
        versions.append(photo.read_bytes())
        cli("fix", "a.jpg", "./a.jpg", ".", "--in-place", "--rotate-clockwise", 90)
    assert Image.open(photo).getexif()[0x0112] == 3
    while versions:
        cli("undo", "a.jpg", ".")
        assert photo.read_bytes() == versions.pop()


def test_undo_spares_edits_and_says_what_it_cannot_do(cli, put, jpegs):
    damaged, edited, renamed, plain = (put(f"{name}.jpg") for name in "abcd")
    cli("fix", ".", "--in-place")
    (record,) = paths_of(damaged)
    record.write_bytes(record.read_bytes()[:-60] + b"?")
    fixed = damaged.read_bytes()
    edited.write_bytes(cropped := encode(Image.open(edited).crop((0, 0, 200, 200))))
    renamed.rename("z.jpg")
    ran = cli("undo", ".")
    assert (ran.status, ran.out) == (1, "restored d.jpg\n")
    assert all(cause in ran.err for cause in ("is damaged", "was edited", "moved or renamed"))
    assert (damaged.read_bytes(), edited.read_bytes()) == (fixed, cropped)
    assert plain.read_bytes() == jpegs[180]


def test_links_and_read_only_files(cli, put, jpegs):
    inside, outside, locked = put("box/z.jpg"), put("outside.jpg"), put("box/locked.jpg")
    locked.chmod(0o444)
    Path("box/alias.jpg").symlink_to("z.jpg")
    Path("box/away.jpg").symlink_to(outside)
    Path("backup.jpg").hardlink_to(inside)
    ran = cli("fix", "box", "--in-place", "--rotate-clockwise", 180)
    assert all(cause in ran.err for cause in ("read-only", "outside these folders"))
    assert "hard links" in ran.out
    assert Image.open("box/alias.jpg").getexif()[0x0112] == 3
    assert {path.read_bytes() for path in (outside, locked, Path("backup.jpg"))} == {jpegs[180]}

    assert cli("fix", "box/away.jpg", "--in-place").status == 0
    assert Path("box/away.jpg").is_symlink()
    assert outside.read_bytes() != jpegs[180]
    cli("undo", "box/away.jpg")
    assert outside.read_bytes() == jpegs[180]
