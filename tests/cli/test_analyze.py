import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from tests.support import encode, free_port, running_server
from upright.cli.arguments import parse
from upright.options import FixOptions


def test_json_is_the_answer_plus_path(cli, put, analyzer):
    photo = put("a.jpg", 90)
    ran = cli("analyze", "a.jpg", "--json")
    assert ran.status == 0
    assert ran.rows == [
        {"path": "a.jpg", **analyzer.analyze(photo, min_confidence=0.6).model_dump()}
    ]
    assert ran.rows[0]["rotate_clockwise"] == 90


def test_a_tree_is_listed_in_order_and_strays_are_skipped(cli, put, tmp_path):
    photos = ["box/B.JPEG", "box/a.jpg", "box/scan 1998.05", "box/deep/er/c.jpg"]
    for name in [*photos, "box/._a.jpg", "box/.cache/a.jpg", "box/@eaDir/a.jpg", "box/a.jpg.bak"]:
        put(name)
    put("box/notes.txt", b"text")
    put("box/README", b"text")
    put("box/raw.NEF", encode(Image.new("RGB", (9, 9)), "TIFF"))
    os.mkfifo(tmp_path / "box/pipe.jpg")
    (tmp_path / "box/loop").symlink_to(".")
    ran = cli("analyze", "box", "--json", "box/a.jpg")
    assert (ran.status, ran.paths) == (0, photos)
    assert "4 photos: 4 to turn. 7 other files skipped." in ran.err


def test_bad_files_are_reported_and_the_run_goes_on(cli, put, jpegs):
    put("box/cut.jpg", jpegs[0][:3000])
    put("box/empty.jpg", b"")
    put("box/text.png", b"not a picture")
    put("box/whole.jpg")
    ran = cli("analyze", "box", "missing.jpg", "--json")
    codes = [row.get("error", {}).get("code") for row in ran.rows]
    assert codes == ["damaged_photo", "empty_photo", "unsupported_format", None, "not_found"]
    assert ran.status == 1
    table = cli("analyze", "box")
    assert table.out.splitlines()[1].split()[:3] == ["upside", "down", "180"]
    assert "error: box/cut.jpg: The photo is truncated" in table.err


def test_names_stay_text(cli, put):
    names = ["box/\x1b[2Jtwo\nlines\u202e.jpg", os.fsdecode(b"box/caf\xe9.jpg"), "box/写真 é.jpg"]
    for name in names:
        put(name)
    assert cli("analyze", "box", "--json").paths == names
    shown = [row.partition("box/")[2] for row in cli("analyze", "box").out.splitlines()[1:]]
    assert shown == [r"\x1b[2Jtwo\nlines\u202e.jpg", r"caf\xe9.jpg", "写真 é.jpg"]


@pytest.mark.parametrize(
    ("words", "faces", "paths"),
    [
        ("--faces false a.jpg", False, ["a.jpg"]),
        ("a.jpg --faces=False", False, ["a.jpg"]),
        ("--no-faces a.jpg", False, ["a.jpg"]),
        ("--faces a.jpg", True, ["a.jpg"]),
        ("a.jpg --faces true b.jpg", True, ["a.jpg", "b.jpg"]),
        ("--faces no", True, ["no"]),
        ("--no-faces -- --faces", False, ["--faces"]),
    ],
)
def test_a_switch_never_swallows_a_path(words, faces, paths, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "no").mkdir()
    arguments = parse(["analyze", *words.split()])
    assert (arguments.options.faces, arguments.paths) == (faces, paths)


def test_every_option_is_a_flag_and_takes_effect(cli, put):
    text = cli("fix", "--help").out
    assert all(f"--{name.replace('_', '-')} " in text for name in FixOptions.model_fields)
    put("a.jpg")
    (row,) = cli("analyze", "a.jpg", "--json", "--turns", 2, "--faces", "false").rows
    assert (row["faces"], row["probabilities"].get("90", 0)) == (None, 0)


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("analyze", 2, "name a photo"),
        ("analyze a.jpg --min-confidence 90", 2, "--min-confidence: Input should be less"),
        ("analyze a.jpg --faces=maybe", 2, "--faces"),
        ("analyze a.jpg --model nowhere", 2, "nowhere"),
        ("analyze a.jpg --annotate a.jpg", 2, "is a file"),
        ("analyze a.jpg --annotate . --overwrite", 2, "holds the photos"),
        ("analyze a.jpg --max-pixels 100", 1, "more than the limit of 100"),
        ("analyze empty", 1, "no photos in empty"),
        ("fix a.jpg", 2, "choose one of"),
        ("review", 2, "name a photo"),
        ("review nowhere --no-browser", 2, "No such file or directory: nowhere"),
        ("fix a.jpg --in-place --sidecar", 2, "not allowed"),
        ("fix a.jpg --output=", 2, "empty"),
    ],
)
def test_mistakes_are_named(cli, put, tmp_path, words, status, message):
    put("a.jpg")
    (tmp_path / "empty").mkdir()
    ran = cli(*words.split())
    assert ran.status == status
    assert message in ran.err


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "upright", "fix", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "upright.options" in loaded
    assert not loaded & {"numpy", "numba", "cv2", "PIL", "fastapi", "httpx", "onnxruntime"}


def test_annotations_show_the_box_on_the_upright_picture(cli, put, tmp_path):
    put("box/a.jpg", 90)
    for _ in range(2):  # Its own pictures are neither analysed nor in the way.
        ran = cli("analyze", "box", "--annotate", "box/seen", "--json")
        assert (ran.status, ran.paths) == (0, ["box/a.jpg"])
    box = ran.rows[0]["faces"][0]["upright_box"]
    pixels = np.asarray(Image.open(tmp_path / "box/seen/a.jpg")).astype(int)
    edge = pixels[box["y"] : box["y"] + box["height"], box["x"]]
    assert pixels.shape == (300, 360, 3)
    assert (edge[:, 1] - edge[:, 0]).mean() > 40
    for point in ran.rows[0]["faces"][0]["landmarks"].values():
        red, green, _ = pixels[round(point["x"]), round(360 - point["y"])]
        assert green > red

    theirs = put("box/seen/a.jpg", 0)
    before = theirs.read_bytes()
    assert cli("analyze", "box", "--annotate", "box/seen").status == 1
    assert theirs.read_bytes() == before


def test_a_server_gives_the_same_lines_and_files(cli, put, server, tmp_path):
    put("box/a.jpg")
    put("box/b.jpg", b"text")
    for words in (["analyze"], ["fix", "--output", "out"]):
        remote = cli(*words, "box", "--json", "--server", server)
        assert remote.rows[0]["rotate_clockwise"] == 180
        assert remote == cli(*words, "box", "--json")


def test_a_wrong_server_or_key_is_one_message(cli, put, monkeypatch):
    put("box/a.jpg")
    put("box/b.jpg")
    ran = cli("analyze", "box", "--server", f"127.0.0.1:{free_port()}")
    assert (ran.status, ran.out, ran.err.count("No answer from")) == (2, "", 1)
    with running_server(env={"UPRIGHT_API_KEY": "sesame"}) as locked:
        assert cli("analyze", "box", "--server", locked.url).status == 2
        monkeypatch.setenv("UPRIGHT_API_KEY", "sesame")
        assert cli("analyze", "box", "--server", locked.url).status == 0
