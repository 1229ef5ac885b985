"""The threads that work on photos, off the event loop."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from time import perf_counter
from typing import TypeVar

from upright.api.metrics import Metrics
from upright.api.problems import ClientGone
from upright.api.upload import Upload

T = TypeVar("T")
Departure = asyncio.Task[None]


@contextmanager
def watching(upload: Upload) -> Iterator[Departure]:
    """A task that is done once the client has left."""
    departure = asyncio.create_task(upload.departure())
    try:
        yield departure
    finally:
        departure.cancel()


class Pool:
    def __init__(self, threads: int, metrics: Metrics) -> None:
        self.threads = threads
        self._executor = ThreadPoolExecutor(threads, "upright")
        self._depth = metrics.queue_depth
        self._waits = metrics.stages.labels("queue")

    async def run(self, job: Callable[[], T], departure: Departure) -> T:
        """Run `job` in its turn, unless the client has left by then.

        Such a job is skipped and not cancelled: the queue holds its photo until its turn, so
        its request must count against the limits for as long.
        """
        queued = perf_counter()

        def start() -> T:
            self._depth.dec()
            self._waits.observe(perf_counter() - queued)
            if departure.done():
                raise ClientGone
            return job()

        self._depth.inc()
        return await asyncio.get_running_loop().run_in_executor(self._executor, start)
