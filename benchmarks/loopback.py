"""A minimal HTTP client for load on loopback. One thread, so it leaves the service its CPUs."""

import asyncio
import re
import time
from collections import Counter
from collections.abc import Iterator

NO_ANSWER = 0
"""In place of a status: the connection broke, or 30 s passed."""

_Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]
_HEAD_END = b"\r\n\r\n"


class Loopback:
    def __init__(self, port: int) -> None:
        self.port = port
        self._idle: list[_Connection] = []

    async def call(self, path: str, body: bytes | None = None, ask_first: bool = False) -> int:
        """With `ask_first`, the body follows only if the service agrees, as with curl."""
        try:
            async with asyncio.timeout(30):
                return await self._exchange(path, body, ask_first)
        except (OSError, EOFError):
            return NO_ANSWER

    async def drive(self, clients: int, posts: Iterator[tuple[str, bytes]]) -> Counter[int]:
        """The statuses of `posts`, each sent as soon as one of the clients is free."""
        statuses: Counter[int] = Counter()

        async def client() -> None:
            for post in posts:
                status = await self.call(*post)
                statuses[status] += 1

        await asyncio.gather(*(client() for _ in range(clients)))
        self.hang_up()
        return statuses

    async def flood(self, photo: bytes, rate: float, seconds: float) -> tuple[Counter[int], int]:
        """Post at a steady rate, however slowly answers come. Also counts those that asked first.

        Up to 200 at once push their whole body, refused or not. More than that means the machine
        cannot copy bytes any faster, so further ones ask first, which keeps up the rate.
        """
        pushers, start = asyncio.Semaphore(200), time.monotonic()
        asked = 0

        async def post() -> int:
            nonlocal asked
            if pushers.locked():
                asked += 1
                return await self.call("/v1/analyze", photo, ask_first=True)
            async with pushers:
                return await self.call("/v1/analyze", photo)

        posts: list[asyncio.Task[int]] = []
        while (elapsed := time.monotonic() - start) < seconds:
            posts += (asyncio.create_task(post()) for _ in range(int(elapsed * rate) - len(posts)))
            await asyncio.sleep(0.002)
        statuses = Counter(await asyncio.gather(*posts))
        self.hang_up()
        return statuses, asked

    def hang_up(self) -> None:
        while self._idle:
            self._idle.pop()[1].close()

    async def _exchange(self, path: str, body: bytes | None, ask_first: bool) -> int:
        if self._idle and not ask_first:
            reader, writer = self._idle.pop()
        else:
            reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        lines = [f"{'GET' if body is None else 'POST'} {path} HTTP/1.1", "Host: localhost"]
        lines += [f"Content-Length: {len(body or b'')}", *["Expect: 100-continue"] * ask_first]
        writer.write("\r\n".join(lines).encode() + _HEAD_END)
        head = await reader.readuntil(_HEAD_END) if ask_first else b""
        if not head or head.startswith(b"HTTP/1.1 100"):
            writer.write(body or b"")
            await writer.drain()
            head = await reader.readuntil(_HEAD_END)
        await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
        if ask_first:
            writer.close()
        else:
            self._idle.append((reader, writer))
        return int(head[9:12])
