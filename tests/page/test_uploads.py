"""Adding photos to the page at `/`, and downloading them."""

import base64
import io
from urllib.parse import parse_qsl, urlsplit

import pikepdf
import pytest
from fastapi import FastAPI
from PIL import Image, ImageSequence
from playwright.sync_api import expect
from starlette.testclient import TestClient

from tests.api.harness import eventually
from tests.page.using import (
    XMP_HALF_TURN,
    difference,
    download_all,
    downloaded,
    look,
    noise,
    noise_image,
    pick,
    rotation_of,
    shown,
    summary,
    unzipped,
    with_signature,
)
from tests.photo.test_dropped import signed
from tests.support import UVICORN, encode, running_server, turned
from upright.api.page import add_page
from upright.options import FixOptions, Options


def tagged(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    return exif


def on_card(page):
    expect(page.locator(".card img")).to_be_visible()
    return shown(page.locator(".card .stage").screenshot())


def when_held(page, routes, index):
    """Playwright runs a route's handler only while it is called."""
    eventually(lambda: page.evaluate("0") or len(routes) > index)
    return routes[index]


def as_browsers_show(page, data):
    png = page.evaluate(
        """async bytes => {
          const bitmap = await createImageBitmap(new Blob([new Uint8Array(bytes)]));
          const { width, height } = bitmap;
          const canvas = Object.assign(document.createElement("canvas"), { width, height });
          canvas.getContext("2d").drawImage(bitmap, 0, 0);
          return canvas.toDataURL().split(",")[1];
        }""",
        list(data),
    )
    return base64.b64decode(png)


def test_page_judges_as_fix_does(page, photo):
    with page.expect_request("**/v1/analyze*") as request:
        pick(page, ("one.jpg", photo))
    sent = Options.parse(dict(parse_qsl(urlsplit(request.value.url).query)))
    assert sent.model_dump() == FixOptions(faces=True).model_dump(include=set(Options.model_fields))


@pytest.mark.parametrize("format", ["JPEG", "TIFF"])
def test_tagged_photo_turns_upright_with_its_box_on_the_face(page, portrait, format):
    pick(page, ("photo", encode(turned(portrait, 180), format, exif=tagged(6))))
    expect(page.locator(".outcome")).to_contain_text("Turned 90°")
    assert difference(on_card(page), portrait) < 12
    page.locator(".card .stage").click()
    assert look(page, "photo") == 90
    frame, face = (page.locator(f"#large {p}").first.bounding_box() for p in (".frame", ".face"))
    assert frame["height"] > 500
    for axis, size, centre in (("x", "width", 0.44), ("y", "height", 0.23)):
        middle = (face[axis] + face[size] / 2 - frame[axis]) / frame[size]
        assert middle == pytest.approx(centre, abs=0.06)
    expect(page.locator("#large .face span").first).to_be_visible()
    dots = [dot.bounding_box() for dot in page.locator("#large .face i").all()]
    places = [
        ((dot["x"] - frame["x"]) / frame["width"], (dot["y"] - frame["y"]) / frame["height"])
        for dot in dots
    ]
    assert places[0] + places[4] == pytest.approx((0.4, 0.2, 0.48, 0.28), abs=0.02)
    expect(page.locator(".view[aria-current=true]")).to_have_text("90°>99%")


@pytest.mark.parametrize(
    ("format", "stored", "tag"),
    [("JPEG", 180, {"xmp": XMP_HALF_TURN}), ("WEBP", 90, {"exif": tagged(6)})],
)
def test_tag_that_browsers_ignore_is_upright_on_the_card_and_in_the_download(
    page, portrait, format, stored, tag
):
    small = portrait.resize((256, 256))
    pick(page, ("photo", encode(turned(small, stored), format, **tag)))
    expect(page.locator(".outcome")).to_contain_text("Already upright")
    assert difference(on_card(page), small) < 12
    data = downloaded(page, page.get_by_label("Download", exact=True).click)
    assert rotation_of(data, small) == rotation_of(as_browsers_show(page, data), small) == 0


def test_download_all_tells_what_is_unchecked_or_missing_and_names_stay_text(page, portrait, photo):
    name, original = "<img src=x> größe.jpg", encode(portrait, quality=90)
    pick(page, (name, photo), (name, original), ("noise.jpg", noise()), ("cut.jpg", photo[:300]))
    summary(page, "4 photos: 1 to check, 1 with a problem")
    expect(page.locator(".card h3")).to_have_text([name, name, "noise.jpg", "cut.jpg"])
    expect(page.locator("[data-group=doubtful] .frame")).to_have_attribute("data-degrees", "0")
    page.locator("#download-all").click()
    expect(page.locator("#question")).to_contain_text("not checked 1 doubtful photo")
    files = unzipped(downloaded(page, page.get_by_text("Download anyway").click))
    assert list(files) == [name, "<img src=x> größe (2).jpg", "noise.jpg"]
    fixed, *untouched = files.values()
    assert rotation_of(fixed, photo) == 180
    assert untouched == [original, noise()]
    expect(page.locator("#notice")).to_contain_text("lacks 1 file")
    page.get_by_role("button", name="Problems 1").click()
    expect(page.locator(".card h3")).to_have_text(["cut.jpg"])


def test_choice_made_while_the_archive_is_prepared_is_in_it(page, photo):
    pick(page, ("one.jpg", photo), ("two.jpg", photo))
    summary(page, "2 photos: all the right way up")
    held = []
    page.route("**/v1/fix*", lambda r: r.continue_() if held.append(r) or len(held) != 2 else None)
    page.locator("#download-all").click()
    expect(page.locator("#archiving")).to_contain_text("Preparing 2 of 2")
    page.get_by_label("Turn right").first.click()
    files = unzipped(downloaded(page, when_held(page, held, 1).continue_))
    assert [rotation_of(data, photo) for data in files.values()] == [270, 180]


def test_slow_download_shows_progress_and_re_encoding_needs_consent(page):
    exif = Image.Exif()
    exif[270] = "x" * 65_490  # Leaves no room for an orientation tag.
    pick(page, ("full.jpg", noise(exif=exif)))
    page.get_by_label("Turn right").click()
    held = []
    page.route("**/v1/fix*", lambda route: held.append(route), times=1)
    page.get_by_label("Download", exact=True).click()
    expect(page.locator(".note")).to_contain_text("Preparing the download")
    when_held(page, held, 0).continue_()
    expect(page.locator(".card .problem")).to_contain_text("no room")
    expect(page.locator(".card .problem")).not_to_contain_text("mode")
    data = downloaded(page, page.get_by_text("Re-encode and download").click)
    assert Image.open(io.BytesIO(data)).size == (100, 150)
    expect(page.locator(".note")).to_contain_text("Compressed again")


def test_signed_photo_is_turned_only_with_consent(page, portrait):
    pick(page, ("signed.jpg", signed(turned(portrait, 90), "JPEG")))
    page.get_by_label("Download", exact=True).click()
    expect(page.locator(".card .problem")).to_contain_text("Content Credentials")
    assert rotation_of(downloaded(page, page.get_by_text("Turn it anyway").click), portrait) == 0
    expect(page.locator(".note")).to_contain_text("Dropped: valid Content Credentials")


def test_each_page_of_a_document_is_a_card_with_its_own_turn(page, portrait):
    pages = [turned(portrait, 90), portrait.copy(), noise_image(1)]
    pick(page, ("scan.tif", encode(pages[0], "TIFF", save_all=True, append_images=pages[1:])))
    expect(page.locator(".card h3")).to_have_text([f"scan.tif, page {n} of 3" for n in (1, 2, 3)])
    page.get_by_label("Turn left").last.click()
    document = Image.open(io.BytesIO(download_all(page)["scan.tif"]))
    after = [each.convert("RGB") for each in ImageSequence.Iterator(document)]
    assert list(map(rotation_of, after, pages)) == [90, 0, 270]


def test_each_page_of_a_pdf_is_a_card_and_the_download_turns_it(page, portrait):
    later = [portrait.copy(), turned(portrait, 180)]
    pick(
        page, ("scan.pdf", encode(turned(portrait, 90), "PDF", save_all=True, append_images=later))
    )
    expect(page.locator(".card h3")).to_have_text([f"scan.pdf, page {n} of 3" for n in (1, 2, 3)])
    expect(page.locator(".card img:visible")).to_have_count(3)
    with pikepdf.open(io.BytesIO(download_all(page)["scan.pdf"])) as document:
        assert [each.get("/Rotate", 0) for each in document.pages] == [90, 0, 180]


def test_dropped_folder_gives_its_photos_once_each_and_a_card_can_be_removed(page, tmp_path):
    others = ["Thumbs.db", "a.jpg.xmp", "clip.mov", "README", ".hidden.jpg", "@eaDir/a.jpg"]
    files = {"a.jpg": noise(1), "1962/b.JPG": noise(2)} | dict.fromkeys(others, b"words " * 20)
    for name, data in files.items():
        (path := tmp_path / "box" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    dragged = {"items": [], "files": [str(tmp_path / "box")], "dragOperationsMask": 1}
    mouse = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        mouse.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 300, "data": dragged})
    summary(page, "2 photos: 2 to check")
    expect(page.locator("#notice")).to_contain_text("Skipped 5 other files")
    page.evaluate(
        """bytes => {
          const clipboardData = new DataTransfer();
          clipboardData.items.add(new File([new Uint8Array(bytes)], "a.jpg"));
          document.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
        }""",
        list(noise(1)),
    )
    expect(page.locator("#notice")).to_contain_text("Already here: a.jpg")
    expect(page.locator(".card h3")).to_have_text(["box/1962/b.JPG", "box/a.jpg"])
    page.get_by_label("Remove").last.click()
    page.get_by_label("Turn left").first.click()
    assert list(download_all(page)) == ["box/1962/b.JPG"]


