"""No choice is lost, and no photo is settled unseen."""

import re

import pytest
from playwright.sync_api import expect

from tests.page.using import (
    check,
    doubtful,
    download_all,
    downloaded,
    look,
    pick,
    rotation_of,
    summary,
    unzipped,
)


def test_keys_accept_turn_skip_go_back_and_lead_to_the_download(page):
    check(page, 3)
    press = page.keyboard.press
    percentages = [int(text.strip("<>%")) for text in page.locator(".view b").all_text_contents()]
    first = look(page, "0.jpg")
    assert percentages[first // 90] == max(percentages)
    press("Enter")
    look(page, "1.jpg")
    press("s")
    third = look(page, "2.jpg")
    press("Backspace")
    second = look(page, "1.jpg")
    for key in ("ArrowRight", "Enter"):
        press(key)
    look(page, "2.jpg")
    for key in ("ArrowDown", "ArrowLeft", "Space"):
        press(key)
    expect(page.locator("#end")).to_contain_text("All checked")
    files = unzipped(downloaded(page, lambda: press("d")))
    rotations = [rotation_of(files[name], data) for name, data in doubtful(3)]
    assert rotations == [first, (second + 90) % 360, (third + 90) % 360]


def test_held_key_and_double_click_settle_one_photo_and_undo_takes_it_back(page):
    check(page, 4)
    look(page, "0.jpg")
    page.keyboard.down("Enter")
    look(page, "1.jpg")
    page.keyboard.down("Enter")  # A repeat.
    page.keyboard.up("Enter")
    look(page, "1.jpg")
    page.locator("#accept").hover()
    for count, then in ((1, "2.jpg"), (2, "2.jpg")):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        look(page, then)
    summary(page, "4 photos: 2 to check")
    page.keyboard.press("z")
    look(page, "1.jpg")
    summary(page, "4 photos: 3 to check")


def test_photo_that_has_not_appeared_cannot_be_accepted(page):
    page.route("**/v1/preview*", lambda route: None)
    check(page, 2)
    expect(page.locator("#name")).to_have_text("0.jpg")
    page.wait_for_timeout(250)
    for key in ("Enter", "Escape"):
        page.keyboard.press(key)
    expect(page.locator("#overview")).to_be_visible()
    page.locator("[value=doubtful]").click()
    expect(page.locator(".card")).to_have_count(2)


@pytest.mark.parametrize(("width", "font"), [(800, "19px monospace"), (375, "17px monospace")])
def test_grid_accepts_what_is_on_screen_and_the_last_choice_moves_nothing(page, width, font):
    page.set_viewport_size({"width": width, "height": 800})
    page.evaluate("font => document.body.style.font = font", font)
    pick(page, *doubtful(7))
    summary(page, "7 photos: 7 to check")
    page.locator("[value=doubtful]").click()
    expect(page.locator(".card img:visible")).to_have_count(7)
    on_screen = page.locator(".card.ready")
    expect(on_screen).to_have_count(count := 3 if width == 800 else 2)
    expect(page.locator("#accept-screen")).to_have_text(f"Accept the {count} on screen")
    page.wait_for_timeout(250)
    page.locator("#accept-screen").dblclick()
    summary(page, f"7 photos: {7 - count} to check")

    last = page.locator(".card").last
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    before = last.bounding_box()
    for number in range(count, 7):
        page.locator(".card .settle").nth(number).dispatch_event("click")
    summary(page, "7 photos: all the right way up")
    assert last.bounding_box() == pytest.approx(before, abs=2)
    expect(page.locator("#download-all")).to_be_in_viewport()
    cards = {
        card.locator("h3").text_content(): int(card.locator(".frame").get_attribute("data-degrees"))
        for card in page.locator(".card").all()
    }
    files = download_all(page)
    assert {name: rotation_of(files[name], data) for name, data in doubtful(7)} == cards


def test_reload_warns_and_keeps_the_choices_but_no_photo(page):
    pick(page, *doubtful(2))
    page.get_by_label("Turn left").first.click()
    warnings = []
    page.on("dialog", lambda dialog: warnings.append(dialog.type) or dialog.accept())
    page.reload()
    assert warnings == ["beforeunload"]
    expect(page.locator("#notice")).to_contain_text("Add them again")
    (stored,) = page.evaluate("Object.values({ ...sessionStorage, ...localStorage })")
    assert re.fullmatch(r'\[\["[\d ,]{1,40}",270\]\]', stored)
    pick(page, *doubtful(2))
    summary(page, "2 photos: 1 to check")
    expect(page.locator(".outcome").first).to_have_text("Turned 270° by you")


def test_clear_asks_before_it_forgets_a_choice(page):
    pick(page, *doubtful(1))
    page.get_by_label("Turn left").click()
    for reply, cards in (("Keep them", 1), ("Clear anyway", 0)):
        page.locator("#clear").click()
        page.get_by_text(reply).click()
        expect(page.locator(".card")).to_have_count(cards)
    pick(page, *doubtful(1))
    summary(page, "1 photo: 1 to check")
