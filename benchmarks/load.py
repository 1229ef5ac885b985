"""Starts the service on loopback, loads it, and exits non-zero if it misses a bound. Linux only.

python -m benchmarks.load [--seconds 60] [--requests 20000] [--damaged 2000]
"""

import argparse
import io
import itertools
import random
import re
import struct
import subprocess
import sys
import time
import zlib
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import psutil
import skimage.data
import uvloop
from PIL import Image

from benchmarks.loopback import Loopback

Figure = tuple[str, str, str, bool]
"""What was measured, its value, its bound, and whether it is within it."""


def timed_call(port: int, path: str, body: bytes | None = None) -> tuple[int, float]:
    """The status and the milliseconds of one request, on a new connection."""

    async def call() -> tuple[int, float]:
        client, start = Loopback(port), time.monotonic()
        outcome = await client.call(path, body), 1000 * (time.monotonic() - start)
        client.hang_up()
        return outcome

    return uvloop.run(call())


def health_latencies(port: int, seconds: float) -> list[float]:
    latencies, end = [], time.monotonic() + seconds
    while time.monotonic() < end:
        status, ms = timed_call(port, "/healthz")
        latencies.append(ms if status == 200 else 30_000)
        time.sleep(0.02)
    return latencies


def memory_mb(pid: int, field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1000


def encoded(picture: Image.Image, format: str) -> bytes:
    file = io.BytesIO()
    picture.save(file, format, quality=90) if format == "JPEG" else picture.save(file, format)
    return file.getvalue()


def overload(port: int, pid: int, portrait: Image.Image, seconds: float) -> Iterator[Figure]:
    grain = np.random.default_rng(0).integers(-8, 9, (3000, 4000, 1), np.int16)
    pixels = (np.asarray(portrait.resize((4000, 3000))) + grain).clip(0, 255).astype(np.uint8)
    photo = encoded(Image.fromarray(pixels), "JPEG")
    start = time.monotonic()
    posts = itertools.repeat(("/v1/analyze", photo))
    briefly = itertools.takewhile(lambda _: time.monotonic() < start + min(seconds, 5), posts)
    served = uvloop.run(Loopback(port).drive(2 * (psutil.cpu_count() or 1), briefly))[200]
    capacity = served / (time.monotonic() - start)
    print(f"Capacity: {capacity:.1f} photos a second of 12 MP, {len(photo) / 1e6:.1f} MB each")

    # The probe has a process of its own, so that it does not wait for the senders.
    with ProcessPoolExecutor(1, get_context("spawn")) as prober:
        prober.submit(health_latencies, port, 0).result()
        latencies = prober.submit(health_latencies, port, seconds)
        statuses, asked = uvloop.run(Loopback(port).flood(photo, 10 * capacity, seconds))
        p99 = np.percentile(latencies.result(), 99)
    print(f"{asked:,} of {statuses.total():,} requests asked before sending their body")
    offered = statuses.total() / seconds / capacity
    peak = memory_mb(pid, "VmHWM")
    yield f"Load offered for {seconds:g} s", f"{offered:.1f} x capacity", ">= 9.5", offered >= 9.5
    yield "  statuses", str(dict(statuses)), "200 and 503", set(statuses) == {200, 503}
    yield "  /healthz p99", f"{p99:.1f} ms", "< 100", bool(p99 < 100)
    yield "  peak memory", f"{peak:.0f} MB", "< 1000", peak < 1000


def growth(port: int, pid: int, portrait: Image.Image, count: int) -> Iterator[Figure]:
    photos = [encoded(portrait.rotate(90 * turn), "JPEG") for turn in range(4)]
    paths = ["/v1/analyze", "/v1/analyze?faces=false", "/v1/fix"]
    posts = list(itertools.product(paths, photos))

    def send(total: int) -> Counter[int]:
        return uvloop.run(Loopback(port).drive(4, itertools.islice(itertools.cycle(posts), total)))

    send(count // 10)
    before = memory_mb(pid, "VmRSS")
    statuses = send(count)
    grown = memory_mb(pid, "VmRSS") - before
    yield f"Memory growth over {count:,} requests", f"{grown:+.1f} MB", "< 5", grown < 5
    yield "  statuses", str(dict(statuses)), "200", set(statuses) == {200}


def damage(port: int, portrait: Image.Image, count: int) -> Iterator[Figure]:
    formats = ("JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "AVIF", "PPM")
    files = [encoded(portrait.resize((160, 160)), format) for format in formats]

    def post(number: int) -> tuple[str, bytes]:
        chance = random.Random(number)
        data = bytearray(chance.choice(files))
        if chance.random() < 0.25:
            del data[chance.randrange(len(data)) :]
        else:
            reach = chance.choice((64, 512, len(data)))
            for _ in range(chance.randint(1, 8)):
                data[chance.randrange(min(reach, len(data)))] = chance.randrange(256)
        path = chance.choice(("/v1/analyze", "/v1/fix?rotate_clockwise=90"))
        return path, bytes(data)

    statuses = uvloop.run(Loopback(port).drive(4, map(post, range(count))))
    sound = set(statuses) <= {200, 400, 413, 415, 422}
    yield f"{count:,} damaged uploads", str(dict(statuses)), "200 or 4xx", sound


def bomb(port: int) -> Iterator[Figure]:
    def chunk(content: bytes) -> bytes:
        return struct.pack(">I", len(content) - 4) + content + zlib.crc32(content).to_bytes(4)

    packer = zlib.compressobj()
    rows = b"".join(packer.compress(bytes(30001 * 100)) for _ in range(300)) + packer.flush()
    header = b"IHDR" + struct.pack(">IIBBBBB", 30000, 30000, 8, 0, 0, 0, 0)
    png = b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT" + rows) + chunk(b"IEND")
    status, ms = timed_call(port, "/v1/analyze", png)
    yield "30000 x 30000 PNG", f"{status} in {ms:.1f} ms", "413, < 100", status == 413 and ms < 100


@contextmanager
def service() -> Iterator[tuple[int, int]]:
    """The port and process id of one worker."""
    arguments = ["serve", "--host", "127.0.0.1", "--port", "0", "--workers", "1"]
    process = psutil.Popen([sys.executable, "-m", "upright", *arguments], stderr=subprocess.DEVNULL)
    try:
        while not (sockets := process.net_connections("tcp")):
            if process.poll() is not None:
                raise SystemExit("The service did not start: run `upright serve` to see why.")
            time.sleep(0.2)
        time.sleep(0.2)
        yield sockets[0].laddr.port, process.pid
    finally:
        process.terminate()
        process.wait()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="of overload")
    parser.add_argument("--requests", type=int, default=20_000, help="to watch memory over")
    parser.add_argument("--damaged", type=int, default=2000, help="damaged uploads to send")
    sizes = parser.parse_args()
    portrait = Image.fromarray(skimage.data.astronaut())  # type: ignore[no-untyped-call]
    missed = False
    with service() as (port, pid):
        # Growth comes first: memory freed after the overload would hide a leak.
        for name, value, bound, met in itertools.chain(
            growth(port, pid, portrait, sizes.requests),
            overload(port, pid, portrait, sizes.seconds),
            damage(port, portrait, sizes.damaged),
            bomb(port),
        ):
            print(f"{'ok' if met else 'MISS':5}{name:38}{value:44}{bound}", flush=True)
            missed |= not met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
