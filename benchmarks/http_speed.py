"""Requests a second over HTTP on two cores, beside the peer; and one worker's memory (Linux).

python -m benchmarks.http_speed [--photos 400]
"""

import argparse
import asyncio
import itertools
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np
import uvloop

from benchmarks import peers
from benchmarks.load import memory_mb, service, timed_call
from benchmarks.loopback import Loopback
from benchmarks.photos import enlarged, spread, turned_photos

_CLIENTS, _ROUNDS, _SECONDS = 8, 3, 3.0
_UPRIGHT = ["upright", "serve"]
_PEER = ["uvicorn", "benchmarks.peer_app:app", "--no-access-log"]


@contextmanager
def running(command: list[str], workers: int) -> Iterator[int]:
    """The port of a server that is ready."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    flags = ["--host", "127.0.0.1", "--port", str(port), "--workers", str(workers)]
    process = subprocess.Popen([sys.executable, "-m", *command, *flags], stderr=subprocess.DEVNULL)
    try:
        while timed_call(port, "/readyz")[0] != 200:
            if process.poll() is not None:
                raise SystemExit(f"{command} did not start.")
            time.sleep(0.2)
        time.sleep(2)  # For the other worker.
        yield port
    finally:
        process.terminate()
        process.wait()


async def load(port: int, photos: Sequence[bytes]) -> tuple[float, float]:
    """Requests a second, and the 99th percentile of their milliseconds."""
    loopback, queue, start = Loopback(port), itertools.cycle(photos), time.monotonic()
    latencies = []

    async def client() -> None:
        while (sent := time.monotonic()) < start + _SECONDS:
            if (status := await loopback.call("/v1/analyze", next(queue))) != 200:
                raise SystemExit(f"A request was answered with {status}.")
            latencies.append(1000 * (time.monotonic() - sent))

    await asyncio.gather(*(client() for _ in range(_CLIENTS)))
    loopback.hang_up()
    return len(latencies) / (time.monotonic() - start), float(np.percentile(latencies, 99))


def throughput(photos: Sequence[bytes]) -> None:
    print("| Server | Workers | Requests a second | p99, ms |\n|---|---|---|---|")
    with ExitStack() as stack:
        ports = {
            f"{name} | {workers}": stack.enter_context(running(command, workers))
            for name, command in (("YuNet", _PEER), ("Upright", _UPRIGHT))
            for workers in (1, 2)
        }
        rounds = [[uvloop.run(load(p, photos)) for p in ports.values()] for _ in range(_ROUNDS)]
    for name, (rate, p99) in zip(ports, np.median(rounds, 0), strict=True):
        print(f"| {name} | {rate:.0f} | {p99:.0f} |")


def memory() -> None:
    photo = enlarged(spread(peers.DATA / "fddb", 1)[0], 50)
    with service() as (port, pid):
        while timed_call(port, "/readyz")[0] != 200:
            time.sleep(0.2)
        print(f"\nOne worker, idle: {memory_mb(pid, 'VmRSS'):.0f} MB")
        status, _ = timed_call(port, "/v1/analyze", photo)
        print(f"At its peak on a 50 MP JPEG (status {status}): {memory_mb(pid, 'VmHWM'):.0f} MB\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--photos", type=int, default=400)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    throughput(turned_photos(peers.DATA / "fddb", parser.parse_args().photos))
    memory()


if __name__ == "__main__":
    main()