def test_file_that_has_gone_is_not_taken_for_an_outage(page, tmp_path, photo):
    (path := tmp_path / "one.jpg").write_bytes(photo)
    page.set_input_files("#picker", path)
    expect(page.locator(".card img")).to_be_visible()
    path.unlink()
    page.get_by_label("Download", exact=True).click()
    expect(page.locator(".card .problem")).to_contain_text("can no longer be read")
    expect(page.locator("#outage")).to_be_hidden()


def test_doubtful_card_downloads_the_guess_that_it_shows(page, portrait):
    def doubt_a_quarter_turn(route):
        probabilities = {"0": 0.2, "90": 0.6, "180": 0.1, "270": 0.1}
        answer = {"rotate_clockwise": None, "probabilities": probabilities}
        route.fulfill(json=route.fetch(post_data=noise()).json() | answer)

    page.route("**/v1/analyze*", doubt_a_quarter_turn, times=1)
    pick(page, ("one.jpg", noise()))
    page.locator("[value=doubtful]").click()
    expect(page.locator("[data-tab=doubtful] .card [data-degrees='90'] img")).to_be_visible()
    data = downloaded(page, page.get_by_label("Download", exact=True).click)
    assert rotation_of(data, noise()) == 90
    expect(page.locator(".outcome")).to_have_text("Turned 90° by you")

    pick(page, ("two.jpg", encode(portrait)))  # The open tab would not show this one.
    expect(page.locator(".card h3")).to_have_text(["one.jpg", "two.jpg"])


