import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import encode, turned

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def tab(browser):
    """Fails the test on a script error, at once, or on a request that leaves this machine."""
    with browser.new_context(reduced_motion="reduce") as context:
        page, errors, urls = context.new_page(), [], []
        page.on("pageerror", lambda error: (errors.append(error), page.close()))
        page.on("request", lambda request: urls.append(request.url))
        yield page
    assert not errors
    assert all(url.removeprefix("blob:").startswith("http://127.0.0.1:") for url in urls)


@pytest.fixture
def page(tab, server):
    tab.goto(server)
    return tab


@pytest.fixture(scope="session")
def photo(portrait):
    """A JPEG that needs a half turn."""
    return encode(turned(portrait, 180), quality=90)
