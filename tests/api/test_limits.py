import asyncio
import gc
import tracemalloc
import urllib.error
import urllib.request
from contextlib import ExitStack

import pytest

from tests.api.harness import answer_on, begin_post, direct, problem
from tests.support import encode

pytestmark = pytest.mark.anyio


async def test_each_size_limit(analyzer, portrait):
    small, large = encode(portrait.resize((64, 64))), bytes(100_000)
    limits = {"max_bytes": 50_000, "max_batch_bytes": 150_000, "max_batch_files": 2}

    async def undeclared():
        yield large

    async with direct(analyzer, max_pixels=100_000, **limits) as client:

        def batch(*files):
            return client.post("/v1/analyze/batch", files=[("files", file) for file in files])

        for request in ({"content": large}, {"content": undeclared()}, {"files": {"file": large}}):
            assert problem(await client.post("/v1/analyze", **request)) == (413, "too_many_bytes")
        wide = encode(portrait, quality=20)
        assert problem(await client.post("/v1/analyze", content=wide)) == (413, "too_many_pixels")
        assert problem(await batch(small, small, small)) == (413, "too_many_files")
        assert problem(await batch(large, large)) == (413, "too_many_bytes")
        first, second = (await batch(large, small)).json()
        assert (first["error"]["code"], "result" in second) == ("too_many_bytes", True)


def test_declared_size_is_refused_before_the_body(client):
    with begin_post(client, 10**12) as unsent:
        assert problem(answer_on(unsent)) == (413, "too_many_bytes")


def test_client_that_closes_after_one_request_still_reads_its_refusal(guarded):
    with pytest.raises(urllib.error.HTTPError) as sent:
        urllib.request.urlopen(str(guarded.base_url.join("/v1/analyze")), bytes(30_000_000))
    assert sent.value.status == 401


async def test_what_can_never_fit_in_memory_is_refused_at_once(held, photo):
    async with direct(held, upload_memory="1MB", decode_memory="1MB") as client:
        for post in (client.begin(900_000), client.begin(len(photo), photo)):
            assert problem(await post.response()) == (413, "too_much_memory")
        assert not held.calls


@pytest.mark.parametrize(
    ("limit", "drip"), [({"stall_timeout": 0.2}, b""), ({"upload_timeout": 0.3}, b"x")]
)
async def test_stalled_or_dripping_upload_is_timed_out(analyzer, limit, drip):
    async with direct(analyzer, **limit) as client, asyncio.timeout(5):
        post = client.begin(10**6, b"x")
        while not post.answered:
            await asyncio.sleep(0.05)
            if drip:
                post.send(drip)
        assert problem(await post.response()) == (408, "stalled_upload")
        assert await client.metric("requests_in_flight") == 0


async def test_client_that_never_reads_its_download_loses_its_memory(analyzer, portrait):
    large = encode(portrait, "BMP")
    async with direct(analyzer, stall_timeout=0.3) as client:
        post = client.begin(len(large), large, "/v1/fix?rotate_clockwise=0", reads=False)
        await post.task
        assert await client.metric("upload_bytes") == 0
        assert 0 < len((await post.response()).content) < len(large)


@pytest.mark.parametrize(("route", "field"), [("", "file"), ("/batch", "files")])
async def test_refused_uploads_are_freed_without_a_garbage_collection(analyzer, route, field):
    files = {field: ("a", bytes(2_000_000))}
    async with direct(analyzer) as client:
        with ExitStack() as stack:
            gc.disable()
            stack.callback(gc.enable)
            tracemalloc.start()
            stack.callback(tracemalloc.stop)
            for _ in range(10):
                response = await client.post(f"/v1/analyze{route}", files=files)
                assert "unsupported_format" in response.text
            assert tracemalloc.get_traced_memory()[0] < 8_000_000


async def test_unforeseen_error_is_a_problem_that_reveals_nothing(held, photo, caplog):
    held.analyze_timed = lambda *_: {}["private"]
    async with direct(held) as client:
        response = await client.post("/v1/analyze", content=photo)
    assert problem(response) == (500, "internal_error")
    assert "private" not in response.text
    assert [r.fields["type"] for r in caplog.records if r.msg == "fault"] == ["KeyError"]
