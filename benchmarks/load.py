"""Starts the service on loopback, loads it, and exits non-zero if it misses a bound. Linux only.

python -m benchmarks.load [CHECK ...] [--seconds 60] [--requests 20000] [--damaged 2000]
"""

import argparse
import asyncio
import itertools
import os
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
import uvloop

from benchmarks import uploads
from benchmarks.loopback import Loopback, Post, timed_call
from benchmarks.server import Server, running_server

Timings = list[tuple[int, float]]
"""The status and the milliseconds of each request."""


class Figure(NamedTuple):
    name: str
    value: str
    bound: str
    met: bool


class Sizes(NamedTuple):
    seconds: float
    requests: int
    damaged: int


def worker(**env: str) -> AbstractContextManager[Server]:
    return running_server("--workers", 1, env=env, stderr=subprocess.DEVNULL)


def memory_mb(server: Server, field: str) -> float:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) * 1024 / 1e6


def growth(sizes: Sizes) -> Iterator[Figure]:
    """Small photos, on every kind of call."""
    posts = itertools.cycle(_small_posts())
    statuses, resident = Counter[int](), []
    with worker() as server:
        for _ in range(55):
            statuses += _drive(server, 4, itertools.islice(posts, sizes.requests // 50))
            resident.append(memory_mb(server, "VmRSS"))
    # The heaps swell and shrink from photo to photo. A leak raises their floor.
    grown = min(resident[-5:]) - min(resident[2:7])
    yield Figure(f"Growth over {sizes.requests:,} requests", f"{grown:+.1f} MB", "< 5", grown < 5)
    yield _statuses("  statuses", statuses, {200})


def overload(sizes: Sizes) -> Iterator[Figure]:
    """12 MP JPEGs at ten times what the service can do."""
    post, seconds = ("/v1/analyze?effort=thorough", uploads.phone_photo("JPEG")), sizes.seconds
    with worker() as server:
        start = time.monotonic()
        served = _drive(server, 2 * (os.cpu_count() or 1), _for(min(seconds, 5), [post]))[200]
        if not served:
            raise SystemExit("The service answered no 12 MP JPEG with 200.")
        capacity = served / (time.monotonic() - start)
        with _probing(server, [("/healthz", None)], seconds) as probe:
            statuses, asked = uvloop.run(Loopback(server.port).flood(post, 10 * capacity, seconds))
        peak = memory_mb(server, "VmHWM")
    offered = statuses.total() / seconds / capacity
    value = f"{offered:.1f} x {capacity:.0f} a second, {asked / statuses.total():.0%} asked first"
    yield Figure(f"12 MP JPEGs offered for {seconds:g} s", value, ">= 9.5 x", offered >= 9.5)
    yield _statuses("  statuses", statuses, {200, 503})
    yield from _latency("  /healthz", probe.result(), 100)
    yield Figure("  peak memory", f"{peak:.0f} MB", "< 1000", peak < 1000)


def slow(sizes: Sizes) -> Iterator[Figure]:
    """Small photos beside 200 slow uploads, which together send more than there is room for."""
    kinds = [(128 << 20, 0)] * 60 + [(500_000, 0)] * 120 + [(64 << 20, 8 << 20)] * 20

    async def trickle(loopback: Loopback) -> list[int]:
        return await asyncio.gather(*(loopback.trickle(*kind, sizes.seconds) for kind in kinds))

    with (
        worker(UPRIGHT_MEMORY="1GB") as server,
        _probing(server, _small_posts(), sizes.seconds) as probe,
    ):
        begun = uvloop.run(trickle(Loopback(server.port)))
    yield Figure("Slow clients", f"{len(begun)}, with {sum(begun)} uploads", "200", all(begun))
    yield from _latency("  small photos", probe.result(), 250)


def mixed(sizes: Sizes) -> Iterator[Figure]:
    """Small photos beside three clients each of 12 MP HEIC analyses and WebP fixes."""
    heavy = {
        "HEIC analyses": ("/v1/analyze?effort=thorough", uploads.phone_photo("HEIF")),
        "WebP fixes": ("/v1/fix?rotate_clockwise=180", uploads.phone_photo("WEBP")),
    }

    async def stream(port: int) -> list[Counter[int]]:
        streams = (Loopback(port).drive(3, _for(sizes.seconds, [post])) for post in heavy.values())
        return await asyncio.gather(*streams)

    with worker() as server, _probing(server, _small_posts(), sizes.seconds) as probe:
        answers = uvloop.run(stream(server.port))
    for name, statuses in zip(heavy, answers, strict=True):
        yield _statuses(f"12 MP {name}", statuses, {200})
    yield from _latency("  small photos", probe.result(), 250)


def capped(_: Sizes) -> Iterator[Figure]:
    """Large files of every kind on every route, four at a time, with 1 GB of memory."""
    files, fix = uploads.ordinary_files(), "/v1/fix?rotate_clockwise=90"
    routes = [
        "/v1/analyze",
        "/v1/analyze/batch",
        "/v1/preview",
        "/v1/normalize",
        fix,
        "/v1/split",
        f"{fix}&mode=pixels",
    ]
    statuses: dict[tuple[str, str], int] = {}
    work = itertools.product(routes, files)

    async def client(loopback: Loopback) -> None:
        for route, name in work:
            statuses[route, name] = await loopback.call_until_admitted(route, files[name])
        loopback.hang_up()

    async def clients(server: Server) -> float:
        """The most memory seen meanwhile, with that of the processes that read PDFs."""
        sending = asyncio.gather(*(client(Loopback(server.port)) for _ in range(4)))
        process, most = psutil.Process(server.process.pid), 0
        while not sending.done():
            with suppress(psutil.NoSuchProcess):  # A child that has yet to exec shares its pages.
                readers = [p for p in process.children() if p.cmdline() != process.cmdline()]
                most = max(most, sum(p.memory_info().rss for p in (process, *readers)))
            await asyncio.sleep(0.05)
        await sending
        return most / 1e6

    with worker(UPRIGHT_MEMORY="1GB") as server:
        idle = memory_mb(server, "VmRSS")
        peak = max(uvloop.run(clients(server)), memory_mb(server, "VmHWM"))
        kept = memory_mb(server, "VmRSS") - idle
    for route in routes:
        if refused := [name for name in files if statuses[route, name] != 200]:
            print(f"     Refused on {route}: {', '.join(refused)}")
    phones = itertools.product(routes[:5], ("12 MP JPEG", "12 MP HEIF"))
    counts = Counter(statuses.values())
    yield _statuses(
        f"{len(files)} large files, {len(routes)} routes, 1 GB", counts, {200, 413, 422}
    )
    yield _statuses("  12 MP JPEG and HEIC", Counter(statuses[key] for key in phones), {200})
    yield Figure("  peak memory", f"{peak:.0f} MB, from {idle:.0f} idle", "< 1000", peak < 1000)
    yield Figure("  kept afterwards", f"{kept:+.0f} MB", "< 100", kept < 100)


def damage(sizes: Sizes) -> Iterator[Figure]:
    """Files with bytes changed or cut off, and a small one that unpacks to 900 MP."""
    paths = itertools.cycle(("/v1/analyze", "/v1/fix?rotate_clockwise=90"))
    with worker() as server:
        statuses = _drive(server, 4, zip(paths, uploads.damaged(sizes.damaged), strict=False))
        status, ms = timed_call(server.port, "/v1/analyze", uploads.blank_png(30_000))
    yield _statuses(f"{sizes.damaged:,} damaged uploads", statuses, {200, 400, 413, 415, 422})
    met = status == 413 and ms < 100
    yield Figure("30000 x 30000 PNG", f"{status} in {ms:.1f} ms", "413, < 100", met)


def _small_posts() -> list[Post]:
    paths = ["/v1/analyze", "/v1/analyze?faces=false", "/v1/fix"]
    return list(itertools.product(paths, uploads.small_photos()))


def _for(seconds: float, posts: Iterable[Post]) -> Iterator[Post]:
    end = time.monotonic() + seconds
    return itertools.takewhile(lambda _: time.monotonic() < end, itertools.cycle(posts))


def _drive(server: Server, clients: int, posts: Iterator[Post]) -> Counter[int]:
    return uvloop.run(Loopback(server.port).drive(clients, posts))


@contextmanager
def _probing(server: Server, posts: list[Post], seconds: float) -> Iterator[Future[Timings]]:
    """The probe has a process of its own, so that it does not wait for the other senders."""
    with ProcessPoolExecutor(1, get_context("spawn")) as prober:
        prober.submit(_probe, server.port, posts, 0).result()
        yield prober.submit(_probe, server.port, posts, seconds)


def _probe(port: int, posts: list[Post], seconds: float) -> Timings:
    """Twenty a second, however slowly answers come, so that a stall counts for all it delays."""

    async def send() -> Timings:
        calls = []
        for post in _for(seconds, posts):
            calls.append(asyncio.create_task(Loopback(port).timed(*post)))
            await asyncio.sleep(0.05)
        return await asyncio.gather(*calls)

    return uvloop.run(send())


def _statuses(name: str, statuses: Counter[int], allowed: set[int]) -> Figure:
    met = bool(statuses) and set(statuses) <= allowed
    return Figure(name, str(dict(statuses)), ", ".join(map(str, sorted(allowed))), met)


def _latency(name: str, timings: Timings, bound: float) -> Iterator[Figure]:
    median, p99 = np.percentile([ms for _, ms in timings], (50, 99))
    yield _statuses(name, Counter(status for status, _ in timings), {200})
    yield Figure(f"{name}, p99", f"{p99:.0f} ms (median {median:.0f})", f"< {bound}", p99 < bound)


CHECKS: dict[str, Callable[[Sizes], Iterator[Figure]]] = {
    check.__name__: check for check in (slow, mixed, capped, overload, growth, damage)
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", help=f"of {', '.join(CHECKS)}; by default all")
    parser.add_argument("--seconds", type=float, default=60, help="of each timed check")
    parser.add_argument("--requests", type=int, default=20_000, help="to watch memory over")
    parser.add_argument("--damaged", type=int, default=2000, help="damaged uploads to send")
    arguments = parser.parse_args()
    if unknown := set(arguments.checks) - set(CHECKS):
        parser.error(f"no such check: {', '.join(unknown)}")
    sizes, missed = Sizes(arguments.seconds, arguments.requests, arguments.damaged), False
    for check in arguments.checks or CHECKS:
        for name, value, bound, met in CHECKS[check](sizes):
            print(f"{'ok' if met else 'MISS':5}{name:34}{value:48}{bound}", flush=True)
            missed |= not met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
