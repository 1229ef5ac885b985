from pathlib import Path

import pytest
import skimage.data
from hypothesis import settings
from PIL import Image

import upright
from tests.support import running_server

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_cache(monkeypatch, tmp_path_factory):
    """No test reads or fills the account's own cache of evidence."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the evaluation data in ../shared")
    return folder


@pytest.fixture(scope="session")
def portrait():
    """NASA's public-domain portrait of Eileen Collins, 512 x 512."""
    return Image.fromarray(skimage.data.astronaut())


@pytest.fixture(scope="session")
def analyzer():
    return upright.Analyzer()


@pytest.fixture(scope="session")
def server():
    with running_server() as running:
        yield running.url


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"
