"""Requests a second over HTTP on two cores, beside the peer; and one worker's memory (Linux).

python -m benchmarks.http_speed [--photos 400]
"""

import argparse
import asyncio
import itertools
import os
import subprocess
import time
from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np
import uvloop

from benchmarks import peers
from benchmarks.load import memory_mb, worker
from benchmarks.loopback import Loopback, timed_call
from benchmarks.photos import enlarged, spread, turned_photos
from benchmarks.server import UPRIGHT, UVICORN, running_server

_CLIENTS, _ROUNDS, _SECONDS = 8, 3, 3.0
_PEER = (*UVICORN, "benchmarks.peer_app:app", "--no-access-log")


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
            f"{name} | {workers}": stack.enter_context(
                running_server("--workers", workers, program=command, stderr=subprocess.DEVNULL)
            ).port
            for name, command in (("YuNet", _PEER), ("Upright", UPRIGHT))
            for workers in (1, 2)
        }
        time.sleep(2)  # For the last second worker.
        rounds = [[uvloop.run(load(p, photos)) for p in ports.values()] for _ in range(_ROUNDS)]
    for name, (rate, p99) in zip(ports, np.median(rounds, 0), strict=True):
        print(f"| {name} | {rate:.0f} | {p99:.0f} |")


def memory() -> None:
    photo = enlarged(spread(peers.DATA / "fddb", 1)[0], 50)
    with worker() as server:
        print(f"\nOne worker, idle: {memory_mb(server, 'VmRSS'):.0f} MB")
        status, _ = timed_call(server.port, "/v1/analyze", photo)
        print(
            f"At its peak on a 50 MP JPEG (status {status}): {memory_mb(server, 'VmHWM'):.0f} MB\n"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--photos", type=int, default=400)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    throughput(turned_photos(peers.DATA / "fddb", parser.parse_args().photos))
    memory()


if __name__ == "__main__":
    main()
