"""Slow clients and large photos never shut small ones out."""

import asyncio
import os
import sys

import pytest

from tests.api.harness import HeldAnalyzer, direct, problem, until
from tests.support import encode
from upright.api.admission import capacity
from upright.api.admission.memory import Budgets
from upright.api.settings import MIB, Settings

pytestmark = pytest.mark.anyio
MEDIUM_WIDTH, LARGE_WIDTH = 2000, 2001


@pytest.fixture(scope="module")
def medium(portrait):
    return encode(portrait.resize((MEDIUM_WIDTH, 1500), 0), quality=30)


@pytest.fixture(scope="module")
def large(portrait):
    """Few bytes, and much work."""
    return encode(portrait.resize((LARGE_WIDTH, 1500), 0), quality=30)


@pytest.fixture
def held(held):
    """The large photo needs 300 MiB, and any other 20 MiB."""
    held.memory_needed = lambda photo, _: (300 if photo.width == LARGE_WIDTH else 20) * MIB
    return held


def post(client, photo):
    return client.begin(len(photo), photo)


async def statuses(posts):
    return [(await each.response()).status_code for each in posts]


@pytest.mark.parametrize("declared", [1000, 128 * MIB])
async def test_uploads_that_hardly_move_hold_only_what_they_sent(analyzer, photo, declared):
    async with direct(analyzer, upload_memory="256MiB", max_requests=2) as client:
        slow = [client.begin(declared, b"x" * 100) for _ in range(200)]
        await client.reaches("upload_bytes", 200 * 100)
        assert await statuses([post(client, photo)]) == [200]
        assert not any(each.answered for each in slow)


async def test_slow_transfers_are_evicted_only_when_memory_is_short(analyzer, portrait):
    scan = encode(portrait.resize((700, 700)), "BMP")  # 1.47 MB, and large ones may fill 4.5 MB.
    async with direct(analyzer, upload_memory="6MB") as client:
        unread = client.begin(len(scan), scan, "/v1/fix?rotate_clockwise=0", reads=False)
        await until(lambda: unread.answered)
        greater, lesser = (client.begin(1_500_000, bytes(size)) for size in (1_400_000, 1_300_000))
        assert problem(await post(client, scan).response()) == (503, "busy")  # None is slow yet.
        await asyncio.sleep(1.1)

        assert await statuses([post(client, scan)]) == [200]
        assert unread.task.done() and not greater.answered
        assert await statuses([post(client, scan + bytes(1_000_000))]) == [200]
        assert problem(await greater.response()) == (503, "busy")
        assert not lesser.answered
        assert await client.metric("upload_bytes") == 1_300_000


async def test_large_uploads_that_keep_pace_are_counted_against_the_slots(analyzer, photo):
    async with direct(analyzer, max_requests=2) as client:
        for _ in range(2):
            client.begin(2 * MIB, bytes(MIB))
        assert await statuses([client.begin(2 * MIB), post(client, photo)]) == [503, 200]


async def test_a_long_body_waits_for_no_other_that_has_stalled(analyzer, portrait):
    scan = encode(portrait, "BMP")
    async with direct(analyzer) as client:
        stalled, moving = (client.begin(len(scan), scan[:400_000]) for _ in range(2))
        await client.reaches("upload_bytes", 800_000)
        moving.send(scan[400_000:])
        assert await statuses([moving]) == [200]
        assert not stalled.answered


async def test_time_in_the_queue_is_not_held_against_a_client(analyzer, monkeypatch):
    monkeypatch.setattr(capacity, "_READERS", 0)  # Every long body stays queued.
    async with direct(analyzer, stall_timeout=0.05) as client:
        waiting = client.begin(2 * MIB, bytes(MIB))
        await asyncio.sleep(0.2)
        assert not waiting.answered


@pytest.mark.skipif(sys.platform != "linux" or os.nice(0) > 9, reason="needs threads' priorities")
async def test_only_large_work_runs_at_a_lower_priority(held, photo, large):
    niceness, analyze = [], held.analyze_timed
    held.analyze_timed = lambda *given: niceness.append(os.nice(0)) or analyze(*given)
    held.released.set()
    async with direct(held) as client:
        for each in (large, photo):
            assert await statuses([post(client, each)]) == [200]
    assert niceness == [os.nice(0) + 10, os.nice(0)]


async def test_large_uploads_leave_memory_for_small_ones(held, photo, medium):
    held.least_width, padded = MEDIUM_WIDTH, medium.ljust(1_500_000, b"\0")
    async with direct(held, upload_memory="4MB") as client:
        posts = [post(client, padded) for _ in range(3)]
        assert await statuses([posts[2], post(client, photo)]) == [503, 200]


