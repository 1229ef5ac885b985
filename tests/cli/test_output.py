import errno
import os
from pathlib import Path

import pytest
from PIL import Image

from tests.cli.conftest import snapshot, tag
from tests.support import encode
from upright.analysis.analyzer import Analyzer
from upright.library import files, output
from upright.options import MIN_CONFIDENCE_TO_WRITE


def listing(folder):
    return sorted(str(p.relative_to(folder)) for p in Path(folder).rglob("*") if p.is_file())


def test_output_mirrors_the_tree_and_can_be_repeated(cli, put, jpegs):
    source = put("box/1998/a.jpg", 90)
    source.chmod(0o640)
    os.utime(source, (1e9, 1e9))
    put("box/b.jpg", 0)
    blank = put("box/c.png", encode(Image.new("L", (64, 64), 128), "PNG"))
    for _ in range(2):
        ran = cli("fix", "box", "--output", "box/fixed", "--json")
        assert ran.status == 0
        assert listing("box/fixed") == ["1998/a.jpg", "b.jpg", "c.png"]
    done = [(row["applied"], row["method"]) for row in ran.rows]
    assert done == [(0, "unchanged"), (0, "unchanged"), (90, "tag")]
    copy = Path(ran.rows[2]["output"])
    assert (tag(copy), copy.stat().st_mode & 0o777, copy.stat().st_mtime) == (6, 0o640, 1e9 + 4)
    assert source.read_bytes() == jpegs[90]
    assert Path("box/fixed/b.jpg").read_bytes() == jpegs[0]
    assert Path("box/fixed/c.png").read_bytes() == blank.read_bytes()


@pytest.mark.parametrize("has_links", [True, False])
def test_output_overwrites_only_when_told(cli, put, monkeypatch, has_links):
    def refuse(*_):
        raise OSError(errno.EPERM, "no links on this disk")

    if not has_links:
        monkeypatch.setattr(Path, "hardlink_to", refuse)
    put("a.jpg")
    put("b.jpg")
    theirs = put("out/a.jpg", b"precious")
    ran = cli("fix", "a.jpg", "b.jpg", "-o", "out")
    assert (ran.status, theirs.read_bytes(), tag("out/b.jpg")) == (1, b"precious", 3)
    assert "--overwrite" in ran.err
    assert cli("fix", "a.jpg", "-o", "out", "--overwrite").status == 0
    assert tag(theirs) == 3


def test_photos_of_one_name_each_get_their_own(cli, put):
    put("x/a.jpg", 90)
    put("y/a.jpg", 180)
    put("y/a-2.jpg", 270)
    cli("fix", "x/a.jpg", "y/a.jpg", "y/a-2.jpg", "-o", "out")
    tags = {name: tag(f"out/{name}") for name in listing("out")}
    assert tags == {"a.jpg": 6, "a-3.jpg": 3, "a-2.jpg": 8}
    cli("fix", "x", "y", "-o", "trees")
    assert listing("trees") == ["x/a.jpg", "y/a-2.jpg", "y/a.jpg"]


def test_output_never_lands_on_the_photos(cli, put, jpegs):
    photo = put("box/a.jpg")
    Path("alias").symlink_to("box")
    assert cli("fix", "box", "-o", "alias", "--overwrite").status == 2
    assert photo.read_bytes() == jpegs[180]


@pytest.mark.parametrize("where", [[], ["--in-place"], ["--sidecar"], ["-o", "out"]])
def test_a_dry_run_writes_nothing(cli, put, jpegs, tmp_path, where):
    photo = put("a.jpg")
    (row,) = cli("fix", "a.jpg", "--dry-run", "--json", *where).rows
    assert row["applied"] == 180
    assert (list(tmp_path.iterdir()), photo.read_bytes()) == ([photo], jpegs[180])


@pytest.mark.parametrize("where", [["--in-place"], ["--sidecar"], ["-o", "out"]])
def test_every_destination_asks_for_the_confidence_to_write(cli, put, monkeypatch, where):
    asked, examine = [], Analyzer.examine

    def watched(self, source, options):
        asked.append(options.min_confidence)
        return examine(self, source, options)

    monkeypatch.setattr(Analyzer, "examine", watched)
    put("a.jpg")
    assert cli("fix", "a.jpg", *where, confidence=None).status == 0
    assert asked == [MIN_CONFIDENCE_TO_WRITE]


def test_a_dry_run_and_every_destination_give_one_answer(cli, put, portrait):
    def answers(*where):
        for degrees in (0, 90, 180):
            put(f"box/{degrees}.jpg", degrees)
        put("box/doubt.jpg", encode(portrait.crop((250, 150, 512, 512)).rotate(90)))
        put("box/blank.jpg", encode(Image.new("L", (64, 64), 128)))
        rows = cli("fix", "box", "--json", *where, confidence=None).rows
        cli("undo", "box")
        return [(r["path"], r["applied"], r["verdict"], r["probabilities"]) for r in rows]

    dry = answers("--dry-run")
    assert len(dry) == 5
    for where in (["--in-place"], ["--sidecar"], ["-o", "out"], ["--dry-run", "--faces"]):
        assert answers(*where) == dry


