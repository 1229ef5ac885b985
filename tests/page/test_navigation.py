"""The keyboard, touch, small screens and the browser's history."""

import pytest
from playwright.sync_api import expect

from tests.page.using import check, doubtful, look, noise, pick, summary


def has_focus(page, selector):
    expect(page.locator(selector)).to_be_focused()


def test_enter_on_skip_only_ever_skips(page):
    check(page, 2)
    page.locator("#skip").focus()
    for name in ("0.jpg", "1.jpg"):
        look(page, name)
        page.keyboard.press("Enter")
    expect(page.locator("#end-title")).to_have_text("2 photos left for later")
    has_focus(page, "#skip")


def test_check_is_a_few_tabs_away_and_the_focus_is_never_lost(page):
    pick(page, *doubtful(8))
    summary(page, "8 photos: 8 to check")
    page.locator("#choose").focus()
    for _ in range(6):  # Two tabs, Show faces, Clear, Undo and Check.
        page.keyboard.press("Tab")
    has_focus(page, "#check")

    page.get_by_label("Remove").nth(1).press("Enter")
    has_focus(page, "[aria-label='Enlarge 2.jpg']")

    page.set_viewport_size({"width": 1900, "height": 900})
    page.locator("[value=doubtful]").click()
    expect(page.locator("#accept-screen")).to_have_text("Accept the 7 on screen")
    page.wait_for_timeout(250)
    page.locator("#accept-screen").press("Enter")
    has_focus(page, "#download-all")

    page.keyboard.press("z")
    page.locator(".settle").evaluate_all("buttons => buttons.slice(1).forEach(b => b.click())")
    page.locator("#check").press("Enter")
    look(page, "0.jpg")
    page.locator("#accept").press("Enter")
    has_focus(page, "#viewer")
    page.keyboard.press("Escape")
    has_focus(page, "#download-all")


def test_back_keeps_the_count_and_the_browsers_back_leads_to_the_grid(page):
    check(page, 3)
    press, place = page.keyboard.press, page.locator("#place")
    for name in ("0.jpg", "1.jpg"):
        look(page, name)
        press("Enter")
    for key, number in (("b", 2), ("b", 1), ("s", 2), ("s", 3), ("z", 2)):
        press(key)
        expect(place).to_have_text(f"Photo {number} of 3")
        expect(page.locator("#name")).to_have_text(f"{number - 1}.jpg")
    page.go_back()
    expect(page.locator(".card:visible")).to_have_count(3)
    summary(page, "3 photos: 2 to check")
    press("u")
    summary(page, "3 photos: 3 to check")

    press("c")
    expect(place).to_have_text("Photo 1 of 3")
    press("Escape")
    page.wait_for_function("() => history.state === null")  # Closing leaves no entry behind.


def test_every_control_is_on_a_small_screen_and_the_grid_offers_to_accept(page):
    name = "a_long_name_" * 9 + ".jpg"
    pick(page, (name, noise()), *doubtful(2))
    summary(page, "3 photos: 3 to check")
    for width, height in ((375, 553), (320, 480), (667, 320), (568, 280)):
        page.set_viewport_size({"width": width, "height": height})
        page.locator("[value=doubtful]").click()
        page.locator(".card").first.evaluate(
            "card => scrollBy(0, card.getBoundingClientRect().top)"
        )
        expect(page.locator("#accept-screen")).to_contain_text("on screen")
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.locator(".card").first.evaluate("e => e.scrollWidth <= e.clientWidth")

        page.locator(".card .stage").first.click()
        expect(page.locator("#name")).to_have_text(name)
        for button in page.locator("#viewer button:visible").all():
            box = button.bounding_box()
            assert box["x"] + box["width"] <= width
            assert 0 <= box["y"] <= height - box["height"]
        assert page.locator("#large").bounding_box()["height"] > height / 4
        page.go_back()


@pytest.mark.parametrize(("seconds_apart", "skipped"), [(0.33, 3), (0.1, 1)])
def test_quick_taps_each_count_but_a_double_tap_counts_once(page, seconds_apart, skipped):
    check(page, 4)
    page.locator("#skip").evaluate(
        """(button, ms) => {
          for (const detail of [1, 2, 3]) {
            button.dispatchEvent(new PointerEvent("pointerdown", { pointerType: "touch" }));
            const click = new PointerEvent("click", { detail, bubbles: true });
            button.dispatchEvent(Object.defineProperty(click, "timeStamp", { value: detail * ms }));
          }
        }""",
        1000 * seconds_apart,
    )
    expect(page.locator("#place")).to_have_text(f"Photo {skipped + 1} of 4")
