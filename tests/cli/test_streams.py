"""One file at a time: standard input and output, and `--output FILE`."""

import io
import json
import sys
from pathlib import Path

import pytest

from tests.cli.conftest import snapshot, tag
from upright.cli import main


@pytest.fixture
def pipe(tmp_path, monkeypatch):
    """Runs the command between two pipes, and gives its status and what it wrote to the second."""
    monkeypatch.chdir(tmp_path)

    def run(data, *words):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
            patch.setattr(sys, "stdout", out := io.TextIOWrapper(io.BytesIO()))
            flags = ["--no-cache"] if words[0] == "fix" else []
            return main([*words, *flags, "--min-confidence", "0.6"]), out.buffer.getvalue()

    return run


def test_standard_output_gets_the_photo_and_nothing_else(pipe, jpegs, analyzer, tmp_path, capsys):
    fixed = analyzer.fix(jpegs[90], min_confidence=0.6).data
    assert pipe(jpegs[90], "fix", "-", "--output", "-", "--json", "-q") == (0, fixed)
    assert json.loads(capsys.readouterr().err)["applied"] == 90
    assert pipe(jpegs[0], "fix", "-", "-o", "-") == (0, jpegs[0])
    assert pipe(b"not a picture", "fix", "-", "-o", "-", "--json") == (1, b"")
    assert pipe(jpegs[90], "fix", "-", "-o", "-", "--dry-run") == (0, b"")
    assert not list(tmp_path.iterdir())


def test_analyze_reads_standard_input(pipe, jpegs):
    status, out = pipe(jpegs[270], "analyze", "-", "--json")
    assert (status, json.loads(out)["path"], json.loads(out)["rotate_clockwise"]) == (0, "-", 270)
    assert json.loads(pipe(b"", "analyze", "-", "--json")[1])["error"]["code"] == "empty_photo"


def test_a_stream_may_start_or_end_in_a_file(pipe, put, jpegs):
    put("-", jpegs[180])
    for _ in range(2):
        assert pipe(jpegs[90], "fix", "-", "-o", "new/a.jpg")[0] == 0
    assert (tag("new/a.jpg"), pipe(jpegs[0], "fix", "-", "-o", "new/a.jpg")[0]) == (6, 1)
    assert tag(io.BytesIO(pipe(b"", "fix", "./-", "-o", "-")[1])) == 3


def test_output_named_like_a_photo_is_that_file(cli, put, tmp_path):
    put("box/a.jpg")
    put("box/a.CR2", b"raw")
    (row,) = cli("fix", "box/a.jpg", "-o", "box/b.JPEG", "--json").rows
    assert (row["output"], tag("box/b.JPEG")) == ("box/b.JPEG", 3)
    assert snapshot(tmp_path).keys() == {"box/a.jpg", "box/a.CR2", "box/b.JPEG"}
    put("theirs.jpg", b"precious")
    assert cli("fix", "box/a.jpg", "-o", "theirs.jpg").status == 1
    assert (
        cli("fix", "box/a.jpg", "-o", "theirs.jpg", "--overwrite").status,
        tag("theirs.jpg"),
    ) == (0, 3)
    for folder in ("out", "out.jpg/", "1998.05"):
        cli("fix", "box/a.jpg", "-o", folder)
        assert tag(Path(folder, "a.jpg")) == 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a.jpg -o a.png", "end --output in .jpg"),
        ("a.jpg -o ./a.jpg --overwrite", "is the photo itself"),
        (". -o -", "one file"),
        ("- a.jpg -o out", "no other path"),
        ("- --in-place", "standard input"),
        ("- -o .", "name a file"),
        (". --watch --in-place --rotate-clockwise 90", "would repeat"),
        ("nowhere --watch --in-place", "No such file"),
    ],
)
def test_what_cannot_work_is_refused(cli, put, words, message):
    put("a.jpg")
    ran = cli("fix", *words.split())
    assert (ran.status, message in ran.err, tag("a.jpg")) == (2, True, 1)
