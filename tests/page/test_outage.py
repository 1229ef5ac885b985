"""A service that is down, stalled, busy or locked."""

import signal

import pytest
from playwright.sync_api import expect

from tests.api.harness import NGINX, proxy
from tests.page.using import doubtful, pick, summary
from tests.support import encode, free_port, running_server


@pytest.mark.skipif(not NGINX, reason="needs nginx")
def test_outage_and_stall_behind_nginx_give_one_notice_and_lose_nothing(tab):
    port, files, notice = free_port(), doubtful(9), tab.locator("#outage")
    with proxy(f"http://127.0.0.1:{port}") as nginx:
        with running_server(port=port) as server:
            tab.clock.install()
            tab.goto(str(nginx.base_url))
            pick(tab, files[0])
            tab.get_by_label("Turn left").click()
            server.process.kill()
        pick(tab, *files[1:7])
        expect(notice).to_contain_text("not answering")
        summary(tab, "7 photos: 6 being judged")
        with running_server(port=port) as server:
            tab.clock.fast_forward(2000)
            summary(tab, "7 photos: 6 to check")
            expect(notice).to_be_hidden()
            expect(tab.locator(".card img:visible")).to_have_count(7)
            icon = tab.get_by_label("Turn left").nth(1).locator("use")  # Made during the outage.
            assert icon.evaluate("use => use.getBBox().width") > 10

            server.process.send_signal(signal.SIGSTOP)
            try:
                with tab.expect_request("**/v1/analyze*"):
                    pick(tab, *files[7:])
                tab.clock.fast_forward(8000)
                expect(notice).to_contain_text("slow to answer")
                with tab.expect_request("**/v1/analyze*"):
                    tab.locator("#retry").click()
            finally:
                server.process.send_signal(signal.SIGCONT)
            summary(tab, "9 photos: 8 to check")
            expect(notice).to_be_hidden()
    expect(tab.locator(".outcome").first).to_have_text("Turned 270° by you")


def test_page_waits_while_the_service_is_busy(page):
    busy = {"status": 503, "headers": {"Retry-After": "0.1"}, "json": {"code": "busy"}}
    page.route("**/v1/analyze*", lambda route: route.fulfill(**busy), times=1)
    pick(page, *doubtful(1))
    summary(page, "1 photo: 1 to check")


def test_photos_that_a_running_service_drops_are_retried_together(page):
    dropped = {"status": 502, "headers": {"Retry-After": "0.1"}}
    page.route("**/v1/analyze*", lambda route: route.fulfill(**dropped))
    pick(page, *doubtful(2))
    summary(page, "2 photos: 2 with a problem")
    page.unroute("**/v1/analyze*")
    page.get_by_text("Try all again").first.click()
    summary(page, "2 photos: 2 to check")


def test_wrong_key_looks_like_an_error_and_limits_name_no_setting(tab, portrait):
    env = {"UPRIGHT_API_KEY": "sesame", "UPRIGHT_MAX_BYTES": "100kB", "UPRIGHT_MAX_PIXELS": "99999"}
    with running_server(env=env) as server:
        tab.goto(server.url)
        tab.locator("#choose").focus()
        pick(tab, ("a.jpg", encode(portrait)), ("b.bmp", encode(portrait, "BMP")), *doubtful(1))
        tab.get_by_label("needs an API key").fill("wrong")
        tab.keyboard.press("Enter")
        expect(tab.locator("#key-form.error #key")).to_have_attribute("aria-invalid", "true")
        tab.get_by_label("was refused").fill("sesame")
        tab.keyboard.press("Enter")
        summary(tab, "3 photos: 1 to check, 2 with a problem")
        expect(tab.locator("#choose")).to_be_focused()
        expect(tab.locator("[data-group=failed] .problem")).to_have_text(
            [f"The {what} is too large. A smaller copy will work." for what in ("picture", "file")]
        )
