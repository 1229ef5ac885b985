"""The page under `upright review`."""

import pytest
from PIL import ImageOps
from playwright.sync_api import expect

from tests.page.using import (
    doubtful,
    in_view,
    look,
    reviewing,
    rotation_of,
    shown,
    summary,
    upright,
)


@pytest.fixture
def box(tmp_path):
    for name, data in doubtful(4):
        (tmp_path / name).write_bytes(data)
    return tmp_path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.jpg")}


def saved(page):
    expect(page.locator(".saved:visible")).to_have_text("Saved")


def test_review_is_stopped_resumed_respected_by_fix_and_undone(tab, box, photo):
    (box / "portrait.jpg").write_bytes(photo)
    upright("fix", "--in-place", "--jobs=1", box)
    before, chosen = contents(box), {}
    with reviewing(box) as review:
        tab.goto(review.url)
        summary(tab, "5 photos: 4 to check")
        for _ in range(2):
            name = in_view(tab)
            chosen[name] = (look(tab, name) + 90) % 360
            for key in ("ArrowRight", "Enter"):
                tab.keyboard.press(key)
        items = tab.request.get(f"{review.url}photos").json()["photos"]
        first, second = chosen  # The first came up before the others were judged.
        others = [item for item in items if item["name"] != first]
        assert second == max(others, key=lambda item: item["priority"])["name"]
        # Until the page is drawn again, "Saved" speaks of the first choice.
        expect(tab.locator("#summary")).to_contain_text("2 to check")
        saved(tab)
        assert {name: rotation_of(contents(box)[name], before[name]) for name in chosen} == chosen

        tab.keyboard.press("Escape")
        tab.get_by_role("button", name="Turned 1").click()
        expect(tab.locator(".outcome")).to_have_text("Turned 180° by upright fix")
        tab.get_by_label("Turn right").dblclick()  # The person knows better than the model.
        expect(tab.locator(".outcome")).to_have_text("Turned 180° by you")
        saved(tab)
        review.terminate()
        expect(tab.locator("#outage")).to_contain_text("All your choices are saved")
        assert review.wait() == 0
        assert "Settled 3 files" in review.stderr.read()

    reviewed = contents(box)
    assert rotation_of(reviewed["portrait.jpg"], photo) == 0
    upright("fix", "--in-place", "--jobs=1", box)
    assert contents(box) == reviewed

    with reviewing(box) as review:
        tab.goto(review.url)
        summary(tab, "5 photos: 2 to check")
        assert in_view(tab) not in chosen
        tab.keyboard.press("Escape")
        expect(tab.locator("#accept-screen")).to_have_text("Accept the 2 on screen")
        tab.wait_for_timeout(250)
        tab.locator("#accept-screen").click()
        saved(tab)
        tab.reload()
        expect(tab.locator("#end-title")).to_have_text("Nothing to check")
    for expected in (reviewed, before):
        upright("undo", box)
        assert contents(box) == expected


def test_undo_key_restores_the_file_and_a_choice_that_fails_is_told(tab, box):
    before = contents(box)
    with reviewing(box) as review:
        tab.goto(review.url)
        look(tab, name := in_view(tab))
        tab.get_by_label("Choose 90°").click()
        saved(tab)
        assert rotation_of(contents(box)[name], before[name]) == 90
        tab.keyboard.press("z")
        look(tab, name)
        expect(tab.locator("#viewer .saved")).to_be_empty()
        assert contents(box) == before

        (box / name).chmod(0o444)
        tab.get_by_label("Choose 90°").click()
        expect(tab.locator("#notice.error")).to_contain_text(f"{name} is read-only")
        summary(tab, "4 photos: 4 to check, 1 with a problem")
        expect(tab.locator(".saved:visible")).to_have_text("1 not saved")
        assert contents(box) == before

        # Another choice is saved, a mirrored one, and the failure still shows.
        degrees = look(tab, other := in_view(tab))
        tab.keyboard.press("m")
        on_screen = shown(tab.locator("#large .frame").screenshot())
        tab.keyboard.press("Enter")
        summary(tab, "4 photos: 3 to check, 1 with a problem")
        expect(tab.locator(".saved:visible")).to_have_text("1 not saved")
        mirrored = ImageOps.mirror(shown(before[other]).rotate(-degrees, expand=True))
        assert rotation_of(contents(box)[other], mirrored) == rotation_of(on_screen, mirrored) == 0


def test_page_follows_another_tab_and_another_terminal(tab, tmp_path, photo):
    for name, data in (*doubtful(1), ("portrait.jpg", photo)):
        (tmp_path / name).write_bytes(data)
    before = contents(tmp_path)
    with reviewing(tmp_path) as review:
        second = tab.context.new_page()
        for each in (tab, second):
            each.goto(review.url)
            summary(each, "2 photos: 1 to check, 1 to turn")
        degrees = (look(tab, "0.jpg") + 90) % 360
        tab.get_by_label(f"Choose {degrees}°").click()
        saved(tab)
        expect(second.locator("#notice")).to_contain_text("Changed in another tab")
        expect(second.locator("#large .frame")).to_have_attribute("data-degrees", str(degrees))
        second.close()

        upright("fix", "--in-place", "--jobs=1", tmp_path)
        summary(tab, "2 photos: all the right way up")
        for _ in ("fix", "review"):
            upright("undo", tmp_path)
        summary(tab, "2 photos: 1 to check, 1 to turn")
        expect(tab.locator("#name")).to_have_text("0.jpg")
        expect(tab.locator("#viewer .saved")).to_be_empty()
        expect(tab.locator("#viewer .undo")).to_be_disabled()
        review.terminate()
        assert "undo" not in review.stderr.read()
    assert contents(tmp_path) == before
