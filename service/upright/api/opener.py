"""Reads headers off the event loop, where no kind of file waits behind a slower kind."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from upright.api.capacity import SMALL_UPLOAD
from upright.api.jobs import memory_for_pdf_process
from upright.api.scheduler import Job, Scheduler, Size
from upright.api.upload import Departure
from upright.photo.containers import is_pdf

T = TypeVar("T")
Plan = Callable[[bytes], Job[T]]
"""Opens a file, and says what the work on it will take."""


class Opener:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._small = ThreadPoolExecutor(scheduler.threads, "upright")
        self._large = ThreadPoolExecutor(scheduler.threads, "upright")

    async def open(self, plan: Plan[T], data: bytes, departure: Departure) -> Job[T]:
        if is_pdf(data):  # Opening one starts a process, and so is a job itself.
            opening = Job(partial(plan, data), memory_for_pdf_process(data), Size.MEDIUM)
            return await self._scheduler.run(opening, departure)
        threads = self._small if len(data) <= SMALL_UPLOAD else self._large
        return await asyncio.get_running_loop().run_in_executor(threads, plan, data)
