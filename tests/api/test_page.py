"""The page, in headless Chromium."""

import io
import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image, ImageOps
from playwright.sync_api import expect, sync_playwright

from tests.support import encode, turned

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
expect.set_options(timeout=30_000)
BLANK = encode(Image.new("RGB", (300, 200), "grey"))


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, server):
    """Fails the test on a script error, or a request for anything but the service."""
    with browser.new_context(reduced_motion="reduce") as context:
        page, errors, urls = context.new_page(), [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: urls.append(request.url))
        page.goto(server)
        yield page
    assert not errors
    assert all(url.startswith("http://127.0.0.1:") for url in urls)


def pick(page, *files):
    payloads = [{"name": name, "mimeType": "", "buffer": data} for name, data in files]
    page.set_input_files("#picker", payloads)


def downloaded(page, action):
    with page.expect_download() as download:
        action()
    return download.value.suggested_filename, download.value.path().read_bytes()


def shown(data):
    return ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGB")


def difference(one, other):
    thumbnails = [np.asarray(picture.resize((32, 32)), float) for picture in (one, other)]
    return np.abs(thumbnails[0] - thumbnails[1]).mean()


@pytest.mark.parametrize("format", ["JPEG", "TIFF", "WEBP"])
def test_tagged_photo_turns_upright_with_its_box_on_the_face(page, portrait, format):
    exif = Image.Exif()
    exif[274] = 6
    pick(page, ("photo", encode(turned(portrait, 180), format, exif=exif)))
    expect(page.locator("#settled .outcome")).to_contain_text("Turned 90°")
    stage = page.locator(".stage")
    assert difference(shown(stage.screenshot()), portrait) < 12
    frame, face = stage.bounding_box(), page.locator(".face").first.bounding_box()
    for axis, size, centre in (("x", "width", 0.44), ("y", "height", 0.23)):
        middle = (face[axis] + face[size] / 2 - frame[axis]) / frame[size]
        assert middle == pytest.approx(centre, abs=0.06)
    expect(page.locator(".face").first).to_contain_text("%")
    expect(page.locator(".turn[aria-pressed=true] .degrees")).to_have_text("90°")


def test_download_all_holds_every_corrected_photo_and_names_stay_text(page, portrait, photo):
    name, original = "<img src=x> größe.jpg", encode(portrait, quality=90)
    pick(page, (name, photo), (name, original), ("blank.jpg", BLANK), ("notes.txt", b"words " * 9))
    summary = "4 photos: 2 right way up, 1 to check, 1 not judged"
    expect(page.locator("#summary")).to_have_text(summary)
    expect(page.locator("#settled h3")).to_have_text([name, name])
    expect(page.locator("#failed .problem")).to_contain_text("JPEG")
    _, data = downloaded(page, page.locator("#download-all").click)
    archive = zipfile.ZipFile(io.BytesIO(data))
    assert archive.namelist() == [name, "<img src=x> größe (2).jpg", "blank.jpg"]
    fixed, *untouched = map(archive.read, archive.namelist())
    assert difference(shown(fixed), portrait) < 3
    assert untouched == [original, BLANK]
    expect(page.locator("#notice")).to_contain_text("1 photo could not")
    page.locator("#clear").click()
    expect(page.locator(".card")).to_have_count(0)


def test_doubtful_photo_is_turned_and_saved_by_keyboard_on_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    pick(page, ("a-long-name-" * 9 + ".jpg", BLANK))
    expect(page.locator("#doubtful .card")).to_have_count(1)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.locator("#download-all").focus()
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#settled .outcome")).to_have_text("Turned 90° by you")
    for key in ("Shift+Tab", "Shift+Tab"):
        page.keyboard.press(key)
    name, data = downloaded(page, lambda: page.keyboard.press("Enter"))
    assert name.startswith("a-long-name-")
    assert shown(data).size == (200, 300)


def test_re_encoding_needs_consent(page):
    exif = Image.Exif()
    exif[270] = "x" * 65_490  # Leaves no room for an orientation tag.
    pick(page, ("full.jpg", encode(Image.new("RGB", (300, 200), "grey"), exif=exif)))
    page.get_by_label("Turn 90°").click()
    page.locator(".download").click()
    _, data = downloaded(page, page.get_by_text("Re-encode and download").click)
    assert Image.open(io.BytesIO(data)).size == (200, 300)


def test_drop_and_paste(page):
    page.evaluate(
        """bytes => {
          const data = new DataTransfer();
          data.items.add(new File([new Uint8Array(bytes)], "blank.jpg"));
          document.dispatchEvent(new DragEvent("drop", { dataTransfer: data }));
          document.dispatchEvent(new ClipboardEvent("paste", { clipboardData: data }));
        }""",
        list(BLANK),
    )
    expect(page.locator("#doubtful .card")).to_have_count(2)


def test_page_asks_for_the_key(page, guarded, photo):
    page.goto(str(guarded.base_url))
    pick(page, ("one.jpg", photo), ("two.jpg", photo))
    for label, key in (("needs an API key", "wrong"), ("was refused", "sesame")):
        page.get_by_label(label).fill(key)
        page.keyboard.press("Enter")
    expect(page.locator("#settled .card")).to_have_count(2)


def test_page_waits_while_the_service_is_busy(page, photo):
    busy = {"status": 503, "headers": {"Retry-After": "1"}}
    page.route("**/v1/**", lambda route: route.fulfill(**busy), times=1)
    with page.expect_response(lambda response: response.status == 503):
        pick(page, ("one.jpg", photo))
    expect(page.locator("#settled .card")).to_have_count(1)


def test_reference_renders_offline(page, server):
    page.goto(f"{server}/docs")
    expect(page.locator(".opblock-summary-path").first).to_contain_text("/v1/analyze")
