"""Each `format-N/fixed` was made from its `originals` by the release that wrote that format.

Never renew them. In format 2, `fix` turned fixed.jpg and pixels.webp. Then a person, in one run
each, turned chosen.jpg by 90 degrees, kept kept.jpg, turned sidecar.jpg by 90 degrees in its
sidecar, and kept the second page of pages.tif. The model would turn each of those otherwise.
"""

import shutil
from pathlib import Path

import pytest

from tests.cli.conftest import edit_metadata, set_tag, tag
from upright.library import record

HERE = Path(__file__).parent
NAMES = ["page.tif", "pixels.webp", "tag.jpg", "twice.jpg"]


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def first(tmp_path):
    return shutil.copytree(HERE / "format-1/fixed", tmp_path / "box")


@pytest.fixture
def second(tmp_path):
    return shutil.copytree(HERE / "format-2/fixed", tmp_path / "box")


@pytest.fixture
def undone(cli):
    def names(path):
        ran = cli("undo", path, "--json")
        assert ran.status == 0, ran
        return [Path(path).name for path in ran.paths]

    return names


def test_each_undo_takes_back_one_change_of_each_photo(first, undone):
    assert (undone(first), undone(first)) == (NAMES, ["twice.jpg"])
    assert contents(first) == contents(HERE / "format-1/originals")


def test_a_new_run_lies_on_top_of_them(first, cli, undone):
    cli("fix", "box/tag.jpg", "--in-place", "--rotate-clockwise", 180)
    assert undone(first) == ["tag.jpg"]
    assert contents(first) == contents(HERE / "format-1/fixed")
    assert undone(first) == NAMES


def test_a_record_stranded_by_two_runs_at_once_is_found(first, undone):
    record.path_of(first / "tag.jpg", 0).rename(record.path_of(first / "tag.jpg", 1))
    assert undone(first / "tag.jpg") == ["tag.jpg"]
    assert contents(first)["tag.jpg"] == contents(HERE / "format-1/originals")["tag.jpg"]


def test_turned_pixels_can_be_got_out_after_an_edit(first, cli, tmp_path):
    (first / "pixels.webp").write_bytes(b"edited")
    cli("undo", "box/pixels.webp", "-o", "out")
    original = contents(HERE / "format-1/originals")["pixels.webp"]
    assert contents(tmp_path / "out") == {"pixels.webp": original}


def test_format_2_is_undone_run_by_run(second, undone):
    runs = [["pages.tif"], ["sidecar.jpg"], ["kept.jpg"], ["chosen.jpg"]]
    assert [undone(second) for _ in range(5)] == [*runs, ["fixed.jpg", "pixels.webp"]]
    assert contents(second) == contents(HERE / "format-2/originals")


def test_the_choices_of_format_2_hold_and_are_carried_into_new_records(second, cli):
    for sidecar_turn, last_page in ((90, 180), (0, 0)):
        rows = {
            Path(row["path"]).stem: row for row in cli("fix", "box", "--in-place", "--json").rows
        }
        assert rows.pop("pages")["applied_pages"] == [0, 0, last_page]
        assert {name: (row["applied"], row.get("chosen")) for name, row in rows.items()} == {
            "chosen": (0, True),
            "fixed": (0, None),
            "kept": (0, True),
            "pixels": (0, None),
            "sidecar": (sidecar_turn, True),
        }


def test_a_choice_of_format_2_holds_after_an_edit_and_a_rename(second, cli):
    edit_metadata((second / "chosen.jpg").rename(second / "grandma.jpg"))
    (row,) = cli("fix", "box/grandma.jpg", "--in-place", "--json").rows
    assert (row["applied"], row["chosen"]) == (0, True)


def test_undo_of_a_named_photo_of_format_2_is_a_decision(second, cli, undone):
    assert undone(second / "fixed.jpg") == ["fixed.jpg"]
    assert "1 kept as chosen" in cli("fix", "box/fixed.jpg", "--in-place").err


@pytest.mark.parametrize("how", ["by its tag", "from a backup"])
def test_a_photo_of_format_2_that_was_turned_back_stays(second, cli, how):
    if how == "by its tag":
        set_tag(second / "fixed.jpg", 1)
    else:
        shutil.copyfile(HERE / "format-2/originals/fixed.jpg", second / "fixed.jpg")
    assert "1 kept as chosen" in cli("fix", "box/fixed.jpg", "--in-place").err
    assert tag(second / "fixed.jpg") == 1
