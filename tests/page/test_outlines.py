"""The page under `upright split --review`, and its server."""

import subprocess
import sys
import time
from contextlib import contextmanager

import httpx
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.cli.test_split import BED, PLACES, SIZE, bed, names, outline, scan_file, subjects
from tests.page.test_review_server import Review
from tests.support import encode
from upright.api.review.session import Session
from upright.cli import main
from upright.library.judge import Judge
from upright.options import FixOptions

_WITH_A_MISSED_PRINT = """
import sys, upright.cli, upright.library.watch as watch
from upright.prints.finder import Layout, PrintFinder

def find(self, page, find=PrintFinder.find):
    outlines = find(self, page).outlines
    return Layout(outlines[:2], doubtful=True) if len(outlines) == 3 else Layout(outlines)

PrintFinder.find = find
watch.QUIET_SECONDS = watch.PAUSE_SECONDS = 0.1
sys.exit(upright.cli.main())
"""


@pytest.fixture
def box(tmp_path):
    """`b.jpg` holds three prints. The finder is made to miss the last, and to be in doubt."""
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.jpg").write_bytes(encode(bed(rocket=(60, 80), cat=(400, 700))))
    (tmp_path / "in/b.jpg").write_bytes(scan_file())
    return tmp_path


@contextmanager
def outlining(box, *flags):
    """A real `upright split --review`: its process, with the printed link as `url`."""
    words = ["split", "in", "--output", "out", "--review", "--no-browser", *flags]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", _WITH_A_MISSED_PRINT, *words]
    with subprocess.Popen(command, cwd=box, **pipes) as process:
        try:
            process.url = process.stdout.readline().strip()
            yield process
        finally:
            process.terminate()


def look(page, name):
    expect(page.locator("#scan-name")).to_have_text(name)
    expect(page.locator("#table")).to_have_attribute("aria-busy", "false")


def on_screen(page, point):
    sheet = page.locator("#sheet").bounding_box()
    return np.array([sheet["x"], sheet["y"]]) + np.array(point) * sheet["width"] / BED[0]


def corners(page, index):
    points = page.locator("#polygons polygon").nth(index).get_attribute("points")
    return np.array([point.split(",") for point in points.split()], float)


def lean_degrees(points):
    across, down = points[1] - points[0]
    return np.degrees(np.arctan2(down, across))


def drag(page, start, end):
    page.mouse.move(*on_screen(page, start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, end), steps=2)
    page.mouse.up()


def test_a_missed_print_is_drawn_by_mouse_and_nothing_is_written_before(tab, box):
    with outlining(box) as review:
        tab.goto(review.url)
        expect(tab.locator("#totals")).to_have_text("2 scans: 1 in doubt, 2 to write")
        expect(tab.locator("#scans b")).to_have_text(["b.jpg", "a.jpg"])
        tab.locator("#scans button").first.click()
        look(tab, "b.jpg")
        drag(tab, (100, 560), (300, 700))
        drag(tab, (200, 630), (170, 590))  # The whole outline.
        drag(tab, (270, 660), (400, 700))  # A corner.
        drag(tab, (235, 700), (200, 760))  # A side, which goes only along its normal.
        assert corners(tab, 2) == pytest.approx(np.array(outline("rocket")), abs=4)

        knob = tab.locator("[data-kind=rotation]")
        knob.hover()
        tab.mouse.down()
        tab.mouse.move(*on_screen(tab, (335, 540)), steps=2)
        tab.mouse.up()
        assert lean_degrees(corners(tab, 2)) == pytest.approx(45, abs=2)
        tab.get_by_role("button", name="Undo").click()
        expect(tab.locator("#scan-state")).to_have_text("Edited, and not written yet.")
        assert names(box / "out") == []

        tab.get_by_role("button", name="Write 3 prints").click()
        look(tab, "a.jpg")
        expect(tab.locator("#scans .state")).to_have_text(["✓ 3 written", "2 prints to write"])
        expected = {"b-1.jpg": "cat", "b-2.jpg": "coffee", "b-3.jpg": "rocket"}
        assert subjects(box / "out") == expected

        tab.keyboard.press("a")
        review.terminate()
        expect(tab.locator("#outage")).to_contain_text("The outlines of a.jpg may not be saved")
        assert review.wait() == 0
        assert "3 written. Stopped with 1 scan still to split." in review.stderr.read()