async def test_small_work_passes_large_work_that_runs_or_waits(held, photo, medium, large):
    held.least_width = LARGE_WIDTH
    async with direct(held, threads=2, decode_memory="500MiB", max_requests=8) as client:
        posts = [post(client, large) for _ in range(6)]
        await client.reaches("queue_depth", 5)
        assert await statuses([post(client, large), post(client, photo)]) == [503, 200]
        posts.pop().leave()
        await client.reaches("requests_in_flight", 5)
        assert await statuses([post(client, medium)]) == [200]
        held.least_width = MEDIUM_WIDTH
        posts.append(post(client, medium))
        await until(lambda: MEDIUM_WIDTH in held.calls)
        assert await statuses([post(client, photo)]) == [200]
        held.released.set()
        assert await statuses(posts) == [200] * 6


@pytest.mark.parametrize(("memory", "at_once"), [("500MiB", 1), ("900MiB", 2), ("9GiB", 3)])
async def test_as_many_photos_run_together_as_fit(held, large, memory, at_once):
    async with direct(held, threads=3, decode_memory=memory) as client:
        posts = [post(client, large) for _ in range(4)]
        await client.reaches("stage_seconds_count", at_once, stage="queue")
        await client.reaches("queue_depth", 4 - at_once)
        held.released.set()
        assert await statuses(posts) == [200] * 4


async def test_small_work_cannot_starve_large_work_of_memory(held, photo, large):
    async with direct(held, threads=8, decode_memory="400MiB") as client:
        posts = [post(client, photo) for _ in range(3)]  # One more than their reserve holds.
        await until(lambda: len(held.calls) == 3)
        posts.append(post(client, large))
        await client.reaches("queue_depth", 1)
        posts.append(post(client, photo))
        await client.reaches("queue_depth", 2)
        held.released.set()
        assert await statuses(posts) == [200] * 5


async def test_at_1_gb_a_phone_s_jpeg_passes_large_work(analyzer, portrait):
    held, jpeg = HeldAnalyzer(analyzer), encode(portrait.resize((4032, 3024), 0), quality=30)
    held.least_width, wide = 5000, encode(portrait.resize((5000, 100)))
    estimate = analyzer.memory_needed
    held.memory_needed = lambda p, options: 200 * MIB if p.width == 5000 else estimate(p, options)
    held.fix, held.normalize = analyzer.fix, analyzer.normalize
    budgets = Budgets.of(Settings(memory="1GB"), in_use=350_000_000)
    async with direct(held, threads=1, decode_memory=budgets.decode) as client:
        posts = [post(client, wide) for _ in range(2)]
        await client.reaches("queue_depth", 1)
        for route in ("analyze", "fix", "normalize", "preview"):
            assert await statuses([client.begin(len(jpeg), jpeg, f"/v1/{route}")]) == [200]
        held.released.set()
        assert await statuses(posts) == [200] * 2


async def test_the_largest_job_allowed_runs_once_the_medium_reserve_is_free(held, medium, large):
    held.memory_needed = lambda photo, _: (300 if photo.width == LARGE_WIDTH else 100) * MIB
    async with direct(held, threads=2, decode_memory="400MiB") as client:
        posts = [post(client, medium)]
        await until(lambda: held.calls)
        posts.append(post(client, large))
        await client.reaches("queue_depth", 1)
        posts.append(post(client, medium))
        await client.reaches("queue_depth", 2)
        held.released.set()
        assert await statuses(posts) == [200] * 3
        assert held.calls == [MEDIUM_WIDTH, LARGE_WIDTH, MEDIUM_WIDTH]


async def test_overload_is_refused_before_the_body_while_health_answers(held, photo):
    async with direct(held, threads=1, max_requests=3) as client:
        admitted = [post(client, photo) for _ in range(3)]
        await client.reaches("queue_depth", 2)
        refusal = await client.begin(len(photo)).response()
        assert problem(refusal) == (503, "busy")
        assert refusal.headers["retry-after"] == "1"
        assert (await client.get("/healthz")).status_code == 200
        held.released.set()
        assert await statuses(admitted) == [200] * 3
        assert await statuses([post(client, photo)]) == [200]


async def test_work_for_a_client_that_has_gone_is_dropped(held, photo):
    async with direct(held, threads=1) as client:
        first, second = post(client, photo), post(client, photo)
        await client.reaches("queue_depth", 1)
        second.leave()
        await client.reaches("refusals_total", 1, code="client_gone")
        assert await client.metric("upload_bytes") == len(photo)
        held.released.set()
        assert await statuses([first]) == [200]
        assert len(held.calls) == 1
