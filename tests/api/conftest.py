import httpx
import pytest

from tests.api.harness import HeldAnalyzer
from tests.support import encode, turned


@pytest.fixture(scope="session")
def client(server):
    with httpx.Client(base_url=server, timeout=30) as client:
        yield client


@pytest.fixture(scope="session")
def photo(portrait):
    """A JPEG that needs a half turn."""
    return encode(turned(portrait, 180), quality=90)


@pytest.fixture
def held(analyzer):
    held = HeldAnalyzer(analyzer)
    yield held
    held.released.set()
