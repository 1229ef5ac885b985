import errno
import os
from pathlib import Path

import pytest
from PIL import Image

from tests.support import encode
from upright.analysis.analyzer import Analyzer
from upright.options import MIN_CONFIDENCE_TO_WRITE


def tag(path):
    with Image.open(path) as image:
        return image.getexif().get(0x0112, 1)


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
    assert (tag(copy), copy.stat().st_mode & 0o777, copy.stat().st_mtime) == (6, 0o640, 1e9 + 2)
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
    asked, analyze = [], Analyzer.analyze

    def watched(self, source, options):
        asked.append(options.min_confidence)
        return analyze(self, source, options)

    monkeypatch.setattr(Analyzer, "analyze", watched)
    put("a.jpg")
    assert cli("fix", "a.jpg", *where, confidence=None).status == 0
    assert asked == [MIN_CONFIDENCE_TO_WRITE]
