import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.cli.conftest import tag
from upright.library import watch
from upright.library.search import find_photos

QUICKLY = (
    "import sys, upright.cli, upright.library.watch as watch;"
    "watch.QUIET_SECONDS, watch.PAUSE_SECONDS = 0.3, 0.05;"
    "sys.exit(upright.cli.main())"
)


@pytest.fixture
def look(tmp_path, monkeypatch):
    """Lets so many seconds pass, and gives the names of the files that are then handed out."""
    watcher, clock = watch.Watcher(lambda: find_photos([str(tmp_path)])), [0.0]
    monkeypatch.setattr(watch, "monotonic", lambda: clock[0])

    def after(seconds):
        clock[0] += seconds
        return [entry.name for entry in watcher.look().entries]

    after.watcher = watcher
    return after


def test_a_file_is_handed_out_once_it_stays_the_same(look, put):
    put("a.jpg", b"start")
    assert (look(0), look(4)) == ([], [])
    put("a.jpg", b"start and more")
    put("empty.jpg", b"")
    assert (look(4), look(4), look(4), look(60)) == ([], [], ["a.jpg"], [])
    put("a.jpg", b"scanned again")
    assert (look(1), look(6)) == ([], ["a.jpg"])


@pytest.mark.parametrize("name", ["a.jpg", "a.MOV"])
def test_a_photo_waits_while_it_or_its_video_is_open_for_writing(look, put, name):
    put("a.jpg")
    with put(name).open("ab"):
        assert (look(0), look(60)) == ([], [])
    assert look(1) == ["a.jpg"]


def test_the_callers_own_change_is_no_arrival(look, put):
    put("a.jpg")
    assert (look(0), look(6)) == ([], ["a.jpg"])
    photo = put("a.jpg", b"corrected")
    look.watcher.wrote(str(photo), photo.stat())
    assert (look(1), look(60)) == ([], [])


@pytest.mark.parametrize(
    ("where", "folder", "stop"),
    [(["--in-place"], "box", signal.SIGTERM), (["-o", "box/out"], "box/out", signal.SIGINT)],
)
def test_watching_corrects_what_is_there_and_what_arrives(cli, put, jpegs, where, folder, stop):
    put("box/a.jpg")
    command = [sys.executable, "-c", QUICKLY, "fix", "box", "--watch", "--json", "-j1", *where]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "--min-confidence=0.6"], **pipes) as process:
        try:
            rows = [json.loads(process.stdout.readline())]
            with put("box/new/b.jpg", jpegs[90][:5000]).open("ab") as slow:
                time.sleep(1.5)
                slow.write(jpegs[90][5000:])
            rows.append(json.loads(process.stdout.readline()))
            process.send_signal(stop)
            out, err = process.communicate(timeout=30)
        finally:
            process.kill()
    assert [(row["path"], row["applied"]) for row in rows] == [
        ("box/a.jpg", 180),
        ("box/new/b.jpg", 90),
    ]
    assert (process.returncode, out, "2 photos: 2 turned." in err) == (0, "", True)
    assert (tag(Path(folder, "a.jpg")), tag(Path(folder, "new/b.jpg"))) == (3, 6)