def test_an_output_folder_among_the_photos_replaces_only_their_copies(cli, put, jpegs):
    put("box/a.jpg")
    other = put("box/1998/a.jpg", 90)
    ran = cli("fix", "box", "-o", "box/1998", "--overwrite")
    assert (ran.status, other.read_bytes()) == (1, jpegs[90])
    assert "may be an original" in ran.err
    assert cli("analyze", "box", "--annotate", "box/1998", "--overwrite").status == 1
    assert other.read_bytes() == jpegs[90]

    cli("fix", "box", "-o", "box/fixed", confidence=1)
    assert cli("fix", "box", "-o", "box/fixed", "--overwrite").status == 0
    assert tag("box/fixed/a.jpg") == 3


def test_an_output_folder_that_is_mounted_from_among_the_photos_replaces_none(
    cli, put, jpegs, monkeypatch
):
    """After `mount --bind box/1998 nas` the two are one folder, and no path tells."""
    put("box/a.jpg")
    other = put("box/1998/a.jpg", 90)
    Path("nas").symlink_to("box/1998")
    monkeypatch.setattr(Path, "resolve", Path.absolute)
    ran = cli("fix", "box", "-o", "nas", "--overwrite")
    assert (ran.status, other.read_bytes()) == (1, jpegs[90])
    assert "may be an original" in ran.err


def test_a_folder_mounted_twice_is_one_folder(cli, put, jpegs, monkeypatch):
    """Each mount of a share has identities of its own, as if names were all that is known."""
    photo = put("box/a.jpg")
    Path("again").symlink_to("box")
    monkeypatch.setattr(files, "identity", lambda path: (0, hash(os.fspath(path))))
    ran = cli("fix", "box", "-o", "again", "--overwrite")
    assert (ran.status, os.listdir("box"), photo.read_bytes()) == (2, ["a.jpg"], jpegs[180])  # noqa: PTH208


def test_a_snapshot_of_hard_links_may_be_the_output(cli, put, jpegs):
    photo = put("box/a.jpg")
    Path("out").mkdir()
    Path("out/a.jpg").hardlink_to(photo)
    assert cli("fix", "box", "-o", "out", "--overwrite").status == 0
    assert (tag("out/a.jpg"), photo.read_bytes()) == (3, jpegs[180])


def test_the_report_never_lands_on_a_photo(cli, put, jpegs):
    photo = put("box/a.jpg")
    assert cli("analyze", "box", "--report", "box/a.jpg", "--overwrite").status == 2
    assert photo.read_bytes() == jpegs[180]


@pytest.mark.parametrize("blind", [False, True])
def test_names_that_differ_by_case_stay_two_files(cli, put, monkeypatch, blind):
    if blind:
        monkeypatch.setattr(output, "_is_case_blind", lambda _: True)
    put("box/IMG_1.JPG", 90)
    put("box/img_1.jpg", 180)
    cli("fix", "box", "-o", "out")
    tags = {name: tag(f"out/{name}") for name in listing("out")}
    assert tags == {"IMG_1.JPG": 6, "img_1-2.jpg" if blind else "img_1.jpg": 3}


def test_companions_are_copied_and_the_rest_is_named(cli, put):
    beside = ["a.CR2", "a.CR2.xmp", "A.MOV", "a.jpg.json"]
    for name in [*beside, "notes.txt", "film.mov", "@eaDir/a.jpg"]:
        put(f"box/{name}", name.encode())
    put("box/a.jpg")
    ran = cli("fix", "box", "-o", "out", "--report", "sheet.html")
    copies, originals = snapshot("out"), snapshot("box")
    assert copies.keys() == {"a.jpg", *beside}
    assert all(copies[name] == originals[name] for name in beside)
    assert "not turned with it: a.CR2, A.MOV" in ran.out.replace("A.MOV, a.CR2", "a.CR2, A.MOV")
    for text in (ran.err, Path("sheet.html").read_text()):
        assert "4 companions copied. 3 other files not copied." in text
        assert all(f"box/{name}" in text for name in ("notes.txt", "film.mov", "@eaDir"))


def test_companions_follow_a_renamed_photo_and_are_never_mixed_up(cli, put):
    for folder, name in (("x", "a.jpg"), ("y", "a.jpeg")):
        put(f"{folder}/{name}")
        put(f"{folder}/a.NEF", folder.encode())
    cli("fix", "x/a.jpg", "y/a.jpeg", "-o", "out")
    assert listing("out") == ["a-2.NEF", "a-2.jpeg", "a.NEF", "a.jpg"]
    assert Path("out/a-2.NEF").read_bytes() == b"y"


def test_a_companion_in_the_way_keeps_the_photo_from_being_copied(cli, put):
    put("a.jpg")
    put("a.NEF", b"ours")
    put("out/a.NEF", b"theirs")
    assert (cli("fix", "a.jpg", "-o", "out").status, listing("out")) == (1, ["a.NEF"])


def test_read_only_photos_are_copied_where_such_files_cannot_be_removed(cli, put, monkeypatch):
    """As on Windows."""

    def guarded(call):
        def guard(*paths, **keywords):
            if paths[-1].exists() and not paths[-1].stat().st_mode & 0o200:
                raise PermissionError(errno.EACCES, "Access is denied")
            return call(*paths, **keywords)

        return guard

    for name in ("unlink", "replace"):
        monkeypatch.setattr(Path, name, guarded(getattr(Path, name)))
    put("a.jpg").chmod(0o444)
    assert cli("fix", "a.jpg", "-o", "out", confidence=1).status == 0
    assert cli("fix", "a.jpg", "-o", "out", "--overwrite").status == 0
    assert (listing("out"), tag("out/a.jpg")) == (["a.jpg"], 3)
    assert Path("out/a.jpg").stat().st_mode & 0o777 == 0o444
