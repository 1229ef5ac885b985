"""Times one request's upload, and then its download."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import monotonic

MIN_BYTES_PER_SECOND = 256 * 1024
_GRACE_SECONDS = 1.0


class Pace:
    """A token bucket: each byte buys the client time, up to `_GRACE_SECONDS` ahead or behind."""

    def __init__(self, stall_timeout: float, total_timeout: float) -> None:
        self._stall_timeout, self._total_timeout = stall_timeout, total_timeout
        self._wait: asyncio.Timeout | None = None
        self.restart()

    def restart(self) -> None:
        self._deadline = monotonic() + self._total_timeout
        self._paid_until = monotonic() + _GRACE_SECONDS

    def credit(self, byte_count: int) -> None:
        now = monotonic()
        start = max(self._paid_until, now - _GRACE_SECONDS)
        self._paid_until = min(start + byte_count / MIN_BYTES_PER_SECOND, now + _GRACE_SECONDS)

    @property
    def is_slow(self) -> bool:
        """Whether the service is waiting for a client that has fallen behind."""
        return self._wait is not None and self._paid_until < monotonic()

    @asynccontextmanager
    async def waiting(self) -> AsyncIterator[None]:
        """Wraps each wait for the client. Raises `TimeoutError` if it is late, or interrupted."""
        seconds = min(self._stall_timeout, self._deadline - monotonic())
        try:
            async with asyncio.timeout(seconds) as self._wait:
                yield
        finally:
            self._wait = None

    def interrupt(self) -> None:
        if self._wait and not self._wait.expired():
            self._wait.reschedule(0)

    async def queue_for(self, readers: asyncio.Semaphore) -> None:
        """Hold `readers` for one pass of the event loop. The wait costs the client no credit."""
        credit, self._paid_until = self._paid_until - monotonic(), math.inf
        async with readers:
            await asyncio.sleep(0)
        self._paid_until = monotonic() + credit
