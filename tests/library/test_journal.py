import os
import resource
import signal

import pytest

from upright.errors import FileRefused
from upright.library import files, journal
from upright.library.decision import RunId
from upright.library.files import Rewrite
from upright.library.record import Record
from upright.library.undo import History, Restored

DRAFT = Record(name="a.jpg", run=RunId(1))
OLD, NEW = b"old photo " * 900, b"new photo " * 1900


def rewrite(path, new):
    return Rewrite(path, path.read_bytes(), new, path.stat())


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def pair(tmp_path):
    """The rewrites of a photo and of its sidecar."""
    (tmp_path / "a.jpg").write_bytes(OLD)
    (tmp_path / "a.xmp").write_bytes(b"old sidecar")
    return rewrite(tmp_path / "a.jpg", NEW), rewrite(tmp_path / "a.xmp", b"new sidecar")


@pytest.mark.parametrize("room", [50, 15_000])
def test_a_failed_write_leaves_the_files_and_nothing_else(pair, tmp_path, room):
    """The limit on a file's size stops the record, or the photo, as a full disk would."""
    before, limit = contents(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limit[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            journal.change(*pair, DRAFT)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    journal.tidy(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("step", range(6))
def test_a_kill_at_any_step_can_be_undone(pair, tmp_path, monkeypatch, step):
    before, steps = contents(tmp_path), iter(range(step))
    if (child := os.fork()) == 0:
        os.fsync = lambda _: next(steps, None) is None and os.kill(os.getpid(), signal.SIGKILL)
        try:
            journal.change(*pair, DRAFT)
        finally:
            os.kill(os.getpid(), signal.SIGKILL)
    os.waitpid(child, 0)
    assert pair[0].path.read_bytes() == (NEW if step == 5 else OLD)
    monkeypatch.setattr(files, "_STARTED", float("inf"))
    assert list(History([str(tmp_path)]).undo()) == [Restored(str(pair[0].path))] * (step > 3)
    assert contents(tmp_path) == before


def test_a_photo_saved_meanwhile_is_not_replaced(pair, tmp_path):
    pair[0].path.write_bytes(b"saved by an editor")
    with pytest.raises(FileRefused, match="another program"):
        journal.change(*pair, DRAFT)
    assert contents(tmp_path) == {"a.jpg": b"saved by an editor", "a.xmp": b"old sidecar"}
