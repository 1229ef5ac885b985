import os
import resource
import signal
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.support import encode, turned
from upright.cli import delta, files, journal
from upright.errors import FileRefused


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
    for photo, (data, access) in before.items():
        assert (photo.read_bytes() != data, state(photo)) == (True, access)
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


def test_each_undo_goes_back_one_step_and_records_are_small(cli, put):
    photo = put("a.jpg")
    versions = []
    for _ in range(2):
        versions.append(photo.read_bytes())
        cli("fix", "a.jpg", "./a.jpg", ".", "--in-place", "--rotate-clockwise", 90)
    assert Image.open(photo).getexif()[0x0112] == 3
    assert max(record.stat().st_size for record in Path(journal.FOLDER).iterdir()) < 1500
    while versions:
        cli("undo", "a.jpg", ".")
        assert photo.read_bytes() == versions.pop()


def test_undo_spares_edits_and_says_what_it_cannot_do(cli, put, jpegs):
    damaged, edited, renamed, plain = (put(f"{name}.jpg") for name in "abcd")
    cli("fix", "a.jpg", "--in-place")
    (record,) = Path(journal.FOLDER).iterdir()
    record.write_bytes(record.read_bytes()[:-1] + b"?")
    cli("fix", ".", "--in-place")
    fixed = damaged.read_bytes()
    edited.write_bytes(fixed + b"edit")
    renamed.rename("z.jpg")
    ran = cli("undo", ".")
    assert (ran.status, ran.out) == (1, "restored d.jpg\n")
    assert all(cause in ran.err for cause in ("is damaged", "was edited", "moved or renamed"))
    assert (damaged.read_bytes(), edited.read_bytes()) == (fixed, fixed + b"edit")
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


@pytest.mark.parametrize("room", [50, 5000])
def test_a_failed_write_leaves_the_photo_and_nothing_else(put, tmp_path, jpegs, room):
    """The limit on a file's size stops the record, or the photo, as a full disk would."""
    photo = put("a.jpg")
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limit[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            journal.change(photo, jpegs[180], b"new" + jpegs[180], photo.stat())
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    journal.tidy(tmp_path)
    assert (list(tmp_path.iterdir()), photo.read_bytes()) == ([photo], jpegs[180])


@pytest.mark.parametrize("step", range(5))
def test_a_kill_at_any_step_can_be_undone(cli, put, tmp_path, jpegs, monkeypatch, step):
    photo, steps = put("a.jpg"), iter(range(step))
    if (child := os.fork()) == 0:
        os.fsync = lambda _: next(steps, None) is None and os.kill(os.getpid(), signal.SIGKILL)
        try:
            journal.change(photo, jpegs[180], jpegs[0], photo.stat())
        finally:
            os.kill(os.getpid(), signal.SIGKILL)
    os.waitpid(child, 0)
    assert photo.read_bytes() == jpegs[0 if step == 4 else 180]
    monkeypatch.setattr(files, "_STARTED", float("inf"))
    assert cli("undo", ".").status == 0
    assert (list(tmp_path.iterdir()), photo.read_bytes()) == ([photo], jpegs[180])


def test_a_photo_saved_meanwhile_is_not_replaced(put, jpegs):
    photo = put("a.jpg")
    as_read = photo.stat()
    photo.write_bytes(b"saved by an editor")
    with pytest.raises(FileRefused, match="another program"):
        journal.change(photo, jpegs[180], jpegs[0], as_read)
    assert photo.read_bytes() == b"saved by an editor"


pieces = st.lists(st.tuples(st.binary(max_size=3), st.integers(0, 600)), max_size=4).map(
    lambda runs: b"".join(text * times for text, times in runs)
)


@given(pieces, pieces, pieces, pieces)
def test_a_difference_restores_the_old_version(head, removed, added, tail):
    old, new = head + removed + tail, head + added + tail
    assert delta.restore(new, delta.difference(old, new), len(old)) == old


@given(pieces, pieces, st.integers(0, 40), st.binary(max_size=8))
def test_a_damaged_difference_is_refused_or_keeps_its_size(old, new, place, noise):
    good = delta.difference(old, new)
    with suppress(ValueError):
        assert len(delta.restore(new, good[:place] + noise + good[place + 4 :], len(old))) == len(
            old
        )