def test_removing_a_document_asks_first_and_undo_brings_it_back(page):
    document = noise(1, "TIFF", save_all=True, append_images=[noise_image(2)])
    pick(page, ("scan.tif", document), ("other.jpg", noise()))
    names = ["scan.tif, page 1 of 2", "scan.tif, page 2 of 2", "other.jpg"]
    expect(page.locator(".card h3")).to_have_text(names)
    page.get_by_label("Turn left").last.click()
    for reply, left in (("Keep it", names), ("Remove the document", names[2:])):
        page.get_by_label("Remove").nth(1).click()
        page.get_by_role("button", name=reply).click()
        expect(page.locator(".card h3")).to_have_text(left)
    page.get_by_label("Remove from the page").click()
    expect(page.locator(".card")).to_have_count(0)
    for _ in range(2):
        page.locator("#bar .undo").click()
    expect(page.locator(".card h3")).to_have_text(names)
    expect(page.locator(".card img:visible")).to_have_count(3)
    expect(page.locator(".outcome").last).to_have_text("Turned 270° by you")


def test_locked_and_signed_pdfs_say_so_and_offer_nothing_that_would_fail(page, portrait):
    locked, sideways = io.BytesIO(), encode(turned(portrait, 90), "PDF")
    with pikepdf.open(io.BytesIO(sideways)) as document:
        document.save(locked, encryption=pikepdf.Encryption(user="secret", owner="secret"))
    pick(page, ("locked.pdf", locked.getvalue()), ("signed.pdf", with_signature(sideways)))
    page.get_by_role("button", name="Download", exact=True).click()
    expect(page.locator(".card .problem")).to_contain_text(["password", "signed"])
    expect(page.locator(".remedy:visible")).to_have_count(0)


