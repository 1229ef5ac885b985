import json
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest import mock

import pytest
from PIL import Image

from tests.support import encode, turned
from upright.analysis import analyzer as analyzers
from upright.cli import main

JUDGING = ("analyze", "fix")

_load_once = cache(analyzers.load_model)
_examiners = {}


def _examiner_once(model, make=analyzers.Examiner):
    """Opening the networks again for each command would take most of these tests' time."""
    if model.id not in _examiners:
        _examiners[model.id] = make(model)
    return _examiners[model.id]


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def paths(self):
        return [row["path"] for row in self.rows]


def snapshot(folder):
    """The content and time of each file, hidden ones too."""
    found = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(p.relative_to(folder)): (p.read_bytes(), p.stat().st_mtime_ns) for p in found}


def tag(path):
    with Image.open(path) as image:
        return image.getexif().get(0x0112, 1)


def set_tag(path, orientation):
    """As another program would: the file is saved again, with the pixels as they were stored."""
    with Image.open(path) as image:
        exif = image.getexif()
        exif[0x0112] = orientation
        image.copy().save(path, image.format, exif=exif, quality=85)


def edit_metadata(path, comment=b"Grandma"):
    """Add a comment to a JPEG, and keep all else."""
    data, segment = Path(path).read_bytes(), (len(comment) + 2).to_bytes(2, "big") + comment
    at = data.index(b"\xff\xdb")
    Path(path).write_bytes(data[:at] + b"\xff\xfe" + segment + data[at:])


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs the command within this process, which has the libraries loaded, in `tmp_path`.

    Photos are turned at a low `confidence`, so that tests of files do not also test the model.
    """
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(analyzers, "load_model", _load_once)
    monkeypatch.setattr(analyzers, "Examiner", _examiner_once)

    def run(command, *words, confidence=0.6):
        bar = ["--min-confidence", confidence] if confidence and command in JUDGING else []
        with mock.patch.dict(os.environ):
            try:
                status = main([str(word) for word in (command, *bar, *words)])
            except SystemExit as stop:
                status = stop.code
        return Ran(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def jpegs(portrait):
    """An oblong portrait, by the turn that puts it right."""
    picture = portrait.crop((60, 0, 420, 300))
    return {degrees: encode(turned(picture, degrees), quality=90) for degrees in (0, 90, 180, 270)}


@pytest.fixture
def put(tmp_path, jpegs):
    """Writes bytes, or the portrait that needs a turn of so many degrees."""

    def write(name, content=180):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(jpegs.get(content, content))
        return path

    return write
