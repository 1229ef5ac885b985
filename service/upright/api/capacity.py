"""What a worker can hold at once: the bytes of uploads and downloads, and places for their work.

Only bytes that have arrived count, and a request takes its place only once its body is whole. So
a slow client holds next to nothing, and what it does hold is taken back when others need it.
Everything here runs on the event loop.
"""

import asyncio
import math
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from time import monotonic

from upright.api.metrics import Metrics
from upright.api.settings import MIB, Settings
from upright.errors import Busy, TooMuchMemory

SMALL_UPLOAD = MIB
KEPT_FOR_SMALL = 32 * MIB
"""Of the memory, or a quarter of it if that is less. So is a quarter of the places."""
_PACE = 256 * 1024
"""Bytes a second. A transfer that falls `_GRACE` seconds behind this is slow."""
_GRACE = 1.0
_READERS = 1
_BUSY = "The service is at capacity. Try again in a second."


class Capacity:
    def __init__(self, settings: Settings, memory: int, metrics: Metrics) -> None:
        self.settings, self.metrics = settings, metrics
        self.memory = memory
        self.memory_for_large = memory - min(KEPT_FOR_SMALL, memory // 4)
        self.held = 0
        self.turns = asyncio.Semaphore(_READERS)
        self.holders: set[Share] = set()
        self.placed: set[Share] = set()
        self.placed_large: set[Share] = set()

    @contextmanager
    def share(self) -> Iterator["Share"]:
        share = Share(self)
        try:
            yield share
        finally:
            share.release()


class Share:
    """One request's part of the capacity. Each method raises `Busy` if there is no room."""

    def __init__(self, capacity: Capacity) -> None:
        self._capacity = capacity
        self._large = False
        self._size = 0
        self._deadline = self._due = 0.0
        self._waiting: asyncio.Timeout | None = None
        self._gave_way = False

    def expect(self, size: int) -> None:
        """Begin an upload, unless it is plain already that its declared `size` has no room."""
        self._check_upload(size)
        self._check_place(self._large_ones_arriving() if self._large else 0)
        self._capacity.holders.add(self)
        self._capacity.metrics.in_flight.inc()
        self._start_transfer()

    def arrived(self, size: int) -> None:
        """Hold the `size` bytes that have come so far."""
        self.moved(size - self._size)
        self._hold(size, self._check_upload(size))

    def take_place(self, large_work: bool = False) -> None:
        """Count among the requests that wait or are worked on. Called again, if work is large."""
        self._leave_place()
        self._large |= large_work
        self._check_place()
        self._hold(self._size, self._check_upload(self._size))
        self._capacity.placed.add(self)
        if self._large:
            self._capacity.placed_large.add(self)

    def swap_for_download(self, size: int) -> None:
        """Hold the answer in place of the upload. Work that is done is never refused."""
        self._leave_place()
        self._hold(size, self._making_room(size)[0])
        self._start_transfer()

    @asynccontextmanager
    async def waiting(self) -> AsyncIterator[None]:
        """Round each wait for the client. Raises `TimeoutError` when the client is too late."""
        stall = self._capacity.settings.stall_timeout
        try:
            async with asyncio.timeout(min(stall, self._deadline - monotonic())) as self._waiting:
                yield
        except TimeoutError:
            if self._gave_way:
                raise Busy(f"This slow transfer gave way to others. {_BUSY}") from None
            raise
        finally:
            self._waiting = None

    async def take_turn(self) -> None:
        """Let only one long body read on in a pass of the event loop.

        The loop accepts one connection a pass. If it read from hundreds of uploads in each, a
        new client would wait for seconds. The time in line is not held against the client.
        """
        credit, self._due = self._due - monotonic(), math.inf
        async with self._capacity.turns:
            await asyncio.sleep(0)
        self._due = monotonic() + credit

    def moved(self, count: int) -> None:
        """Credit the client with `count` bytes sent or read. It cannot save up for long."""
        now = monotonic()
        self._due = min(max(self._due, now - _GRACE) + count / _PACE, now + _GRACE)

    def release(self) -> None:
        if self in self._capacity.holders:
            self._leave_place()
            self._hold(0, [])
            self._capacity.holders.remove(self)
            self._capacity.metrics.in_flight.dec()

    def _start_transfer(self) -> None:
        self._deadline = monotonic() + self._capacity.settings.upload_timeout
        self._due = monotonic() + _GRACE

    def _check_place(self, arriving: int = 0) -> None:
        capacity, places = self._capacity, self._capacity.settings.max_requests
        if len(capacity.placed) >= places:
            raise Busy(_BUSY)
        if self._large and len(capacity.placed_large) + arriving >= places - places // 4:
            raise Busy(_BUSY)

    def _large_ones_arriving(self) -> int:
        """Those that keep pace will soon want a place, so reading more would be work wasted."""
        now, holders = monotonic(), self._capacity.holders
        return sum(
            s._large and s._size >= _PACE and s._due > now for s in holders - self._capacity.placed
        )

    def _leave_place(self) -> None:
        self._capacity.placed.discard(self)
        self._capacity.placed_large.discard(self)

    def _check_upload(self, size: int) -> list["Share"]:
        """The slow transfers that must give way for an upload of `size` bytes."""
        if size > (most := self._capacity.memory_for_large):
            raise TooMuchMemory(
                f"The upload is over the {most:,} bytes that the service has memory for. "
                "Send less, or give it more (UPRIGHT_MEMORY, UPRIGHT_UPLOAD_MEMORY)."
            )
        self._large |= size > SMALL_UPLOAD
        slow, enough = self._making_room(size)
        if not enough:
            raise Busy(_BUSY)
        return slow

    def _making_room(self, size: int) -> tuple[list["Share"], bool]:
        """The fewest slow transfers whose end makes room for `size` bytes, and whether it does."""
        capacity = self._capacity
        limit = capacity.memory_for_large if self._large else capacity.memory
        lacking = capacity.held - self._size + size - limit
        if lacking <= 0:
            return [], True
        now, chosen = monotonic(), []
        slow = (s for s in capacity.holders if s._waiting and s._size and s._due < now)
        for share in sorted(slow, key=lambda share: -share._size):
            if lacking > 0:
                chosen.append(share)
                lacking -= share._size
        return chosen, lacking <= 0

    def _hold(self, size: int, giving_way: list["Share"]) -> None:
        for share in giving_way:
            share._give_way()
        self._capacity.held += size - self._size
        self._capacity.metrics.upload_bytes.set(self._capacity.held)
        self._size = size

    def _give_way(self) -> None:
        self._hold(0, [])
        self._gave_way = True
        if self._waiting and not self._waiting.expired():
            self._waiting.reschedule(0)
