"""Work on a document stops between pages when nobody will take its answer."""

import asyncio

import httpx
import pytest
from PIL import Image

from tests.api.harness import answer_on, begin_post, direct, eventually, metric, problem, until
from tests.support import encode, running_server


def document(portrait, format, page_count):
    page = portrait.resize((64, 64))
    return encode(page, format, save_all=True, append_images=[page] * (page_count - 1))


@pytest.mark.anyio
@pytest.mark.parametrize("format", ["TIFF", "PDF"])
@pytest.mark.parametrize("route", ["analyze", "fix"])
async def test_no_page_is_begun_after_the_client_has_left(held, portrait, format, route):
    pages_read, analyze = [], held.analyze_timed

    def read_pages(photo, options):
        for page in photo.pages():
            pages_read.append(page)
            analyze(page, options)

    held.analyze_timed = held.fix = read_pages
    file = document(portrait, format, 3)
    async with direct(held) as client:
        post = client.begin(len(file), file, f"/v1/{route}")
        await until(lambda: held.calls)
        post.leave()
        await asyncio.sleep(0.05)
        held.released.set()
        await client.reaches("refusals_total", 1, code="client_gone")
    assert len(pages_read) == 1


def test_long_documents_end_with_their_client_or_soon_after_sigterm():
    pages = [Image.effect_noise((64, 64), 50)] * 1000
    pdf = encode(pages[0], "PDF", save_all=True, append_images=pages[1:], resolution=4)
    with running_server() as server, httpx.Client(base_url=server.url, timeout=60) as client:

        def wait_for_work(documents):  # Each is queued twice: to be opened, and to be analysed.
            eventually(
                lambda: metric(client, "stage_seconds_count", stage="queue") == 2 * documents
            )

        with begin_post(client, len(pdf), pdf, "/v1/fix"):
            wait_for_work(1)
        eventually(lambda: metric(client, "requests_in_flight") == 0)
        assert metric(client, "verdicts_total") == 0

        with begin_post(client, len(pdf), pdf) as connection:
            wait_for_work(2)
            server.process.terminate()
            assert problem(answer_on(connection)) == (503, "busy")
        assert server.process.wait(30) == 0
