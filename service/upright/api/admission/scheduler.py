"""Runs jobs on threads, within the memory for decoding. No job queues behind a larger kind.

Each size of job has a lane: its own queue, threads and reserve of memory. Beyond its reserve a
lane borrows from the memory that all share. A job that is waiting holds no thread.
"""

import asyncio
import os
import sys
import traceback
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum
from functools import partial
from itertools import islice
from time import perf_counter
from typing import Generic, TypeVar

from upright.api.admission.capacity import SMALL_UPLOAD
from upright.api.admission.memory import release_free_pages
from upright.api.admission.transfer import Departure
from upright.api.metrics import Metrics
from upright.api.problems import ClientGone
from upright.api.settings import MIB
from upright.errors import TooMuchMemory
from upright.photo.format import PDF, is_pdf

T = TypeVar("T")
MEDIUM_MEMORY = 160 * MIB
"""The most that a medium job takes. It covers a 12 MP JPEG that is analysed or normalized."""
_RELEASE_ABOVE = 128 * MIB
"""After smaller jobs the free pages are kept, since the next job would fault them in again."""


class JobSize(IntEnum):
    SMALL = 0
    MEDIUM = 1
    LARGE = 2


@dataclass
class Job(Generic[T]):
    work: Callable[[], T]
    memory: int
    """An upper estimate of the bytes that `work` takes."""
    size: JobSize

    def run(self) -> T:
        """Do the work, once. The decoded photo is freed before its memory is lent to another."""
        try:
            return self.work()
        except Exception as error:
            cause: BaseException | None = error
            while cause:
                traceback.clear_frames(cause.__traceback__)
                cause = cause.__context__
            raise
        finally:
            del self.work
            if self.size == JobSize.LARGE or self.memory > _RELEASE_ABOVE:
                release_free_pages()


@dataclass
class _Lane:
    reserve: int
    executor: ThreadPoolExecutor
    waiting: deque[tuple[int, asyncio.Future[None]]] = field(default_factory=deque)
    running: list[int] = field(default_factory=list)
    """The memory of each job that has a thread."""

    def borrowed(self, more: int = 0) -> int:
        return max(0, sum(self.running) + more - self.reserve)


def _lower_priority() -> None:
    """On Linux a thread has its own priority, which the codecs' threads inherit."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.nice(10)


class Scheduler:
    def __init__(self, threads: int, memory: int, metrics: Metrics) -> None:
        self.threads, self._memory = threads, memory
        self._medium_reserve = max(memory // 8, min(memory // 3, MEDIUM_MEMORY))
        self._lanes = [
            _Lane(memory // 8, ThreadPoolExecutor(threads, "upright")),
            _Lane(self._medium_reserve, ThreadPoolExecutor(threads, "upright")),
            _Lane(0, ThreadPoolExecutor(threads, "upright", _lower_priority)),
        ]
        self._openers = [ThreadPoolExecutor(threads, "upright") for _ in ("small", "large")]
        self._depth = metrics.queue_depth
        self._waits = metrics.stages.labels("queue")

    async def plan(
        self, plan: Callable[[bytes], Job[T]], data: bytes, departure: Departure
    ) -> Job[T]:
        """Read the header off the event loop, where a small file never waits for a large one."""
        if is_pdf(data):  # Opening one starts a process, and so is a job itself.
            opening = Job(partial(plan, data), PDF.memory_to_open(len(data)), JobSize.MEDIUM)
            return await self.run(opening, departure)
        opener = self._openers[len(data) > SMALL_UPLOAD]
        return await asyncio.get_running_loop().run_in_executor(opener, plan, data)

    async def run(self, job: Job[T], departure: Departure) -> T:
        """Run `job` once there is a thread and memory for it, unless its client leaves first."""
        lane, loop, queued = self._lane_for(job), asyncio.get_running_loop(), perf_counter()
        ready: asyncio.Future[None] = loop.create_future()
        lane.waiting.append((job.memory, ready))
        self._start_what_fits()
        try:
            if not ready.done():
                with self._depth.track_inprogress():
                    await asyncio.wait((ready, departure), return_when=asyncio.FIRST_COMPLETED)
            if departure.done():
                raise ClientGone
            self._waits.observe(perf_counter() - queued)
            return await loop.run_in_executor(lane.executor, job.run)
        finally:
            if ready.done():
                lane.running.remove(job.memory)
            else:
                lane.waiting.remove((job.memory, ready))
            self._start_what_fits()

    def _lane_for(self, job: Job[T]) -> _Lane:
        """A job that outgrows its lane's reserve moves up, or it would hold up those behind it."""
        if job.memory > (most := self._memory * 3 // 4):
            raise TooMuchMemory(
                f"This work needs about {job.memory // MIB:,} MiB of memory, and the service has "
                f"{most // MIB:,} MiB for one photo. Send a smaller copy, or give the "
                "service more (UPRIGHT_MEMORY, UPRIGHT_DECODE_MEMORY)."
            )
        small, medium, large = self._lanes
        if job.size == JobSize.SMALL and job.memory <= small.reserve:
            return small
        return medium if job.size != JobSize.LARGE and job.memory <= self._medium_reserve else large

    def _start_what_fits(self) -> None:
        """Larger jobs get the shared memory first, or smaller ones would starve them."""
        small, medium, large = self._lanes
        # The medium reserve shrinks only for a single job that could not run beside it.
        largest = max([0, *large.running, *(memory for memory, _ in islice(large.waiting, 1))])
        medium.reserve = min(self._medium_reserve, self._memory - small.reserve - largest)
        free = max(0, self._memory - sum(lane.reserve + lane.borrowed() for lane in self._lanes))
        for lane in reversed(self._lanes):
            while lane.waiting and len(lane.running) < self.threads:
                memory, ready = lane.waiting[0]
                loan = lane.borrowed(memory) - lane.borrowed()
                if loan > free:
                    free = 0
                    break
                free -= loan
                lane.waiting.popleft()
                lane.running.append(memory)
                ready.set_result(None)