def test_scan_is_split_into_photos_and_a_blank_page_needs_no_check(page, portrait):
    bed, prints = (
        Image.new("RGB", (1300, 900), "white"),
        [turned(portrait, 90), turned(portrait, 180)],
    )
    for picture, corner in zip(prints, ((80, 100), (700, 250)), strict=True):
        bed.paste(picture, corner)
    blank = Image.new("L", (850, 1100), 250)
    pick(page, ("box.1.jpg", encode(bed, quality=90)), ("back.png", encode(blank, "PNG")))
    summary(page, "2 photos: 1 to split")
    outcomes = page.locator(".outcome")
    expect(outcomes).to_contain_text(["A scan of 2 prints", "Blank · left as it is"])
    expect(page.locator(".prints")).to_be_visible()

    page.get_by_role("button", name="Split into 2 photos").click()
    summary(page, "3 photos: all the right way up")
    files = download_all(page)
    assert list(files) == ["box.1-1.jpg", "box.1-2.jpg", "back.png"]
    assert all(difference(shown(files[f"box.1-{n}.jpg"]), portrait) < 12 for n in (1, 2))
    page.keyboard.press("z")
    expect(page.locator(".card h3")).to_have_text(["box.1.jpg", "back.png"])


def test_message_is_not_cut_and_keeps_the_advice_to_install(page):
    detail = "Dr. Smith's HEIC needs the extra 'heic'. Run pip install '.[heic]'."
    problem = {"code": "unsupported_format", "detail": f"{detail} Or use mode=pixels."}
    page.route("**/v1/analyze*", lambda route: route.fulfill(status=415, json=problem))
    pick(page, ("a.heic", b"heic"))
    expect(page.locator(".card .problem")).to_have_text(detail)


def test_page_and_reference_work_under_a_path_prefix(tab, photo):
    with running_server("--factory", "tests.api.harness:mounted", program=UVICORN) as server:
        tab.goto(f"{server.url}/photos/")
        pick(tab, ("one.jpg", photo))
        assert rotation_of(download_all(tab)["one.jpg"], photo) == 180
        with tab.expect_popup() as reference:
            tab.get_by_text("API reference").click()
        expect(reference.value.locator(".opblock-summary-path").first).to_contain_text("/v1/")
        expect(tab.locator(".card img")).to_be_visible()


@pytest.mark.parametrize("prefix", ["", "/photos"], ids=["stripped", "kept"])
def test_files_of_the_page_are_found_under_root_path(prefix):
    add_page(app := FastAPI())
    client = TestClient(app, root_path="/photos")
    script = client.get(f"{prefix}/page/main.js")
    assert (script.status_code, script.headers["cache-control"]) == (200, "no-cache")
    assert client.get(f"{prefix}/page/..%2F__init__.py").status_code == 404
