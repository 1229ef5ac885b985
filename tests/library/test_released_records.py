"""`format-1/fixed` was corrected by release 0.1.0 from `format-1/originals`. Never renew it."""

import shutil
from pathlib import Path

import pytest

from upright.library import journal, record
from upright.library.choices import choose
from upright.library.search import entry_of
from upright.library.standing import ReviewState, standing
from upright.library.undo import Restored, originals, undo

FROZEN = Path(__file__).with_name("format-1")
NAMES = ["page.tif", "pixels.webp", "tag.jpg", "twice.jpg"]


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def box(tmp_path):
    return shutil.copytree(FROZEN / "fixed", tmp_path / "box")


def undone(*paths):
    outcomes = list(undo([str(path) for path in paths]))
    assert all(isinstance(outcome, Restored) for outcome in outcomes), outcomes
    return [Path(outcome.path).name for outcome in outcomes]


def test_each_undo_takes_back_one_change_of_each_photo(box):
    assert standing(entry_of(box / "tag.jpg")) == ReviewState(changed_by_fix=True)
    assert (undone(box), undone(box)) == (NAMES, ["twice.jpg"])
    assert contents(box) == contents(FROZEN / "originals")


def test_a_new_run_lies_on_top_of_them(box):
    choose(entry_of(box / "tag.jpg"), 180, journal.new_run())
    assert undone(box) == ["tag.jpg"]
    assert contents(box) == contents(FROZEN / "fixed")
    assert undone(box) == NAMES


def test_a_record_stranded_by_two_runs_at_once_is_found(box):
    record.path_of(box / "tag.jpg", 0).rename(record.path_of(box / "tag.jpg", 1))
    assert undone(box / "tag.jpg") == ["tag.jpg"]
    assert contents(box)["tag.jpg"] == contents(FROZEN / "originals")["tag.jpg"]


def test_turned_pixels_can_be_got_out_after_an_edit(box, tmp_path):
    (box / "pixels.webp").write_bytes(b"edited")
    list(originals([str(box / "pixels.webp")], tmp_path / "out"))
    assert contents(tmp_path / "out") == {
        "pixels.webp": contents(FROZEN / "originals")["pixels.webp"]
    }
