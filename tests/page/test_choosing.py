"""No choice is lost, and no photo is settled unseen."""

import re

import pytest
from playwright.sync_api import expect

from tests.page.using import (
    doubtful,
    download_all,
    downloaded,
    look,
    pick,
    summary,
    turn_of,
    unzipped,
)


def check(page, count):
    pick(page, *doubtful(count))
    summary(page, f"{count} photos: {count} to check")
    page.locator("#check").click()


def test_keys_accept_turn_skip_go_back_and_lead_to_the_download(page):
    check(page, 3)
    press = page.keyboard.press
    odds = [int(text.strip("<>%")) for text in page.locator(".view b").all_text_contents()]
    first = look(page, "0.jpg")
    assert odds[first // 90] == max(odds)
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
    turns = [turn_of(files[name], data) for name, data in doubtful(3)]
    assert turns == [first, (second + 90) % 360, (third + 90) % 360]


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


def test_grid_accepts_what_is_on_screen_and_the_last_choice_moves_nothing(page):
    page.set_viewport_size({"width": 800, "height": 800})
    pick(page, *doubtful(10))
    summary(page, "10 photos: 10 to check")
    page.locator("[value=doubtful]").click()
    button = page.locator("#accept-screen")
    for on_screen, left in ((3, 7), (6, 1)):
        expect(button).to_have_text(f"Accept the {on_screen} on screen")
        page.wait_for_timeout(250)
        button.dblclick()
        summary(page, f"10 photos: {left} to check")
    last = page.locator(".card").last
    expect(last.locator(".settle")).to_be_in_viewport(ratio=1)
    before = last.bounding_box()
    last.get_by_text("Accept").click()
    summary(page, "10 photos: all the right way up")
    assert last.bounding_box() == pytest.approx(before, abs=2)
    expect(page.locator("#download-all")).to_be_in_viewport()
    cards = {
        card.locator("h3").text_content(): int(card.locator(".frame").get_attribute("data-turn"))
        for card in page.locator(".card").all()
    }
    files = download_all(page)
    assert {name: turn_of(files[name], data) for name, data in doubtful(10)} == cards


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
