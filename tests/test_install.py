"""The package works away from the checkout. Its dependencies are this environment's."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


def pip(*words):
    subprocess.run([sys.executable, "-m", "pip", *words, "--quiet", "--no-deps"], check=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_analyses_a_photo(source, portrait, tmp_path):
    if source == "wheel":
        pip("wheel", ROOT, "--wheel-dir", tmp_path)
        (package,) = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists() and shutil.which("git"):
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("needs git and a clone")
    pip("install", package, "--target", site := tmp_path / "site")
    portrait.rotate(180).save(tmp_path / "photo.jpg")

    def run(*words):
        environment = {**os.environ, "PYTHONPATH": str(site)}
        return subprocess.check_output([sys.executable, *words], cwd=tmp_path, env=environment)

    assert Path(run("-c", "import upright; print(upright.__file__)").decode()).is_relative_to(site)
    answer = json.loads(run(site / "bin" / "upright", "analyze", "--json", "photo.jpg"))
    assert answer["verdict"] == "upside_down"
    assert len(answer["faces"]) == 1
