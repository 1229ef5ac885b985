import httpx
import pytest

from tests.api.harness import ORIGIN, HeldAnalyzer
from tests.support import encode, running_server, turned


@pytest.fixture(scope="session")
def client(server):
    with httpx.Client(base_url=server, timeout=30) as client:
        yield client


@pytest.fixture(scope="session")
def guarded():
    """A client, without the key, of a service that wants one."""
    env = {"UPRIGHT_API_KEY": "sesame", "UPRIGHT_CORS_ORIGINS": f"{ORIGIN}/, https://b.example"}
    with (
        running_server(env=env) as server,
        httpx.Client(base_url=server.url, timeout=30) as client,
    ):
        yield client


@pytest.fixture(scope="session")
def photo(portrait):
    """A JPEG that needs a rotation of 180 degrees."""
    return encode(turned(portrait, 180), quality=90)


@pytest.fixture
def held(analyzer):
    held = HeldAnalyzer(analyzer)
    yield held
    held.released.set()