def test_the_keyboard_alone_corrects_prints_that_were_written(tab, box):
    (box / "out").mkdir()
    (box / "out/a-1.jpg").write_bytes(b"mine")
    with outlining(box) as review:
        tab.goto(review.url)
        tab.get_by_role("button", name="Write all 2").press("Enter")
        tab.get_by_role("button", name="Write them anyway").press("Enter")
        expect(tab.locator("#scans .state")).to_have_text(["In doubt, written", "Failed"])
        expect(tab.locator("#notice")).to_contain_text("a-1.jpg exists and differs")
        tab.reload()
        look(tab, "b.jpg")

        press, before = tab.keyboard.press, corners(tab, 1)
        for key in ("1", "Delete", "1", "Shift+ArrowDown", "]", "]"):
            press(key)
        assert lean_degrees(corners(tab, 0)) - lean_degrees(before) == pytest.approx(0.4)
        press("z")
        assert corners(tab, 0) == pytest.approx(before + np.array([0, 11.7]))
        for key in ("Tab", "Tab"):
            press(key)
        expect(tab.get_by_label("Right side")).to_be_focused()
        expect(tab.locator("#loupe")).to_be_visible()
        for _ in range(10):
            press("Shift+ArrowLeft")
        expect(tab.locator("#scan-state")).to_contain_text("still have the earlier outlines")
        assert names(box / "out") == ["a-1.jpg", "b-1.jpg", "b-2.jpg"]

        press("Enter")
        expect(tab.locator("#scans .state").first).to_have_text("✓ 1 written")
        assert names(box / "out") == ["a-1.jpg", "b-1.jpg"]
        with Image.open(box / "out/b-1.jpg") as written:
            assert sorted(written.size) == pytest.approx([SIZE[0] - 117, SIZE[1]], abs=6)


def test_a_finger_moves_an_outline_on_a_phone_where_every_control_is_in_reach(browser, box):
    phone = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
    (box / "in/a.jpg").unlink()
    with outlining(box) as review, browser.new_context(**phone) as context:
        page = context.new_page()
        page.goto(review.url)
        look(page, "b.jpg")
        for button in page.locator("#editor button").all():
            expect(button).to_be_in_viewport(ratio=1)
        before, finger = corners(page, 0), context.new_cdp_session(page)
        path = [(200, 200), (200, 300), (200, 400), (205, 520), (210, 640)]
        touches = [[dict(zip("xy", on_screen(page, point), strict=True))] for point in path]
        start = time.time()
        # A quick flick: a browser that takes it for a fling swallows the next tap.
        for step, kind in enumerate(["Start", "Move", "Move", "Move", "Move", "End"]):
            event = {"type": f"touch{kind}", "touchPoints": [*touches, []][step]}
            finger.send("Input.dispatchTouchEvent", event | {"timestamp": start + 0.01 * step})
        expect(page.locator("#scan-state")).to_contain_text("Edited")
        assert corners(page, 0) - before == pytest.approx(np.array([[10, 440]] * 4), abs=4)

        page.get_by_role("button", name="Keep whole").tap()
        page.get_by_role("button", name="Write 1 print").tap()
        expect(page.locator("#totals")).to_contain_text("all written")
        with Image.open(box / "out/b-1.jpg") as whole, Image.open(box / "in/b.jpg") as scan:
            assert whole.tobytes() == scan.tobytes()
        page.get_by_role("button", name="Add").tap()  # The new outline takes the whole one's place.
        expect(page.get_by_role("button", name="Write 1 print")).to_be_visible()


def test_the_server_writes_only_sound_outlines_for_the_holder_of_its_link(box):
    (box / "in/a.jpg").write_bytes(b"no picture")
    with (
        outlining(box, "--watch") as review,
        httpx.Client(base_url=review.url, timeout=60) as client,
    ):
        while (listing := client.get("scans").json())["searching"]:
            time.sleep(0.2)
        bad, good = sorted(listing["scans"], key=lambda view: view["name"])
        assert bad["problem"]["code"] == "unsupported_format"
        assert client.get(f"scans/{bad['id']}/picture").status_code == 404
        assert client.get(client.base_url.join("/scans")).status_code == 403

        def write(*outlines):
            body = {"revision": good["revision"], "outlines": outlines, "checked": True}
            return client.put(f"scans/{good['id']}/prints", json=body)

        assert write(outline("cat")[:3]).status_code == 422
        for unsound in (
            outline("cat")[::-1],
            [(9, 9)] * 4,
            (np.array(outline("cat")) * 99).tolist(),
        ):
            assert write(unsound).json()["problem"]["code"] == "bad_option"
        assert names(box / "out") == []
        assert write(*map(outline, PLACES)).json()["files"] == ["b-1.jpg", "b-2.jpg", "b-3.jpg"]

        (box / "in/b.jpg").write_bytes(encode(bed(cat=(300, 300))))
        assert "changed b.jpg meanwhile" in write(outline("cat")).json()["problem"]["detail"]
        assert len(names(box / "out")) == 3

        (box / "in/c.jpg").write_bytes(scan_file())
        deadline = time.monotonic() + 60
        while len(client.get("scans").json()["scans"]) < 3:
            assert time.monotonic() < deadline
            time.sleep(0.2)
        assert len(names(box / "out")) == 3


def test_a_print_that_was_mirrored_in_review_outlasts_a_repeat(box, analyzer):
    words = ["split", str(box / "in/b.jpg"), "--output", str(box / "out")]
    assert main(words) == 0
    as_cut = (slide := box / "out/b-1.jpg").read_bytes()
    session = Session([str(slide)], Judge(analyzer, FixOptions(), None))
    with session.judging():
        Review(session).choose(slide.name, 0, mirrored=True)
    mirrored = slide.read_bytes()
    assert main([*words, "--overwrite"]) == 0
    assert slide.read_bytes() == mirrored != as_cut
    assert names(box / "out") == ["b-1.jpg", "b-2.jpg", "b-3.jpg"]
